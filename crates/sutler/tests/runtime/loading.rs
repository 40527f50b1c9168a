//! Handles, views, listing, sharing and values from code.

use std::{
    pin::pin,
    task::{Context, Poll, RawWaker, RawWakerVTable, Waker},
};

use sutler::{Assets, Bytes, Kind, Ref, source::block_on};

use crate::fixture::*;

#[test]
fn files_of_every_size_arrive_whole() {
    let sizes = [0, 1, 15, 16, 17, 40 * KIB, 256 * KIB, 256 * KIB + 1, 3000 * KIB];
    let content = |len: u64, compressible| {
        if compressible { noise(len, 100).repeat(len as usize / 100 + 1) } else { noise(len, len) }
    };
    let files: Vec<_> = sizes
        .iter()
        .flat_map(|len| [false, true].map(|c| (format!("{len}-{c}"), content(*len, c))))
        .collect();
    for builder in both(&files) {
        let assets = builder.build().unwrap();
        let handles: Vec<_> = files.iter().map(|(name, _)| assets.load::<Bytes>(name)).collect();
        for (handle, (name, bytes)) in handles.iter().zip(&files) {
            let loaded = handle.wait().unwrap();
            assert!(**loaded == **bytes, "{name}");
            assert_eq!(loaded.as_ptr().addr() % 16, 0, "{name}");
        }
    }
}

#[test]
fn every_spelling_of_a_name_reaches_one_value() {
    for builder in both(&texts(&[("Units/Élf.txt", "elf")])) {
        let assets = builder.build().unwrap();
        let first = assets.load::<Text>("Units/Élf.txt");
        assert_eq!(first, assets.load("./Units\\x/../E\u{301}lf.txt"));
        assert!(Ref::ptr_eq(&first.wait().unwrap(), &assets.load("units/élf.TXT").wait().unwrap()));
    }
}

#[test]
fn asking_again_never_loads_again() {
    for builder in both(&texts(&[("a", "one")])) {
        let log = Log::default();
        let assets = builder.state(log.clone()).build().unwrap();
        let value = assets.load::<Text>("a").wait().unwrap();
        assets.unload_unused();
        assert!(Ref::ptr_eq(&value, &assets.load("a").wait().unwrap()));
        assert_eq!(log.take(), ["one"]);
    }
}

#[test]
fn equal_content_is_held_once_under_all_its_names() {
    let files = ["a", "b/c", "d"].map(|name| (name.to_string(), noise(1, 100 * KIB)));
    for builder in both(&files) {
        let assets = builder.build().unwrap();
        let handles = assets.load_all::<Bytes>("**").unwrap();
        let mut values: Vec<_> = handles.iter().map(|handle| handle.wait().unwrap()).collect();
        assert!(values.iter().all(|value| Ref::ptr_eq(value, &values[0])));
        assert_eq!(assets.stats().kinds[0].bytes, 100 * KIB);

        drop(handles);
        let last = values.pop().unwrap();
        drop(values);
        assets.unload_unused();
        assert!(**last == *files[0].1);
    }
}

#[test]
fn one_name_loads_as_several_types() {
    for builder in both(&texts(&[("a", "\u{feff}one")])) {
        let assets = builder.build().unwrap();
        assert_eq!(assets.load::<Text>("a").wait().unwrap().0, "one");
        assert_eq!(&**assets.load::<Bytes>("a").wait().unwrap(), "\u{feff}one".as_bytes());
    }
}

#[test]
fn a_view_lends_what_is_ready_and_keeps_it_past_its_unloading() {
    let assets = packed(&texts(&[("dir/a", "one"), ("b", "two")])).threads(0).build().unwrap();
    let (a, b) = (assets.load::<Text>("dir/a"), assets.lazy::<Text>("b"));
    assert!(assets.view().get(&a).is_none());
    run(&assets);

    let view = assets.view();
    let (by_handle, by_name) = (view.get(&a).unwrap(), view.find::<Text>("dir\\a").unwrap());
    assert!(view.find::<Bytes>("dir/a").is_none() && view.find::<Text>(b.name()).is_none());
    drop(a);
    assets.unload_unused();
    assert!(view.find::<Text>("dir/a").is_none());
    assert_eq!((&*by_handle.0, &*by_name.0), ("one", "one"));
}

#[test]
#[should_panic = "other assets"]
fn a_view_refuses_a_handle_of_other_assets() {
    let [one, other] = [(), ()].map(|()| Assets::builder().threads(0).build().unwrap());
    one.view().get(&other.insert("a", Text("a".into())));
}

#[test]
fn a_handle_can_be_awaited_with_or_without_threads() {
    for threads in [0, 2] {
        let assets = packed(&texts(&[("a", "one")])).threads(threads).build().unwrap();
        let future = async { assets.load::<Text>("a").await };
        fn is_send<F: Send>(future: F) -> F {
            future
        }
        assert_eq!(block_on(is_send(future)).unwrap().0, "one");
    }
}

#[test]
fn a_polled_future_never_touches_its_waker() {
    const PANICS: RawWakerVTable =
        RawWakerVTable::new(|_| panic!("cloned"), |_| panic!("woken"), |_| panic!("woken"), |_| {});
    // SAFETY: none of the functions reads the pointer.
    let waker = unsafe { Waker::from_raw(RawWaker::new(std::ptr::null(), &PANICS)) };
    for threads in [0, 2] {
        let assets = packed(&texts(&[("a", "one")])).threads(threads).build().unwrap();
        let mut future = pin!(assets.load::<Text>("a").polled());
        let text = loop {
            if let Poll::Ready(text) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                break text;
            }
            std::thread::yield_now();
        };
        assert_eq!(text.unwrap().0, "one");
    }
}

#[test]
fn listing_goes_by_folder_or_glob_and_includes_what_was_inserted() {
    for builder in both(&texts(&[("a/1.txt", ""), ("a/b/2.node", ""), ("ab.txt", "")])) {
        let assets = builder.build().unwrap();
        let _made = assets.insert("a/0.txt", Text(String::new()));
        let names = |pattern| {
            assets
                .list(pattern)
                .unwrap()
                .into_iter()
                .map(|listing| listing.name)
                .collect::<Vec<_>>()
        };
        assert_eq!(names("A"), ["a/0.txt", "a/1.txt", "a/b/2.node"]);
        assert_eq!(names("*.txt"), ["ab.txt"]);
        assert_eq!(assets.list("**/*.node").unwrap()[0].kind, Kind::new("node"));
    }
}

#[test]
fn a_later_mount_wins_also_as_the_child_of_a_packed_parent() {
    let base = texts(&[("parent.node", "parent\nchild.node"), ("child.node", "base")]);
    let patch = sutler::source::Pack::new(sutler::source::MemoryRanges(pack(&texts(&[(
        "Child.node",
        "mod",
    )]))))
    .unwrap();
    let assets = packed(&base).mount_source(patch).build().unwrap();
    assert_eq!(assets.load::<Node>("parent.node").wait().unwrap().children[0].label, "mod");
    assert_eq!(assets.list("").unwrap().len(), 2);
}

#[test]
fn an_inserted_value_replaces_a_loaded_one_but_not_under_its_readers() {
    let assets = packed(&texts(&[("a", "old")])).build().unwrap();
    let handle = assets.load::<Text>("a");
    let old = handle.wait().unwrap();
    let _ = assets.insert("a", Text("new".into()));
    assert_eq!((&*old.0, &*handle.get().unwrap().0), ("old", "new"));
}

#[test]
fn an_inserted_value_can_be_another_resources_need() {
    let assets = loose(&texts(&[("a.node", "a\nmade")])).build().unwrap();
    let _ = assets.insert("made", Node { label: "from code".into(), children: Vec::new() });
    assert_eq!(assets.load::<Node>("a.node").wait().unwrap().children[0].label, "from code");
}

#[test]
fn finding_assets_lists_the_places_that_were_tried() {
    let error = Assets::find("no-such-assets").unwrap_err().to_string();
    let beside = std::env::current_exe().unwrap().with_file_name("no-such-assets.pack");
    assert!(
        error.contains(beside.to_str().unwrap()) && error.contains(env!("CARGO_MANIFEST_DIR")),
        "{error}"
    );
    assert_eq!(
        Assets::locate("tests").unwrap(),
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
    );
}

#[test]
fn loading_all_of_nothing_is_an_error() {
    let assets = packed(&texts(&[("tiles/a", "")])).build().unwrap();
    assert_eq!(assets.load_all::<Bytes>("tils").unwrap_err().kind(), sutler::ErrorKind::Missing);
}

#[test]
fn a_view_finds_names_that_were_first_asked_for_after_it_began() {
    let assets = packed(&numbered(200, 16)).threads(0).build().unwrap();
    let view = assets.view();
    let handles = assets.load_all::<Bytes>("").unwrap();
    run(&assets);
    assert!(handles.iter().all(|handle| view.find::<Bytes>(handle.name()).is_some()));
}

#[test]
fn a_value_inserted_during_a_load_never_reaches_a_twin() {
    for steps in 0..4 {
        let assets = packed(&texts(&[("a", "file"), ("b", "file")])).threads(0).build().unwrap();
        let _bytes = assets.load::<Bytes>("a").wait().unwrap();
        let text = assets.load::<Text>("a");
        (0..steps).for_each(|_| assets.update_for(std::time::Duration::ZERO));
        let _ = assets.insert("a", Bytes::from(b"edit".to_vec()));
        text.wait().unwrap();
        assert_eq!(assets.load::<Text>("b").wait().unwrap().0, "file");
    }
}
