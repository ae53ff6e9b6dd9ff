//! The file that a match leaves: `["zonecast-match", format, checksum, body]`, where `body` is a `bin`
//! that holds a [`Recording`] with named fields, and `checksum` is its XXH32.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::{ByteBuf, Bytes};
use xxhash_rust::xxh32::xxh32;

use super::{FrameRun, FromRoom, MAX_SEATS, MatchPlayer, Pace, Reason, Seat};
use crate::Raw;
use crate::pack::{self, Elements, PackError};

const MAGIC: &str = "zonecast-match";
/// The version of the stored form.
pub const FORMAT: u32 = 1;
/// No match has more: four hours at the highest rate.
pub const MAX_FRAMES: u32 = 4 * 3600 * 60;

/// A whole match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    /// The game's name.
    pub game: String,
    /// Tells the executable that made it from others.
    pub build: String,
    /// The kind of room.
    pub room: String,
    /// The match.
    pub id: String,
    /// How it moved on.
    pub pace: Pace,
    /// Frames a second; 0 for turns.
    pub frame_rate: u32,
    /// Where its generator started. A player's copy of a turn-based match has none.
    pub seed: Option<[u32; 4]>,
    /// By seat.
    pub players: Vec<MatchPlayer>,
    /// Every frame, as the message that would send them all.
    #[serde(serialize_with = "put_run", deserialize_with = "take_run")]
    pub frames: FrameRun,
    /// Agreed checksums, each after its frame: at most one a second, and the referee's last.
    pub sums: Vec<(u32, u32)>,
    /// Each time that a turn-based match was resolved.
    pub turns: Vec<Resolved>,
    /// How it ended.
    pub reason: Reason,
    /// Its result, if it has one.
    pub result: Option<Raw>,
    /// The first time that each player differed.
    pub desyncs: Vec<Desync>,
    /// What the referee noticed.
    pub flags: Vec<Flag>,
}

/// One turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolved {
    /// Who had left since the turn before.
    pub left: Vec<Seat>,
    /// By seat.
    pub choices: Vec<Option<Raw>>,
    /// The list of what happened.
    pub events: Raw,
    /// What a spectator saw afterwards.
    pub view: Raw,
}

/// A player whose state was not the agreed one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Desync {
    /// The first checked frame at which it differed.
    pub frame: u32,
    /// Who.
    pub seat: Seat,
    /// If no state had a majority, the seat that `agreed` is from. Either may be the wrong one.
    pub tied_with: Option<Seat>,
    /// The referee's state, or that of a player on the other side, if it could be had.
    pub agreed: Option<Raw>,
    /// Its own, if it sent it.
    pub theirs: Option<Raw>,
}

/// Something that the referee held against a player.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flag {
    /// When.
    pub frame: u32,
    /// Who.
    pub seat: Seat,
    /// What, in the game's words.
    pub reason: String,
}

fn put_run<S: Serializer>(run: &FrameRun, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(&run.message(0))
}

fn take_run<'de, D: Deserializer<'de>>(deserializer: D) -> Result<FrameRun, D::Error> {
    let bytes = ByteBuf::deserialize(deserializer)?;
    let message = pack::clean(&bytes).and_then(|bytes| {
        let mut parts = Elements::of_array(&bytes)?;
        parts.raw().and_then(|_| FromRoom::take(parts))
    });
    match message.map_err(serde::de::Error::custom)? {
        Some(FromRoom::Frames(run)) if run.frames <= MAX_FRAMES => Ok(run),
        _ => Err(serde::de::Error::custom("its frames are not those of a match")),
    }
}

impl Recording {
    /// What games and files call a match: the epoch of the world that runs it, and its number there.
    pub fn name(epoch: u64, number: u64) -> String {
        format!("{epoch}-{number}")
    }

    /// The epoch in such a name.
    pub fn epoch_in(name: &str) -> Option<u64> {
        name.split_once('-')?.0.parse().ok()
    }

    /// The file's bytes.
    pub fn encode(&self) -> Vec<u8> {
        let body = pack::encode(self);
        pack::encode(&(MAGIC, FORMAT, xxh32(&body, 0), Bytes::new(&body)))
    }

    /// Reads a file, which may be damaged or forged.
    pub fn decode(bytes: &[u8]) -> Result<Recording, PackError> {
        let refuse = |why: String| Err(PackError::Shape(why));
        if !bytes.get(1..).is_some_and(|rest| rest.starts_with(&pack::encode(MAGIC))) {
            return refuse("it is not a recording of a match".into());
        }
        let Ok((_, format, sum, body)) = pack::decode::<(&str, u32, u32, &[u8])>(bytes) else {
            return refuse("it is cut short or damaged".into());
        };
        if format != FORMAT {
            return refuse(format!("it is of format {format}, and this build reads {FORMAT}"));
        }
        if xxh32(body, 0) != sum {
            return refuse("it is damaged: its checksum is wrong".into());
        }
        let recording: Recording = pack::decode(&pack::clean(body)?)?;
        match recording.players.len() {
            1..=MAX_SEATS => {}
            seats => return refuse(format!("it has {seats} players")),
        }
        // A game's types are decoded from these, and may be recursive.
        recording.values().try_for_each(|value| pack::clean(value.bytes()).map(drop))?;
        Ok(recording)
    }

    fn values(&self) -> impl Iterator<Item = &Raw> {
        let turns = self.turns.iter();
        let turns = turns.flat_map(|it| it.choices.iter().flatten().chain([&it.events, &it.view]));
        self.players.iter().map(|player| &player.entry).chain(turns).chain(&self.result)
    }

    /// The copy that its players may have: without what only the server knew.
    #[must_use]
    pub fn for_players(&self) -> Recording {
        let mut copy = Recording { desyncs: Vec::new(), flags: Vec::new(), ..self.clone() };
        if copy.pace == Pace::Turns {
            copy.seed = None;
            copy.players.iter_mut().for_each(|player| player.entry = Raw::nil());
            copy.turns.iter_mut().for_each(|turn| turn.choices.clear());
        }
        copy
    }
}
