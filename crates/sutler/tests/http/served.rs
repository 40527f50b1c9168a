//! The two ends of `sutler serve`.

use std::{
    fs,
    sync::{Arc, Mutex, mpsc},
};

use sutler::{
    Assets, Bytes, ErrorKind, Texture,
    source::{
        MemoryFiles, Notice, Server, Source,
        suite::{self, Failures},
    },
};
use tempfile::TempDir;

use crate::{
    game::{Game, http},
    host::{End, Host, Reply, Request},
};

fn answer(server: &Server, request: &Request) -> Reply {
    server
        .answer(&request.path, &request.body)
        .map_or(Reply::new(404, ""), |body| Reply::new(200, body))
}

fn serve(assets: &Assets) -> Host {
    let server = Server::new(assets);
    Host::new(move |request| answer(&server, request))
}

fn in_memory(files: &[(&str, &str)]) -> Assets {
    let files = files.iter().map(|(name, text)| (*name, text.as_bytes()));
    Assets::builder().mount_files(files.collect::<MemoryFiles>()).build().unwrap()
}

#[test]
fn a_served_folder_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        let assets = Assets::builder().recipe(fixture.recipe()).mount(fixture.folder()).build()?;
        Ok(builder.mount(serve(&assets).url("")))
    })
}

#[test]
fn a_served_pack_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| Ok(builder.mount(serve(&Assets::open(fixture.pack())?).url(""))))
}

#[test]
fn errors_have_the_kind_and_the_cause_that_they_have_on_the_server() {
    let local = in_memory(&[
        ("bad.png", "no image"),
        ("art.psd", ""),
        ("hero.txt", ""),
        ("Twin", ""),
        ("twiN", ""),
    ]);
    let host = serve(&local);
    let remote = Assets::open(host.url("")).unwrap();
    for name in ["bad.png", "art.psd", "hera.txt", "twin"] {
        let [here, there] =
            [&local, &remote].map(|it| it.load::<Texture>(name).wait().err().unwrap());
        let cause =
            |error: &sutler::Error| error.to_string().split_once(": ").unwrap().1.to_owned();
        assert_eq!((here.kind(), cause(&here)), (there.kind(), cause(&there)));
        assert!(there.to_string().contains(&host.url("")), "{there}");
    }
}

#[test]
fn a_flood_of_missing_names_is_not_searched_for_one_by_one() {
    let host = serve(&in_memory(&[("hero.txt", "")]));
    let assets = Assets::open(host.url("")).unwrap();
    let has_hint = |_: &_| assets.entry("hera.txt").unwrap_err().to_string().contains("hero.txt");
    assert!((1..100).contains(&(0..200).filter(has_hint).count()));
}

#[test]
fn names_and_blocks_travel_in_batches() {
    let game = Game::new(0);
    let host = serve(&Assets::open(game.path("game.pack")).unwrap());
    game.load(&Assets::open(host.url("")).unwrap()).unwrap();
    let traffic = host.traffic();
    assert!(traffic.requests < 30, "{traffic:?}");
}

#[test]
fn a_reply_that_is_damaged_anywhere_never_gives_wrong_bytes_or_a_panic() {
    let server = Server::new(&in_memory(&[("a.txt", "some text")]));
    let damage = Arc::new(Mutex::new(("", 0)));
    let shared = damage.clone();
    let host = Host::new(move |request| {
        let (mut reply, (path, at)) = (answer(&server, request), *shared.lock().unwrap());
        reply
            .body
            .iter_mut()
            .skip(at)
            .take(usize::from(request.path == path))
            .for_each(|byte| *byte ^= 0x81);
        reply
    });
    let assets = Assets::open(host.url("")).unwrap();
    for path in ["/describe", "/read", "/list"] {
        for at in 0..100 {
            *damage.lock().unwrap() = (path, at);
            let (fetched, _) = (assets.fetch("a.txt"), assets.list("**"));
            assert!(fetched.iter().flat_map(|it| &it.1).all(|block| block[..] == *b"some text"));
            assert!(path != "/read" || fetched.is_err() == (at < "some text".len()));
        }
    }
}

#[test]
fn the_server_refuses_what_is_no_request_and_gives_nothing_outside_its_mounts() {
    let root = TempDir::new().unwrap();
    fs::create_dir(root.path().join("assets")).unwrap();
    fs::write(root.path().join("private.txt"), "private").unwrap();
    let server = Server::new(&Assets::open(root.path().join("assets")).unwrap());
    let message = |fields: &[&str]| -> Vec<u8> {
        fields
            .iter()
            .flat_map(|it| [&(it.len() as u32).to_le_bytes(), it.as_bytes()].concat())
            .collect()
    };
    let reply = server.answer("/describe", &message(&["../private.txt"])).unwrap();
    assert!(reply.starts_with(&message(&["bad-name"])));
    let read =
        |len| server.answer("/read", &message(&["../private.txt", "sixteen bytes ..", "0", len]));
    assert_eq!(read("7"), Some(vec![0; 7]));
    assert_eq!(read("99999999999"), None);
    assert_eq!(server.answer("/../private.txt", b""), None);
    assert_eq!(server.answer("/describe", b"\xff\xff\xff\xff"), None);
}

#[test]
fn a_watcher_hears_that_all_may_have_changed_once_the_server_is_back() {
    let running =
        Arc::new(Mutex::new(Some(Arc::new(Server::new(&in_memory(&[("a.txt", "old")]))))));
    let (shared, (failed, failures)) = (running.clone(), mpsc::channel());
    let current = move || shared.lock().unwrap().clone();
    let host = Host::new(move |request| match current() {
        Some(server) => answer(&server, request),
        None => {
            failed.send(()).unwrap();
            Reply::new(200, "gone").ending(End::Cut)
        }
    });
    let served = http().retries(0).served(&host.url("")).unwrap();
    let assets = Assets::builder()
        .mount_source(http().retries(0).served(&host.url("")).unwrap())
        .build()
        .unwrap();
    *running.lock().unwrap() = None;
    let (notify, notices) = mpsc::channel();
    let _watching = served.watch(Arc::new(move |notice| _ = notify.send(notice))).unwrap();
    failures.recv().unwrap();
    assert_eq!(assets.fetch("a.txt").unwrap_err().kind(), ErrorKind::Source);

    *running.lock().unwrap() = Some(Arc::new(Server::new(&in_memory(&[("a.txt", "new")]))));
    assert!(matches!(notices.recv().unwrap(), Notice::ChangedAll));
    assert_eq!(assets.load::<Bytes>("a.txt").wait().unwrap()[..], *b"new");
}
