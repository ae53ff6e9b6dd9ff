//! A channel's receiving half: it orders messages, drops duplicates, and makes the acks.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use zonecast_protocol::close::Close;
use zonecast_protocol::pack::PackError;

use super::wire::{ACK_DELAY, Ack, ChannelItem, LONG_ACK_DELAY, malformed};

/// The most messages that wait behind a missing one. The stream brings any that are turned away.
const MAX_EARLY: u64 = 64;
/// What a record may add to its message.
const RECORD_BYTES: usize = 32;
/// A missing message is pointed out this often.
const GAP_REPORT_INTERVAL: Duration = Duration::from_millis(40);

/// The sender counts as repeating for this long after a message has come twice.
const REPEAT_MEMORY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Inbound {
    message_bytes: usize,
    through: u64,
    through_at: Duration,
    early: BTreeMap<u64, Bytes>,
    pub ready: VecDeque<ChannelItem>,
    /// The start of a record.
    partial: BytesMut,
    pub ack_due: Option<Duration>,
    next_gap_report: Duration,
    sees_repeats_until: Duration,
}

impl Inbound {
    pub fn new(message_bytes: usize) -> Inbound {
        Inbound { message_bytes, ..Inbound::default() }
    }

    /// For a datagram that is leaving now.
    pub fn ack(&mut self, now: Duration) -> Ack {
        self.ack_due = None;
        let held_ms =
            now.saturating_sub(self.through_at).as_millis().try_into().unwrap_or(u16::MAX);
        Ack { through: self.through, held_ms, has_gap: !self.early.is_empty() }
    }

    pub fn receive_copies(
        &mut self,
        first: u64,
        messages: &[Option<&[u8]>],
        now: Duration,
    ) -> Result<(), Close> {
        for (offset, message) in messages.iter().enumerate() {
            let (Some(message), number) = (message, first.saturating_add(offset as u64)) else {
                continue;
            };
            self.check_size(message.len())?;
            self.schedule_ack(number, now);
            if number == self.through + 1 {
                self.deliver(ChannelItem::Message(Bytes::copy_from_slice(message)), now);
            } else if (self.through + 2..=self.through + MAX_EARLY).contains(&number) {
                self.early.entry(number).or_insert_with(|| Bytes::copy_from_slice(message));
            }
        }
        if !self.early.is_empty() && now >= self.next_gap_report {
            (self.ack_due, self.next_gap_report) = (Some(now), now + GAP_REPORT_INTERVAL);
        }
        Ok(())
    }

    pub fn receive_stream(&mut self, bytes: &[u8], now: Duration) -> Result<(), Close> {
        self.partial.extend_from_slice(bytes);
        loop {
            let length = match ChannelItem::record_length(&self.partial) {
                Err(PackError::Truncated) => break,
                length => length.map_err(malformed)?,
            };
            let (number, item) =
                ChannelItem::from_record(&self.partial[..length]).map_err(malformed)?;
            self.partial.advance(length);
            if let ChannelItem::Message(message) = &item {
                self.check_size(message.len())?;
            }
            self.schedule_ack(number, now);
            match self.through + 1 {
                next if number == next => self.deliver(item, now),
                next if number < next => {}
                next => return Err(malformed(format!("the stream skips from {next} to {number}"))),
            }
        }
        if self.partial.is_empty() {
            // Or it would stay as large as the largest message.
            self.partial = BytesMut::new();
        }
        self.check_size(self.partial.len().saturating_sub(RECORD_BYTES))
    }

    /// For a message that has just come.
    fn schedule_ack(&mut self, number: u64, now: Duration) {
        if number <= self.through {
            self.sees_repeats_until = now + REPEAT_MEMORY;
        }
        let due = now + if now < self.sees_repeats_until { ACK_DELAY } else { LONG_ACK_DELAY };
        self.ack_due = Some(self.ack_due.map_or(due, |earlier| earlier.min(due)));
    }

    fn check_size(&self, bytes: usize) -> Result<(), Close> {
        if bytes > self.message_bytes { Err(Close::too_large(self.message_bytes)) } else { Ok(()) }
    }

    fn deliver(&mut self, item: ChannelItem, now: Duration) {
        self.ready.push_back(item);
        (self.through, self.through_at) = (self.through + 1, now);
        while let Some(message) = self.early.remove(&(self.through + 1)) {
            self.ready.push_back(ChannelItem::Message(message));
            self.through += 1;
        }
    }
}
