//! Byte counts as people type and read them.

use std::{fmt, str::FromStr};

/// A number of bytes that parses from `64MiB`, `64 MB` or `1.5g` and prints as `64.0 MiB`.
///
/// `kB`, `MB`, `GB` and `TB` are powers of 1000. `KiB` to `TiB`, and a lone letter, are powers of 1024.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("{text:?} is not a size; write it like 64MiB, 64 MB or 1.5g");
        let lower = text.to_ascii_lowercase().replace('_', "");
        let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
        let number: f64 = number.trim().parse().map_err(|_| wrong())?;
        let scale = match unit.trim().as_bytes() {
            [] | [b'b'] => 1.0,
            [prefix, rest @ ..] => {
                let power = b"kmgt".iter().position(|p| p == prefix).ok_or_else(wrong)?;
                let base: f64 = match rest {
                    b"b" => 1000.0,
                    b"" | b"i" | b"ib" => 1024.0,
                    _ => return Err(wrong()),
                };
                base.powi(power as i32 + 1)
            }
        };
        let bytes = (number * scale).round();
        if (0.0..u64::MAX as f64).contains(&bytes) { Ok(Self(bytes as u64)) } else { Err(wrong()) }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog(1024) as usize).min(4);
        let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
        let digits = power.min(1);
        f.pad(&format!("{:.digits$} {unit}", self.0 as f64 / 1024f64.powi(power as i32)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_type_them() {
        let cases = [
            ("64MiB", 64 << 20),
            (" 64 MB ", 64_000_000),
            ("1.5g", 3 << 29),
            ("4K", 4096),
            ("1_000", 1000),
            ("12 b", 12),
        ];
        for (text, bytes) in cases {
            assert_eq!(text.parse(), Ok(Size(bytes)), "{text}");
        }
    }

    #[test]
    fn what_is_not_clearly_a_size_is_refused() {
        for text in ["", "MiB", "-1k", "1,5g", "64 Mbit", "inf", "99999999999t"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_print_in_the_largest_whole_unit() {
        assert_eq!(Size(1023).to_string(), "1023 B");
        assert_eq!(Size(3 << 19).to_string(), "1.5 MiB");
    }
}
