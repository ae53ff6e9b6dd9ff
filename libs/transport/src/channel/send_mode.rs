//! Chooses, from a message's type, whether it is sent in a datagram or on the stream.

use zonecast_protocol::pack::{Elements, NIL, PackError};
use zonecast_protocol::room;

/// How a message is first sent. Whichever it is, it arrives once and in its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// On the stream: commands, logins and crowds.
    Stream,
    /// In a datagram: frames, inputs and the time.
    Datagram,
    /// Likewise, but nothing is lost by waiting for the next: a frame with nothing in it.
    Idle,
}

impl SendMode {
    /// Of a message in either direction.
    pub fn of(message: &[u8]) -> SendMode {
        SendMode::read(message).unwrap_or(SendMode::Stream)
    }

    fn read(message: &[u8]) -> Result<SendMode, PackError> {
        let mut parts = Elements::of_array(message)?;
        let uses_datagram = match text(parts.raw()?) {
            None if parts.is_empty() => return Ok(SendMode::Idle),
            None => {
                let [_motion, _reliable, _expiring, _own, _personal, crowd] =
                    [(); 6].map(|()| parts.raw());
                // A crowd's frames are too large to be repeated.
                crowd? == [NIL]
            }
            Some(b"input" | b"ping" | b"pong") => true,
            Some(mark) if mark == room::MARK.as_bytes() => {
                matches!(text(parts.raw()?), None | Some(b"ping" | b"pong"))
            }
            Some(_) => false,
        };
        Ok(if uses_datagram { SendMode::Datagram } else { SendMode::Stream })
    }
}

/// A message's type, unless that is a number.
fn text(value: &[u8]) -> Option<&[u8]> {
    value.split_first().filter(|(marker, _)| matches!(marker, 0xa0..=0xbf)).map(|(_, text)| text)
}
