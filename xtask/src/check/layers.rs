//! Rules for the core crates: each stands only on those before it, and none knows a resource type.

use serde_json::Value;

use super::check_lines;

const CORE: [&str; 4] = ["sutler-pack", "sutler-runtime", "sutler-sources", "sutler-cook"];
const RESOURCE_TYPES: [&str; 6] = ["texture", "textures", "mesh", "meshes", "sound", "sounds"];

/// Reads the output of `cargo metadata`. Dependencies for tests and builds count too.
pub(super) fn wrong_dependencies(metadata: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    for (name, package) in by_name(&metadata["packages"]) {
        let Some(layer) = CORE.iter().position(|core| *core == name) else { continue };
        for (dependency, _) in by_name(&package["dependencies"]) {
            if dependency.starts_with("sutler") && !CORE[..=layer].contains(&dependency) {
                problems.push(format!("{name}: must not depend on {dependency}"));
            }
        }
    }
    problems
}

fn by_name(array: &Value) -> impl Iterator<Item = (&str, &Value)> {
    array.as_array().into_iter().flatten().filter_map(|item| Some((item["name"].as_str()?, item)))
}

pub(super) fn named_types(path: &str, text: &str) -> Vec<String> {
    if !CORE.iter().any(|core| path.starts_with(&format!("crates/{core}/"))) {
        return Vec::new();
    }
    check_lines(path, text, |line| {
        // The adjective, as in the comment on an unsafe block, names no type.
        let words = words(&line.replace("is sound", "").replace("are sound", ""));
        let found = words.split_whitespace().find(|word| RESOURCE_TYPES.contains(word))?;
        Some(format!("a core crate knows no resource type, but this says {found:?}"))
    })
}

/// The line in lower case, with spaces between all words, also those inside identifiers.
fn words(line: &str) -> String {
    let mut words = String::new();
    let mut rest = line.chars().peekable();
    while let Some(c) = rest.next() {
        if c.is_uppercase() && rest.peek().is_some_and(|next| next.is_lowercase()) {
            words.push(' ');
        }
        words.push(if c.is_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depending(name: &str, dependency: &str) -> Vec<String> {
        let package = serde_json::json!({ "name": name, "dependencies": [{ "name": dependency }] });
        wrong_dependencies(&serde_json::json!({ "packages": [package] }))
    }

    #[test]
    fn a_core_crate_may_not_depend_on_a_later_crate() {
        for later in ["sutler-sources", "sutler-texture", "sutler"] {
            let expected = format!("sutler-runtime: must not depend on {later}");
            assert_eq!(depending("sutler-runtime", later), [expected]);
        }
    }

    #[test]
    fn earlier_crates_and_outside_crates_are_allowed() {
        assert!(depending("sutler-cook", "sutler-pack").is_empty());
        assert!(depending("sutler-pack", "blake3").is_empty());
        assert!(depending("sutler", "sutler-texture").is_empty());
    }

    #[test]
    fn a_resource_type_is_found_in_prose_and_in_identifiers() {
        for line in ["/// Plays a sound.", "struct GPUTextureId;", "MAX_MESHES", "Texture2D"] {
            assert_eq!(named_types("crates/sutler-cook/src/lib.rs", line).len(), 1, "{line}");
            assert!(named_types("crates/sutler/src/lib.rs", line).is_empty(), "{line}");
        }
    }

    #[test]
    fn unsafe_code_may_be_called_sound() {
        let line = "// SAFETY: this is sound; soundness rests on the lock.";
        assert!(named_types("crates/sutler-pack/src/lib.rs", line).is_empty());
    }
}
