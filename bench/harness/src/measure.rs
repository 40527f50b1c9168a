//! Takes each kind of measurement and prints it for the driver.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

const HOT_RESOURCES: usize = 1_000;
const READS_PER_PASS: usize = 100_000;
const PASSES: usize = 30;

/// The digest of a file's bytes.
pub fn digest_bytes(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// The digest of an RGBA image; 16-bit samples are little endian.
pub fn digest_image(width: u32, height: u32, pixels: &[u8]) -> u64 {
    xxh3_64_with_seed(pixels, u64::from(width) << 32 | u64::from(height))
}

/// Times `work` as `ms`. Its result is returned, so nothing is freed while the clock runs.
pub fn report_time<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = black_box(work()?);
    let elapsed = start.elapsed();
    println!("ms {}", elapsed.as_secs_f64() * 1e3);
    Ok(result)
}

/// Prints one `checksum` of all digests, in order.
pub fn report_checksum(digests: impl IntoIterator<Item = u64>) {
    let mut hasher = Xxh3::new();
    digests.into_iter().for_each(|digest| hasher.update(&digest.to_le_bytes()));
    println!("checksum {:016x}", hasher.digest());
}

/// Prints the `overhead` of each resource: what is `held`, less the payloads and the caller's list.
/// Prints nothing unless the allocator counts.
pub fn report_overhead<Handle>(held: usize, names: &[String], handles: &Vec<Handle>) {
    if cfg!(not(feature = "counting")) {
        return;
    }
    let payloads: usize = names.iter().map(|name| crate::payload(name).len()).sum();
    let list = handles.capacity() * size_of::<Handle>();
    println!("overhead {}", (held as f64 - (payloads + list) as f64) / names.len() as f64);
}

/// Times random calls of `length_at`, which reaches the resource at an index of `names` and gives
/// its length. Prints the nanoseconds for one call as `KEY-hot` and `KEY-all`.
pub fn report_reads(
    key: &str,
    names: &[String],
    length_at: impl Fn(usize) -> Option<usize>,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut all: Vec<u32> = (0..names.len() as u32).collect();
    random.shuffle(&mut all);
    for (spread, chosen) in [("hot", &all[..HOT_RESOURCES]), ("all", &all[..])] {
        let order: Vec<u32> =
            (0..READS_PER_PASS).map(|_| chosen[random.usize(..chosen.len())]).collect();
        let expected: usize = order.iter().map(|&i| crate::payload(&names[i as usize]).len()).sum();
        let pass = || -> Result<()> {
            let lengths = black_box(&order).iter().map(|&i| length_at(i as usize).unwrap_or(0));
            ensure!(lengths.sum::<usize>() == expected, "a read gave the wrong resource");
            Ok(())
        };
        pass()?;
        let start = Instant::now();
        (0..PASSES).try_for_each(|_| pass())?;
        let each = start.elapsed().as_secs_f64() * 1e9 / (PASSES * READS_PER_PASS) as f64;
        println!("{key}-{spread} {each}");
    }
    Ok(())
}
