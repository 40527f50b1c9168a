//! What a game is told when a load fails.

use sutler::{Assets, Bytes, ErrorKind, Input, LoadError, LoadState, Resource};

use crate::fixture::*;

#[test]
fn a_missing_name_comes_with_the_source_and_the_nearest_name() {
    for (builder, source) in both(&texts(&[("props/wood-01.txt", "")]))
        .into_iter()
        .zip(["the files in memory", "a pack in memory"])
    {
        let error = builder.build().unwrap().load::<Bytes>("props/Wood_01.txt").wait().unwrap_err();
        let expected = format!(
            "cannot load \"props/Wood_01.txt\": it is not in {source}\n  did you mean \"props/wood-01.txt\"?"
        );
        assert_eq!((error.kind(), error.to_string()), (ErrorKind::Missing, expected));
    }
}

#[test]
fn text_that_is_no_name_fails_through_its_handle() {
    for builder in both(&texts(&[("a", "1"), ("bB", "2"), ("Bb", "3")])) {
        let assets = builder.build().unwrap();
        for name in ["", "../a", "a\0", &"é".repeat(100_000), "bb"] {
            assert_eq!(assets.load::<Bytes>(name).wait().unwrap_err().kind(), ErrorKind::BadName);
        }
    }
}

#[test]
fn the_bytes_of_a_cooked_file_are_an_error_that_names_the_rules_that_help() {
    let config = "[[rule]]\nmatch = 'kept.node'\nkeep_source = true";
    for builder in both(&texts(&[
        ("a.node", "a"),
        ("kept.node", "kept\na.node"),
        ("plain", ""),
        ("sutler.toml", config),
    ])) {
        let assets = builder.build().unwrap();
        let error = assets.load::<Bytes>("a.node").wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WrongKind);
        assert!(
            ["raw = true", "keep_source = true"]
                .iter()
                .all(|rule| error.to_string().contains(rule)),
            "{error}"
        );
        assert_eq!(assets.load::<Node>("plain").wait().unwrap_err().kind(), ErrorKind::WrongKind);
        assert_eq!(&**assets.load::<Bytes>("kept.node").wait().unwrap(), b"kept\na.node");
    }
}

#[test]
fn a_failed_need_says_who_wanted_it() {
    for builder in
        both(&texts(&[("a.node", "a\nb.node"), ("b.node", "b\nc.node"), ("c.node", "bad")]))
    {
        let error = builder.build().unwrap().load::<Node>("a.node").wait().unwrap_err().to_string();
        assert!(
            error.starts_with(
                "cannot load \"a.node\": it needs \"b.node\", which needs \"c.node\"\n"
            ),
            "{error}"
        );
        assert!(error.ends_with("memory: the text is bad"), "{error}");
    }
}

#[test]
fn twins_that_fail_each_have_their_own_error() {
    for builder in both(&texts(&[("a", "bad"), ("b", "bad")])) {
        let assets = builder.build().unwrap();
        let handles = assets.load_all::<Text>("").unwrap();
        assert_eq!(handles.len(), 2);
        assert!(handles.iter().all(|handle| handle.wait().unwrap_err().culprit() == handle.name()));
    }
}

#[test]
fn a_loader_that_panics_fails_that_one_resource() {
    for builder in both(&texts(&[("a", "1"), ("b", "panic"), ("c", "3")])) {
        let assets = builder.threads(1).build().unwrap();
        let [a, b, c] = ["a", "b", "c"].map(|name| assets.load::<Text>(name));
        let error = b.wait().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Panic
                && error.to_string().ends_with("its loader panicked: told to"),
            "{error}"
        );
        assert!(a.wait().is_ok() && c.wait().is_ok() && b.state() == LoadState::Failed);
    }
}

#[test]
fn a_failed_read_is_tried_again_once_its_handles_are_gone() {
    let (builder, disk) = on_disk(&numbered(1, 8 * KIB));
    let assets = builder.build().unwrap();
    disk.set_faults([4 * KIB..5 * KIB, 6 * KIB..7 * KIB]);
    let handle = assets.load::<Bytes>("0");
    assert_eq!(handle.wait().unwrap_err().kind(), ErrorKind::Source);
    disk.set_faults([]);
    assert!(handle.wait().is_err() && used(&assets) == 0);
    drop(handle);
    assert!(assets.load::<Bytes>("0").wait().is_ok());
}

#[test]
fn a_wait_inside_a_loader_is_an_error_and_no_deadlock() {
    use std::sync::{Arc, Mutex};
    type Shared = Arc<Mutex<Option<Assets>>>;
    struct Waits;

    impl Resource for Waits {
        fn load(input: Input<'_>) -> Result<Self, LoadError> {
            let assets = input.state::<Shared>()?.lock().unwrap().take().unwrap();
            assets.load::<Text>("b").wait()?;
            Ok(Self)
        }
    }

    let shared = Shared::default();
    let assets =
        packed(&texts(&[("a", "1"), ("b", "2")])).state(shared.clone()).threads(1).build().unwrap();
    *shared.lock().unwrap() = Some(assets.clone());
    let error = assets.load::<Waits>("a").wait().unwrap_err();
    assert!(
        error.kind() == ErrorKind::WouldBlock && error.to_string().contains("Input::need"),
        "{error}"
    );
}
