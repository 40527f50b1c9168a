//! Changes that come while a cooker runs.

use std::sync::{Mutex, mpsc};

use sutler::Cookers;

use crate::{
    game::{Game, Spy, TIMEOUT, play_until},
    note::Seen,
};

/// A game whose cooks each say that they have read all they will, and then wait until the gate, which
/// is the last of the three, is dropped.
fn gated(files: &[(&str, &str)]) -> (Game, mpsc::Receiver<()>, mpsc::Sender<()>) {
    let ((has_read, reads), (gate, wait)) = (mpsc::channel(), mpsc::channel());
    let wait = Mutex::new(wait);
    let spy = Spy(move |_| _ = (has_read.send(()), wait.lock().unwrap().recv()));
    (Game::with(files, &[], |_, recipe| recipe.cookers = Cookers::default().with(spy)), reads, gate)
}

#[test]
fn a_change_between_the_read_of_a_file_and_the_end_of_the_cook_is_not_lost() {
    let (game, reads, gate) = gated(&[("a.note", "include b.txt"), ("b.txt", "old")]);
    let note = game.assets.load::<Seen>("a.note");
    reads.recv_timeout(TIMEOUT).unwrap();
    game.write("b.txt", "new");
    game.is_told(&["b.txt"]);
    drop(gate);
    play_until(&game.assets, || note.get().filter(|seen| seen.text == "new"));
}

#[test]
fn a_file_that_is_closed_between_its_pieces_gives_no_error() {
    let (game, reads, gate) = gated(&[("a.note", "old")]);
    drop(gate);
    let note = game.assets.load::<Seen>("a.note");
    note.wait().unwrap();
    game.write("a.note", "fail");
    (0..2).for_each(|_| reads.recv_timeout(TIMEOUT).unwrap());
    game.write("a.note", "failure is only its first word");
    play_until(&game.assets, || {
        assert_eq!(game.errors(), [""; 0]);
        note.get().filter(|seen| seen.text != "old")
    });
}
