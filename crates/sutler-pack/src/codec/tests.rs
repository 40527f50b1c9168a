//! The codec against frozen bytes, damaged bytes and its own encoder.

use fastrand::Rng;

use super::*;

/// Four rows of two pixels.
const PIXELS: [[u8; 8]; 4] = [[10, 20, 30, 255, 11, 22, 33, 255]; 4];
const PIXELS_SHAPE: Shape = Shape { element: 4, row: 8 };

/// [`PIXELS`] under each stage, worked out from `docs/codecs.md` and not by the encoder.
const FROZEN: &[(u8, &str)] = &[
    (0x00, "0a141eff0b1621ff0a141eff0b1621ff0a141eff0b1621ff0a141eff0b1621ff"),
    (0x01, "8f0a141eff0b1621ff08000050ff0b1621ff"),
    (
        0x02,
        "28b52ffd20200101000a141eff0b1621ff0a141eff0b1621ff0a141eff0b1621ff0a141eff0b1621\
         ff",
    ),
    (0x04, "010a141eff0b1621ffaa"),
    (0x05, "a0010a141eff0b1621ffaa"),
    (0x06, "28b52ffd200a510000010a141eff0b1621ffaa"),
    (
        0x07,
        "40000000004400000000040300000003300000000000000000000000000000000000000000000000\
         00000000000000000000000000000000000000000000000000000000000000000000000000000000\
         03000000000300000000000000000000000000000000000000000000000000000000000000000000\
         00000000000000300b00000900001300001e0000a6a6ddcb03",
    ),
    (0x08, "0a0b0a0b0a0b0a0b14161416141614161e211e211e211e21ffffffffffffffff"),
    (0x18, "0a0b00000000000014160000000000001e21000000000000ffff000000000000"),
    (0x28, "0a01ff01ff01ff011402fe02fe02fe021e03fd03fd03fd03ff00000000000000"),
    (0x48, "f6f5f6f5f6f5f6f514161416141614160a0b0a0b0a0b0a0bffffffffffffffff"),
    (
        0x7a,
        "28b52ffd2020010100f6ff0b00000000001402ea00000000000a01f50000000000ff000100000000\
         00",
    ),
    (0x1c, "76000000ea0a82200882b40d82200882de301008040281bf1f1008040281"),
    (0x7d, "f00b56000000d6b782200882b4a8802008823a160821840f46082184"),
];

const SHAPES: [(u8, u32); 14] = [
    (1, 0),
    (0, 0),
    (1, 37),
    (2, 64),
    (3, 100),
    (4, 0),
    (4, 4),
    (4, 132),
    (5, 35),
    (6, 60),
    (8, 256),
    (12, 0),
    (255, 1),
    (4, u32::MAX),
];

fn shapes() -> impl Iterator<Item = Shape> {
    SHAPES.into_iter().map(|(element, row)| Shape { element, row })
}

/// The frozen samples that this build can decode.
fn frozen() -> impl Iterator<Item = (Method, Vec<u8>)> {
    let bytes = |hex: &str| {
        (0..hex.len() / 2).map(|at| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap()).collect()
    };
    let readable = FROZEN.iter().filter(|(method, _)| cfg!(feature = "zstd") || method & 3 != 2);
    readable.map(move |&(method, hex)| (Method(method), bytes(hex)))
}

/// Decodes into buffers that hold stale bytes, with no more scratch than was asked for.
fn decoded(method: Method, shape: Shape, stored: &[u8], len: usize) -> Result<Vec<u8>, CodecError> {
    let mut out = vec![0xa5; len];
    decode(method, shape, stored, &mut vec![0x5a; method.scratch_len(len)], &mut out).map(|()| out)
}

fn noise(random: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    random.fill(&mut bytes);
    bytes
}

#[test]
fn frozen_bytes_still_decode() {
    for (method, stored) in frozen() {
        let pixels = decoded(method, PIXELS_SHAPE, &stored, 32);
        assert_eq!(pixels.as_deref(), Ok(PIXELS.as_flattened()), "{method:x?}");
    }
}

#[test]
fn a_truncated_or_extended_chunk_is_refused() {
    for (method, mut stored) in frozen() {
        let whole = stored.len();
        stored.push(0);
        for len in (0..whole).chain([whole + 1]) {
            let result = decoded(method, PIXELS_SHAPE, &stored[..len], 32);
            assert_eq!(result, Err(CodecError::Damaged), "{method:x?} at {len}");
        }
    }
}

#[test]
fn garbage_never_panics() {
    let mut random = Rng::with_seed(1);
    for (method, shape) in
        (0..=255).flat_map(|byte| shapes().map(move |shape| (Method(byte), shape)))
    {
        for len in [0, 1, 32, random.usize(..600)] {
            for stored_len in [len, random.usize(..300)] {
                let _ = decoded(method, shape, &noise(&mut random, stored_len), len);
            }
        }
    }
}

#[test]
fn a_chunk_is_whole_rows_or_else_whole_elements() {
    assert_eq!(Shape::default().chunk_len(), 262_144);
    assert_eq!(Shape { element: 4, row: 4000 }.chunk_len(), 260_000);
    assert_eq!(Shape { element: 3, row: 300_000 }.chunk_len(), 262_143);
    assert!(shapes().all(|shape| (1..=MAX_CHUNK).contains(&shape.chunk_len())));
}

#[test]
fn an_unknown_method_and_a_short_scratch_say_so() {
    let error = |method| decode(method, PIXELS_SHAPE, &[0; 8], &mut [0; 7], &mut [0; 8]);
    assert_eq!(error(Method(0x80)), Err(CodecError::UnknownMethod(Method(0x80))));
    assert_eq!(error(Method(0x10)), Err(CodecError::UnknownMethod(Method(0x10))));
    assert_eq!(error(Method(0x08)), Err(CodecError::ShortScratch));
}

#[cfg(not(feature = "zstd"))]
#[test]
fn a_zstd_chunk_names_the_missing_feature() {
    let error = decoded(Method(0x02), Shape::default(), &[], 0).unwrap_err();
    assert!(error.to_string().contains("`zstd` Cargo feature"));
}

#[cfg(feature = "encode")]
mod encoding {
    use std::collections::BTreeSet;

    use super::*;

    /// Elements drawn from `colours` values, the first ones far more often, in runs up to `run`.
    fn sprite(random: &mut Rng, len: usize, colours: usize, run: usize) -> Vec<u8> {
        let table = noise(random, 4 * colours);
        let mut bytes = Vec::new();
        while bytes.len() < len {
            let colour = random.usize(..colours) >> random.u32(..3);
            bytes.extend(table[4 * colour..][..4].repeat(random.usize(1..=run)));
        }
        bytes.truncate(len);
        bytes
    }

    /// A slope with grain.
    fn photograph(random: &mut Rng, len: usize, grain: u8) -> Vec<u8> {
        (0..len).map(|at| ((at / 64) as u8).wrapping_add(random.u8(..grain))).collect()
    }

    fn contents(random: &mut Rng, len: usize) -> Vec<Vec<u8>> {
        let sprites = [(1, 1), (2, 1), (4, 3), (16, 1), (200, 1), (300, 60), (9000, 1)];
        let mut all = sprites.map(|(colours, run)| sprite(random, len, colours, run)).to_vec();
        all.extend([photograph(random, len, 6), noise(random, len), vec![0; len]]);
        all
    }

    fn encoded(encoder: &mut Encoder, raw: &[u8], shape: Shape, goal: Goal) -> (Method, Vec<u8>) {
        let mut out = vec![7];
        let method = encoder.encode(raw, shape, goal, &mut out);
        assert_eq!(out.remove(0), 7, "the encoder appends");
        (method, out)
    }

    #[test]
    fn every_shape_size_and_content_comes_back_no_longer_than_it_was() {
        let (mut random, mut encoder) = (Rng::with_seed(2), Encoder::default());
        let mut seen = BTreeSet::new();
        let small = shapes().flat_map(|shape| [0, 1, 4, 63, 64, 516, 2999].map(|len| (shape, len)));
        for (shape, len) in small.chain([(Shape { element: 4, row: 1024 }, MAX_CHUNK)]) {
            for raw in contents(&mut random, len) {
                for goal in [Goal::Fast, Goal::Small] {
                    let (method, stored) = encoded(&mut encoder, &raw, shape, goal);
                    let case = format!("{method:x?} {shape:?} {len}");
                    assert!(stored.len() <= len, "{case}");
                    assert!(goal == Goal::Small || method.0 & 3 != 2, "zstd in {case}");
                    assert!(decoded(method, shape, &stored, len).as_ref() == Ok(&raw), "{case}");
                    seen.insert(method.0 & 0x0f);
                }
            }
        }
        assert_eq!(Vec::from_iter(seen), [0, 1, 2, 4, 5, 6, 7, 0x0a, 0x0c, 0x0d]);
    }

    #[test]
    fn every_delta_comes_back_in_every_shape() {
        let mut random = Rng::with_seed(3);
        let (mut differences, mut stored) = (Vec::new(), Vec::new());
        for method in (0..8).map(|delta| Method(0x08 | delta << 4)) {
            let delta = method.stages().unwrap().delta;
            for shape in shapes() {
                for len in (0..80).chain([1027]) {
                    let raw = noise(&mut random, len);
                    delta.apply(shape, &raw, &mut differences);
                    planes::split(&differences, shape.element_len(), delta.channel, &mut stored);
                    assert_eq!(decoded(method, shape, &stored, len), Ok(raw), "{shape:?}");
                }
            }
        }
    }

    #[test]
    fn values_of_each_width_take_that_many_bits() {
        let (mut random, mut packed) = (Rng::with_seed(4), Vec::new());
        for width in 1..=8 {
            let mut values: Vec<_> =
                (0..1024).map(|_| (random.i8(..) >> (8 - width)) as u8).collect();
            values.iter_mut().step_by(16).for_each(|value| *value = 0xff << (width - 1));
            bitpack::pack(&values, &mut packed);
            assert_eq!(packed.len(), 32 + 128 * width);
            assert_eq!(decoded(Method(0x0c), Shape::default(), &packed, 1024), Ok(values));
        }
    }

    #[test]
    fn very_uneven_counts_still_get_a_huffman_code() {
        let bytes: Vec<u8> = (0..17).flat_map(|byte| vec![byte; 1 << byte]).collect();
        let (mut stored, mut out) = (Vec::new(), vec![0; bytes.len()]);
        huffman::compress(&bytes, &mut stored).unwrap();
        assert_eq!(huffman::decompress(&stored, &mut out), Ok(bytes.len()));
        assert!(out == bytes);
        // The entropy is two bits a byte.
        assert!(stored.len() < bytes.len() * 26 / 100);
    }

    #[test]
    fn widened_runs_are_still_lz4_to_the_reference_decoder() {
        let mut random = Rng::with_seed(5);
        let (mut block, mut widened) = (Vec::new(), Vec::new());
        for period in 1..20 {
            let raw =
                [600, 90, 130].map(|len| noise(&mut random, period).repeat(len / period)).concat();
            lz4::compress(&raw, 7, &mut block).unwrap();
            lz4::widen_runs(&block, &mut widened);
            assert_eq!(widened != block, (2..16).contains(&period));
            assert_eq!(::lz4::block::decompress(&widened, Some(raw.len() as i32)).unwrap(), raw);
        }
    }

    #[test]
    fn every_truncation_of_an_encoded_chunk_is_refused_and_no_flip_panics() {
        let (mut random, mut encoder) = (Rng::with_seed(6), Encoder::default());
        let shape = Shape { element: 4, row: 64 };
        let mut chunks = contents(&mut random, 1000);
        chunks.push(sprite(&mut random, 8000, 17, 1));
        for raw in chunks {
            for goal in [Goal::Fast, Goal::Small] {
                let (method, mut stored) = encoded(&mut encoder, &raw, shape, goal);
                for at in 0..stored.len() {
                    assert!(decoded(method, shape, &stored[..at], raw.len()).is_err());
                    let flip = random.u8(1..);
                    stored[at] ^= flip;
                    let _ = decoded(method, shape, &stored, raw.len());
                    stored[at] ^= flip;
                }
            }
        }
    }

    #[test]
    fn earlier_chunks_do_not_change_the_bytes() {
        let (mut random, mut used) = (Rng::with_seed(7), Encoder::default());
        for shape in [Shape { element: 4, row: 400 }, Shape::default()] {
            for raw in [20_000, 300].map(|len| contents(&mut random, len)).concat() {
                for goal in [Goal::Small, Goal::Fast] {
                    let fresh = encoded(&mut Encoder::default(), &raw, shape, goal);
                    assert!(encoded(&mut used, &raw, shape, goal) == fresh);
                }
            }
        }
    }

    #[test]
    fn plain_bytes_load_raw_unless_they_halve() {
        let mut random = Rng::with_seed(8);
        let mut method = |zeros: usize, goal| {
            let raw = [noise(&mut random, 10_000 - zeros), vec![0; zeros]].concat();
            encoded(&mut Encoder::default(), &raw, Shape::default(), goal).0
        };
        assert_eq!(method(4000, Goal::Fast), Method::RAW);
        assert_eq!(method(6000, Goal::Fast), Method(0x01));
        assert_eq!(method(4000, Goal::Small), Method(0x02));
        assert_eq!(method(0, Goal::Small), Method::RAW);
    }

    #[test]
    fn a_very_grainy_photograph_still_shrinks() {
        let raw = photograph(&mut Rng::with_seed(9), 40_000, 50);
        let shape = Shape { element: 4, row: 400 };
        assert!(encoded(&mut Encoder::default(), &raw, shape, Goal::Fast).1.len() < 38_000);
    }
}
