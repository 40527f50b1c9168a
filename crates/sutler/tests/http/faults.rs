//! Hosts that fail. Each gives the right data, or an error with the URL and the cause and no secret.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use sutler::{Assets, Error, ErrorKind};

use crate::{
    game::{Game, http, open},
    host::{End, Host, Reply, Request},
};

const SECRET: &str = "hunter2";

fn secret_url(host: &Host) -> String {
    format!("http://{SECRET}:{SECRET}@{}/game.pack?token={SECRET}", host.address)
}

#[track_caller]
fn assert_says(error: &Error, host: &Host, cause: &str) {
    let text = format!("{error} {error:?} {}", error.name());
    assert!(text.contains(&host.url("game.pack")) && text.contains(cause), "{text}");
    assert!(!text.contains(SECRET) && error.kind() == ErrorKind::Source, "{text}");
}

/// A host that has `fault` while the flag is set.
fn faulty(
    game: &Game,
    fault: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
) -> (Host, Arc<AtomicBool>) {
    let (pack, is_broken) = (game.pack(), Arc::new(AtomicBool::new(false)));
    let flag = is_broken.clone();
    let host = Host::new(move |request| match (Reply::ranged(request, &pack), flag.load(SeqCst)) {
        (reply, true) => fault(request, reply),
        (reply, false) => reply,
    });
    (host, is_broken)
}

/// The fault comes while the pack is open, and then when it is opened; and then it is mended.
#[track_caller]
fn assert_fails_with(
    cause: &str,
    fault: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
) {
    let (game, http) = (Game::new(0), http().retries(0));
    let (host, is_broken) = faulty(&game, fault);
    let assets = open(&http, &secret_url(&host)).unwrap();
    assert!(!format!("{assets:?}").contains(SECRET));
    is_broken.store(true, SeqCst);
    assert_says(&game.load(&assets).unwrap_err(), &host, cause);
    assert_says(&open(&http, &secret_url(&host)).unwrap_err(), &host, cause);
    is_broken.store(false, SeqCst);
    assert_eq!(assets.fetch("100.bin").unwrap().1[0][..], game.files[100].1);
}

#[test]
fn a_refusal_is_reported_with_its_status() {
    assert_fails_with("403 Forbidden", |_, _| Reply::new(403, SECRET));
    assert_fails_with("404 Not Found", |_, _| Reply::new(404, ""));
    assert_fails_with("503 Service Unavailable", |_, _| Reply::new(503, ""));
}

#[test]
fn a_web_page_with_status_200_is_called_one() {
    assert_fails_with("an HTML page", |_, _| {
        Reply::new(200, "\n<!DOCTYPE html><p>Please sign in")
            .with("Content-Type", "text/html; charset=utf-8")
    });
}

#[test]
fn a_redirect_that_leads_nowhere_is_reported_without_its_secrets() {
    assert_fails_with("redirects more than", |_, _| Reply::redirect(&format!("?token={SECRET}")));
    assert_fails_with("no valid URL", |_, _| Reply::redirect(&format!("ftp://{SECRET}@/{SECRET}")));
    assert_fails_with("/gone answered 404", |request, _| match &*request.path {
        "/gone" => Reply::new(404, ""),
        _ => Reply::redirect(&format!(
            "//me:{SECRET}@{}/gone?{SECRET}",
            request.header("host").unwrap()
        )),
    });
}

#[test]
fn a_connection_that_is_always_cut_is_reported() {
    assert_fails_with("the connection was cut", |_, reply| reply.ending(End::Cut));
}

#[test]
fn an_encoding_that_was_not_asked_for_is_named() {
    assert_fails_with("\"br\"", |_, reply| reply.with("Content-Encoding", "br"));
}

#[test]
fn a_stall_before_or_in_a_body_times_out_after_the_retries() {
    for end in [End::Silence, End::Stall] {
        let (host, is_broken) = faulty(&Game::new(0), move |_, reply| reply.ending(end));
        is_broken.store(true, SeqCst);
        let impatient = http().timeout(Duration::from_millis(150)).retries(1);
        assert_says(
            &open(&impatient, &secret_url(&host)).unwrap_err(),
            &host,
            "timed out (tried 2 times)",
        );
    }
}

#[test]
fn a_cut_body_is_resumed_and_a_busy_host_is_asked_again() {
    let game = Game::new(0);
    let (host, is_broken) = faulty(&game, |request, reply| match request.number % 3 {
        0 => reply.ending(End::Cut),
        1 => Reply::new(503, ""),
        _ => reply,
    });
    is_broken.store(true, SeqCst);
    game.load_from(&http().connections(1), &host.url("game.pack")).unwrap();
    assert!(host.traffic().bytes <= game.pack().len());
}

#[test]
fn a_host_without_ranges_may_cut_its_reply_too() {
    let game = Game::new(0);
    let pack = game.pack();
    let host = Host::new(move |request| {
        Reply::new(200, &*pack).ending(if request.number == 0 { End::Cut } else { End::Whole })
    });
    game.load_from(&http(), &host.url("game.pack")).unwrap();
}

#[test]
fn a_pack_that_is_replaced_between_any_two_requests_never_gives_or_caches_a_mix() {
    let (old, mut new) = (Game::new(0), Game::new(1));
    assert_eq!(old.pack().len(), new.pack().len(), "only their checksums tell them apart");
    for is_longer in [false, true] {
        new.files.extend(is_longer.then(|| ("more.bin".into(), vec![1])));
        new.write(|cook| cook);
        for replaced_at in 1..4 {
            let packs = [old.pack(), new.pack()];
            let host = Host::new(move |it| {
                Reply::ranged(it, &packs[usize::from(it.number >= replaced_at)])
            });
            let http = http().cache(old.path(&format!("cache-{is_longer}-{replaced_at}")));
            assert_says(
                &old.load_from(&http, &secret_url(&host)).unwrap_err(),
                &host,
                "was replaced",
            );
            new.load_from(&http, &secret_url(&host)).unwrap();
        }
    }
}

#[test]
fn what_is_no_whole_pack_is_refused() {
    let pack = Game::new(0).pack();
    for (bytes, cause) in [
        (&b""[..], "not a Sutler pack"),
        (b"PK\x03\x04", "not a Sutler pack"),
        (&pack[..50_000], "cut short"),
    ] {
        let bytes = bytes.to_vec();
        let host = Host::new(move |request| Reply::ranged(request, &bytes));
        assert_says(&open(&http(), &secret_url(&host)).unwrap_err(), &host, cause);
    }
}

#[test]
fn a_mistyped_url_is_refused_without_its_secrets() {
    for url in [
        "htps://me:hunter2@127.0.0.1/a",
        "http://me:hunter2/x@127.0.0.1/a",
        "http://me:hunter2@/a",
        "http://[?hunter2",
    ] {
        let error = Assets::open(url).unwrap_err().to_string();
        assert!(
            !error.contains(SECRET) && (error.contains("valid URL") || error.contains("https://")),
            "{error}"
        );
    }
}
