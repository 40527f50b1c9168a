//! Decides what a timeline loads, keeps and gives up. It has no lock, clock or claim of its own.

use super::schedule::{Cursor, Table};

/// What a timeline wants of one resource, and how far off the next use is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Want {
    /// It is in use.
    Now,
    /// It is to be loaded by then.
    Load(f64),
    /// It is resident and comes again. Once evicted, it is not loaded until it is near.
    Keep(f64),
    /// It is part of a loop that is all resident, so how far off it is does not matter.
    Stay,
}

pub(super) struct Window {
    /// The resources that it wants, nearest first.
    pub(super) wants: Vec<(usize, Want)>,
    /// By resource.
    pub(super) is_wanted: Vec<bool>,
    pub(super) bytes: u64,
    /// Whether all that it wants is to [`Want::Stay`].
    pub(super) stays: bool,
    /// Those that it wanted before.
    pub(super) before: Vec<(usize, Want)>,
}

impl Window {
    pub(super) fn new(table: &Table) -> Self {
        let count = table.resources.len();
        let (wants, before) = (Vec::with_capacity(count), Vec::with_capacity(count));
        Self { wants, is_wanted: vec![false; count], bytes: 0, stays: false, before }
    }

    /// Wants nothing.
    pub(super) fn clear(&mut self) {
        std::mem::swap(&mut self.wants, &mut self.before);
        self.before.iter().for_each(|(resource, _)| self.is_wanted[*resource] = false);
        self.wants.clear();
        (self.bytes, self.stays) = (0, false);
    }

    /// Wants at most `room` bytes, and loads what is within `reach` of the cursor.
    pub(super) fn place(
        &mut self,
        table: &Table,
        cursor: Cursor,
        room: u64,
        reach: f64,
        is_resident: impl Fn(usize) -> bool,
    ) {
        self.clear();
        let all = 0..table.resources.len();
        self.stays = cursor.loops && table.total <= room && all.clone().all(&is_resident);
        if self.stays {
            return all.for_each(|resource| self.add(table, resource, Want::Stay));
        }
        table.current(cursor.position).for_each(|resource| self.add(table, resource, Want::Now));

        // In a loop, each early load evicts something that comes again. With this reach, that costs
        // at most a third more reads than loading at the last moment would.
        let reach = if cursor.loops { reach.min(table.length / 4.0) } else { reach };
        let mut nearest = None;
        for (resource, distance) in table.ahead(cursor) {
            if self.is_wanted[resource] && self.wants.len() < all.len() {
                continue;
            }
            let is_near = distance <= reach.max(*nearest.get_or_insert(distance));
            if !is_near || self.is_wanted[resource] || !self.fits(table, resource, room) {
                break;
            }
            self.add(table, resource, Want::Load(distance));
        }

        let mut before = std::mem::take(&mut self.before);
        for (resource, want) in &mut before {
            let may_stay = !self.is_wanted[*resource] && is_resident(*resource);
            let next = may_stay.then(|| table.next_use(cursor, *resource)).flatten();
            *want = Want::Keep(next.unwrap_or(f64::INFINITY));
        }
        before.sort_unstable_by(|a, b| a.1.distance().total_cmp(&b.1.distance()));
        for &(resource, want) in before.iter().take_while(|(_, want)| want.distance().is_finite()) {
            if self.fits(table, resource, room) {
                self.add(table, resource, want);
            }
        }
        self.before = before;
    }

    fn fits(&self, table: &Table, resource: usize, room: u64) -> bool {
        self.bytes.saturating_add(table.resources[resource].1) <= room
    }

    fn add(&mut self, table: &Table, resource: usize, want: Want) {
        self.wants.push((resource, want));
        self.is_wanted[resource] = true;
        self.bytes = self.bytes.saturating_add(table.resources[resource].1);
    }
}

impl Want {
    pub(super) fn distance(self) -> f64 {
        match self {
            Self::Now | Self::Stay => 0.0,
            Self::Load(distance) | Self::Keep(distance) => distance,
        }
    }
}
