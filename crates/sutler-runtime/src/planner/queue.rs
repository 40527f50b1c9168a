//! A sorted set that is quickest at its ends, since turns mostly join at the back and leave at the
//! front. `BTreeSet` in its place takes a fifth of the time of loading a small resource.

use std::collections::VecDeque;

use super::urgency::Turn;

/// A run is split at this length, which bounds what an insertion in its middle has to move.
const LONGEST_RUN: usize = 128;

/// Runs that are sorted, in order and never empty.
#[derive(Default)]
pub(super) struct Queue {
    runs: VecDeque<VecDeque<Turn>>,
    len: usize,
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn first(&self) -> Option<&Turn> {
        self.runs.front()?.front()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Turn> {
        self.runs.iter().flatten()
    }

    /// The first run that does not end before `turn`, and the first place in it that is not before.
    fn locate(&self, turn: &Turn) -> (usize, usize) {
        if self.first().is_none_or(|first| turn <= first) {
            return (0, 0);
        }
        let run = self.runs.partition_point(|run| run.back() < Some(turn));
        (run, self.runs.get(run).map_or(0, |run| run.partition_point(|other| other < turn)))
    }

    /// Adds a turn that is not there yet.
    pub(super) fn insert(&mut self, turn: Turn) {
        self.len += 1;
        match self.runs.back_mut() {
            Some(last) if last.back() > Some(&turn) => {
                let (index, at) = self.locate(&turn);
                let run = &mut self.runs[index];
                run.insert(at, turn);
                if run.len() >= LONGEST_RUN {
                    let later = run.split_off(LONGEST_RUN / 2);
                    self.runs.insert(index + 1, later);
                }
            }
            Some(last) if last.len() + 1 < LONGEST_RUN => last.push_back(turn),
            _ => self.runs.push_back([turn].into()),
        }
    }

    /// Removes a turn that is there.
    pub(super) fn remove(&mut self, turn: &Turn) {
        self.len -= 1;
        let (run, at) = self.locate(turn);
        let removed = if at == 0 { self.runs[run].pop_front() } else { self.runs[run].remove(at) };
        debug_assert_eq!(removed.as_ref(), Some(turn));
        if self.runs[run].is_empty() {
            self.runs.remove(run);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{super::Step, super::urgency::Urgency, *};

    #[test]
    fn it_agrees_with_a_btree() {
        let (mut queue, mut model) = (Queue::default(), BTreeSet::new());
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..20_000 {
            let id = if random.bool() { random.u32(..2000) } else { step };
            let turn = Turn { urgency: Urgency::NONE, step: Step::Read, position: 0, id };
            if model.insert(turn) {
                queue.insert(turn);
            } else {
                let leaving = if random.bool() { turn } else { *model.first().unwrap() };
                model.remove(&leaving);
                queue.remove(&leaving);
            }
            assert_eq!((queue.len(), queue.first()), (model.len(), model.first()));
        }
        assert!(queue.iter().eq(&model));
    }
}
