//! A snapshot's framing: a header, compressed blocks, and an empty block to end. Each checksum is
//! seeded with the one before, so no block can be changed, dropped or moved, and a block is checked
//! before anything interprets it.

use std::io::{self, ErrorKind, Read, Write};

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zonecast_protocol::saved::FORMAT;

use super::SnapshotError;

const MAGIC: &[u8; 8] = b"ZONESNAP";

/// The most a block holds, compressed or not, and so the most that a file can make a reader keep.
pub const MAX_BLOCK_BYTES: usize = 64 << 20;

pub struct BlockWriter<W> {
    out: W,
    checksum: u64,
}

impl<W: Write> BlockWriter<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(&[MAGIC.as_slice(), &FORMAT.to_be_bytes()].concat())?;
        Ok(BlockWriter { out, checksum: FORMAT.into() })
    }

    pub fn write(&mut self, block: &[u8]) -> io::Result<()> {
        let mut packed = Vec::new();
        DeflateEncoder::new(block, Compression::fast()).read_to_end(&mut packed)?;
        self.frame(&packed)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.frame(&[])?;
        self.out.flush()
    }

    fn frame(&mut self, packed: &[u8]) -> io::Result<()> {
        self.checksum = xxh3_64_with_seed(packed, self.checksum);
        let length = (packed.len() as u32).to_be_bytes();
        self.out.write_all(&[&length, packed, &self.checksum.to_be_bytes()].concat())
    }
}

pub struct BlockReader<R> {
    input: R,
    checksum: u64,
}

impl<R: Read> BlockReader<R> {
    pub fn new(mut input: R) -> Result<Self, SnapshotError> {
        if !has_magic(&mut input)? {
            return Err(SnapshotError::NotASnapshot);
        }
        match u32::from_be_bytes(array(&mut input)?) {
            format if format > FORMAT => Err(SnapshotError::NewerFormat(format)),
            format => Ok(BlockReader { input, checksum: format.into() }),
        }
    }

    /// The next block, or `None` at the proper end of the input.
    pub fn read(&mut self) -> Result<Option<Vec<u8>>, SnapshotError> {
        let length = u32::from_be_bytes(array(&mut self.input)?) as usize;
        if length > MAX_BLOCK_BYTES {
            return Err(too_large());
        }
        let packed = up_to(length, &mut self.input)?;
        self.checksum = xxh3_64_with_seed(&packed, self.checksum);
        if array(&mut self.input)? != self.checksum.to_be_bytes() {
            return Err(SnapshotError::Damaged("a block fails its checksum".into()));
        }
        if packed.is_empty() {
            return match up_to(1, &mut self.input)?[..] {
                [] => Ok(None),
                _ => Err(SnapshotError::Damaged("it has bytes after its end".into())),
            };
        }
        match up_to(MAX_BLOCK_BYTES + 1, DeflateDecoder::new(&packed[..])) {
            Ok(block) if block.len() > MAX_BLOCK_BYTES => Err(too_large()),
            Ok(block) => Ok(Some(block)),
            Err(error) => Err(SnapshotError::Damaged(error.to_string())),
        }
    }
}

pub fn has_magic(input: impl Read) -> io::Result<bool> {
    Ok(up_to(MAGIC.len(), input)? == MAGIC)
}

/// Allocates as the bytes arrive, so that a false length costs nothing.
fn up_to(limit: usize, input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn array<const N: usize>(mut input: impl Read) -> Result<[u8; N], SnapshotError> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => SnapshotError::Damaged("it ends too soon".into()),
        _ => error.into(),
    })?;
    Ok(bytes)
}

fn too_large() -> SnapshotError {
    SnapshotError::Damaged(format!("a block is over the limit of {MAX_BLOCK_BYTES} bytes"))
}
