//! The container format of snapshots and recordings: a header, compressed blocks, and an empty block to end.
//! Each checksum is seeded with the one before, so no block can be changed, dropped or moved unnoticed. A
//! block is checked before anything decodes it.

use std::io::{self, ErrorKind, Read, Write};

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// What a file starts with.
#[derive(Clone, Copy, Debug)]
pub struct FileHeader {
    pub magic: &'static [u8; 8],
    /// The one to write, and the latest that can be read.
    pub format: u32,
}

impl FileHeader {
    pub fn has_magic(self, input: impl Read) -> io::Result<bool> {
        Ok(read_up_to(self.magic.len(), input)? == self.magic)
    }
}

#[derive(Debug)]
pub enum BlockError {
    /// It is some other kind of file.
    WrongMagic,
    NewerFormat(u32),
    Truncated,
    Damaged(String),
    Io(io::Error),
}

impl From<io::Error> for BlockError {
    fn from(error: io::Error) -> BlockError {
        BlockError::Io(error)
    }
}

/// The most a block holds, compressed or not, and so the most that a file can make a reader keep.
pub const MAX_BLOCK_BYTES: usize = 64 << 20;

/// After a block that has shrunk by less than a fifth, so many are stored as they are. Compressing takes
/// longer than all else that a recorder does.
const UNCOMPRESSED_BLOCKS: u32 = 15;
/// A smaller block says nothing of how well the next would shrink.
const MIN_TELLING_BYTES: usize = 32 << 10;

pub struct BlockWriter<W> {
    pub out: W,
    checksum: u64,
    /// How many more blocks are not to be compressed.
    pub uncompressed: u32,
}

impl<W: Write> BlockWriter<W> {
    pub fn new(mut out: W, FileHeader { magic, format }: FileHeader) -> io::Result<Self> {
        out.write_all(&[magic.as_slice(), &format.to_be_bytes()].concat())?;
        Ok(BlockWriter { out, checksum: format.into(), uncompressed: 0 })
    }

    pub fn write(&mut self, block: &[u8]) -> io::Result<()> {
        let level = if self.uncompressed > 0 { Compression::none() } else { Compression::fast() };
        let mut packed = Vec::with_capacity(block.len() + block.len() / 64);
        DeflateEncoder::new(block, level).read_to_end(&mut packed)?;
        let is_futile = block.len() >= MIN_TELLING_BYTES && packed.len() > block.len() / 5 * 4;
        self.uncompressed = match self.uncompressed {
            0 if is_futile => UNCOMPRESSED_BLOCKS,
            left => left.saturating_sub(1),
        };
        self.frame(&packed)
    }

    pub fn finish(&mut self) -> io::Result<()> {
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
    pub fn new(mut input: R, header: FileHeader) -> Result<Self, BlockError> {
        match read_up_to(header.magic.len(), &mut input)? {
            start if start == header.magic => {}
            start if header.magic.starts_with(&start) => return Err(BlockError::Truncated),
            _ => return Err(BlockError::WrongMagic),
        }
        match u32::from_be_bytes(array(&mut input)?) {
            format if format > header.format => Err(BlockError::NewerFormat(format)),
            format => Ok(BlockReader { input, checksum: format.into() }),
        }
    }

    /// The next block, or `None` at the proper end of the input.
    pub fn read(&mut self) -> Result<Option<Vec<u8>>, BlockError> {
        let length = u32::from_be_bytes(array(&mut self.input)?) as usize;
        if length > MAX_BLOCK_BYTES {
            return Err(too_large());
        }
        let packed = read_up_to(length, &mut self.input)?;
        self.checksum = xxh3_64_with_seed(&packed, self.checksum);
        if array(&mut self.input)? != self.checksum.to_be_bytes() {
            return Err(BlockError::Damaged("a block fails its checksum".into()));
        }
        if packed.is_empty() {
            return match read_up_to(1, &mut self.input)?[..] {
                [] => Ok(None),
                _ => Err(BlockError::Damaged("it has bytes after its end".into())),
            };
        }
        match read_up_to(MAX_BLOCK_BYTES + 1, DeflateDecoder::new(&packed[..])) {
            Ok(block) if block.len() > MAX_BLOCK_BYTES => Err(too_large()),
            Ok(block) => Ok(Some(block)),
            Err(error) => Err(BlockError::Damaged(error.to_string())),
        }
    }
}

/// Allocates as the bytes arrive, so that a false length costs nothing.
fn read_up_to(limit: usize, input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn array<const N: usize>(mut input: impl Read) -> Result<[u8; N], BlockError> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => BlockError::Truncated,
        _ => error.into(),
    })?;
    Ok(bytes)
}

fn too_large() -> BlockError {
    BlockError::Damaged(format!("a block is over the limit of {MAX_BLOCK_BYTES} bytes"))
}
