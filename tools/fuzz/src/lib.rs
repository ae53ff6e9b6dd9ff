//! What the fuzz targets share. `scripts/fuzz` runs them.

pub mod checks;

use std::fs;
use std::path::Path;

use peak_alloc::PeakAlloc;

use zonecast_maths::Random;

use crate::checks::Parser;

pub const MEGABYTE: usize = 1_000_000;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// Defines the target for a module of [`checks`], with the most memory that an input may take.
#[macro_export]
macro_rules! target {
    ($name:ident, $limit_bytes:expr) => {
        use $crate::checks::$name::PARSER;

        libfuzzer_sys::fuzz_target!(
            init: $crate::write_seeds(stringify!($name), &PARSER),
            |input: &[u8]| $crate::check(&PARSER, input, $limit_bytes)
        );
        libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate(&PARSER, room, size, most, seed)
        });
    };
}

/// libFuzzer reads its corpus after this.
pub fn write_seeds(name: &str, parser: &Parser) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
    fs::create_dir_all(&corpus).expect("the corpus can be written");
    for (number, seed) in (parser.seeds)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).expect("the corpus can be written");
    }
}

/// Counts what is asked of the allocator, so a false length is caught even if it is never filled.
pub fn check(parser: &Parser, input: &[u8], limit_bytes: fn(&[u8]) -> usize) {
    ALLOCATOR.reset_peak_usage();
    let before = ALLOCATOR.current_usage();
    (parser.check)(input);
    let (used, limit) = (ALLOCATOR.peak_usage().saturating_sub(before), limit_bytes(input));
    assert!(used <= limit, "it took {used} bytes, over the limit of {limit}");
}

/// Half of the changes are libFuzzer's own, and half know the format.
pub fn mutate(parser: &Parser, room: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut random = Random::new(&[seed.into()]);
    if random.chance(50) {
        return libfuzzer_sys::fuzzer_mutate(room, size, most);
    }
    let mut input = room[..size].to_vec();
    (parser.mutate)(&mut input, &mut random);
    input.truncate(most);
    room[..input.len()].copy_from_slice(&input);
    input.len()
}
