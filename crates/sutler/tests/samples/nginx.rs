//! Packs on a real nginx, which must be installed.

#![cfg(all(unix, feature = "http"))]

use std::{
    fs,
    net::{SocketAddr, TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::Duration,
};

use sutler::{
    Assets, Bytes, Cook, Error,
    source::{Http, MemoryFiles, suite},
};
use tempfile::TempDir;

/// Each location but the first two serves `www` in its own way.
const LOCATIONS: &str = "
    location /forbidden/ { return 403; }
    location /page/ { types {} default_type text/html; return 200 '<html>Sign in</html>'; }
    location /moved/ { rewrite ^/moved/(.*)$ /plain/$1 redirect; }
    location /plain/ { alias www/; }
    location /signed/ { alias www/; if ($arg_token != hunter2) { return 403; } }
    location /no-ranges/ { alias www/; max_ranges 0; }
    location /no-etag/ { alias www/; etag off; }
    location /gzip/ { alias www/; gzip on; gzip_types *; }
    location /always-gzip/ { alias www/; gzip_static always; }
    location /stall/ { alias www/; limit_rate_after 20k; limit_rate 1; }";

struct Nginx {
    child: Child,
    address: SocketAddr,
    home: TempDir,
}

impl Nginx {
    fn start() -> Self {
        let home = TempDir::new().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary.map(|name| format!("{name}_temp_path {name};")).concat();
        let config = format!(
            "daemon off; master_process off; pid pid; error_log log; events {{}}
             http {{ {temporary} access_log off; server {{ listen {address}; {LOCATIONS} }} }}"
        );
        fs::create_dir(home.path().join("www")).unwrap();
        fs::write(home.path().join("nginx.conf"), config).unwrap();
        let start = |nginx| {
            Command::new(nginx).arg("-p").arg(home.path()).args(["-c", "nginx.conf"]).spawn()
        };
        let mut child =
            start("nginx").or_else(|_| start("/usr/sbin/nginx")).expect("nginx is installed");
        while TcpStream::connect(address).is_err() {
            assert!(child.try_wait().unwrap().is_none(), "nginx has stopped");
            thread::yield_now();
        }
        Self { child, address, home }
    }

    fn pack(&self) -> PathBuf {
        self.home.path().join("www/game.pack")
    }

    fn url(&self, location: &str) -> String {
        format!("http://{}/{location}/game.pack", self.address)
    }

    fn open(&self, http: Http, location: &str) -> Result<Assets, Error> {
        let pack = http.no_cache().pack(&format!("{}?token=hunter2", self.url(location)))?;
        Assets::builder().mount_source(pack).build()
    }

    /// Publishes a pack of one file, whose length is the same for any seed.
    fn publish(&self, seed: u64) -> Vec<u8> {
        let mut bytes = vec![0; 3_000_000];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let files: MemoryFiles = [("a.bin", bytes.clone())].into_iter().collect();
        Cook::new(files, sutler::recipe()).no_cache().write(self.pack()).unwrap();
        bytes
    }

    #[track_caller]
    fn assert_says(&self, error: Error, location: &str, cause: &str) {
        let text = error.to_string();
        assert!(text.contains(&self.url(location)) && text.contains(cause), "{text}");
        assert!(!text.contains("hunter2"), "{text}");
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn gzip_all(folder: &Path) {
    assert!(Command::new("gzip").arg("-kr1").arg(folder).status().unwrap().success());
}

#[test]
fn a_pack_in_segments_passes_the_suite_however_nginx_serves_it() {
    let nginx = Nginx::start();
    for location in ["plain", "moved", "signed", "no-ranges", "gzip", "always-gzip"] {
        let result = suite::run(|fixture, builder| {
            if !nginx.pack().exists() {
                fixture.cook().segment_size(1 << 20).write(nginx.pack())?;
                gzip_all(&nginx.home.path().join("www"));
            }
            let url = format!("{}?token=hunter2", nginx.url(location));
            Ok(builder.mount_source(Http::new().no_cache().pack(&url)?))
        });
        assert!(result.is_ok(), "{location}: {result:?}");
    }
}

#[test]
fn a_refusal_and_a_web_page_are_errors() {
    let nginx = Nginx::start();
    for (location, cause) in
        [("forbidden", "403"), ("plain", "404"), ("moved", "404"), ("page", "HTML")]
    {
        nginx.assert_says(nginx.open(Http::new(), location).unwrap_err(), location, cause);
    }
}

#[test]
fn a_stall_times_out() {
    let (nginx, http) =
        (Nginx::start(), Http::new().timeout(Duration::from_millis(500)).retries(0));
    nginx.publish(0);
    let error = nginx.open(http, "stall").and_then(|assets| assets.fetch("a.bin")).unwrap_err();
    nginx.assert_says(error, "stall", "timed out");
}

#[test]
fn a_server_that_is_killed_is_an_error() {
    let mut nginx = Nginx::start();
    nginx.publish(0);
    let assets = nginx.open(Http::new(), "stall").unwrap();
    let handle = assets.load::<Bytes>("a.bin");
    nginx.child.kill().unwrap();
    nginx.assert_says(handle.wait().unwrap_err(), "stall", "the connection");
}

#[test]
fn a_replaced_pack_is_an_error_until_it_is_opened_again() {
    let nginx = Nginx::start();
    for location in ["plain", "no-etag"] {
        nginx.publish(0);
        let assets = nginx.open(Http::new(), location).unwrap();
        let new = nginx.publish(1);
        nginx.assert_says(assets.fetch("a.bin").unwrap_err(), location, "was replaced");
        assert!(nginx.open(Http::new(), location).unwrap().fetch("a.bin").unwrap().1[0][..] == new);
    }
}
