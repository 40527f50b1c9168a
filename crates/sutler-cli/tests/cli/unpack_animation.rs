//! `sutler unpack`, of animations.

use sutler::{Animation, Assets, Ref};

use crate::sandbox::Sandbox;

/// The animation, and each of its frames with its duration, pivot and visible pixels.
fn played(sandbox: &Sandbox, source: &str, name: &str) -> (Ref<Animation>, Vec<String>) {
    let assets = Assets::open(sandbox.path(source)).unwrap();
    let animation = assets.load::<Animation>(name).wait().unwrap();
    let mut canvas = vec![0; (animation.width() * animation.height() * 4) as usize];
    let frames = animation.frames().iter().map(|frame| {
        let sheet = |at: usize| animation.sheets()[at].texture.load().wait().ok();
        animation.compose(frame, sheet, &mut canvas).unwrap();
        let shown: Vec<_> = canvas.chunks(4).map(|it| (it[3] != 0).then_some(it)).collect();
        format!("{:?}", (frame.duration, frame.pivot, shown))
    });
    let frames = frames.collect();
    (animation, frames)
}

fn assert_comes_back(sandbox: &Sandbox, name: &str) {
    sandbox.run("cook assets -o game.pack").succeeds();
    sandbox.run("unpack game.pack -o out").succeeds();
    let (before, after) = (played(sandbox, "game.pack", name), played(sandbox, "out", name));
    assert!(before.1 == after.1);
    assert_eq!((before.0.clips(), before.0.slices()), (after.0.clips(), after.0.slices()));
}

#[test]
fn an_unpacked_animation_has_the_same_frames_clips_and_slices() {
    let sandbox = Sandbox::with_example();
    let text = r#"
        fps = 7
        mode = "reverse"
        frames = ["units/*", { images = ["tiles/grass.png", { file = "ui/heart.png", at = [-3, 2] }] }]
        clips = [{ name = 'a "b"', frames = [3, 0], mode = "ping-pong", repeat = 4 }]
        slices = [{ name = "c", rect = [-9, 0, 4, 4], center = [1, 1, 2, 2], pivot = [2, 4] }]"#;
    sandbox.write("assets/all.anim.toml", text);
    assert_comes_back(&sandbox, "all.anim.toml");
}

#[test]
fn an_animated_png_is_unpacked_as_one() {
    let (sandbox, mut file) = (Sandbox::new(), Vec::new());
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_animated(2, 5).unwrap();
    encoder.set_frame_delay(1, 24).unwrap();
    let mut writer = encoder.write_header().unwrap();
    [[1, 2], [3, 4]].iter().for_each(|greys| writer.write_image_data(greys).unwrap());
    writer.finish().unwrap();
    sandbox.write("assets/a.png", file);
    assert_comes_back(&sandbox, "a.png");
}
