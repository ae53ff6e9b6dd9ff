//! Which messages travel in datagrams.

use zonecast_protocol::pack::{Elements, NIL, PackError};
use zonecast_protocol::room;

/// How a message sets out. Whichever it is, it arrives once and in its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Haste {
    /// On the stream: commands, events and state.
    Lasting,
    /// In a datagram: motion, inputs, room frames and the time.
    Quick,
    /// Likewise, but nothing is lost by waiting for the next: a frame with nothing in it.
    Idle,
}

impl Haste {
    /// Of a message in either direction.
    pub fn of(message: &[u8]) -> Haste {
        Haste::read(message).unwrap_or(Haste::Lasting)
    }

    fn read(message: &[u8]) -> Result<Haste, PackError> {
        let mut parts = Elements::of_array(message)?;
        let is_quick = match text(parts.raw()?) {
            None if parts.is_empty() => return Ok(Haste::Idle),
            None => {
                let [_motion, reliable, _passing, _own, personal] = [(); 5].map(|()| parts.raw());
                reliable? == [NIL] && personal? == [NIL]
            }
            Some(b"input" | b"ping" | b"pong") => true,
            Some(mark) if mark == room::MARK.as_bytes() => {
                matches!(text(parts.raw()?), None | Some(b"ping" | b"pong"))
            }
            Some(_) => false,
        };
        Ok(if is_quick { Haste::Quick } else { Haste::Lasting })
    }
}

/// A message's type, unless that is a number.
fn text(value: &[u8]) -> Option<&[u8]> {
    value.split_first().filter(|(marker, _)| matches!(marker, 0xa0..=0xbf)).map(|(_, text)| text)
}
