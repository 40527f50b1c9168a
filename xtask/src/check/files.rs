//! Rules for every file: short enough to read, and true on any machine.

use super::check_lines;

const MAX_LINES: usize = 600;
const PERSONAL_FOLDERS: [&str; 4] = ["home", "root", "work", "Users"];

pub(super) fn too_long(path: &str, text: &str) -> Option<String> {
    let lines = text.lines().count();
    (path.ends_with(".rs") && lines > MAX_LINES)
        .then(|| format!("{path}: has {lines} lines; split it into files of at most {MAX_LINES}"))
}

pub(super) fn machine_paths(path: &str, text: &str) -> Vec<String> {
    check_lines(path, text, |line| {
        let mut words = line.split(|c: char| !c.is_alphanumeric() && !"/\\._-~*}".contains(c));
        let found = words.find(|word| is_personal(word))?;
        Some(format!("{found} is a path on one machine"))
    })
}

fn is_personal(word: &str) -> bool {
    let mut parts = word.split(['/', '\\']).filter(|part| !part.is_empty());
    word.starts_with(['/', '\\'])
        && parts.next().is_some_and(|top| PERSONAL_FOLDERS.contains(&top))
        && parts.next().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_file_may_have_600_lines_and_no_more() {
        assert_eq!(too_long("a.rs", &"\n".repeat(600)), None);
        assert!(too_long("a.rs", &"\n".repeat(601)).unwrap().starts_with("a.rs: has 601 lines"));
        assert_eq!(too_long("Cargo.lock", &"\n".repeat(601)), None);
    }

    #[test]
    fn a_path_in_a_personal_folder_is_reported_with_its_line() {
        // Written with `|` for the separator, or this file would fail its own check.
        for (line, separator) in [
            ("cd |home|ada", "/"),
            ("open(\"|root|.cache\")", "/"),
            ("file:|||work|game", "/"),
            ("C:|Users|ada", "\\"),
            ("\"C:||Users||ada\"", "\\"),
        ] {
            let problems = machine_paths("a.md", &format!("\n{}", line.replace('|', separator)));
            assert!(matches!(&problems[..], [one] if one.starts_with("a.md:2: ")), "{line}");
        }
    }

    #[test]
    fn portable_paths_pass() {
        let text = "~/.cache /usr/share/games maps/home/a.png ${DIR}/work/a **/root/* /sky.png";
        assert_eq!(machine_paths("a.md", text), [""; 0]);
    }
}
