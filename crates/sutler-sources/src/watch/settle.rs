//! Decides when a file that is being saved is whole. It has no clock and does no I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

/// For a new file to be renamed or removed, if it is only an editor's temporary one.
const BRIEF: Duration = Duration::from_millis(100);
/// For the next piece, on a system that does not say when a file is closed.
const QUIET: Duration = Duration::from_millis(300);
/// For a file that is gone or empty to be written again.
const GRACE: Duration = Duration::from_secs(1);
/// For a file to be closed after its last write. Some never are.
const OPEN: Duration = Duration::from_secs(5);

/// The latest that is known of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sign {
    /// It is there, and nothing says whether a program has it open.
    Found,
    /// A program has written to it.
    Written,
    /// Its writer has closed it.
    Closed,
    /// It was renamed into place.
    MovedIn,
    /// Its times or permissions have changed.
    Touched,
    /// It is there, with nothing in it.
    Empty,
    Gone,
}

pub(super) struct Settler {
    /// Whether the system gives [`Sign::Closed`].
    hears_closes: bool,
    /// The files that were there when last told of.
    known: BTreeSet<String>,
    pending: BTreeMap<String, (Instant, Sign)>,
    by_time: BTreeSet<(Instant, String)>,
    /// When the file that went last is due.
    last_gone: Option<Instant>,
}

impl Settler {
    pub(super) fn new(hears_closes: bool) -> Self {
        let (known, pending, by_time) = Default::default();
        Self { hears_closes, known, pending, by_time, last_gone: None }
    }

    /// Learns of a file that was there from the start.
    pub(super) fn know(&mut self, name: String) {
        self.known.insert(name);
    }

    pub(super) fn hear(&mut self, name: &str, sign: Sign, now: Instant) {
        let (is_new, before) = (!self.known.contains(name), self.pending.get(name).copied());
        let wait = match (sign, before.map(|(_, sign)| sign)) {
            (Sign::Found, Some(Sign::Written)) => return,
            (Sign::Touched, Some(before)) if before != Sign::Gone => return,
            (Sign::Gone | Sign::Empty, _) => GRACE,
            _ if !self.hears_closes => QUIET,
            (Sign::Written, _) => OPEN,
            (Sign::Closed, _) if is_new => BRIEF,
            (Sign::Closed | Sign::MovedIn, _) => Duration::ZERO,
            (Sign::Found | Sign::Touched, _) => BRIEF,
        };
        let mut due = now + wait;
        if is_new {
            // It may be that file under another name, and then both are one change.
            due = due.max(self.last_gone.unwrap_or(due));
        } else if sign == Sign::Gone {
            self.last_gone = Some(due);
        }
        if let Some((then, _)) = before {
            self.by_time.remove(&(then, name.into()));
        }
        self.pending.insert(name.into(), (due, sign));
        self.by_time.insert((due, name.into()));
    }

    /// Hears that every file is gone whose name starts with `prefix`.
    pub(super) fn hear_gone_under(&mut self, prefix: &str, now: Instant) {
        let is_under = |name: &&String| name.starts_with(prefix);
        let known = self.known.range(prefix.to_owned()..).take_while(is_under);
        let pending = self.pending.range(prefix.to_owned()..).map(|(name, _)| name);
        let names: Vec<_> = known.chain(pending.take_while(is_under)).cloned().collect();
        names.iter().for_each(|name| self.hear(name, Sign::Gone, now));
    }

    pub(super) fn knows_any_under(&self, prefix: &str) -> bool {
        self.known.range(prefix.to_owned()..).next().is_some_and(|name| name.starts_with(prefix))
    }

    /// When [`Settler::take`] may next have something.
    pub(super) fn next(&self) -> Option<Instant> {
        self.by_time.first().map(|(due, _)| *due)
    }

    /// The files to tell of by `now`. One that came and went is not among them.
    pub(super) fn take(&mut self, now: Instant) -> Vec<String> {
        let mut names = Vec::new();
        while self.next().is_some_and(|due| due <= now)
            && let Some((_, name)) = self.by_time.pop_first()
        {
            if self.pending.remove(&name).is_some_and(|(_, sign)| sign != Sign::Gone) {
                self.known.insert(name.clone());
            } else if !self.known.remove(&name) {
                continue;
            }
            names.push(name);
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::{Sign::*, *};

    /// What is told, and at which millisecond, of a folder that starts with `a` and `art/b`.
    fn told(hears_closes: bool, signs: &[(u64, &str, Sign)]) -> Vec<(u64, String)> {
        let (mut settler, start) = (Settler::new(hears_closes), Instant::now());
        ["a", "art/b"].into_iter().for_each(|name| settler.know(name.into()));
        let step = |ms| {
            let now = start + Duration::from_millis(ms);
            for (_, name, sign) in signs.iter().filter(|(at, ..)| *at == ms) {
                match name.ends_with('/') {
                    true => settler.hear_gone_under(name, now),
                    false => settler.hear(name, *sign, now),
                }
            }
            Some((ms, settler.take(now).join(" "))).filter(|(_, names)| !names.is_empty())
        };
        (0..10_000).filter_map(step).collect()
    }

    fn once(ms: u64, names: &str) -> Vec<(u64, String)> {
        vec![(ms, names.into())]
    }

    #[test]
    fn a_save_is_told_when_the_file_is_closed_however_long_its_pauses() {
        let signs = [(0, "a", Written), (2000, "a", Written), (2001, "a", Touched)];
        assert_eq!(told(true, &[&signs[..], &[(4000, "a", Closed)]].concat()), once(4000, "a"));
    }

    #[test]
    fn a_file_that_stays_open_is_told_in_the_end() {
        assert_eq!(told(true, &[(0, "a", Written), (1, "a", Found)]), once(5000, "a"));
    }

    #[test]
    fn a_save_by_rename_is_told_at_once_and_its_temporary_file_never() {
        let signs = [(0, "t", Written), (1, "t", Closed), (50, "t", Gone), (50, "a", MovedIn)];
        assert_eq!(told(true, &signs), once(50, "a"));
    }

    #[test]
    fn a_save_that_moves_the_old_file_aside_is_one_change() {
        let aside = [(0, "a", Gone), (0, "old", MovedIn)];
        let save = [(200, "a", Written), (300, "a", Closed), (400, "old", Gone)];
        assert_eq!(told(true, &[&aside[..], &save].concat()), once(300, "a"));
    }

    #[test]
    fn a_file_that_is_removed_or_emptied_and_then_written_is_one_change() {
        for first in [Gone, Empty] {
            let signs = [(0, "a", first), (900, "a", Written), (1500, "a", Closed)];
            assert_eq!(told(true, &signs), once(1500, "a"));
            assert_eq!(told(true, &signs[..1]), once(1000, "a"));
        }
    }

    #[test]
    fn both_names_of_what_is_renamed_are_told_together() {
        assert_eq!(told(true, &[(0, "a", Gone), (1, "c", MovedIn)]), once(1000, "a c"));
        assert_eq!(told(true, &[(0, "art/", Gone), (5, "x/b", Found)]), once(1000, "art/b x/b"));
    }

    #[test]
    fn without_word_of_closes_a_save_is_told_once_it_has_been_quiet() {
        let signs = [(0, "a", Written), (250, "a", Written), (500, "a", Written)];
        assert_eq!(told(false, &signs), once(800, "a"));
    }

    #[test]
    fn a_slow_save_does_not_hold_up_another() {
        assert_eq!(told(true, &[(0, "a", Written), (5, "art/b", Closed)])[..1], once(5, "art/b"));
    }
}
