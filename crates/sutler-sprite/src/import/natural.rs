//! The order in which people number files.

/// Sorts `walk.png` before `walk-2.png` before `Walk-10.png`.
pub(super) fn key(name: &str) -> impl Ord + use<> {
    let stem = name.rsplit_once('.').filter(|(_, end)| end.starts_with(char::is_alphabetic));
    let stem = stem.map_or(name, |(stem, _)| stem).to_lowercase();
    let run = |run: &[u8]| match run.iter().position(|byte| *byte != b'0') {
        _ if !run[0].is_ascii_digit() => (usize::MAX, run.to_vec()),
        // With no leading zeros, the longer number is the greater.
        Some(start) => (run.len() - start, run[start..].to_vec()),
        None => (0, Vec::new()),
    };
    let runs = stem.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    (runs.map(run).collect::<Vec<_>>(), name.to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_sort_by_value_whatever_their_zeros_and_letter_case() {
        let sorted = ["a.png", "a-0.png", "A-2.png", "a-2b.png", "a-9.jpg", "a-010.png", "b1.png"];
        let mut names = sorted;
        names.reverse();
        names.sort_by_key(|name| super::key(name));
        assert_eq!(names, sorted);
    }
}
