//! Answers any bytes as each request of the protocol of `sutler serve` that does not wait.

#![no_main]

use sutler_cook::{Cooking, Recipe};
use sutler_runtime::{Config, Manager};
use sutler_sources::{MemoryFiles, Server};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let files: MemoryFiles = [("a", &b"text"[..]), ("b/c", b"")].into_iter().collect();
    let mut config = Config::default();
    config.sources.push(Box::new(Cooking::new(files, Recipe::default()).unwrap()));
    config.threads = 0;
    let server = Server::new(&Manager::new(config).unwrap());
    _ = (server.answer("/describe", body), server.answer("/list", body));
    assert!(server.answer("/read", body).is_none_or(|reply| reply.len() <= 4 << 20));
});
