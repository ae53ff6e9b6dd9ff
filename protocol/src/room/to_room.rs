//! The messages from a client to its room. `docs/internals/protocol.md` describes each one.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{MARK, MAX_ENTRY_BYTES, MAX_INPUT_BYTES, MAX_STATE_BYTES, MAX_WAITING_INPUTS};
use crate::pack::{self, Elements, PackError};
use crate::{EntityId, Raw, Tick};

/// What a gateway sends the lobby about one session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LobbyMessage {
    /// It was welcomed to this character on this tick.
    LoggedIn(EntityId, Tick),
    /// Its client has sent this.
    FromClient(ToRoom),
}

/// One message. Whatever is decoded is within the limits of rooms.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ToRoom {
    Join { id: String, have: Option<u32>, predicts: bool },
    Inputs { through: u32, seq: u32, inputs: Vec<(u32, Raw)> },
    Sums { life: u32, first: u32, sums: Vec<u32> },
    Claim { life: u32, frame: u32, result: Raw },
    State { frame: u32, total: u32, offset: u32, piece: ByteBuf },
    Ping(u32),
    Choose(u32, Raw),
    Played(u32),
    Leave,
    Decline(EntityId),
    Seen,
    Recording(String),
}

impl ToRoom {
    /// The message's bytes.
    pub fn encode(&self) -> Vec<u8> {
        fn ending_with(start: &impl Serialize, value: &Raw) -> Vec<u8> {
            let mut out = pack::encode(start);
            // A short array has its length in its first byte.
            out[0] += 1;
            out.extend_from_slice(value.bytes());
            out
        }
        match self {
            ToRoom::Join { id, have, predicts } => {
                pack::encode(&(MARK, "join", id, have, predicts))
            }
            ToRoom::Inputs { through, inputs, .. } if inputs.is_empty() => {
                pack::encode(&(MARK, through))
            }
            ToRoom::Inputs { through, seq, inputs } => {
                let mut out = Vec::new();
                pack::put_array(&mut out, 3 + 2 * inputs.len());
                pack::put(&mut out, MARK);
                pack::put(&mut out, through);
                pack::put(&mut out, seq);
                for (frame, input) in inputs {
                    pack::put(&mut out, &through.saturating_sub(*frame));
                    out.extend_from_slice(input.bytes());
                }
                out
            }
            ToRoom::Sums { life, first, sums } => pack::encode(&(MARK, "sums", life, first, sums)),
            ToRoom::Claim { life, frame, result } => {
                ending_with(&(MARK, "claim", life, frame), result)
            }
            ToRoom::State { frame, total, offset, piece } => {
                pack::encode(&(MARK, "state", frame, total, offset, piece))
            }
            ToRoom::Ping(number) => pack::encode(&(MARK, "ping", number)),
            ToRoom::Choose(turn, choice) => ending_with(&(MARK, "choose", turn), choice),
            ToRoom::Played(turn) => pack::encode(&(MARK, "played", turn)),
            ToRoom::Leave => pack::encode(&(MARK, "leave")),
            ToRoom::Decline(host) => pack::encode(&(MARK, "decline", host)),
            ToRoom::Seen => pack::encode(&(MARK, "seen")),
            ToRoom::Recording(id) => pack::encode(&(MARK, "recording", id)),
        }
    }

    /// Reads what follows the mark.
    pub(crate) fn take(mut parts: Elements<'_>) -> Result<ToRoom, PackError> {
        let verb = parts.raw()?;
        if !matches!(verb, [0xa0..=0xbf | 0xd9..=0xdb, ..]) {
            return ToRoom::take_inputs(pack::decode(verb)?, parts);
        }
        Ok(match pack::decode(verb)? {
            "join" => ToRoom::Join {
                id: parts.take("id")?,
                have: parts.take("have")?,
                predicts: parts.take::<Option<bool>>("predicts")?.unwrap_or(false),
            },
            "sums" => ToRoom::Sums {
                life: parts.take("life")?,
                first: parts.take("first")?,
                sums: parts.take("sums")?,
            },
            "claim" => ToRoom::Claim {
                life: parts.take("life")?,
                frame: parts.take("frame")?,
                result: within("a result", parts.raw()?, MAX_ENTRY_BYTES)?,
            },
            "state" => {
                let (frame, total) = (parts.take("frame")?, parts.take("total")?);
                check("a state has", total as usize, "bytes", MAX_STATE_BYTES)?;
                let (offset, piece) = (parts.take("offset")?, parts.take("piece")?);
                ToRoom::State { frame, total, offset, piece }
            }
            "ping" => ToRoom::Ping(parts.take("ping")?),
            "choose" => ToRoom::Choose(
                parts.take("turn")?,
                within("a choice", parts.raw()?, MAX_INPUT_BYTES)?,
            ),
            "played" => ToRoom::Played(parts.take("turn")?),
            "leave" => ToRoom::Leave,
            "decline" => ToRoom::Decline(parts.take("host")?),
            "seen" => ToRoom::Seen,
            "recording" => ToRoom::Recording(parts.take("id")?),
            other => return Err(PackError::Shape(format!("unknown room message {other:?}"))),
        })
    }

    fn take_inputs(through: u32, mut parts: Elements<'_>) -> Result<ToRoom, PackError> {
        let (seq, mut inputs) = (parts.take::<Option<u32>>("seq")?.unwrap_or(0), Vec::new());
        while !parts.is_empty() {
            let frame = through.saturating_sub(parts.take("back")?);
            match parts.raw()? {
                [pack::NIL] => return Err(PackError::Shape("an input cannot be nil".into())),
                input if !pack::is_exact_in_javascript(input) => {
                    return Err(PackError::Shape("an input holds an integer beyond 2^53".into()));
                }
                input => inputs.push((frame, within("an input", input, MAX_INPUT_BYTES)?)),
            }
        }
        check("a message has", inputs.len(), "inputs", MAX_WAITING_INPUTS)?;
        Ok(ToRoom::Inputs { through, seq: if inputs.is_empty() { 0 } else { seq }, inputs })
    }
}

fn within(what: &str, value: &[u8], limit: usize) -> Result<Raw, PackError> {
    check(format_args!("{what} has"), value.len(), "bytes", limit).map(|()| Raw::new(value))
}

fn check(
    what: impl std::fmt::Display,
    size: usize,
    unit: &str,
    limit: usize,
) -> Result<(), PackError> {
    match size <= limit {
        true => Ok(()),
        false => Err(PackError::Shape(format!("{what} {size} {unit}, over the limit of {limit}"))),
    }
}
