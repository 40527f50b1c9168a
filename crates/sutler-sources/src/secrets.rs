//! Makes a URL fit to be shown.

/// `place` as messages show it. A URL loses its user, password, query and fragment; a path stays as it is.
pub fn without_secrets(place: &str) -> String {
    let Some((scheme, rest)) = place.split_once("://") else { return place.into() };
    let public = rest.split(['?', '#']).next().unwrap_or_default();
    let (authority, path) = public.split_at(public.find('/').unwrap_or(public.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    // A password with an unescaped `/`, `?` or `#` ends the authority early, and passes for a port.
    let port = host.rsplit_once(':').filter(|_| !host.ends_with(']'));
    match port.is_some_and(|(_, port)| port.parse::<u16>().is_err()) && rest.contains('@') {
        true => format!("{scheme}://..."),
        false => format!("{scheme}://{host}{path}"),
    }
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
            ("mods/me@home?/C#4", "mods/me@home?/C#4"),
        ] {
            assert_eq!(without_secrets(given), shown);
        }
    }
}
