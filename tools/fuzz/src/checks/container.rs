//! The blocks of snapshots and recordings, made from `docs/internals/storage.md` and not by the code under
//! test. No mutation survives a checksum, so an input's first byte says how much to wrap the rest in.

use std::io::Read;

use flate2::read::DeflateDecoder;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Nothing: it is the file.
pub const FILE: u8 = 0;
/// A length and a checksum: it is one compressed block.
pub const DEFLATED: u8 = 1;
/// It is what one block holds. Any higher mark cuts it into blocks of that many bytes.
pub const PLAIN: u8 = 2;

/// The magic and the format.
const PREAMBLE_BYTES: usize = 12;

pub fn wrap(magic: &[u8; 8], format: u32, mark: u8, bytes: &[u8]) -> Vec<u8> {
    let blocks = match mark {
        FILE => return bytes.into(),
        DEFLATED => vec![bytes.into()],
        PLAIN => vec![stored(bytes)],
        size => bytes.chunks(size.into()).map(stored).collect(),
    };
    let (mut file, mut checksum) = ([&magic[..], &format.to_be_bytes()].concat(), format.into());
    for block in blocks.iter().chain([&Vec::new()]) {
        checksum = xxh3_64_with_seed(block, checksum);
        file.extend((block.len() as u32).to_be_bytes());
        file.extend(block);
        file.extend(checksum.to_be_bytes());
    }
    file
}

/// Deflate's form for bytes that are not compressed.
fn stored(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for part in bytes.chunks(u16::MAX.into()) {
        let length = part.len() as u16;
        out.extend([&[0], &length.to_le_bytes()[..], &(!length).to_le_bytes(), part].concat());
    }
    out.extend([1, 0, 0, 0xff, 0xff]);
    out
}

/// The compressed blocks of a sound file.
pub fn blocks(file: &[u8]) -> Vec<&[u8]> {
    let (mut rest, mut blocks) = (&file[PREAMBLE_BYTES..], Vec::new());
    while let Some((&length, after)) = rest.split_first_chunk().filter(|it| *it.0 != [0; 4]) {
        let (block, after) = after.split_at(u32::from_be_bytes(length) as usize);
        blocks.push(block);
        rest = &after[size_of::<u64>()..];
    }
    blocks
}

/// What they hold, joined.
pub fn contents(file: &[u8]) -> Vec<u8> {
    let mut contents = Vec::new();
    for block in blocks(file) {
        DeflateDecoder::new(block).read_to_end(&mut contents).unwrap();
    }
    contents
}

/// The most that an input's blocks can hold.
#[cfg(not(test))]
pub fn most_unpacked(input: &[u8]) -> usize {
    const BEST_COMPRESSION: usize = 1_032;
    match input.first() {
        Some(&(FILE | DEFLATED)) => input.len() * BEST_COMPRESSION,
        _ => input.len(),
    }
}
