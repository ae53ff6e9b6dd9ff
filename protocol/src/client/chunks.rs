//! A frame's chunk lane. It carries what does not move: solids and changed tiles, by the square of the map that
//! they stand in, and the entities that are shared with players wherever those are. It is one stream of messages,
//! which frames cut wherever they have to. `docs/internals/protocol.md` describes each.

use glam::IVec2;
use zonecast_maths::terrain::SolidShape;

use crate::downstream::Update;
use crate::pack::{self, Elements, PackError};
use crate::{EntityId, KindId, Raw, Tick};

/// The capability of a client that reads this lane.
pub const CHUNKS: &str = "chunks";

/// The side of a chunk, in millimetres. They are counted from the world's (0, 0).
pub const CHUNK_SIDE: i32 = 8_000;

/// The chunk that holds a point.
pub fn chunk_at(point: IVec2) -> IVec2 {
    point.div_euclid(IVec2::splat(CHUNK_SIDE))
}

/// What a solid stops, as far as one player is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocking {
    /// It is open.
    Nothing = 0,
    /// Bodies and shots.
    Everything = 1,
    /// Shots, but not this player's body.
    Shots = 2,
}

/// One thing in a chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkItem {
    /// Its entity.
    pub id: EntityId,
    /// The first tick on which bodies meet it as it is now, or no longer meet it.
    pub since: Tick,
    /// `None` if it has gone.
    pub standing: Option<Standing>,
}

/// A thing that is there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    /// Its centre.
    pub at: IVec2,
    /// What it stops.
    pub blocking: Blocking,
    /// `None` is its kind's.
    pub shape: Option<SolidShape>,
    /// Its kind, facing and public fields, if it is of a fixed kind. Any other entity is shown in the other lanes.
    pub entity: Option<(KindId, u8, Vec<Raw>)>,
}

impl ChunkItem {
    /// Appends it to a message about `chunk`.
    pub fn put(&self, chunk: IVec2, out: &mut Vec<u8>) {
        let entity = self.standing.as_ref().and_then(|it| it.entity.as_ref());
        let length =
            2 + self.standing.as_ref().map_or(0, |_| 4) + entity.map_or(0, |it| 2 + it.2.len());
        pack::put_array(out, length);
        [self.id.0, self.since.0].iter().for_each(|number| pack::put(out, number));
        if let Some(Standing { at, blocking, shape, .. }) = &self.standing {
            let at = *at - chunk * CHUNK_SIDE;
            [at.x, at.y, *blocking as i32].iter().for_each(|number| pack::put(out, number));
            pack::put(out, shape);
        }
        if let Some((kind, facing, values)) = entity {
            [*kind, (*facing).into()].iter().for_each(|number| pack::put(out, number));
            values.iter().for_each(|value| out.extend_from_slice(value.bytes()));
        }
    }

    fn decode(bytes: &[u8], chunk: IVec2) -> Result<ChunkItem, PackError> {
        let mut parts = Elements::of_array(bytes)?;
        let (id, since) = (parts.take("id")?, parts.take("since")?);
        if parts.is_empty() {
            return Ok(ChunkItem { id, since, standing: None });
        }
        let within = [parts.take::<u16>("x")?, parts.take("y")?].map(i32::from);
        let at = chunk.saturating_mul(IVec2::splat(CHUNK_SIDE)).saturating_add(within.into());
        let blocking = match parts.take::<u8>("blocking")? {
            0 => Blocking::Nothing,
            2 => Blocking::Shots,
            _ => Blocking::Everything,
        };
        let shape: Option<SolidShape> = parts.take("shape")?;
        if shape.is_some_and(|it| !it.is_in_range()) {
            return Err(PackError::Shape("a solid's shape is out of range".into()));
        }
        let entity = match parts.is_empty() {
            true => None,
            false => Some((parts.take("kind")?, parts.take("facing")?, values(parts)?)),
        };
        Ok(ChunkItem { id, since, standing: Some(Standing { at, blocking, shape, entity }) })
    }
}

fn values(parts: Elements<'_>) -> Result<Vec<Raw>, PackError> {
    parts.rest(|parts| parts.raw().map(Raw::new))
}

/// Appends the start of a [`ChunkMessage::Chunk`], which `count` items have to follow.
pub fn put_chunk_start(chunk: IVec2, is_whole: bool, count: usize, out: &mut Vec<u8>) {
    pack::put_array(out, 3 + count);
    [i32::from(!is_whole), chunk.x, chunk.y].iter().for_each(|number| pack::put(out, number));
}

/// One message of the lane.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum ChunkMessage {
    /// Things in a chunk that have changed. If it `is_whole`, there is nothing else in that chunk.
    Chunk { chunk: IVec2, is_whole: bool, items: Vec<ChunkItem> },
    /// An entity is shared with this player. These are its public fields.
    Share { id: EntityId, kind: KindId, values: Vec<Raw> },
    /// Some of them have changed.
    Change { id: EntityId, fields: Vec<(u8, Update)> },
    /// It no longer is.
    Unshare { id: EntityId },
}

impl ChunkMessage {
    /// Appends the message to the lane's stream.
    pub fn put(&self, out: &mut Vec<u8>) {
        let mut open = |numbers: &[u64], more: usize| {
            pack::put_array(out, numbers.len() + more);
            numbers.iter().for_each(|number| pack::put(out, number));
        };
        match self {
            ChunkMessage::Chunk { chunk, is_whole, items } => {
                put_chunk_start(*chunk, *is_whole, items.len(), out);
                items.iter().for_each(|item| item.put(*chunk, out));
            }
            ChunkMessage::Share { id, kind, values } => {
                open(&[2, id.0, (*kind).into()], values.len());
                values.iter().for_each(|value| out.extend_from_slice(value.bytes()));
            }
            ChunkMessage::Change { id, fields } => {
                open(&[3, id.0], 2 * fields.len());
                fields.iter().for_each(|(field, update)| update.put(*field, out));
            }
            ChunkMessage::Unshare { id } => open(&[4, id.0], 0),
        }
    }

    /// Reads one whole message; `None` if it is of a type that this version does not know.
    pub fn decode(bytes: &[u8]) -> Result<Option<ChunkMessage>, PackError> {
        let mut parts = Elements::of_array(bytes)?;
        Ok(Some(match parts.take::<u64>("message type")? {
            kind @ (0 | 1) => {
                let chunk = IVec2::new(parts.take("column")?, parts.take("row")?);
                let items = parts.rest(|parts| ChunkItem::decode(parts.raw()?, chunk))?;
                ChunkMessage::Chunk { chunk, is_whole: kind == 0, items }
            }
            2 => ChunkMessage::Share {
                id: parts.take("id")?,
                kind: parts.take("kind")?,
                values: values(parts)?,
            },
            3 => ChunkMessage::Change { id: parts.take("id")?, fields: parts.rest(Update::take)? },
            4 => ChunkMessage::Unshare { id: parts.take("id")? },
            _ => return Ok(None),
        }))
    }
}
