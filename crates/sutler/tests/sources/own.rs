//! The suite on a user's own sources: it passes right ones, and catches wrong ones.

use std::{
    collections::HashMap,
    fs,
    io::{self, Cursor},
};

use sutler::source::{
    FileInfo, Files, OpenFile, Pack, Ranges, Task,
    suite::{self, Failures},
};

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    ForgetsEmptyFiles,
    LowersNames,
    FindsOnlyExactNames,
    CutsLargeFiles,
    ConvertsLineEnds,
}

struct Table(HashMap<String, Vec<u8>>, Flaw);

impl Files for Table {
    fn label(&self) -> &str {
        "the table"
    }

    fn list(&self, _: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        Ok(self.0.iter().map(|(name, bytes)| FileInfo::new(name, bytes.len() as u64)).collect())
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        let bytes = self.0.get(name).ok_or(io::ErrorKind::NotFound)?.clone();
        Ok(OpenFile { size: bytes.len() as u64, reader: Box::new(Cursor::new(bytes)) })
    }

    fn candidates(&self, wanted: &str) -> io::Result<Vec<FileInfo>> {
        let mut all = self.list(&|_| true)?;
        all.retain(|file| self.1 != Flaw::FindsOnlyExactNames || file.name == wanted);
        Ok(all)
    }
}

fn run_on_table(flaw: Flaw) -> Result<(), Failures> {
    let row = |(name, bytes): (&str, &[u8])| match flaw {
        Flaw::ForgetsEmptyFiles if bytes.is_empty() => None,
        Flaw::LowersNames => Some((name.to_lowercase(), bytes.into())),
        Flaw::CutsLargeFiles => Some((name.into(), bytes[..bytes.len().min(1 << 16)].into())),
        Flaw::ConvertsLineEnds if let Ok(text) = str::from_utf8(bytes) => {
            Some((name.into(), text.replace('\n', "\r\n").into()))
        }
        _ => Some((name.into(), bytes.into())),
    };
    suite::run(|fixture, builder| {
        Ok(builder.mount_files(Table(fixture.files().filter_map(row).collect(), flaw)))
    })
}

#[test]
fn files_of_ones_own_pass_the_suite() -> Result<(), Failures> {
    run_on_table(Flaw::None)
}

#[test]
fn each_flaw_fails_the_check_for_it_and_not_the_others() {
    for (flaw, check) in [
        (Flaw::ForgetsEmptyFiles, "values"),
        (Flaw::LowersNames, "listing"),
        (Flaw::FindsOnlyExactNames, "spellings"),
        (Flaw::CutsLargeFiles, "streaming"),
        (Flaw::ConvertsLineEnds, "no threads"),
    ] {
        let failures = run_on_table(flaw).expect_err(check);
        assert!(failures.checks().any(|failed| failed == check), "{failures}");
        assert!(failures.checks().all(|failed| failed != "wrong kinds"), "{failures}");
    }
}

/// A pack whose bytes are inverted, and of whose offsets only some bits count.
struct Inverted(Vec<u8>, u64);

impl Ranges for Inverted {
    fn label(&self) -> &str {
        "the inverted pack"
    }

    fn size(&self) -> Task<'_, io::Result<u64>> {
        Box::pin(async { Ok(self.0.len() as u64) })
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        Box::pin(async move {
            let stored = &self.0[(offset & self.1) as usize..];
            into.iter_mut().zip(stored).for_each(|(byte, stored)| *byte = !stored);
            Ok(())
        })
    }
}

fn run_on_inverted(mask: u64) -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        let inverted = fs::read(fixture.pack())?.iter().map(|byte| !byte).collect();
        Ok(builder.mount_source(Pack::new(Inverted(inverted, mask))?))
    })
}

#[test]
fn ranges_of_ones_own_pass_the_suite() -> Result<(), Failures> {
    run_on_inverted(u64::MAX)
}

#[test]
fn ranges_that_read_from_the_wrong_place_are_caught() {
    let failures = run_on_inverted(0xf_ffff).unwrap_err().to_string();
    assert!(failures.contains("\nvalues: ") && failures.contains("damaged"), "{failures}");
}

#[test]
fn a_source_that_panics_or_does_not_open_fails_every_check() {
    let panics = suite::run(|_, _| panic!("no luck")).unwrap_err().to_string();
    assert!(panics.contains("13 of 13") && panics.contains("no luck"), "{panics}");
    let absent = suite::run(|fixture, builder| Ok(builder.mount(fixture.folder().join("no"))));
    assert_eq!(absent.unwrap_err().checks().count(), 13);
}
