//! The list of suites. Each is one file that describes its figures and measures nothing itself.

mod live;
mod load;
mod sources;
mod stream;
mod timeline;

use anyhow::Result;

use super::figure::Figure;

pub(super) struct Suite {
    pub(super) name: &'static str,
    pub(super) figures: fn() -> Result<Vec<Figure>>,
}

pub(super) const SUITES: [Suite; 5] = [
    Suite { name: "load", figures: load::figures },
    Suite { name: "stream", figures: stream::figures },
    Suite { name: "sources", figures: sources::figures },
    Suite { name: "live", figures: live::figures },
    Suite { name: "timeline", figures: timeline::figures },
];
