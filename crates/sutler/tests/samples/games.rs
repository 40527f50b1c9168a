//! Every image of the real games in the folder that `SUTLER_GAMES` names.

use sutler::{Resource, Texture};

use crate::{
    reference::{self, distance},
    suite::{Suite, folder_in, is_same},
};

#[test]
#[ignore = "needs the games, and takes minutes without --release"]
fn every_image_of_the_games_matches_an_independent_decoder() {
    let entries = folder_in("SUTLER_GAMES").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let games: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!games.is_empty());
    for game in games {
        let suite = Suite::cook(game.clone());
        assert!(suite.broken.is_empty(), "{:#?}", suite.broken);
        let (mut pngs, mut jpegs) = (0, 0);
        let listed = suite.pack.list("**").unwrap().into_iter();
        for name in listed.filter(|file| file.kind == Texture::KIND).map(|file| file.name) {
            let (texture, file) = (suite.load(&name).unwrap(), suite.file(&name));
            if file.starts_with(b"\x89PNG") {
                assert!(is_same(&texture, &reference::png(&file)), "{name}");
                pngs += 1;
            } else {
                let distance = distance(texture.pixels(), &reference::jpeg(&file));
                assert!(distance < 1.0, "{name} is off by {distance}");
                jpegs += 1;
            }
        }
        assert!(pngs > 0);
        println!("{}: {pngs} PNGs and {jpegs} JPEGs", game.display());
    }
}
