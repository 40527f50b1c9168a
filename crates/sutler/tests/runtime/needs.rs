//! Children before parents: declared by a cooker, discovered by a loader, or fields of a serde type.

use serde::Deserialize;
use sutler::{ErrorKind, Handle, Holder, Input, Lazy, LoadError, Ref, Resource};

use crate::fixture::*;

#[test]
fn children_are_ready_before_their_parents_and_load_once() {
    let files = texts(&[
        ("top.node", "top\nl.node\nr.node"),
        ("l.node", "l\nend.node"),
        ("r.node", "r\nend.node"),
        ("end.node", "end"),
    ]);
    for builder in both(&files) {
        let log = Log::default();
        let assets = builder.state(log.clone()).build().unwrap();
        let top = assets.load::<Node>("top.node").wait().unwrap();
        assert!(Ref::ptr_eq(&top.children[0].children[0], &top.children[1].children[0]));
        let mut order = log.take();
        order[1..3].sort();
        assert_eq!(order, ["end", "l", "r", "top"]);
        assert!(assets.holders("end.node").contains(&Holder::Parent("l.node".into())));
    }
}

#[test]
fn a_loader_that_discovers_a_need_holds_no_thread_meanwhile() {
    for builder in both(&texts(&[("a", "sub/b\n/c"), ("sub/b", "../c"), ("c", "")])) {
        let assets = builder.threads(1).build().unwrap();
        let a = assets.load::<Includer>("a").wait().unwrap();
        assert!(Ref::ptr_eq(&a.0[0].0[0], &a.0[1]));
    }
}

#[test]
fn equal_files_with_relative_references_keep_their_own_children() {
    for builder in both(&texts(&[("x/a", "b"), ("y/a", "b"), ("x/b", ""), ("y/b", "/x/b")])) {
        let assets = builder.build().unwrap();
        let [x, y] = ["x/a", "y/a"].map(|name| assets.load::<Includer>(name));
        assert_eq!([x, y].map(|a| a.wait().unwrap().0[0].0.len()), [0, 1]);
    }
}

#[test]
fn a_discovered_cycle_is_an_error_with_its_path() {
    for builder in both(&texts(&[("a", "b"), ("b", "c"), ("c", "a")])) {
        let error = builder.threads(0).build().unwrap().load::<Includer>("a").wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cycle);
        assert!(error.to_string().contains(r#""c" -> "a" -> "b" -> "c""#), "{error}");
    }
}

#[test]
fn a_cycle_of_needs_in_a_folder_is_an_error() {
    let assets =
        loose(&texts(&[("a.node", "a\nb.node"), ("b.node", "b\na.node")])).build().unwrap();
    assert_eq!(assets.load::<Node>("a.node").wait().unwrap_err().kind(), ErrorKind::Cycle);
}

#[test]
fn a_loader_can_do_without_a_need_that_fails() {
    struct Optional(bool);

    impl Resource for Optional {
        fn load(input: Input<'_>) -> Result<Self, LoadError> {
            Ok(Self(input.need::<Text>(input.text()?).is_ok()))
        }
    }

    for builder in both(&texts(&[("with", "there"), ("without", "absent"), ("there", "x")])) {
        let assets = builder.build().unwrap();
        assert_eq!(
            ["with", "without"].map(|name| assets.load::<Optional>(name).wait().unwrap().0),
            [true, false]
        );
    }
}

#[test]
fn a_chain_100_000_deep_loads_fails_and_unloads_without_recursion() {
    const DEPTH: usize = 100_000;
    for last in ["end", "bad"] {
        let link = |n| if n == DEPTH { last.into() } else { format!("x\n{}.node", n + 1) };
        let files: Vec<_> =
            (0..=DEPTH).map(|n| (format!("{n}.node"), link(n).into_bytes())).collect();
        let assets = loose(&files).threads(0).build().unwrap();
        match assets.load::<Node>("0.node").wait() {
            Ok(top) => assert_eq!(
                std::iter::successors(Some(&top), |node| node.children.first()).count(),
                DEPTH + 1
            ),
            Err(error) => assert_eq!((last, error.culprit()), ("bad", "100000.node")),
        }
        assets.unload_unused();
        assert_eq!((assets.stats().ready, used(&assets)), (0, 0));
    }
}

#[derive(Deserialize)]
struct Unit {
    health: u32,
    motto: Handle<Text>,
    next: Lazy<Text>,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct RonUnit(Unit);

#[derive(Deserialize)]
#[serde(transparent)]
struct TomlUnit(Unit);

sutler::serde_resource!(Unit, json);
sutler::serde_resource!(RonUnit, ron);
sutler::serde_resource!(TomlUnit, toml);

#[test]
fn handle_fields_of_a_serde_type_are_its_needs() {
    let files = texts(&[
        ("u/elf.json", "\u{feff}{\"health\": 3, \"motto\": \"motto\", \"next\": \"/other\"}"),
        ("u/elf.ron", "(health: 3, motto: \"motto\", next: \"/other\")"),
        ("u/elf.toml", "health = 3\r\nmotto = 'motto'\r\nnext = '..\\other'"),
        ("u/lost.json", r#"{"health": 3, "motto": "moto", "next": "/other"}"#),
        ("u/motto", "onward"),
        ("other", "later"),
    ]);
    for builder in both(&files) {
        let assets = builder.build().unwrap();
        let check = |unit: &Unit| {
            assert_eq!(
                (unit.health, &*unit.motto.get().unwrap().0, unit.next.name()),
                (3, "onward", "other")
            );
            assert_eq!(unit.next.state(), sutler::LoadState::Unloaded);
        };
        check(&assets.load::<Unit>("u/elf.json").wait().unwrap());
        check(&assets.load::<RonUnit>("u/elf.ron").wait().unwrap().0);
        check(&assets.load::<TomlUnit>("u/elf.toml").wait().unwrap().0);
        let error = assets.load::<Unit>("u/lost.json").wait().unwrap_err();
        assert_eq!(
            (error.name(), error.culprit(), error.kind()),
            ("u/lost.json", "u/moto", ErrorKind::Missing)
        );
    }
}
