//! A small world of rooms, doors and chests that is changed, streamed out and in, saved, restored, and
//! edited on disk while it runs. `docs/saving.md` explains the parts.
//!
//! `cargo run --example world` writes the world to a temporary folder and plays it.

use std::{error::Error, fs, mem, path::Path, thread, time::Duration};

use serde::{Deserialize, Serialize};
use sutler::{
    Assets, Cooked, Cooker, Handle, Input, Job, Kind, Lazy, LoadError, Resource, Saved, Savegame,
};

const FILES: [(&str, &str); 7] = [
    ("hall.ron", r#"(door: "down.door", chests: ["left.chest", "right.chest"])"#),
    ("cellar.ron", r#"(door: "up.door", chests: ["crate.chest"])"#),
    ("down.door", "cellar.ron"),
    ("up.door", "hall.ron"),
    ("left.chest", "key rope"),
    ("right.chest", "key rope"),
    ("crate.chest", "lamp"),
];

/// What a chest or the player holds.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Items(Vec<String>);

sutler::serde_state!(Items, "items");

struct Chest(Saved<Items>);

impl Resource for Chest {
    const KIND: Kind = Kind::new("chest");

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        input.saved().map(Self)
    }
}

struct ChestCooker;

impl Cooker for ChestCooker {
    const KIND: Kind = Chest::KIND;
    const EXTENSIONS: &[&str] = &["chest"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        Cooked::new().saved(&Items(job.text()?.split_whitespace().map(Into::into).collect()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
enum Latch {
    Shut,
    Open,
}

sutler::serde_state!(Latch, "latch");

/// It has no cooker, so its loader gives the zero.
struct Door {
    latch: Saved<Latch>,
    behind: Lazy<Room>,
}

impl Resource for Door {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        Ok(Self { latch: input.saved_or(Latch::Shut)?, behind: input.lazy(input.text()?.trim())? })
    }
}

#[derive(Deserialize)]
struct Room {
    door: Handle<Door>,
    chests: Vec<Handle<Chest>>,
}

sutler::serde_resource!(Room, ron);

fn describe(room: &Handle<Room>, bag: &Saved<Items>) -> Result<String, sutler::Error> {
    let (mut text, room) = (format!("{} has", room.name()), room.wait()?);
    for chest in &room.chests {
        text += &format!(" [{}]", chest.wait()?.0.get().0.join(" "));
    }
    let door = match *room.door.wait()?.latch.get() {
        Latch::Shut => "a shut door",
        Latch::Open => "an open door",
    };
    Ok(format!("{text} and {door}; the bag has [{}]", bag.get().0.join(" ")))
}

/// Empties the room's first chest into the bag. No save can have the items in both, or in neither.
fn loot(assets: &Assets, room: &Handle<Room>, bag: &Saved<Items>) -> Result<(), sutler::Error> {
    let chest = room.wait()?.chests[0].wait()?;
    let mut step = assets.transaction();
    let items = mem::take(&mut step.edit(&chest.0).0);
    step.edit(bag).0.extend(items);
    step.commit();
    Ok(())
}

/// Opens the door and goes through it. The room behind the player leaves memory.
fn leave(assets: &Assets, room: &mut Handle<Room>) -> Result<(), sutler::Error> {
    let door = room.wait()?.door.wait()?;
    door.latch.set(Latch::Open);
    *room = door.behind.load();
    drop(door);
    assets.unload_unused();
    Ok(())
}

fn play(folder: &Path, mut say: impl FnMut(String)) -> Result<(), Box<dyn Error>> {
    let (world, savegame) = (folder.join("world"), folder.join("saves/1.save"));
    fs::create_dir(&world)?;
    FILES.iter().try_for_each(|(name, text)| fs::write(world.join(name), text))?;

    let assets = Assets::builder().cooker(ChestCooker).mount(&world).build()?;
    assets.watch()?;
    let bag = assets.saved_or("player/bag", Items::default())?;
    let mut room = assets.load::<Room>("hall.ron");
    let mut look =
        |event: &str, room: &_| describe(room, &bag).map(|view| say(format!("{event}: {view}")));
    look("start", &room)?;

    loot(&assets, &room, &bag)?;
    leave(&assets, &mut room)?;
    look("streamed out", &room)?;
    leave(&assets, &mut room)?;
    look("streamed in", &room)?;

    assets.save(&savegame, "Day 1, in the hall")?;
    assets.new_game();
    look("new game", &room)?;
    let title = String::from_utf8(Savegame::read_header(&savegame)?)?;
    assets.restore(&savegame)?;
    look(&format!("restored \"{title}\""), &room)?;

    // A designer refills both chests, and only the untouched one shows it.
    for name in ["left.chest", "right.chest"] {
        fs::write(world.join(name), "sword")?;
        let frame = |_| {
            thread::sleep(Duration::from_millis(16));
            assets.update();
            assets.changes().into_iter().find(|change| change.name == name)
        };
        (0..3600).find_map(frame).ok_or("the edit went unnoticed for a minute")?;
    }
    Ok(look("edited", &room)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    play(tempfile::tempdir()?.path(), |line| println!("{line}"))
}

#[test]
fn the_world_is_changed_streamed_saved_restored_and_edited() {
    let mut story = Vec::new();
    play(tempfile::tempdir().unwrap().path(), |line| story.push(line)).unwrap();
    let looted = "hall.ron has [] [key rope] and an open door; the bag has [key rope]";
    let expected = [
        "start: hall.ron has [key rope] [key rope] and a shut door; the bag has []",
        "streamed out: cellar.ron has [lamp] and a shut door; the bag has [key rope]",
        &format!("streamed in: {looted}"),
        "new game: hall.ron has [key rope] [key rope] and a shut door; the bag has []",
        &format!("restored \"Day 1, in the hall\": {looted}"),
        "edited: hall.ron has [] [sword] and an open door; the bag has [key rope]",
    ];
    assert_eq!(story, expected);
}
