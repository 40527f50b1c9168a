//! Tells a URL from a path, and makes it fit to be shown.

use std::path::Path;

/// Whether `place` is meant as a URL of any scheme, even a mistyped one, and nothing on disk has its name.
pub fn is_url(place: impl AsRef<Path>) -> bool {
    split_scheme(&place.as_ref().to_string_lossy()).is_some() && !place.as_ref().exists()
}

/// `place` as messages show it. A URL loses its user, password, query and fragment; a path stays as it is.
pub fn without_secrets(place: &str) -> String {
    let Some((scheme, rest)) = split_scheme(place) else { return place.into() };
    let public = rest.split(['?', '#']).next().unwrap_or_default();
    let (authority, path) = public.split_at(public.find(['/', '\\']).unwrap_or(public.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    // A password with an unescaped `/`, `?` or `#` ends the authority early, and passes for a host.
    match rest[authority.len()..].contains('@') && !is_surely_host(host) {
        true => format!("{scheme}..."),
        false => format!("{scheme}{host}{path}"),
    }
}

/// The scheme with what follows it in place of `://`, and the rest.
fn split_scheme(place: &str) -> Option<(&str, &str)> {
    let text = place.trim_start();
    let (word, after) =
        text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let rest = after.trim_start_matches([':', ';', '/', '\\']);
    let marks = &after[..after.len() - rest.len()];
    let first = text.split(['/', '\\']).next().unwrap_or_default();
    let is_known = ["http", "https", "tcp"].iter().any(|known| known.eq_ignore_ascii_case(word));
    let has_user = first.rsplit_once('@').is_some_and(|(user, host)| {
        user.contains(':') && (host.contains(':') || first.len() < text.len())
    });
    let has_query = text.split_once('?').is_some_and(|(_, query)| query.contains('='));
    let rest = if is_known && !matches!(marks, "" | "/" | "\\") {
        rest
    } else if word.len() == 1 && marks.starts_with(':') && marks.len() > 1 {
        // It is a drive.
        return None;
    } else if let Some((scheme, rest)) = text.split_once("://")
        && !scheme.contains(['?', '@'])
    {
        rest.trim_start_matches('/')
    } else if has_user || has_query && first.trim_matches('.').contains(['.', ':']) {
        text
    } else {
        return None;
    };
    Some(place.split_at(place.len() - rest.len()))
}

fn is_surely_host(host: &str) -> bool {
    let (name, port) =
        host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, "80"));
    port.parse::<u16>().is_ok() && (name.contains(['.', '[']) || name == "localhost")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_keeps_only_its_scheme_host_and_path() {
        for (given, shown) in [
            ("https://me:pw@a.test:8/x@2/g.pack?sig=1#f", "https://a.test:8/x@2/g.pack"),
            ("http://me:p@w@[::1]/g.pack", "http://[::1]/g.pack"),
            ("http://a.test?sig=me@b", "http://a.test"),
            ("http://me:p/w@a.test/g.pack", "http://..."),
            ("http://me:p?w@a.test/g.pack", "http://..."),
            ("http://me:12/34@a.test/g.pack", "http://..."),
            ("http://me:p@s/w@a.test/g.pack", "http://..."),
            (" HTTPS:///me:pw@a.test/g.pack", " HTTPS:///a.test/g.pack"),
            ("git+htps://me:pw@a.test/g.pack", "git+htps://a.test/g.pack"),
            ("https:/me:pw@a.test/g.pack?k=v", "https:/a.test/g.pack"),
            ("https//me:pw@a.test/g.pack", "https//a.test/g.pack"),
            (r"https:\\me:pw@a.test\g.pack", r"https:\\a.test\g.pack"),
            ("me:pw@a.test/g.pack", "a.test/g.pack"),
            ("a.test/g.pack?k=v&from=http://b.test", "a.test/g.pack"),
        ] {
            assert!(is_url(given), "{given}");
            assert_eq!(without_secrets(given), shown);
        }
    }

    #[test]
    fn a_path_is_no_url_and_stays_as_it_is() {
        for path in [
            "mods/me@home?/C#4",
            "http/a@2x",
            "tcp.pack",
            "12:30@2x.png",
            "C://me@home",
            r"\\?\C:\a=b",
            "../a?b=c",
        ] {
            assert!(!is_url(path) && without_secrets(path) == path, "{path}");
        }
    }
}
