//! Keeps web pages from reading a developer's assets through the developer's own browser.

use std::net::IpAddr;

#[derive(clap::Args)]
pub(super) struct Guard {
    /// Let the web pages of this origin read the sources, such as http://localhost:8080
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Answer under this host name too, beside localhost and any IP address
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

impl Guard {
    /// Judges a request by its `Host` and `Origin` headers, which a page cannot forge.
    pub(super) fn check(
        &self,
        host: Option<&str>,
        origin: Option<&str>,
    ) -> Result<(), &'static str> {
        let is_among = |allowed: &[String], name: &str| {
            allowed.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(name))
        };
        // A page can point a name of its own at this machine, and is then of the same origin.
        let is_ours = |name: &str| {
            name.eq_ignore_ascii_case("localhost")
                || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || is_among(&self.allow_host, name)
        };
        if !host.map(without_port).is_some_and(is_ours) {
            Err("this host name is not allowed; see --allow-host\n")
        } else if origin.is_some_and(|origin| !is_among(&self.allow_origin, origin)) {
            Err("this origin is not allowed; see --allow-origin\n")
        } else {
            Ok(())
        }
    }
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name)
}
