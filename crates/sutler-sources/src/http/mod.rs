//! Sources on the network: a pack on any static host, and `sutler serve`.

mod client;
mod copy;
mod hosted;
mod protocol;
mod ranges;
mod served;
mod server;
mod threads;
mod url;

use std::{env, fs, path::PathBuf, sync::Arc, time::Duration};

use sutler_runtime::{Error, Source};

use self::{client::Client, ranges::HttpRanges, url::Url};
pub use self::{served::Served, server::Server};
use crate::{DiskCache, Pack, pack::failed, without_secrets};

/// Opens URLs. Mounting a URL by its text does the same with the default settings.
#[derive(Clone)]
#[must_use = "nothing happens until a URL is opened"]
pub struct Http {
    timeout: Duration,
    retries: u32,
    connections: usize,
    cache: Option<PathBuf>,
    cache_size: u64,
    largest_copy: u64,
    roots: Option<Arc<[u8]>>,
}

impl Http {
    /// The default settings, which take `SUTLER_CACHE` and `SSL_CERT_FILE` from the environment.
    pub fn new() -> Self {
        let path = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let root = path("SUTLER_CACHE").or_else(|| Some(dirs::cache_dir()?.join("sutler")));
        Self {
            timeout: Duration::from_secs(10),
            retries: 2,
            connections: 16,
            cache: root.map(|root| root.join("downloads")),
            cache_size: 4 << 30,
            largest_copy: 64 << 30,
            roots: path("SSL_CERT_FILE").and_then(|file| fs::read(file).ok()).map(Into::into),
        }
    }

    /// How long connecting may take, and how long a host may be silent. The default is 10 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often a request is repeated after a time-out, a broken connection or a status that says
    /// "later". The default is 2.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// How many requests run side by side, each on a thread. The default is 16.
    pub fn connections(self, connections: usize) -> Self {
        Self { connections: connections.clamp(1, 1024), ..self }
    }

    /// Keeps downloads in this folder. By default it is `downloads` in `$SUTLER_CACHE`, or else in
    /// `sutler` in the user's cache folder.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Keeps nothing on disk between runs.
    pub fn no_cache(self) -> Self {
        Self { cache: None, ..self }
    }

    /// Limits the cache. The default is 4 GiB.
    pub fn cache_size(self, bytes: u64) -> Self {
        Self { cache_size: bytes, ..self }
    }

    /// Limits the temporary copy of a file whose host has no ranges. The default is 64 GiB.
    pub fn largest_copy(self, bytes: u64) -> Self {
        Self { largest_copy: bytes, ..self }
    }

    /// Trusts only these root certificates, in PEM form. By default they are those in
    /// `$SSL_CERT_FILE`, or else Mozilla's.
    pub fn root_certificates(self, pem: impl AsRef<[u8]>) -> Self {
        Self { roots: Some(pem.as_ref().into()), ..self }
    }

    /// Opens the pack at `url`, and blocks until its index is there.
    pub fn pack(&self, url: &str) -> Result<Pack, Error> {
        self.read_index(self.probe(url)?)
    }

    /// Connects to the `sutler serve` at `url`.
    pub fn served(&self, url: &str) -> Result<Served, Error> {
        Served::new(self.probe(url)?)
    }

    /// Opens whichever of the two is at `url`.
    pub fn open(&self, url: &str) -> Result<Box<dyn Source>, Error> {
        let ranges = self.probe(url)?;
        Ok(match ranges.front.starts_with(protocol::MAGIC.as_bytes()) {
            true => Box::new(Served::new(ranges)?),
            false => Box::new(self.read_index(ranges)?),
        })
    }

    fn probe(&self, url: &str) -> Result<HttpRanges, Error> {
        let open = || {
            let url = Url::parse(url).map_err(failed)?;
            Client::new(self, self.timeout)
                .and_then(|client| HttpRanges::open(client, url))
                .map_err(failed)
        };
        open().map_err(|error| Error::new("open", &without_secrets(url), error))
    }

    fn read_index(&self, mut ranges: HttpRanges) -> Result<Pack, Error> {
        let url = ranges.file.url();
        // What anyone on the way could have written must not pass for what came through TLS.
        let scope = format!("{} {}", url.host(), if url.is_secure() { "secure" } else { "plain" });
        ranges.cache = self.cache.as_ref().map(|at| DiskCache::open(at, self.cache_size, &scope));
        Pack::new(ranges)
    }
}

impl Default for Http {
    fn default() -> Self {
        Self::new()
    }
}
