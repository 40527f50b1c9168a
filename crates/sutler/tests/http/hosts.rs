//! Hosts that are in order, each in its own way.

use std::{
    fs,
    sync::{Arc, Barrier},
};

use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};
use sutler::{
    Assets, Bytes,
    source::suite::{self, Failures},
};

use crate::{
    game::{FILE_LEN, FILES, Game, http, noise, open},
    host::{Host, Reply, gzip},
};

#[test]
fn a_pack_on_a_host_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        let host = Host::of(fixture.pack().parent().unwrap());
        Ok(builder.mount_source(http().pack(&host.url("assets.pack"))?))
    })
}

#[test]
fn a_pack_in_segments_with_a_cache_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        let path = fixture.pack().with_file_name("segments.pack");
        if !path.exists() {
            fixture.cook().segment_size(256 << 10).write(&path)?;
        }
        let (host, cache) = (Host::of(path.parent().unwrap()), path.with_file_name("cache"));
        Ok(builder.mount_source(http().cache(cache).pack(&host.url("segments.pack"))?))
    })
}

#[test]
fn a_host_without_ranges_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        let pack = fs::read(fixture.pack())?;
        let host = Host::new(move |_| Reply::new(200, &*pack));
        Ok(builder.mount_source(http().pack(&host.url("assets.pack"))?))
    })
}

#[test]
fn a_host_without_ranges_sends_the_pack_once() {
    let game = Game::new(0);
    let pack = game.pack();
    let host = Host::new(move |_| Reply::new(200, &*pack));
    game.load_from(&http(), &host.url("game.pack")).unwrap();
    assert_eq!(host.traffic().requests, 1);

    let error = game.load_from(&http().largest_copy(100_000), &host.url("game.pack")).unwrap_err();
    assert!(error.to_string().contains("largest_copy"), "{error}");
}

#[test]
fn a_host_may_compress_the_file_or_each_range_or_have_the_file_in_gzip() {
    let game = Game::new(0);
    let ([whole, each], stored) = ([game.pack(), game.pack()], gzip(&game.pack()));
    for host in [
        Host::new(move |_| Reply::new(200, &*whole).gzipped()),
        Host::new(move |request| Reply::ranged(request, &each).gzipped()),
        Host::new(move |request| Reply::ranged(request, &stored).with("Content-Encoding", "gzip")),
    ] {
        game.load_from(&http(), &host.url("game.pack")).unwrap();
    }
}

#[test]
fn a_level_takes_few_requests_and_little_more_than_its_bytes() {
    let mut game = Game::new(0);
    let host = Host::of(&game.path(""));
    game.load_from(&http(), &host.url("game.pack")).unwrap();
    let all = host.traffic();
    assert!(all.requests <= 4 && all.bytes <= game.pack().len(), "{all:?}");

    let mut random = fastrand::Rng::with_seed(1);
    game.files.retain(|_| random.bool());
    game.load_from(&http(), &host.url("game.pack")).unwrap();
    let (half, index) = (host.traffic(), game.pack().len() - FILES as usize * FILE_LEN);
    assert!(half.bytes <= game.files.len() * FILE_LEN * 11 / 10 + index, "{half:?}");
}

#[test]
fn the_requests_for_a_large_block_run_side_by_side_even_with_no_workers() {
    let mut game = Game::new(0);
    game.files = vec![("large.bin".into(), noise(0, 2 << 20))];
    game.write(|cook| cook);
    let (pack, all_four) = (game.pack(), Barrier::new(4));
    let host = Host::new(move |request| {
        if request.number > 0 {
            all_four.wait();
        }
        Reply::ranged(request, &pack)
    });
    let pack = http().retries(0).pack(&host.url("game.pack")).unwrap();
    game.load(&Assets::builder().threads(0).mount_source(pack).build().unwrap()).unwrap();
}

#[test]
fn an_index_that_is_too_large_to_read_whole_is_read_by_pages() {
    let mut game = Game::new(0);
    game.files = (0..4000).map(|number| (format!("{number:01200}"), noise(number, 9))).collect();
    game.write(|cook| cook);
    let host = Host::of(&game.path(""));
    let assets = open(&http(), &host.url("game.pack")).unwrap();
    assert_eq!(assets.load::<Bytes>(&game.files[7].0).wait().unwrap()[..], game.files[7].1);
    assert!(host.traffic().bytes < 64 << 10);
    assert_eq!(assets.list("**").unwrap().len(), 4000);
}

#[test]
fn the_password_and_the_query_go_with_every_request_segments_included() {
    let game = Game::new(0);
    game.write(|cook| cook.segment_size(100_000));
    let folder = game.path("");
    let host = Host::new(move |request| match (&*request.query, request.header("authorization")) {
        ("sig=a%2Fb&exp=1", Some("Basic bWU6cEB3")) => Reply::file(request, &folder),
        _ => Reply::new(403, ""),
    });
    let url = format!("http://me:p%40w@{}/game.pack?sig=a%2Fb&exp=1", host.address);
    game.load_from(&http(), &url).unwrap();
}

#[test]
fn a_redirect_is_followed_once_without_the_password_and_segments_are_found_at_its_end() {
    let game = Game::new(0);
    game.write(|cook| cook.segment_size(500_000));
    let folder = game.path("");
    let store = Host::new(move |request| match request.header("authorization") {
        None => Reply::file(request, &folder),
        Some(_) => Reply::new(400, ""),
    });
    let target = store.url("v2/game.pack?sig=1");
    let front = Host::new(move |request| match &*request.path {
        "/latest" => Reply::redirect(&target),
        _ => Reply::new(404, ""),
    });
    game.load_from(&http(), &format!("http://me:pw@{}/latest", front.address)).unwrap();
    assert_eq!(front.traffic().requests, 2, "one for the pack, and one for its segment");
}

#[test]
fn a_redirect_is_followed_again_once_its_target_has_expired() {
    let game = Game::new(0);
    let pack = game.pack();
    let host = Host::new(move |request| match request.query.parse::<usize>() {
        Err(_) => Reply::redirect(&format!("signed?{}", request.number + 1)),
        Ok(valid_for) if valid_for == request.number => Reply::ranged(request, &pack),
        Ok(_) => Reply::new(403, ""),
    });
    game.load_from(&http().connections(1), &host.url("game.pack")).unwrap();
}

#[test]
fn https_takes_a_certificate_that_a_trusted_root_has_signed_and_no_way_back_to_http() {
    let mut root = rcgen::CertificateParams::default();
    root.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    root.distinguished_name.push(rcgen::DnType::CommonName, "a root for one test");
    let root =
        rcgen::CertifiedIssuer::self_signed(root, rcgen::KeyPair::generate().unwrap()).unwrap();
    let (own, key) =
        (rcgen::CertificateParams::new(["127.0.0.1".into()]), rcgen::KeyPair::generate().unwrap());
    let chain = vec![own.unwrap().signed_by(&key, &root).unwrap().into()];
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    #[allow(deprecated, reason = "it is the provider that the client has")]
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = Arc::new(
        config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .unwrap(),
    );

    let game = Game::new(0);
    let (pack, plain) = (game.pack(), Host::of(&game.path("")).url("game.pack"));
    let host = Host::over(
        move |stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream),
        move |request| match &*request.path {
            "/game.pack" => Reply::ranged(request, &pack),
            _ => Reply::redirect(&plain),
        },
    );
    let (url, trusting) =
        (format!("https://{}/game.pack", host.address), http().root_certificates(root.pem()));
    // What came without TLS must not stand in for it.
    let cached = trusting.clone().cache(game.path("cache"));
    game.load_from(&cached, &Host::of(&game.path("")).url("game.pack")).unwrap();
    game.load_from(&cached, &url).unwrap();
    assert!(host.traffic().requests > 1);
    let error = open(&http(), &url).unwrap_err().to_string();
    assert!(error.contains(&url) && error.contains("certificate"), "{error}");
    let error = open(&trusting, &format!("{url}.old")).unwrap_err().to_string();
    assert!(error.contains("which is not HTTPS"), "{error}");
}
