//! The reliable events that wait for one client.
//!
//! While the client keeps up they leave in the order that they happened. Once they are late, senders take
//! turns and the quietest go first, so that a flood delays only the flooders' own events. What is over
//! the bound is taken from those who have most waiting, and counted so that the client can be told.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::Audience;
use zonecast_protocol::{EntityId, Tick};

use crate::replica::TickEvent;

/// The most bytes that may wait in each queue.
const MAX_BYTES: usize = 64 * 1024;
/// A queue that is over that is cut down to this, so that it is searched seldom.
const TRIMMED_BYTES: usize = MAX_BYTES / 8 * 7;
/// An event is late once it has waited this many ticks.
const LATE_TICKS: u64 = 10;
/// What a sender has said counts for half after this many ticks.
const HALF_LIFE_TICKS: u64 = 200;
/// One turn in this many goes to whoever has waited longest for one, so that those who send most are not starved.
const ROTATION: u64 = 4;
/// A late queue gets a turn after those before it have had this many.
const MOST_PASSED_OVER: u8 = 2;

/// One sender's events keep their order within each of these, and an earlier queue goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EventQueue {
    /// For this player alone.
    Private,
    /// For those in a place, such as the warning of a blast.
    Local,
    /// For a group, such as a party's chat.
    Group,
    /// For everyone, such as chat or an announcement.
    Global,
}

impl EventQueue {
    pub const ALL: [EventQueue; 4] =
        [EventQueue::Private, EventQueue::Local, EventQueue::Group, EventQueue::Global];

    fn of(audience: Audience) -> EventQueue {
        match audience {
            Audience::Player(_) => EventQueue::Private,
            Audience::Viewers | Audience::Near(_) => EventQueue::Local,
            Audience::Group(_) => EventQueue::Group,
            _ => EventQueue::Global,
        }
    }
}

/// A little more than an event takes on the wire.
fn size_of(event: &TickEvent) -> usize {
    event.event.event.name.len() + event.event.event.data.bytes().len() + 12
}

#[derive(Debug, Default)]
struct Sender {
    waiting_bytes: usize,
    /// All that it has sent lately, whether or not that still waits.
    recent_bytes: usize,
    last_turn: u64,
}

#[derive(Debug, Default)]
struct Backlog {
    /// Oldest first.
    events: VecDeque<(EntityId, Arc<TickEvent>)>,
    bytes: usize,
    /// Those who have sent any since it was last empty.
    senders: FxHashMap<EntityId, Sender>,
    halved_at: Tick,
    turns: u64,
    passed_over: u8,
}

impl Backlog {
    fn count(&mut self, event: &TickEvent) {
        if event.tick.since(self.halved_at) >= HALF_LIFE_TICKS {
            self.halved_at = event.tick;
            self.senders.retain(|_, sender| {
                sender.recent_bytes /= 2;
                sender.waiting_bytes + sender.recent_bytes > 0
            });
        }
        let newcomer = Sender { last_turn: self.turns, ..Sender::default() };
        let sender = self.senders.entry(event.event.from).or_insert(newcomer);
        let size = size_of(event);
        sender.waiting_bytes += size;
        sender.recent_bytes += size;
        self.bytes += size;
    }

    /// Drops the oldest events of those who have more than an equal share, and returns how many.
    fn trim(&mut self) -> u64 {
        let Backlog { events, bytes, senders, .. } = self;
        let share = TRIMMED_BYTES / senders.values().filter(|it| it.waiting_bytes > 0).count();
        let before = events.len();
        events.retain(|(from, event)| {
            let sender = senders.get_mut(from).expect("each event was counted");
            let stays = *bytes <= TRIMMED_BYTES || sender.waiting_bytes <= share;
            if !stays {
                sender.waiting_bytes -= size_of(event);
                *bytes -= size_of(event);
            }
            stays
        });
        (before - events.len()) as u64
    }

    fn oldest(&self) -> Option<Tick> {
        self.events.front().map(|(_, event)| event.tick)
    }

    fn is_late(&self, now: Tick) -> bool {
        self.oldest().is_some_and(|tick| now.since(tick) >= LATE_TICKS)
    }

    /// The index of the event whose turn it is.
    fn next(&self, now: Tick) -> Option<usize> {
        if !self.is_late(now) {
            return (!self.events.is_empty()).then_some(0);
        }
        let is_rotation = self.turns.is_multiple_of(ROTATION);
        let waiting = self.senders.iter().filter(|(_, sender)| sender.waiting_bytes > 0);
        let (chosen, _) = waiting.min_by_key(|&(id, sender)| {
            (if is_rotation { 0 } else { sender.recent_bytes }, sender.last_turn, id)
        })?;
        self.events.iter().position(|(from, _)| from == chosen)
    }

    fn remove(&mut self, index: usize) {
        let (from, event) = self.events.remove(index).expect("it was just chosen");
        let sender = self.senders.get_mut(&from).expect("each event was counted");
        self.turns += 1;
        sender.last_turn = self.turns;
        sender.waiting_bytes -= size_of(&event);
        self.bytes -= size_of(&event);
        if self.events.is_empty() {
            self.senders.clear();
        }
    }
}

/// Where a waiting event is.
#[derive(Clone, Copy)]
pub(super) struct QueuePosition {
    queue: usize,
    index: usize,
}

#[derive(Debug, Default)]
pub(crate) struct ReliableEvents {
    /// By [`EventQueue`]. Most clients have had no event, and a frame reads the rest of their view.
    queues: Option<Box<[Backlog; 4]>>,
    /// How many have been dropped since the client was last told.
    pub(super) dropped: u64,
}

impl ReliableEvents {
    fn backlog_for(&mut self, event: &TickEvent) -> &mut Backlog {
        &mut self.queues.get_or_insert_default()[EventQueue::of(event.event.audience) as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.dropped == 0 && self.queues.iter().flat_map(|it| &**it).all(|it| it.events.is_empty())
    }

    pub fn push(&mut self, event: Arc<TickEvent>) {
        let backlog = self.backlog_for(&event);
        backlog.count(&event);
        backlog.events.push_back((event.event.from, event));
        if backlog.bytes > MAX_BYTES {
            self.dropped += backlog.trim();
        }
    }

    /// Takes back an event that could not be sent whole.
    pub(super) fn put_back(&mut self, event: Arc<TickEvent>) {
        let backlog = self.backlog_for(&event);
        backlog.count(&event);
        backlog.events.push_front((event.event.from, event));
    }

    /// Forgets the events that were for a place.
    pub(super) fn leave_map(&mut self) {
        if let Some(queues) = &mut self.queues {
            queues[EventQueue::Local as usize] = Backlog::default();
        }
    }

    /// The tick of the oldest event in a queue.
    pub(super) fn oldest(&self, queue: EventQueue) -> Option<Tick> {
        self.queues.as_ref()?[queue as usize].oldest()
    }

    /// The event whose turn it is.
    pub(super) fn next(&self, now: Tick) -> Option<(QueuePosition, &Arc<TickEvent>)> {
        let queues = self.queues.as_ref()?;
        let is_owed = |it: &Backlog| it.passed_over >= MOST_PASSED_OVER && it.is_late(now);
        let first = || queues.iter().position(|it| !it.events.is_empty());
        let queue = queues.iter().position(is_owed).or_else(first)?;
        let index = queues[queue].next(now)?;
        Some((QueuePosition { queue, index }, &queues[queue].events[index].1))
    }

    /// The event that [`ReliableEvents::next`] gave has had its turn.
    pub(super) fn remove(&mut self, QueuePosition { queue, index }: QueuePosition) {
        let queues = self.queues.as_mut().expect("it was just chosen");
        if queues[..queue].iter().all(|it| it.events.is_empty()) {
            for later in queues[queue + 1..].iter_mut().filter(|it| !it.events.is_empty()) {
                later.passed_over = later.passed_over.saturating_add(1);
            }
        }
        queues[queue].passed_over = 0;
        queues[queue].remove(index);
    }
}
