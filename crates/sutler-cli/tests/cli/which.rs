//! `sutler which`.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn it_names_the_source_that_serves_and_then_those_that_are_hidden() {
    let sandbox = Sandbox::with_example();
    sandbox.write("mod/Text/Welcome.txt", "hello");
    sandbox.write("other/else.txt", "");
    let expected = json!([
        { "source": "mod", "name": "Text/Welcome.txt", "hidden": false },
        { "source": "game.pack", "name": "text/welcome.txt", "hidden": true },
    ]);
    assert_eq!(sandbox.json("which game.pack mod other text/welcome.txt"), expected);
    sandbox.run("which game.pack other text/welcom.txt").fails_with("did you mean");
}
