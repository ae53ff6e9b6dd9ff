//! A channel's sending half: it keeps each message until it is acknowledged, and chooses what goes
//! in the next datagram.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use zonecast_protocol::close::Close;

use super::send_mode::SendMode;
use super::wire::{ACK_DELAY, Ack, ChannelItem, Datagram, LONG_ACK_DELAY, malformed};

/// The room for messages in a datagram. With the headers, it fits the smallest that QUIC allows.
const DATAGRAM_BYTES: usize = 960;
/// A datagram repeats this much, or else one message. It is two or three frames, or eight inputs. All
/// that is unacknowledged would be several times the byte budget on a slow link.
const REPEAT_BYTES: usize = 100;
/// A stream message that is larger has no copy in datagrams.
const COPY_BYTES: usize = 256;
/// How many datagrams are sent only to repeat a message that nothing has followed.
const FOLLOW_UPS: u8 = 2;
/// Older messages are left to the stream.
const MAX_KEPT: usize = 128;
/// When an ack is this late, datagrams are not getting through, and more would only add to a queue.
const ACK_TIMEOUT: Duration = Duration::from_secs(1);
const INITIAL_ROUND_TRIP: Duration = Duration::from_millis(200);
/// A gap is filled at most this often, however short the round trip.
const REPAIR_INTERVAL: Duration = Duration::from_millis(20);
/// And each message at most so often, or a peer could claim gaps to get far more than its budget.
const MAX_REPAIRS: u8 = 3;
/// Messages are repeated for this long after a loss. A link that loses one packet in 200 is then hardly
/// ever without repeats.
const LOSS_MEMORY: Duration = Duration::from_mins(1);

struct SentMessage {
    item: ChannelItem,
    has_copy: bool,
    sent_at: Duration,
    /// How often it has been sent, in datagrams or on the stream.
    sends: u32,
    repairs: u8,
}

impl SentMessage {
    fn copy(&self) -> Option<&[u8]> {
        match &self.item {
            ChannelItem::Message(message) if self.has_copy => Some(message),
            _ => None,
        }
    }

    /// Notes that it is being sent, and returns how much of that is a repeat.
    fn count_send(&mut self) -> u64 {
        self.sends += 1;
        if self.sends > 1 { self.cost() as u64 } else { 0 }
    }

    /// At most what it takes up in a datagram.
    fn cost(&self) -> usize {
        self.copy().map_or(1, |copy| copy.len() + 3)
    }
}

/// Messages are numbered from 1. The stream never skips one that is unacknowledged, so what comes on
/// it never waits for a datagram.
#[derive(Default)]
pub(super) struct Outbound {
    /// The latest, without a gap.
    kept: VecDeque<SentMessage>,
    newest: u64,
    /// All up to this have been acknowledged, or put on the stream.
    reliable_through: u64,
    pub stream: Vec<u8>,
    pub round_trip: Option<Duration>,
    /// After this, a message is sent again only if it is reported missing, or is overdue.
    pub repeats_until: Duration,
    pub follow_up_after: Duration,
    follow_up_at: Option<Duration>,
    follow_ups_left: u8,
    needs_repair: bool,
    next_repair: Duration,
    pub repeated_bytes: u64,
}

impl Outbound {
    fn lag(&self) -> Duration {
        self.round_trip.unwrap_or(INITIAL_ROUND_TRIP)
    }

    fn oldest(&self) -> u64 {
        self.newest + 1 - self.kept.len() as u64
    }

    fn first_unreliable(&self) -> usize {
        (self.reliable_through + 1 - self.oldest()) as usize
    }

    pub fn note_loss(&mut self, now: Duration) {
        self.repeats_until = self.repeats_until.max(now + LOSS_MEMORY);
    }

    pub fn push(&mut self, item: ChannelItem, send_mode: SendMode, now: Duration) {
        let size = match &item {
            ChannelItem::Message(message) => message.len(),
            ChannelItem::Close(_) => usize::MAX,
        };
        let acks_stopped =
            self.kept.front().is_some_and(|it| now > it.sent_at + self.lag() + ACK_TIMEOUT);
        let uses_datagram =
            send_mode != SendMode::Stream && size <= DATAGRAM_BYTES - 3 && !acks_stopped;
        let has_copy = uses_datagram || size <= COPY_BYTES;
        self.kept.push_back(SentMessage { item, has_copy, sent_at: now, sends: 0, repairs: 0 });
        self.newest += 1;
        if has_copy && !acks_stopped && send_mode != SendMode::Idle && now < self.repeats_until {
            self.follow_ups_left = FOLLOW_UPS;
            self.follow_up_at.get_or_insert(now + self.follow_up_after);
        }
        let is_full = self.kept.len() > MAX_KEPT;
        if !uses_datagram || (is_full && self.first_unreliable() == 0) {
            self.stream_all();
        }
        if is_full {
            self.kept.pop_front();
        }
    }

    fn stream_all(&mut self) {
        let from = self.first_unreliable();
        for kept in self.kept.range_mut(from..) {
            self.reliable_through += 1;
            kept.item.put_record(self.reliable_through, &mut self.stream);
            self.repeated_bytes += kept.count_send();
        }
    }

    pub fn acknowledge(&mut self, ack: Ack, now: Duration) -> Result<(), Close> {
        if ack.through > self.newest {
            return Err(malformed(format!("message {} has not been sent", ack.through)));
        }
        let Some(count) = (ack.through + 1).checked_sub(self.oldest()) else { return Ok(()) };
        if let Some(last) = self.kept.drain(..count as usize).next_back() {
            let held = Duration::from_millis(ack.held_ms.into());
            let sample = now.saturating_sub(last.sent_at + held);
            // One that was held up by a loss or a stall says little about the next.
            let blend = |old: Duration| (7 * old + sample.min(2 * old + ACK_DELAY)) / 8;
            self.round_trip = Some(self.round_trip.map_or(sample, blend));
        }
        self.reliable_through = self.reliable_through.max(ack.through);
        if self.kept.is_empty() {
            (self.follow_up_at, self.follow_ups_left, self.needs_repair) = (None, 0, false);
        } else if ack.has_gap && now >= self.next_repair && self.kept[0].has_copy {
            // One on the stream may only have been overtaken.
            if self.first_unreliable() == 0 {
                self.note_loss(now);
            }
            self.needs_repair = true;
            self.next_repair = now + (self.lag() / 2).max(REPAIR_INTERVAL);
        }
        Ok(())
    }

    /// When the oldest message that has only been in datagrams is given to the stream. It allows
    /// for one lost ack.
    fn overdue_at(&self) -> Option<Duration> {
        let sent_at = self.kept.get(self.first_unreliable())?.sent_at;
        let wait =
            if sent_at < self.repeats_until { ACK_DELAY * 5 / 2 } else { LONG_ACK_DELAY * 2 };
        Some(sent_at + self.lag() + wait)
    }

    pub fn stream_overdue(&mut self, now: Duration) {
        if self.overdue_at().is_some_and(|at| at <= now) {
            self.stream_all();
        }
    }

    pub fn wake_at(&self) -> Option<Duration> {
        self.follow_up_at.into_iter().chain(self.overdue_at()).min()
    }

    /// Which of the kept messages are due for a datagram.
    pub fn due(&mut self, now: Duration) -> Option<Range<usize>> {
        let waiting = self.kept.iter().rev().take_while(|it| it.sends == 0).count();
        let fresh = self.kept.len() - waiting;
        if std::mem::take(&mut self.needs_repair) && self.kept[0].repairs < MAX_REPAIRS {
            let range = self.fill_from(0);
            self.kept.range_mut(range.clone()).for_each(|kept| kept.repairs += 1);
            return Some(range);
        }
        if now >= self.repeats_until {
            self.follow_up_at = None;
            return (waiting > 0).then(|| self.fill_from(fresh));
        }
        let room = DATAGRAM_BYTES - self.kept.get(fresh).map_or(0, SentMessage::cost);
        // One that cannot share with the next is repeated by itself.
        if let Some(last) = self.kept.range(..fresh).next_back()
            && (last.has_copy && last.sends == 1 && last.cost() > room)
        {
            return Some(fresh - 1..fresh);
        }
        if waiting == 0 {
            self.follow_up_at.take_if(|at| *at <= now)?;
            self.follow_ups_left -= 1;
        }
        self.follow_up_at = (self.follow_ups_left > 0).then(|| now + self.follow_up_after);
        let (mut start, mut spent) = (fresh, 0);
        for (index, kept) in self.kept.range(..fresh).enumerate().rev() {
            spent += kept.cost();
            if spent > if start == fresh { room } else { room.min(REPEAT_BYTES) } {
                break;
            }
            start = if kept.has_copy { index } else { start };
        }
        Some(self.fill_from(start)).filter(|range| !range.is_empty())
    }

    fn fill_from(&self, start: usize) -> Range<usize> {
        let mut spent = 0;
        let fits = |kept: &&SentMessage| {
            spent += kept.cost();
            spent <= DATAGRAM_BYTES
        };
        start..start + self.kept.range(start..).take_while(fits).count()
    }

    pub fn encode(&mut self, range: Range<usize>, ack: Ack) -> Vec<u8> {
        for kept in self.kept.range_mut(range.clone()) {
            self.repeated_bytes += kept.count_send();
        }
        let first = self.oldest() + range.start as u64;
        Datagram { ack, first, messages: self.kept.range(range).map(SentMessage::copy).collect() }
            .encode()
    }
}
