//! `sutler cook --watch`.

use std::{
    io::{BufRead, BufReader, Lines},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::Value;

use crate::sandbox::{SUTLER, Sandbox};

struct Running(Child, Lines<BufReader<ChildStdout>>);

impl Running {
    fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command(SUTLER, &format!("{arguments} --watch --json"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.1.next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_watching_cook_answers_each_change_once_and_never_its_own_output() {
    let sandbox = Sandbox::new();
    sandbox.write("assets/a.txt", "one");
    sandbox.write("assets/b.txt", "other");
    let mut cook =
        Running::start(&sandbox, "cook assets -o assets/out/game.pack --cache assets/kept");
    assert_eq!(cook.next()["cooked"], 2);

    // A removal is told only after a wait, so a cook that its own output had caused would come first.
    std::fs::remove_file(sandbox.path("assets/b.txt")).unwrap();
    assert_eq!(cook.next()["entries"], 1);

    sandbox.write("assets/a.txt", "two");
    assert_eq!(cook.next()["cooked"], 1);
}

#[test]
fn a_watching_cook_outlives_errors_and_keeps_the_old_pack_meanwhile() {
    let sandbox = Sandbox::new();
    sandbox.write("assets/a.txt", "one");
    sandbox.write("assets/sutler.toml", "[[rule");
    let mut cook = Running::start(&sandbox, "cook assets -o game.pack");
    assert_eq!(cook.next()["errors"][0]["name"], "assets/sutler.toml");

    sandbox.write("assets/sutler.toml", "# mended");
    assert_eq!(cook.next()["entries"], 1);
    let pack = sandbox.read("game.pack");

    sandbox.write("assets/broken.png", "no picture");
    assert_eq!(cook.next()["errors"][0]["name"], "broken.png");
    assert_eq!(sandbox.read("game.pack"), pack);

    sandbox.write("assets/sutler.toml", "[[rule]]\nmatch = '*.png'\nraw = true");
    assert_eq!(cook.next()["entries"], 2);
}
