//! Decodes a tile layer's cells from CSV or base64, with any compression. It unpacks no more than the layer
//! declares.

use std::io::Read;

use anyhow::{Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use flate2::read::{GzDecoder, ZlibDecoder};
use glam::IVec2;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::tileset::Gid;
use crate::limits::{MAX_CELLS, MAX_REACH_TILES, MAX_SIDE_TILES};
use crate::parse::{FileLine, TmxNode, parse_finite};

/// A rectangle of cells: all of a layer, or a part of one on an infinite map.
pub(crate) struct Chunk {
    corner: IVec2,
    width: i32,
    gids: Vec<Gid>,
}

impl Chunk {
    /// The cells that hold a tile, row by row or column by column.
    pub fn tiles(&self, by_columns: bool) -> impl Iterator<Item = (IVec2, Gid)> {
        let (width, count) = (self.width, self.gids.len() as i32);
        let height = count / width;
        (0..count).filter_map(move |step| {
            let at = if by_columns { step % height * width + step / height } else { step };
            let gid = self.gids[at as usize];
            (gid.number() != 0).then(|| (self.corner + IVec2::new(at % width, at / width), gid))
        })
    }
}

/// A chunk as the file states it.
struct RawChunk<'a> {
    corner: IVec2,
    size: IVec2,
    cells: &'a TmxNode,
}

pub(crate) fn size_of(node: &TmxNode, least: i32) -> Result<IVec2> {
    let side = |name| node.whole(name, least..=MAX_SIDE_TILES);
    Ok(IVec2::new(side("width")?, side("height")?))
}

fn raw_chunks(layer: &TmxNode, is_infinite: bool) -> Result<Vec<RawChunk<'_>>> {
    let data = layer.child("data").ok_or_else(|| layer.missing("data"))?;
    if data.child("chunk").is_none() && !(is_infinite && data.text.trim().is_empty()) {
        return Ok(vec![RawChunk { corner: IVec2::ZERO, size: size_of(layer, 1)?, cells: data }]);
    }
    let mut chunks = Vec::new();
    for cells in data.all("chunk") {
        let place = |name| cells.whole(name, -MAX_REACH_TILES..=MAX_REACH_TILES);
        let corner = IVec2::new(place("x")?, place("y")?);
        chunks.push(RawChunk { corner, size: size_of(cells, 1)?, cells });
    }
    Ok(chunks)
}

/// Adds up the cells in the layers under `parent`, and refuses too many.
pub(crate) fn count(parent: &TmxNode, is_infinite: bool, total: &mut u64) -> Result<()> {
    for layer in parent.all("layer") {
        let chunks = raw_chunks(layer, is_infinite)?;
        *total += chunks.iter().map(|chunk| chunk.size.element_product() as u64).sum::<u64>();
        if *total > MAX_CELLS {
            let cause = format!("the layers have over the limit of {MAX_CELLS} cells in all");
            return Err(layer.origin.error(cause));
        }
    }
    parent.all("group").try_for_each(|group| count(group, is_infinite, total))
}

pub(crate) fn read(layer: &TmxNode, is_infinite: bool) -> Result<Vec<Chunk>> {
    let data = layer.child("data").ok_or_else(|| layer.missing("data"))?;
    let (encoding, compression) = (data.word("encoding"), data.word("compression"));
    let unpack = |RawChunk { corner, size, cells }| {
        let wanted = size.element_product() as usize;
        let gids = match &*encoding {
            "" | "csv" => from_csv(cells, wanted)?,
            "base64" => from_base64(&cells.text, &compression, wanted)
                .map_err(|why| cells.origin.error(format!("cannot unpack the tiles: {why}")))?,
            _ => return Err(data.origin.error(format!("the encoding `{encoding}` is unknown"))),
        };
        if gids.len() != wanted {
            let found = if gids.len() > wanted { "more".into() } else { gids.len().to_string() };
            let cause =
                format!("{} by {} cells are {wanted}, but there are {found}", size.x, size.y);
            return Err(cells.origin.error(cause));
        }
        Ok(Chunk { corner, width: size.x, gids })
    };
    raw_chunks(layer, is_infinite)?.into_iter().map(unpack).collect()
}

/// Stops at one more than `wanted`.
fn from_csv(cells: &TmxNode, wanted: usize) -> Result<Vec<Gid>> {
    let whole =
        |text| parse_finite(text).filter(|&it| f64::from(it as u32) == it).map(|it| it as u32);
    let mut gids = Vec::new();
    for (row, line) in cells.text.lines().zip(cells.origin.line..) {
        let texts = row.split(',').map(str::trim).filter(|text| !text.is_empty());
        for text in texts.take(wanted + 1 - gids.len()) {
            gids.push(Gid(text.parse().ok().or_else(|| whole(text)).ok_or_else(|| {
                let origin = FileLine { line, ..cells.origin.clone() };
                origin.error(format!("`{text:.20}` is not the number of a tile"))
            })?));
        }
    }
    Ok(gids)
}

/// Stops soon after `wanted`.
fn from_base64(text: &str, compression: &str, wanted: usize) -> Result<Vec<Gid>> {
    let text: String = text.split_ascii_whitespace().collect();
    let packed = STANDARD_NO_PAD.decode(text.trim_end_matches('='));
    let packed = packed.map_err(|error| anyhow!("bad base64: {error}"))?;
    let most = 4 * (wanted + 1);
    let mut bytes = Vec::new();
    match compression {
        "" => bytes = packed,
        "gzip" => _ = GzDecoder::new(&packed[..]).take(most as u64).read_to_end(&mut bytes)?,
        "zlib" => _ = ZlibDecoder::new(&packed[..]).take(most as u64).read_to_end(&mut bytes)?,
        "zstd" => {
            // Its `Read` would first fill as large a window as the data asks for.
            let (mut decoder, mut packed) = (FrameDecoder::new(), &packed[..]);
            decoder.init(&mut packed)?;
            let is_whole =
                decoder.decode_blocks(&mut packed, BlockDecodingStrategy::UptoBytes(most))?;
            ensure!(is_whole, "there are more than the {wanted} that the layer has room for");
            bytes = decoder.collect().unwrap_or_default();
        }
        _ => bail!("the compression `{compression}` is unknown"),
    }
    let (cells, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "they end in the middle of a cell");
    Ok(cells.iter().map(|&cell| Gid(u32::from_le_bytes(cell))).collect())
}
