//! Saves and restores are each one moment, and hold no other thread up.

use std::{
    io,
    sync::{
        Barrier, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{Receiver, Sender, channel},
    },
    thread,
    time::Duration,
};

use sutler::{
    Kind, LoadError, SavedState,
    source::{FileInfo, Files, MemoryFiles, OpenFile},
};

use crate::fixture::{Gold, builder, chest, game, names, save, save_of};

#[test]
fn no_save_has_half_of_a_transfer() {
    let (assets, other) = (&game(&[]), game(&[]));
    let purses =
        &[0, 1, 2, 3].map(|name| assets.insert_saved(name.to_string(), Gold(100)).unwrap());
    thread::scope(|scope| {
        let movers = [1, 2].map(|seed| {
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                for _ in 0..10_000 {
                    let mut step = assets.transaction();
                    let from = step.edit(random.choice(purses).unwrap());
                    let gold = random.u32(..=from.0);
                    from.0 -= gold;
                    step.edit(random.choice(purses).unwrap()).0 += gold;
                    step.commit();
                }
            })
        });
        let mut is_over = false;
        while !is_over {
            is_over = movers.iter().all(|mover| mover.is_finished());
            other.restore_bytes(&save(assets)).unwrap();
            let saved = other.list_saved::<Gold>("**").unwrap();
            assert_eq!(saved.iter().map(|purse| purse.get().0).sum::<u32>(), 400);
        }
    });
}

#[test]
fn a_reader_that_has_seen_one_restored_block_sees_them_all() {
    let (assets, is_over) = (game(&[]), AtomicBool::new(false));
    let purses = ["a", "b", "c"].map(|name| assets.saved_or(name, Gold(0)).unwrap());
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut latest = 0;
            for purse in purses.iter().cycle().take_while(|_| !is_over.load(Relaxed)) {
                let day = purse.get().0;
                assert!(day >= latest);
                latest = day;
            }
        });
        for day in 1..300 {
            assets.restore_bytes(&save_of(&[("a", day), ("b", day), ("c", day)])).unwrap();
        }
        is_over.store(true, Relaxed);
    });
}

#[test]
fn changes_loads_and_restores_go_on_while_a_save_is_encoded() {
    static GATE: Barrier = Barrier::new(2);

    #[derive(Clone)]
    struct Slow;

    impl SavedState for Slow {
        const KIND: Kind = Kind::new("slow");

        fn encode(&self) -> Result<Vec<u8>, LoadError> {
            GATE.wait();
            GATE.wait();
            Ok(Vec::new())
        }

        fn decode(_: &[u8]) -> Result<Self, LoadError> {
            Ok(Self)
        }
    }

    let assets = game(&[("a.chest", "5")]);
    let slow = assets.insert_saved("slow", Slow).unwrap();
    thread::scope(|scope| {
        let saving = scope.spawn(|| save(&assets));
        GATE.wait();
        slow.set(Slow);
        chest(&assets, "a.chest").state.set(Gold(1));
        assets.new_game();
        GATE.wait();
        assert_eq!(names(&saving.join().unwrap()), ["slow"]);
    });
}

#[test]
fn reads_loads_and_saves_go_on_while_a_transaction_is_open() {
    let assets = game(&[("a.chest", "5")]);
    let purse = assets.saved_or("purse", Gold(1)).unwrap();
    let mut step = assets.transaction();
    step.edit(&purse).0 = 2;
    let other = || (purse.get().0, chest(&assets, "a.chest").gold(), names(&save(&assets)).len());
    assert_eq!(thread::scope(|scope| scope.spawn(other).join().unwrap()), (1, 5, 0));
}

/// Files that are slow to say whether they have `old.chest`, as a server may be.
struct Distant {
    files: MemoryFiles,
    asked: Sender<()>,
    answered: Mutex<Receiver<()>>,
}

impl Files for Distant {
    fn label(&self) -> &str {
        "a server"
    }

    fn list(&self, enter: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        self.files.list(enter)
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        self.files.open(name)
    }

    fn candidates(&self, wanted: &str) -> io::Result<Vec<FileInfo>> {
        if wanted == "old.chest" {
            let _ = self.asked.send(());
            let _ = self.answered.lock().unwrap().recv();
        }
        self.files.candidates(wanted)
    }
}

#[test]
fn saves_and_loads_go_on_while_a_source_is_asked_about_an_old_name() {
    for is_loaded in [false, true] {
        let ((asked, was_asked), (answer, answered)) = (channel(), channel());
        let files = MemoryFiles::from_iter([("new.chest", "5\nold.chest"), ("other.chest", "6")]);
        let files = Distant { files, asked, answered: answered.into() };
        let assets = &builder().mount_files(files).threads(2).build().unwrap();
        let _held = is_loaded.then(|| chest(assets, "new.chest"));
        thread::scope(|scope| {
            let heir = scope.spawn(|| {
                assets.restore_bytes(&save_of(&[("old.chest", 1)])).unwrap();
                chest(assets, "new.chest").gold()
            });
            was_asked.recv().unwrap();
            let (done, is_done) = channel();
            scope.spawn(move || done.send((save(assets), chest(assets, "other.chest"))).is_ok());
            // Only a test that fails waits this long.
            let went_on = is_done.recv_timeout(Duration::from_secs(30)).is_ok();
            drop(answer);
            assert_eq!((went_on, heir.join().unwrap()), (true, 1), "{is_loaded}");
        });
    }
}
