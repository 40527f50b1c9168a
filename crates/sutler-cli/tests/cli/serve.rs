//! `sutler serve`, and the other commands on its URL.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    thread,
    time::Instant,
};

use serde_json::Value;
use sutler::{Assets, Bytes};

use crate::sandbox::{EXAMPLE_FILES, Ran, SUTLER, Sandbox, files};

struct Serving {
    child: Child,
    url: String,
}

impl Serving {
    fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        Self::of(&mut sandbox.command(SUTLER, &format!("serve --json {arguments}")))
    }

    fn of(command: &mut Command) -> Self {
        let (mut child, mut line) =
            (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let started: Value = serde_json::from_str(&line).unwrap();
        Self { child, url: started["url"].as_str().unwrap().into() }
    }

    fn address(&self) -> &str {
        self.url.trim_start_matches("http://").trim_end_matches('/')
    }

    fn port(&self) -> &str {
        self.address().strip_prefix("127.0.0.1:").expect("it listens on loopback")
    }

    /// The reply to a request as a browser would make it, in lower case.
    fn ask(&self, request: &str, headers: &str) -> String {
        let (mut stream, mut reply) = (TcpStream::connect(self.address()).unwrap(), Vec::new());
        write!(stream, "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_end(&mut reply).unwrap();
        String::from_utf8_lossy(&reply).to_lowercase()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn every_command_gets_from_the_url_what_it_gets_from_the_source() {
    let sandbox = Sandbox::with_example();
    sandbox.run("unpack game.pack -o expected").succeeds();
    for (source, out) in [("assets", "a"), ("game.pack", "b")] {
        let serving = Serving::start(&sandbox, &format!("{source} --port 0"));
        let url = &serving.url;
        assert_eq!(sandbox.json(&format!("load {url}"))["loaded"], EXAMPLE_FILES);
        assert_eq!(sandbox.names(url), sandbox.names("game.pack"));
        sandbox.run(&format!("verify {url}")).succeeds();
        sandbox.run(&format!("why {url} props/coin.png")).succeeds();
        sandbox.run(&format!("unpack {url} -o {out}")).succeeds();
        assert_eq!(files(&sandbox.path(out)), files(&sandbox.path("expected")));
    }
}

#[test]
fn a_stream_is_served_any_number_of_times() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(40, 200_000);
    sandbox.run("cook assets -o game.pack").succeeds();
    let pack = File::open(sandbox.path("game.pack")).unwrap();
    let serving = Serving::of(sandbox.command(SUTLER, "serve - --json --port 0").stdin(pack));
    for _ in 0..2 {
        assert_eq!(sandbox.json(&format!("load {}", serving.url))["loaded"], 40);
    }
}

#[test]
fn a_web_page_reads_nothing_unless_its_origin_and_the_host_name_are_allowed() {
    let sandbox = Sandbox::with_example();
    let allowing = "assets --port 0 --allow-origin http://localhost:8080/ --allow-host Desk.test";
    let serving = Serving::start(&sandbox, allowing);
    for (headers, status) in [
        ("Host: 127.0.0.1:1", 200),
        ("Host: [::1]:1", 200),
        ("Host: localhost", 200),
        ("Host: desk.test:1", 200),
        ("Host: rebound.test:1", 403),
        ("Host: localhost.rebound.test", 403),
        ("Host: localhost\r\nOrigin: https://page.test", 403),
        ("Host: localhost\r\nOrigin: http://localhost:8081", 403),
        ("Host: localhost\r\nOrigin: null", 403),
    ] {
        let reply = serving.ask("POST /list", headers);
        assert!(reply.starts_with(&format!("http/1.1 {status}")), "{headers}: {reply}");
        assert_eq!(reply.contains("sky.jpg"), status == 200);
        assert!(!reply.contains("access-control"));
    }
    for request in ["OPTIONS /list", "POST /list"] {
        let reply = serving.ask(request, "Host: localhost\r\nOrigin: http://localhost:8080");
        assert!(
            reply.contains("access-control-allow-origin: http://localhost:8080\r\n"),
            "{reply}"
        );
    }
    for path in ["/sutler.toml", "/../game.pack", "/list"] {
        assert!(serving.ask(&format!("GET {path}"), "Host: localhost").starts_with("http/1.1 404"));
    }
}

#[test]
fn a_port_that_is_taken_and_a_source_that_is_missing_are_errors() {
    let sandbox = Sandbox::with_example();
    let serving = Serving::start(&sandbox, "assets --port 0");
    sandbox.run(&format!("serve assets --port {}", serving.port())).fails_with(serving.address());
    sandbox.run("serve nowhere --port 0").fails_with("nowhere");
}

#[test]
fn loopback_is_never_sent_through_a_proxy() {
    let sandbox = Sandbox::with_example();
    let serving = Serving::start(&sandbox, "assets --port 0");
    // As a proxy, another server would answer with status 404.
    let proxy = Serving::start(&sandbox, "game.pack --port 0");
    let mut command = sandbox.command(SUTLER, &format!("load {}", serving.url));
    for name in ["ALL_PROXY", "HTTP_PROXY", "all_proxy", "http_proxy"] {
        command.env(name, &proxy.url).env_remove("NO_PROXY").env_remove("no_proxy");
    }
    Ran::from(command.output().unwrap()).succeeds();
}

#[test]
fn a_running_game_follows_edits_new_packs_and_a_restart_of_the_server() {
    for source in ["assets", "game.pack"] {
        let sandbox = Sandbox::new();
        let publish = |text: &str| {
            sandbox.write("assets/note.txt", text);
            sandbox.run("cook assets -o game.pack").succeeds();
        };
        publish("first");
        let serving = Serving::start(&sandbox, &format!("{source} --port 0"));
        let assets = Assets::open(&serving.url).unwrap();
        assets.watch().unwrap();
        let note = assets.load::<Bytes>("note.txt");
        assert_eq!(note.wait().unwrap()[..], *b"first");
        let play_until = |text: &str| {
            let began = Instant::now();
            while note.get().unwrap()[..] != *text.as_bytes() {
                assert!(began.elapsed().as_secs() < 60, "{text:?} never arrives from {source}");
                assets.update();
                thread::yield_now();
            }
        };
        publish("second");
        play_until("second");

        let again = format!("{source} --port {}", serving.port());
        drop(serving);
        publish("third");
        let _serving = Serving::start(&sandbox, &again);
        play_until("third");
    }
}
