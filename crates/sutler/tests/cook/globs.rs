//! What a cooker's globs pick, and how much of a folder is listed for them.

use std::{
    io,
    sync::{Arc, Mutex},
};

use sutler::{
    Assets,
    source::{Cooking, FileInfo, Files, Folder, OpenFile},
};

use crate::project::{Project, recipe, show};

/// A folder that notes the names that each listing gives.
struct Noting(Folder, Arc<Mutex<Vec<Vec<String>>>>);

impl Files for Noting {
    fn label(&self) -> &str {
        self.0.label()
    }

    fn list(&self, enter: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        let files = self.0.list(enter)?;
        self.1.lock().unwrap().push(files.iter().map(|file| file.name.clone()).collect());
        Ok(files)
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        self.0.open(name)
    }

    fn candidates(&self, wanted: &str) -> io::Result<Vec<FileInfo>> {
        self.0.candidates(wanted)
    }
}

/// What a note of these lines says in a game of 50 units, and what was listed for it.
fn glob(lines: &str) -> (String, Vec<Vec<String>>) {
    let (project, listings) =
        (Project::new(&[("a.note", lines), ("maps/1.txt", "")]), Arc::default());
    (0..50).for_each(|unit| project.write(&format!("Units/{unit}/1.txt"), ""));
    let files = Noting(Folder::open(project.root()).unwrap(), Arc::clone(&listings));
    let assets =
        Assets::builder().mount_source(Cooking::new(files, recipe()).unwrap()).build().unwrap();
    let text = show(&assets, "a.note").unwrap();
    (text, listings.lock().unwrap().clone())
}

#[test]
fn a_glob_lists_only_its_own_folder() {
    let (text, listings) = glob("glob units/7/*.txt");
    assert_eq!(text, "note:/Units/7/1.txt");
    let texts: Vec<_> = listings.iter().flatten().filter(|name| name.ends_with(".txt")).collect();
    assert_eq!(texts, ["Units/7/1.txt"]);
}

#[test]
fn globs_in_many_folders_share_a_few_listings() {
    let lines: String = (0..50).map(|unit| format!("glob units/{unit}/*\n")).collect();
    let (text, listings) = glob(&(lines + "glob m*/*"));
    assert_eq!((text.matches("1.txt").count(), listings.len()), (51, 3));
}

#[test]
fn a_new_skipped_file_cooks_again_those_that_looked_for_it() {
    let rule = "[[rule]]\nmatch = '*.txt'\nskip = true";
    let project = Project::new(&[("sutler.toml", rule), ("a.note", "skipped *"), ("1.txt", "")]);
    project.expect(&[("a.note", Ok("note:/1.txt"))]);
    project.write("2.txt", "");
    project.expect(&[("a.note", Ok("note:/1.txt /2.txt"))]);
}
