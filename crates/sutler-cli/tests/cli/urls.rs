//! The commands on a pack that a static host has, and the secrets in its URL.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use tiny_http::{Header, Response, Server};

use crate::sandbox::{Sandbox, files, names};

const SECRET: &str = "hunter2";

/// Has one pack, under any path.
struct Host {
    address: String,
    /// The pack, and how many requests there have been.
    state: Arc<Mutex<(Vec<u8>, usize)>>,
}

impl Host {
    fn of(pack: Vec<u8>) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let address = server.server_addr().to_string();
        let state = Arc::new(Mutex::new((pack, 0)));
        let host = Self { address, state: state.clone() };
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let range = request.headers().iter().find(|it| it.field.equiv("Range")).unwrap();
                let (first, last) = range.value.as_str()["bytes=".len()..].split_once('-').unwrap();
                let (pack, requests) = &mut *state.lock().unwrap();
                let [first, last] = [first, last].map(|it| it.parse::<usize>().unwrap());
                let last = last.min(pack.len() - 1);
                let range = format!("bytes {first}-{last}/{}", pack.len());
                let reply = Response::from_data(&pack[first..=last]).with_status_code(206);
                *requests += 1;
                let range = Header::from_bytes("Content-Range", range).unwrap();
                let _ = request.respond(reply.with_header(range));
            }
        });
        host
    }

    fn url(&self) -> String {
        format!("http://{}/game.pack", self.address)
    }

    fn requests(&self) -> usize {
        std::mem::take(&mut self.state.lock().unwrap().1)
    }
}

#[track_caller]
fn assert_keeps_secret(sandbox: &Sandbox, call: &str, status: i32) {
    for json in ["", "--json"] {
        let ran = sandbox.run(&format!("{call} {json}"));
        assert!(!format!("{ran:?}").contains(SECRET), "{call}: {ran:?}");
        assert_eq!(ran.status, Some(status), "{call}: {ran:?}");
    }
}

#[test]
fn no_command_shows_a_password_or_a_query() {
    let sandbox = Sandbox::with_example();
    let host = Host::of(sandbox.read("game.pack"));
    let url = format!("HTTP://{SECRET}:{SECRET}@{}/game.pack?token={SECRET}", host.address);
    for (call, status) in [
        ("ls URL", 0),
        ("load URL", 0),
        ("verify URL", 0),
        ("why URL props/coin.png", 0),
        ("which URL URL props/coin.png", 0),
        ("unpack URL -o out", 0),
        ("which URL absent.png", 1),
        ("load URL --level absent.level.toml", 1),
        ("serve URL nowhere", 1),
        ("cook URL -o b.pack", 1),
        ("URL", 2),
        ("verify game.pack URL", 2),
        ("which game.pack URL", 2),
        ("cook assets -o URL", 2),
        ("unpack game.pack --output=URL", 2),
        ("load game.pack --budget=URL", 2),
        ("ls game.pack --only URL", 2),
        ("ls --from=URL", 2),
    ] {
        assert_keeps_secret(&sandbox, &call.replace("URL", &url), status);
    }
    assert_eq!(sandbox.json(&format!("ls {url}"))[0]["source"], host.url().replace("http", "HTTP"));
}

#[test]
fn a_mistyped_url_shows_none_either() {
    let sandbox = Sandbox::new();
    for start in ["htps://", "https:/", "https//", "https:", "git+ssh://", "tcp://", "TCP://", ""] {
        let url = format!("{start}me:{SECRET}@127.0.0.1:1/game.pack?token={SECRET}");
        for call in ["ls URL", "verify URL", "cook URL -o game.pack"] {
            assert_keeps_secret(&sandbox, &call.replace("URL", &url), 1);
        }
    }
}

#[test]
fn verify_finds_damage_on_the_host_that_the_cache_would_hide() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(50, 1000);
    sandbox.run("cook assets -o game.pack").succeeds();
    let (pack, file) = (sandbox.read("game.pack"), sandbox.read("assets/7/7.bin"));
    let at = pack.windows(file.len()).position(|bytes| bytes == file).unwrap();
    let host = Host::of(pack);
    sandbox.run(&format!("load {}", host.url())).succeeds();
    host.state.lock().unwrap().0[at] ^= 1;
    let ran = sandbox.run(&format!("verify {} --json", host.url())).fails_with("damaged");
    assert_eq!(names(&ran.json()["errors"]), ["7/7.bin"]);
}

#[test]
fn verify_and_unpack_ask_for_many_names_in_one_request() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(3000, 100);
    sandbox.run("cook assets -o game.pack").succeeds();
    let host = Host::of(sandbox.read("game.pack"));
    for call in ["verify", "unpack -o out"] {
        sandbox.run(&format!("{call} {}", host.url())).succeeds();
        let requests = host.requests();
        assert!(requests < 1000, "{call}: {requests}");
    }
    assert!(files(&sandbox.path("out")) == files(&sandbox.path("assets")));
}
