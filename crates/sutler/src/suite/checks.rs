//! What is asked of every source. Each check gets assets of its own.

use std::{
    convert::identity,
    fmt::Debug,
    io::{Read, Seek, SeekFrom},
    thread,
};

use super::{
    fixture::{Fixture, LEFT_OUT, MANY},
    sheet::Sheet,
};
use crate::{Assets, Builder, Bytes, ErrorKind, Kind, LoadError, Resource};

type Outcome = Result<(), LoadError>;

pub(super) struct Check {
    pub(super) name: &'static str,
    pub(super) settings: fn(Builder) -> Builder,
    pub(super) run: fn(&Assets, &Fixture) -> Outcome,
}

/// Less than half of what `many/` has.
const BUDGET: u64 = 1 << 20;

pub(super) const ALL: [Check; 13] = [
    Check { name: "values", settings: identity, run: values },
    Check { name: "spellings", settings: identity, run: spellings },
    Check { name: "parts", settings: identity, run: parts },
    Check { name: "needs", settings: identity, run: needs },
    Check { name: "levels", settings: identity, run: levels },
    Check { name: "listing", settings: identity, run: listing },
    Check { name: "missing names", settings: identity, run: missing_names },
    Check { name: "wrong kinds", settings: identity, run: wrong_kinds },
    Check { name: "streaming", settings: |builder| builder.budget(BUDGET), run: streaming },
    Check { name: "budget", settings: |builder| builder.budget(BUDGET), run: budget },
    Check { name: "many threads", settings: |builder| builder.threads(8), run: many_threads },
    Check { name: "no threads", settings: |builder| builder.threads(0), run: values },
    Check { name: "cancellation", settings: identity, run: cancellation },
];

fn expect<T: PartialEq<U> + Debug, U: Debug>(what: &str, found: T, expected: U) -> Outcome {
    if found == expected {
        return Ok(());
    }
    Err(format!("for {what:?} it gives {found:?}, and should give {expected:?}").into())
}

fn expect_bytes(name: &str, found: &[u8], expected: &[u8]) -> Outcome {
    expect(&format!("the length of {name}"), found.len(), expected.len())?;
    let wrong = found.iter().zip(expected).position(|(found, expected)| found != expected);
    wrong.map_or(Ok(()), |at| Err(format!("byte {at} of {name:?} is wrong").into()))
}

/// Asks for all of `files` at once, and compares each.
fn expect_files(assets: &Assets, files: &[(&str, &[u8])]) -> Outcome {
    let handles: Vec<_> = files.iter().map(|(name, _)| assets.load::<Bytes>(name)).collect();
    for (handle, (name, bytes)) in handles.iter().zip(files) {
        let found = handle.wait()?;
        expect_bytes(name, &found, bytes)?;
        let misalignment = if found.is_empty() { 0 } else { found.as_ptr().addr() % 16 };
        expect(&format!("the address of {name}, modulo 16"), misalignment, 0)?;
    }
    Ok(())
}

fn expect_sheet(assets: &Assets, name: &str, expected: &str) -> Outcome {
    expect(name, assets.load::<Sheet>(name).wait()?.show(), expected)
}

fn expect_error<T: Resource>(assets: &Assets, name: &str, kind: ErrorKind) -> Outcome {
    expect(name, assets.load::<T>(name).wait().map(drop).map_err(|error| error.kind()), Err(kind))
}

fn values(assets: &Assets, fixture: &Fixture) -> Outcome {
    expect_files(assets, &fixture.plain(""))
}

fn spellings(assets: &Assets, _: &Fixture) -> Outcome {
    expect_files(
        assets,
        &[
            ("units/elf archer.CFG", b"an elf"),
            (".\\Units//x/../Elf Archer.cfg", b"an elf"),
            ("/DEEP/a/B/c/d.txt", b"deep"),
            ("cafe\u{301}/menu\u{308}.txt", b"soup"),
            ("CAF\u{c9}/MEN\u{dc}.TXT", b"soup"),
        ],
    )?;
    expect("HELLO.TXT", assets.entry("HELLO.TXT")?.name(), "hello.txt")
}

fn parts(assets: &Assets, _: &Fixture) -> Outcome {
    expect_sheet(assets, "sheets/book.sheet#cover", "sheet cover end")?;
    expect_sheet(assets, "Sheets/Book.sheet#COVER", "sheet cover end")?;
    expect_error::<Sheet>(assets, "sheets/book.sheet#spine", ErrorKind::Missing)
}

fn needs(assets: &Assets, _: &Fixture) -> Outcome {
    let book = assets.load::<Sheet>("sheets/book.sheet").wait()?;
    let whole = "sheet book end [sheet page end [sheet word stop]] [sheet cover end]";
    expect("sheets/book.sheet", book.show(), whole)?;
    let referred: Vec<_> = book.refers.iter().map(|lazy| lazy.name()).collect();
    expect("what sheets/book.sheet refers to", referred, ["sheets/index.sheet"])?;
    expect_sheet(assets, "sheets/index.sheet", "sheet index end")
}

fn levels(assets: &Assets, _: &Fixture) -> Outcome {
    let level = assets.level("town.level.toml");
    level.wait()?;
    // Two units, a text, a page and the word that it needs.
    expect("the members of town.level.toml", level.progress().ready_items, 5)?;
    expect("whether its member is ready", assets.load::<Bytes>("hello.txt").is_ready(), true)?;
    expect_sheet(assets, "sheets/page.sheet", "sheet page end [sheet word stop]")
}

fn listing(assets: &Assets, fixture: &Fixture) -> Outcome {
    let mut all: Vec<_> = fixture.shipped().map(|(name, _)| name).collect();
    all.sort_unstable();
    let cases: [(_, &[_]); 5] = [
        ("**", &all),
        ("units", &["Units/Elf Archer.cfg", "Units/twin.cfg"]),
        ("*.txt", &["hello.txt"]),
        ("sheets/*#*", &["sheets/book.sheet#cover"]),
        ("nothing/**", &[]),
    ];
    for (pattern, expected) in cases {
        let names: Vec<_> = assets.list(pattern)?.into_iter().map(|listed| listed.name).collect();
        expect(pattern, names, expected)?;
    }
    let kinds = [
        ("hello.txt", Kind::BYTES),
        ("town.level.toml", Kind::LEVEL),
        ("sheets/word.sheet", Sheet::KIND),
    ];
    kinds.into_iter().try_for_each(|(name, kind)| {
        expect(name, assets.list(name)?.first().map(|listed| listed.kind), Some(kind))
    })
}

fn missing_names(assets: &Assets, _: &Fixture) -> Outcome {
    let absent = ["helo.txt", "Units", "hello.txt/inside", "hello.txt#part"];
    for name in absent.into_iter().chain(LEFT_OUT.map(|(name, _)| name)) {
        expect_error::<Bytes>(assets, name, ErrorKind::Missing)?;
    }
    expect_error::<Bytes>(assets, "../assets/hello.txt", ErrorKind::BadName)
}

fn wrong_kinds(assets: &Assets, _: &Fixture) -> Outcome {
    expect_error::<Bytes>(assets, "sheets/word.sheet", ErrorKind::WrongKind)?;
    expect_error::<Sheet>(assets, "hello.txt", ErrorKind::WrongKind)
}

fn streaming(assets: &Assets, fixture: &Fixture) -> Outcome {
    for (name, bytes) in [fixture.plain("large/"), fixture.plain("empty")].concat() {
        let (mut stream, mut found) = (assets.stream(name)?, Vec::new());
        stream.read_to_end(&mut found)?;
        expect_bytes(name, &found, bytes)?;

        let middle = bytes.len() / 2;
        found.clear();
        stream.seek(SeekFrom::Start(middle as u64))?;
        stream.read_to_end(&mut found)?;
        expect_bytes(&format!("the second half of {name}"), &found, &bytes[middle..])?;
    }
    Ok(())
}

/// The second round reads again what the first has evicted.
fn budget(assets: &Assets, fixture: &Fixture) -> Outcome {
    const { assert!(MANY.0 * MANY.1 > 2 * BUDGET as usize) };
    for files in fixture.plain("many/").repeat(2).chunks(8) {
        expect_files(assets, files)?;
    }
    expect_error::<Bytes>(assets, "large/lines.txt", ErrorKind::Budget)?;
    expect("whether the peak is inside the budget", assets.stats().pools[0].peak <= BUDGET, true)
}

fn many_threads(assets: &Assets, fixture: &Fixture) -> Outcome {
    let in_an_order_of_its_own = |seed| {
        let mut files = fixture.plain("");
        fastrand::Rng::with_seed(seed).shuffle(&mut files);
        files.chunks(5).try_for_each(|files| expect_files(assets, files))
    };
    thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|seed| scope.spawn(move || in_an_order_of_its_own(seed)));
        threads.into_iter().try_for_each(|thread| {
            thread.join().map_err(|panic| LoadError::from_panic("a thread", &*panic))?
        })
    })
}

/// Loads that are given up harm neither later ones, nor the dropping of the assets.
fn cancellation(assets: &Assets, fixture: &Fixture) -> Outcome {
    let files = fixture.plain("");
    let start = || files.iter().map(|(name, _)| assets.load::<Bytes>(name)).collect::<Vec<_>>();
    start().swap_remove(files.len() / 2).wait()?;
    expect_files(assets, &files)?;
    assets.unload_unused();
    start().swap_remove(0).wait()?;
    Ok(())
}
