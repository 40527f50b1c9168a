//! The planner's rules, one small example each.

use std::time::{Duration, Instant};

use super::{asset::Asset, world::World};
use crate::{
    memory::MAIN,
    planner::{Footprint, Id, State},
};

/// The bytes in which these examples count.
const UNIT: u64 = 128;

fn asset(units: u64, needs: &[Id]) -> Asset {
    let footprint = Footprint { main: UNIT * units, other: None };
    Asset { footprint, needs: needs.into(), ..Asset::default() }
}

impl World {
    /// Assets with different contents, stored in this order, under a budget of `units`.
    fn with(units: u64, assets: impl IntoIterator<Item = Asset>) -> Self {
        let number = |(asset, at)| Asset { content: at, position: at.into(), ..asset };
        let mut world = Self::new(assets.into_iter().zip(0..).map(number).collect(), None);
        world.set_limit(MAIN, UNIT * units);
        world
    }

    /// `count` assets of one unit each.
    fn with_leaves(units: u64, count: usize) -> Self {
        Self::with(units, vec![asset(1, &[]); count])
    }

    fn load_all(&mut self, ids: impl IntoIterator<Item = Id>) {
        ids.into_iter().for_each(|id| self.load(id));
    }

    /// Runs one worker until it rests, and says what it built.
    fn work(&mut self) -> Vec<Id> {
        self.run(1, |_| 0);
        std::mem::take(&mut self.built)
    }

    fn resident(&self) -> Vec<Id> {
        self.planner.ids().filter(|id| self.is_ready(*id)).collect()
    }
}

#[test]
fn equal_loads_go_in_the_order_of_the_pack() {
    let mut world = World::with_leaves(9, 3);
    world.assets[0].position = 9;
    world.load_all([2, 0, 1]);
    assert_eq!(world.work(), [1, 2, 0]);
}

#[test]
fn a_wait_beats_a_deadline_at_risk_which_beats_a_priority() {
    let mut world = World::with_leaves(9, 4);
    world.load_all(0..4);
    world.prioritise(1, 100, None);
    world.prioritise(2, -100, Some(5));
    world.wait(3);
    world.horizon = 5;
    assert_eq!(world.work(), [3, 2, 1, 0]);
}

#[test]
fn a_distant_deadline_changes_nothing() {
    let mut world = World::with_leaves(9, 2);
    world.load_all(0..2);
    world.prioritise(1, 0, Some(5));
    world.horizon = 4;
    assert_eq!(world.work(), [0, 1]);
}

#[test]
fn a_priority_passes_down_to_needs_and_can_fall_again() {
    let mut world = World::with(9, [asset(1, &[]), asset(1, &[]), asset(1, &[]), asset(1, &[2])]);
    world.load_all([0, 1, 3]);
    world.prioritise(0, 2, None);
    world.prioritise(1, 1, None);
    world.prioritise(3, 3, None);
    world.prioritise(0, 0, None);
    assert_eq!(world.work(), [2, 3, 1, 0]);
}

#[test]
fn a_handle_goes_before_a_prefetch_of_the_same_priority() {
    let mut world = World::with_leaves(9, 2);
    world.prefetch(0, 0, None);
    world.load(1);
    assert_eq!(world.work(), [1, 0]);
}

#[test]
fn a_small_load_does_not_slip_past_a_large_one() {
    let mut world = World::with(3, [asset(1, &[]), asset(3, &[]), asset(1, &[])]);
    world.load_all(0..3);
    assert_eq!(world.work(), [0]);
    world.release(0);
    assert_eq!(world.work(), [1]);
}

#[test]
fn the_least_recently_used_leaves_first_and_a_touch_is_a_use() {
    let mut world = World::with_leaves(3, 5);
    world.load_all(0..3);
    world.work();
    [2, 0, 1].into_iter().for_each(|id| world.release(id));
    world.touch(2);
    world.load(3);
    world.work();
    assert_eq!(world.resident(), [1, 2, 3]);
    world.load(4);
    world.work();
    assert_eq!(world.resident(), [2, 3, 4]);
}

#[test]
fn what_is_unclaimed_leaves_first_and_then_the_least_urgent_prefetch() {
    let mut world = World::with_leaves(3, 5);
    world.prefetch(0, -2, None);
    world.prefetch(1, -1, None);
    world.touch(2);
    world.work();
    world.load(3);
    world.work();
    assert_eq!(world.resident(), [0, 1, 3]);
    world.load(4);
    world.work();
    assert_eq!(world.resident(), [1, 3, 4]);
    world.release(3);
    assert_eq!(world.work(), [0]);
}

#[test]
fn a_touch_that_comes_too_late_does_not_shield_a_prefetch() {
    let mut world = World::with_leaves(1, 2);
    world.prefetch(0, 0, None);
    world.work();
    world.planner.set_wanted_once(0, true);
    world.load(1);
    assert_eq!(world.work(), [1]);
}

#[test]
fn a_result_with_an_old_ticket_is_dropped() {
    let mut world = World::with_leaves(9, 1);
    world.load(0);
    world.start_job();
    world.insert(0);
    world.destroy(0);
    world.release(0);
    world.load(0);
    world.start_job();
    world.advance_job(0, true);
    world.run(2, |jobs| jobs - 1);
    assert_eq!(world.resident(), [0]);
}

#[test]
fn memory_that_a_view_still_sees_is_not_freed_twice() {
    let mut world = World::with_leaves(2, 3);
    [0, 1].into_iter().for_each(|id| world.touch(id));
    world.work();
    world.viewing = true;
    world.wait(2);
    world.work();
    world.unlock();
    assert!(world.work().is_empty());
    world.viewing = false;
    world.work();
    assert_eq!(world.resident(), [1, 2]);
}

/// Parents 4 and 5, whose needs alternate in the pack.
fn two_parents() -> impl Iterator<Item = Asset> {
    vec![asset(1, &[]); 4].into_iter().chain([asset(1, &[0, 2]), asset(1, &[1, 3])])
}

#[test]
fn two_parents_that_fit_only_one_at_a_time_take_turns() {
    let mut world = World::with(3, two_parents());
    world.load_all([4, 5]);
    assert_eq!(world.work(), [0, 2, 4]);
    world.release(4);
    assert_eq!(world.work(), [1, 3, 5]);
}

#[test]
fn parents_that_only_their_twins_want_take_turns_too() {
    let mut world = World::with(3, two_parents().chain(two_parents().skip(4)));
    (world.assets[6].content, world.assets[7].content) = (4, 5);
    world.planner.pauses = 1;
    world.load_all(4..8);
    world.work();
    world.planner.pauses = 0;
    [4, 5].into_iter().for_each(|id| world.release(id));
    assert_eq!(world.work(), [0, 2, 4]);
}

#[test]
fn two_equal_prefetches_do_not_evict_each_other() {
    let mut world = World::with(3, two_parents());
    [4, 5].into_iter().for_each(|id| world.prefetch(id, 0, None));
    assert_eq!(world.work(), [0, 2, 4]);
}

#[test]
fn a_parent_that_cannot_fit_fails_before_anything_is_read() {
    let mut world = World::with(2, two_parents());
    world.load(4);
    assert!(world.work().is_empty());
    assert_eq!(world.planner.state(4), State::Failed);
}

#[test]
fn a_childs_scratch_does_not_count_beside_its_parent() {
    let mut world = World::with(4, [Asset { scratch: 3 * UNIT, ..asset(1, &[]) }, asset(3, &[0])]);
    world.load(1);
    assert_eq!(world.work(), [0, 1]);
}

#[test]
fn equal_content_is_built_and_counted_once() {
    let mut world = World::with_leaves(1, 2);
    world.assets[1].content = 0;
    world.load_all(0..2);
    assert_eq!(world.work(), [0]);
    assert_eq!(world.resident(), [0, 1]);
}

#[test]
fn a_pool_over_its_limit_does_not_unload_what_frees_nothing() {
    let mut world = World::with_leaves(1, 2);
    world.assets[1].content = 0;
    world.load(0);
    world.prefetch(1, 0, None);
    world.work();
    world.set_limit(MAIN, 0);
    world.work();
    assert_eq!(world.resident(), [0, 1]);
}

#[test]
fn a_loader_may_need_a_name_with_its_own_content() {
    let mut world = World::with(9, vec![Asset { uses_name: true, ..asset(1, &[]) }; 2]);
    (world.assets[0].hidden, world.assets[1].content) = (vec![1], 0);
    world.load_all(0..2);
    assert_eq!(world.work(), [1, 0]);
}

/// Fails unless `time` grows at most twenty times as fast as its argument, from a hundredth of
/// `large` to `large`. The margin is for logarithms, caches and a busy machine; a square needs 100.
fn assert_about_linear(what: &str, large: Id, time: impl Fn(Id) -> Duration) {
    let allowed = time(large / 100) * 100 * 20;
    assert!((0..3).any(|_| time(large) < allowed), "{what} takes more than {allowed:?}");
}

#[test]
fn a_chain_100_000_deep_loads_in_linear_time_in_any_order() {
    type Order = fn(&mut Vec<Id>);
    let orders: [(&str, Order); 5] = [
        ("the top alone", |ids| _ = ids.drain(..ids.len() - 1)),
        ("bottom up", |_| {}),
        ("top down", |ids| ids.reverse()),
        ("bottom up in swapped pairs", |ids| ids.sort_by_key(|id| id ^ 1)),
        ("at random", |ids| fastrand::Rng::with_seed(1).shuffle(ids)),
    ];
    for (what, order) in orders {
        assert_about_linear(what, 100_000, |depth| {
            let link = |id: Id| asset(1, id.checked_sub(1).as_slice());
            let mut world = World::with(depth.into(), (0..depth).map(link));
            world.checked = false;
            let mut ids = Vec::from_iter(0..depth);
            order(&mut ids);
            let began = Instant::now();
            // Falling priorities have the names described in the order in which they are asked for.
            for (id, rank) in ids.iter().zip(0..) {
                world.load(*id);
                world.prioritise(*id, -rank, None);
            }
            // The first job is the slowest, so all the rest is described while nothing can be read.
            world.run(2, |jobs| jobs - 1);
            assert!(world.built.iter().copied().eq(0..depth));
            ids.iter().for_each(|id| world.release(*id));
            world.planner.unload_idle();
            world.unlock();
            world.work();
            world.check_empty();
            began.elapsed()
        });
    }
}

#[test]
fn changing_a_priority_does_not_walk_the_queue() {
    assert_about_linear("changing every priority", 100_000, |count| {
        let mut world = World::with_leaves(1, count as usize);
        world.load_all(0..count);
        let began = Instant::now();
        (0..count).for_each(|id| world.prioritise(id, id as i32 % 7, None));
        began.elapsed()
    });
}
