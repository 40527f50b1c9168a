//! A URL, whose secrets go into requests and nowhere else.

use std::{fmt, net::IpAddr};

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use ureq::http::Uri;

use crate::without_secrets;

/// What people type into a path, and a request cannot carry.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// It prints without its user, password and query, and has no `Debug`.
#[derive(Clone)]
pub(super) struct Url {
    pub(super) uri: Uri,
    /// The `Authorization` header that the user and password make.
    pub(super) authorization: Option<String>,
}

impl Url {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let invalid = "it is not a valid URL";
        let text = text.trim().split('#').next().unwrap_or_default();
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        if scheme != "http" && scheme != "https" {
            return Err("it starts with neither http:// nor https://");
        }
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let slash = if path.starts_with('/') { "" } else { "/" };
        let uri = format!("{scheme}://{host}{slash}{}", utf8_percent_encode(path, ESCAPED));
        let uri: Uri = uri.parse().map_err(|_| invalid)?;
        if uri.host().is_none_or(|name| name.is_empty() || name != host && uri.port().is_none()) {
            return Err(invalid);
        }
        let authorization = (!user.is_empty()).then(|| {
            let mut pair: Vec<_> = percent_decode_str(user).collect();
            pair.extend((!user.contains(':')).then_some(b':'));
            format!("Basic {}", BASE64_STANDARD.encode(pair))
        });
        Ok(Self { uri, authorization })
    }

    pub(super) fn host(&self) -> &str {
        self.uri.host().unwrap_or_default()
    }

    pub(super) fn is_secure(&self) -> bool {
        self.uri.scheme_str() == Some("https")
    }

    pub(super) fn is_loopback(&self) -> bool {
        let host = self.host().trim_end_matches('.');
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Err(_) => {
                host.rsplit('.').next().is_some_and(|it| it.eq_ignore_ascii_case("localhost"))
            }
        }
    }

    fn origin(&self) -> String {
        let authority = self.uri.authority().map_or("", |authority| authority.as_str());
        format!("{}://{authority}", self.uri.scheme_str().unwrap_or_default())
    }

    /// The URL with `suffix` after its path, and the same user and query.
    pub(super) fn followed_by(&self, suffix: &str) -> Result<Self, &'static str> {
        let query = self.uri.query().map_or(String::new(), |query| format!("?{query}"));
        self.join(&format!("{}{}{suffix}{query}", self.origin(), self.uri.path()))
    }

    /// Where a redirect to `location` leads. The user and password never leave their origin.
    pub(super) fn join(&self, location: &str) -> Result<Self, &'static str> {
        let (origin, path) = (self.origin(), self.uri.path());
        let has_scheme = location.split(['/', '?']).next().is_some_and(|first| first.contains(':'));
        let mut next = Self::parse(&match location.as_bytes() {
            _ if has_scheme => location.into(),
            [b'/', b'/', ..] => format!("{}:{location}", self.uri.scheme_str().unwrap_or_default()),
            [b'/', ..] => format!("{origin}{location}"),
            [b'?', ..] => format!("{origin}{path}{location}"),
            _ => {
                let (mut folder, mut rest) = (parent(path), location.trim_start_matches("./"));
                while let Some(below) = rest.strip_prefix("../") {
                    (folder, rest) = (parent(folder), below);
                }
                format!("{origin}{folder}/{rest}")
            }
        })?;
        if next.authorization.is_none() && next.origin() == origin {
            next.authorization.clone_from(&self.authorization);
        }
        Ok(next)
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_secrets(&self.uri.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_resolve_as_the_examples_of_rfc_3986_do() {
        let base = Url::parse("http://a/b/c/d;p?q").unwrap();
        for (location, target) in [
            ("g", "http://a/b/c/g"),
            ("./g", "http://a/b/c/g"),
            ("/g", "http://a/g"),
            ("//g", "http://g/"),
            ("?y", "http://a/b/c/d;p?y"),
            ("g?y#s", "http://a/b/c/g?y"),
            ("../g", "http://a/b/g"),
            ("../../../g", "http://a/g"),
        ] {
            assert_eq!(base.join(location).unwrap().uri, target);
        }
    }

    #[test]
    fn a_password_is_encoded_as_in_rfc_7617_and_stays_with_its_origin() {
        let url = Url::parse("HTTP://Aladdin:open%20sesame@a/my game.pack?k=v").unwrap();
        let segment = url.followed_by(".1").unwrap();
        assert_eq!(segment.uri, "http://a/my%20game.pack.1?k=v");
        assert_eq!(segment.authorization.unwrap(), "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
        assert!(url.join("http://a:81/").unwrap().authorization.is_none());
    }

    #[test]
    fn every_spelling_of_loopback_is_known() {
        let is_loopback = |host| Url::parse(&format!("http://{host}/")).unwrap().is_loopback();
        assert!(
            ["127.0.0.1:80", "127.8.8.8", "[::1]", "LocalHost", "a.localhost."].map(is_loopback)
                == [true; 5]
        );
        assert!(["localhost.test", "192.0.2.1"].map(is_loopback) == [false; 2]);
    }
}
