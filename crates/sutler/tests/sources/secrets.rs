//! A URL that is given where it cannot be opened, in a build with or without `http`.

use sutler::{
    Assets,
    source::{Pack, Pipe},
};

#[test]
fn no_error_shows_a_password_or_a_query() {
    for start in ["htps://", "HTTP:/", "tcp://", ""] {
        let url = format!("{start}me:hunter2@127.0.0.1:1/game.pack?token=hunter2");
        for error in [
            Assets::open(&url).err(),
            Assets::find(&url).err(),
            Pack::open(&url).err(),
            Pipe::open(&url).err(),
            #[cfg(feature = "zip")]
            sutler::source::Zip::open(&url).err(),
            sutler::cook(&url).err(),
        ] {
            let error = error.unwrap();
            let text = format!("{error} {error:?} {}", error.name());
            assert!(text.contains("127.0.0.1:1/game.pack") && !text.contains("hunter2"), "{text}");
        }
    }
}
