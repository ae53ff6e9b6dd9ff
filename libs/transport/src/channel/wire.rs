//! A channel's datagrams, and the records on its stream. `docs/internals/udp.md` describes both.

use std::time::Duration;

use bytes::Bytes;
use zonecast_protocol::close::Close;
use zonecast_protocol::pack::{self, Elements, PackError};

/// How long an ack waits for a datagram to share, while its messages' sender is repeating them.
pub(super) const ACK_DELAY: Duration = Duration::from_millis(100);
/// And while it is not, so that an ack would save it nothing. Most then share a packet with an input.
pub(super) const LONG_ACK_DELAY: Duration = Duration::from_millis(500);

pub(super) fn malformed(cause: impl ToString) -> Close {
    Close::new(Close::MALFORMED, cause)
}

/// What a channel delivers, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChannelItem {
    /// A message.
    Message(Bytes),
    /// The sender is closing the connection.
    Close(Close),
}

impl ChannelItem {
    pub(super) fn put_record(&self, number: u64, out: &mut Vec<u8>) {
        match self {
            ChannelItem::Message(message) => {
                pack::put_array(out, 2);
                pack::put(out, &number);
                pack::put_bin(out, message);
            }
            ChannelItem::Close(Close { code, reason }) => pack::put(out, &(number, code, reason)),
        }
    }

    /// The length of the record that `bytes` start with. A record is flat, so asking again as each
    /// byte arrives costs little.
    pub(super) fn record_length(bytes: &[u8]) -> Result<usize, PackError> {
        let misshapen = || PackError::Shape("a record must be a short, flat array".into());
        let marker @ 0x90..=0x9f = *bytes.first().ok_or(PackError::Truncated)? else {
            return Err(misshapen());
        };
        (0..marker & 0xf).try_fold(1, |at, _| match bytes.get(at) {
            Some(0x80..=0x9f | 0xdc..=0xdf) => Err(misshapen()),
            _ => Ok(at + pack::value_length(&bytes[at..])?),
        })
    }

    pub(super) fn from_record(record: &[u8]) -> Result<(u64, ChannelItem), PackError> {
        let mut parts = Elements::of_array(record)?;
        let (number, second) = (parts.take("number")?, parts.raw()?);
        let item = match pack::decode::<&[u8]>(second) {
            Ok(message) => ChannelItem::Message(Bytes::copy_from_slice(message)),
            Err(_) => {
                ChannelItem::Close(Close::new(pack::decode(second)?, parts.take::<&str>("reason")?))
            }
        };
        Ok((number, item))
    }
}

/// The acknowledgement that every datagram carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ack {
    /// It has every one up to this.
    pub through: u64,
    /// For how long it has had the last of those.
    pub held_ms: u16,
    /// It has later ones too, which wait for the next.
    pub has_gap: bool,
}

pub(super) struct Datagram<'a> {
    pub ack: Ack,
    /// The number of the first of `messages`.
    pub first: u64,
    /// `None` stands for one that is only on the stream.
    pub messages: Vec<Option<&'a [u8]>>,
}

impl<'a> Datagram<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let Ack { through, held_ms, has_gap } = self.ack;
        let mut out = Vec::with_capacity(192);
        let count = self.messages.len();
        pack::put_array(&mut out, if count == 0 { 3 } else { 4 + count });
        pack::put(&mut out, &through);
        pack::put(&mut out, &held_ms);
        pack::put(&mut out, &has_gap);
        if count > 0 {
            pack::put(&mut out, &self.first);
        }
        for message in &self.messages {
            match message {
                Some(message) => pack::put_bin(&mut out, message),
                None => out.push(pack::NIL),
            }
        }
        out
    }

    pub fn decode(bytes: &'a [u8]) -> Result<Datagram<'a>, PackError> {
        let mut parts = Elements::of_array(bytes)?;
        let ack = Ack {
            through: parts.take("ack")?,
            held_ms: parts.take("held_ms")?,
            has_gap: parts.take("gap")?,
        };
        let (first, mut messages) = (parts.take::<Option<u64>>("first")?.unwrap_or(0), Vec::new());
        while !parts.is_empty() {
            messages.push(parts.take("message")?);
        }
        Ok(Datagram { ack, first, messages })
    }
}
