//! Messages to a client: the welcome, frames, and what travels in their lanes.

use serde::{Deserialize, Serialize};

pub use super::own::Own;
use crate::account::{Listed, Profile, Secret};
use crate::motion_record::Handle;
use crate::pack::{self, Elements, Named, PackError};
use crate::room::{self, FromRoom};
use crate::schema::{AbilitySchema, KindId, KindSchema};
use crate::upstream::ClientLimits;
use crate::{EntityId, Moment, Raw, Tick, TickRate, Verdict, patch};

use zonecast_maths::map::Layout;

/// A frame comes at least this often, so that a client can tell a quiet world from a lost one.
pub const MAX_QUIET_TICKS: u64 = 5;

/// The capability of a client that can apply an [`Update::Patch`].
pub const PATCHES: &str = "patches";

/// The capability of a client that answers each welcome but the first with [`Ready`](crate::upstream::Upstream::Ready).
pub const READY: &str = "ready";

/// How the reason starts when a command is not one of the game's, or has the wrong arguments.
pub const BAD_COMMAND: &str = "bad command: ";

/// The reliable event that gives a client corners to walk. No Rust enum's variant has this name.
pub const PATH_EVENT: &str = "zonecast.path";

/// The reliable event that tells a client which of its abilities was refused, and why.
pub const REFUSAL_EVENT: &str = "zonecast.refusal";

/// The bytes that WebSocket adds to a message from a server.
#[inline]
pub fn websocket_framing(payload_bytes: usize) -> usize {
    match payload_bytes {
        0..=125 => 2,
        126..=65_535 => 4,
        _ => 10,
    }
}

/// Starts play, or starts it over. `docs/internals/protocol.md` describes each field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Welcome {
    pub version: u32,
    pub capabilities: Vec<String>,
    pub epoch: u64,
    pub tick: Tick,
    #[serde(rename = "tick_ms")]
    pub rate: TickRate,
    pub frame_ticks: u64,
    #[serde(default)]
    pub delay_ticks: u64,
    #[serde(default)]
    pub handoff_ms: u32,
    pub token: Option<String>,
    pub stream: u64,
    pub id: EntityId,
    pub kind: KindId,
    /// Spliced in by hand, since serde would wrap each value in a `bin`.
    #[serde(skip)]
    pub state: Vec<Raw>,
    pub view_radius: i32,
    pub unit: i32,
    pub game: String,
    pub kinds: Vec<KindSchema>,
    #[serde(default)]
    pub abilities: Vec<AbilitySchema>,
    pub map: Layout,
    #[serde(default)]
    pub limits: ClientLimits,
}

impl Welcome {
    fn put(&self, out: &mut Vec<u8>) {
        let known = pack::encode(self);
        let mut pairs = &known[..];
        let count = rmp::decode::read_map_len(&mut pairs).expect("a struct encodes as a map");
        pack::put_map(out, count as usize + 1);
        out.extend_from_slice(pairs);
        pack::put(out, "state");
        out.extend_from_slice(Raw::of_list(&self.state).bytes());
    }

    fn decode(bytes: &[u8]) -> Result<Welcome, PackError> {
        let mut welcome: Welcome = pack::decode(bytes)?;
        let mut pairs = Elements::of_map(bytes)?;
        while !pairs.is_empty() {
            if let ("state", values) = (pairs.take("key")?, pairs.raw()?) {
                welcome.state = Elements::of_array(values)?.rest(|v| v.raw().map(Raw::new))?;
            }
        }
        Ok(welcome)
    }
}

/// How an event names the entity that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emitter {
    /// By its handle.
    Handle(Handle),
    /// By its id, since it is in the chunk lane.
    Id(EntityId),
}

/// Appends `numbers`, and then an event with whom it came from, as one array.
fn put_notice(numbers: &[u64], from: Option<Emitter>, event: &Named, out: &mut Vec<u8>) {
    let (handle, id) = match from {
        Some(Emitter::Handle(handle)) => (Some(handle), None),
        Some(Emitter::Id(id)) => (None, Some(id)),
        None => (None, None),
    };
    pack::put_array(out, numbers.len() + 3 + usize::from(id.is_some()));
    numbers.iter().for_each(|number| pack::put(out, number));
    pack::put(out, &handle);
    event.put(out);
    id.iter().for_each(|id| pack::put(out, id));
}

/// A game event, in either lane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventNotice {
    /// When it happened.
    pub tick: Tick,
    /// Whom it came from, if the client knows them.
    pub from: Option<Emitter>,
    /// The game's event.
    pub event: Named,
}

impl EventNotice {
    /// Appends this as an element of the expiring lane of a frame of tick `frame`.
    pub fn put_expiring(&self, frame: Tick, out: &mut Vec<u8>) {
        put_expiring(frame.since(self.tick), self.from, &self.event, out);
    }

    /// Reads an element of the expiring lane of a frame of tick `frame`.
    pub fn decode_expiring(bytes: &[u8], frame: Tick) -> Result<EventNotice, PackError> {
        let mut parts = Elements::of_array(bytes)?;
        EventNotice::take(frame.back(parts.take("age")?), parts)
    }

    fn take(tick: Tick, mut parts: Elements<'_>) -> Result<EventNotice, PackError> {
        let (handle, event) = (parts.take::<Option<_>>("handle")?, Named::take(&mut parts)?);
        let from = handle.map(Emitter::Handle).or(parts.take::<Option<_>>("id")?.map(Emitter::Id));
        Ok(EventNotice { tick, from, event })
    }
}

/// Appends an event of `age` ticks ago as an element of an expiring lane.
pub fn put_expiring(age: u64, from: Option<Emitter>, event: &Named, out: &mut Vec<u8>) {
    put_notice(&[age], from, event, out);
}

/// A field's new value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Update {
    /// The value itself.
    Whole(Raw),
    /// A [patch] to the value that the client was sent last.
    Patch(Raw),
}

impl Update {
    /// The new value of a field that held `old`.
    pub fn resolve(self, old: &Raw) -> Result<Raw, PackError> {
        match self {
            Update::Whole(value) => Ok(value),
            Update::Patch(edits) => patch::apply(old, &edits),
        }
    }

    pub(crate) fn put(&self, field: u8, out: &mut Vec<u8>) {
        let (number, value) = match self {
            Update::Whole(value) => (i16::from(field), value),
            Update::Patch(edits) => (-1 - i16::from(field), edits),
        };
        pack::put(out, &number);
        out.extend_from_slice(value.bytes());
    }

    pub(crate) fn take(parts: &mut Elements<'_>) -> Result<(u8, Update), PackError> {
        let (number, value) = (parts.take::<i16>("field")?, Raw::new(parts.raw()?));
        match (u8::try_from(number), u8::try_from(-1 - number)) {
            (Ok(field), _) => Ok((field, Update::Whole(value))),
            (_, Ok(field)) => Ok((field, Update::Patch(value))),
            _ => Err(PackError::Shape(format!("bad field: {number}"))),
        }
    }
}

/// One message of either reliable lane. `docs/internals/protocol.md` describes each.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reliable {
    Meet { handle: Handle, id: EntityId, kind: KindId, values: Vec<Raw> },
    Change { handle: Handle, fields: Vec<(u8, Update)> },
    Reply { seq: u64, verdict: Verdict },
    Answer { reference: u32, verdict: Verdict },
    Event(EventNotice),
    Radius { handle: Handle, radius: Option<i32> },
    Gap { events: u64 },
}

impl Reliable {
    /// Appends the message to the lane's stream.
    pub fn put(&self, out: &mut Vec<u8>) {
        fn open(out: &mut Vec<u8>, numbers: &[u64], more: usize) {
            pack::put_array(out, numbers.len() + more);
            numbers.iter().for_each(|number| pack::put(out, number));
        }
        fn answer(out: &mut Vec<u8>, numbers: &[u64], verdict: &Verdict) {
            open(out, numbers, 2);
            pack::put(out, &verdict.is_ok());
            match verdict {
                Ok(value) => out.extend_from_slice(value.bytes()),
                Err(reason) => pack::put(out, reason),
            }
        }
        match self {
            Reliable::Meet { handle, id, kind, values } => {
                open(out, &[0, (*handle).into(), id.0, (*kind).into()], values.len());
                values.iter().for_each(|value| out.extend_from_slice(value.bytes()));
            }
            Reliable::Change { handle, fields } => {
                open(out, &[1, (*handle).into()], 2 * fields.len());
                fields.iter().for_each(|(field, update)| update.put(*field, out));
            }
            Reliable::Reply { seq, verdict } => answer(out, &[2, *seq], verdict),
            Reliable::Answer { reference, verdict } => {
                answer(out, &[3, (*reference).into()], verdict)
            }
            Reliable::Event(EventNotice { tick, from, event }) => {
                put_notice(&[4, tick.0], *from, event, out)
            }
            Reliable::Radius { handle, radius } => {
                open(out, &[5, (*handle).into()], 1);
                pack::put(out, radius);
            }
            Reliable::Gap { events } => open(out, &[6, *events], 0),
        }
    }

    /// Reads one whole message; `None` if it is of a type that this version does not know.
    pub fn decode(bytes: &[u8]) -> Result<Option<Reliable>, PackError> {
        fn verdict(mut parts: Elements<'_>) -> Result<Verdict, PackError> {
            Ok(if parts.take("ok")? {
                Ok(Raw::new(parts.raw()?))
            } else {
                Err(parts.take("reason")?)
            })
        }
        let mut parts = Elements::of_array(bytes)?;
        Ok(Some(match parts.take::<u64>("message type")? {
            0 => Reliable::Meet {
                handle: parts.take("handle")?,
                id: parts.take("id")?,
                kind: parts.take("kind")?,
                values: parts.rest(|parts| parts.raw().map(Raw::new))?,
            },
            1 => Reliable::Change {
                handle: parts.take("handle")?,
                fields: parts.rest(Update::take)?,
            },
            2 => Reliable::Reply { seq: parts.take("seq")?, verdict: verdict(parts)? },
            3 => Reliable::Answer { reference: parts.take("ref")?, verdict: verdict(parts)? },
            4 => Reliable::Event(EventNotice::take(parts.take("tick")?, parts)?),
            5 => Reliable::Radius { handle: parts.take("handle")?, radius: parts.take("radius")? },
            6 => Reliable::Gap { events: parts.take("count")? },
            _ => return Ok(None),
        }))
    }
}

/// One tick's changes for one client, with its lanes still encoded. An absent lane is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientFrame<'a> {
    /// Ticks since the frame before.
    pub advance: u64,
    /// Motion records, back to back.
    pub motion: &'a [u8],
    /// The next piece of the stream of [`Reliable`] messages about other entities.
    pub reliable: &'a [u8],
    /// Each an encoded [`EventNotice`].
    pub expiring: Vec<&'a [u8]>,
    /// An encoded [`Own`].
    pub own: &'a [u8],
    /// The next piece of the stream of the player's own fields, replies and reliable events.
    pub personal: &'a [u8],
    /// [Entries](crate::crowd::CrowdEntry), back to back.
    pub crowd: &'a [u8],
    /// The next piece of the stream of [`ChunkMessage`](crate::chunks::ChunkMessage)s.
    pub chunks: &'a [u8],
}

impl<'a> ClientFrame<'a> {
    /// Appends the whole message.
    pub fn put(&self, out: &mut Vec<u8>) {
        let sizes = [
            self.motion.len(),
            self.reliable.len(),
            self.expiring.len(),
            self.own.len(),
            self.personal.len(),
            self.crowd.len(),
            self.chunks.len(),
        ];
        let lanes = sizes.iter().rposition(|&size| size > 0).map_or(0, |last| last + 1);
        pack::put_array(out, 1 + lanes);
        pack::put(out, &self.advance);
        for (lane, &size) in sizes[..lanes].iter().enumerate() {
            match lane {
                _ if size == 0 => out.push(pack::NIL),
                0 => pack::put_bin(out, self.motion),
                1 => pack::put_bin(out, self.reliable),
                2 => {
                    pack::put_array(out, size);
                    self.expiring.iter().for_each(|notice| out.extend_from_slice(notice));
                }
                3 => out.extend_from_slice(self.own),
                4 => pack::put_bin(out, self.personal),
                5 => pack::put_bin(out, self.crowd),
                _ => pack::put_bin(out, self.chunks),
            }
        }
    }

    fn decode(advance: u64, mut parts: Elements<'a>) -> Result<ClientFrame<'a>, PackError> {
        let motion = parts.take::<Option<&[u8]>>("motion")?.unwrap_or_default();
        let reliable = parts.take::<Option<&[u8]>>("reliable")?.unwrap_or_default();
        let expiring = match parts.raw()? {
            [pack::NIL] => Vec::new(),
            list => Elements::of_array(list)?.rest(Elements::raw)?,
        };
        let own = Some(parts.raw()?).filter(|own| *own != [pack::NIL]).unwrap_or_default();
        let personal = parts.take::<Option<&[u8]>>("personal")?.unwrap_or_default();
        let crowd = parts.take::<Option<&[u8]>>("crowd")?.unwrap_or_default();
        let chunks = parts.take::<Option<&[u8]>>("chunks")?.unwrap_or_default();
        Ok(ClientFrame { advance, motion, reliable, expiring, own, personal, crowd, chunks })
    }
}

/// One message to a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Downstream<'a> {
    /// Play starts, or starts over.
    Welcome(Box<Welcome>),
    /// A ping's number, and the world's time when it was answered.
    Pong(u32, Moment),
    /// The world is away.
    Waiting,
    /// Frames now come this many ticks apart, and others are to be drawn that many behind them.
    Pace(u64, u64),
    /// The answer to an account request, with a token to keep.
    Account(Profile, Option<Secret>),
    /// One tick's changes.
    Frame(ClientFrame<'a>),
    /// A message from a room.
    Room(FromRoom),
}

impl<'a> Downstream<'a> {
    /// The message's bytes.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(64);
        match self {
            Downstream::Welcome(welcome) => {
                pack::put_array(&mut out, 2);
                pack::put(&mut out, "welcome");
                welcome.put(&mut out);
            }
            Downstream::Pong(number, time) => pack::put(&mut out, &("pong", number, time)),
            Downstream::Waiting => pack::put(&mut out, &("waiting",)),
            Downstream::Pace(frame_ticks, delay_ticks) => {
                pack::put(&mut out, &("pace", frame_ticks, delay_ticks))
            }
            Downstream::Account(Profile { name, characters }, token) => {
                let (name, characters, token) = (name.clone(), characters.clone(), token.clone());
                pack::put(&mut out, &("account", AccountAnswer { token, name, characters }));
            }
            Downstream::Frame(frame) => frame.put(&mut out),
            Downstream::Room(message) => return message.encode(),
        }
        out
    }

    /// Reads a message; `None` if it is of a type that this version does not know.
    pub fn decode(bytes: &'a [u8]) -> Result<Option<Downstream<'a>>, PackError> {
        let mut parts = Elements::of_array(bytes)?;
        let first = parts.raw()?;
        if let Ok(advance) = pack::decode(first) {
            return Ok(Some(Downstream::Frame(ClientFrame::decode(advance, parts)?)));
        }
        Ok(Some(match pack::decode(first)? {
            "welcome" => Downstream::Welcome(Box::new(Welcome::decode(parts.raw()?)?)),
            "pong" => Downstream::Pong(parts.take("ping")?, parts.take("time")?),
            room::MARK => return Ok(FromRoom::take(parts)?.map(Downstream::Room)),
            "waiting" => Downstream::Waiting,
            "pace" => Downstream::Pace(
                parts.take("frame_ticks")?,
                parts.take::<Option<_>>("delay_ticks")?.unwrap_or(0),
            ),
            "account" => {
                let AccountAnswer { token, name, characters } = parts.take("account")?;
                Downstream::Account(Profile { name, characters }, token)
            }
            _ => return Ok(None),
        }))
    }
}

#[derive(Serialize, Deserialize)]
struct AccountAnswer {
    token: Option<Secret>,
    name: Option<String>,
    characters: Vec<Listed>,
}
