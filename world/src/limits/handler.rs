//! The limits on what one handler may do. Going past one is a refusal: the handler ends there and is undone.
//! A limit that entities share leaves each a part of its own.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use zonecast_protocol::EntityId;

/// The largest field or reliable event that a client is sent. More would hold up its lane for most of
/// a minute.
pub(crate) const MAX_SHOWN_BYTES: usize = 32 * 1024;
/// The largest field that stays on the server. With the limits on mail and timers, it keeps a whole
/// entity within what a snapshot takes.
pub(crate) const MAX_FIELD_BYTES: usize = 128 * 1024;
/// The most that one piece of mail takes.
pub const MAX_MAIL_BYTES: usize = 16 * 1024;
/// Up to 64 replies are saved with a character.
pub(crate) const MAX_REPLY_BYTES: usize = 4 * 1024;
/// A longer reason for a refusal is cut, since it is saved.
pub(crate) const MAX_REASON_BYTES: usize = 256;
/// An expiring event is never split, so it has to fit what the smallest budget can save up.
pub(crate) const MAX_FLASH_BYTES: usize = 200;
pub(crate) const MAX_TIMERS: usize = 1024;
/// More would crowd out the entities that really are near.
pub(crate) const MAX_MARKS: usize = 16;
/// Each is checked for every hidden entity near the player.
pub(crate) const MAX_GROUPS: usize = 32;
/// Once this many requests to outside services and rooms await their answers, give or take one tick's,
/// an entity may have only its share.
pub(crate) const MAX_REQUESTS: usize = 10_000;
pub(crate) const REQUEST_SHARE: usize = 8;
/// The most instances of private maps, give or take one tick's. Every commit lists them.
pub(crate) const MAX_INSTANCES: usize = 2048;
/// After a zone's commands and mail have spawned this many in one tick, the rest wait for the next.
const CROWDED_SPAWNS: u64 = 512;
/// That leaves the handler in progress, timers and hooks this many more.
const MAX_SPAWNS: u64 = 1024;
/// The longest chain of spawn hooks that each spawn something.
const MAX_SPAWN_DEPTH: u8 = 4;
/// The most messages and events from one handler.
const MAX_SENDS: u32 = 16_384;
/// Mail multiplies when a handler answers one message with several. Once a zone has made this many such
/// extra messages in one tick, each sender's messages may lead to only its share.
const MAX_EXTRA_ENVELOPES: u32 = 16_384;
const EXTRA_ENVELOPE_SHARE: u32 = 64;

/// Why a handler was ended at a limit.
pub(crate) struct Exceeded(pub String);

/// What a script's handler threw, with where.
pub(crate) struct Thrown {
    pub cause: String,
    /// As in a `HandlerFailure`.
    pub is_runaway: bool,
}

thread_local!(static IS_IN_HANDLER: Cell<bool> = const { Cell::new(false) });

/// Runs a handler. The error is an [`Exceeded`], a [`Thrown`], or else what it panicked with.
pub(crate) fn run_handler<T>(handler: impl FnOnce() -> T) -> std::thread::Result<T> {
    IS_IN_HANDLER.set(true);
    let result = catch_unwind(AssertUnwindSafe(handler));
    IS_IN_HANDLER.set(false);
    result
}

/// Ends the running handler with a refusal, unless it `is_within` a limit. Most of a context's methods
/// return no `Outcome`, so this unwinds, but without the cost and the noise of a panic.
#[track_caller]
pub(crate) fn check_limit(is_within: bool, reason: impl FnOnce() -> String) {
    match is_within {
        true => {}
        false if IS_IN_HANDLER.get() => resume_unwind(Box::new(Exceeded(reason()))),
        false => panic!("{}", reason()),
    }
}

#[track_caller]
pub(crate) fn check_size(what: &str, size: usize, limit: usize) {
    check_limit(size <= limit, || format!("{what} has {size} bytes, over the limit of {limit}"));
}

/// What a zone, and the handler that it runs, may still use on this tick.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quota {
    /// The zones take turns through the tick's new ids, so they need not talk to each other and the
    /// ids do not depend on which thread runs first.
    first_id: u64,
    id_stride: u64,
    pub ids_used: u64,
    /// Those of them that commands and mail have used.
    ids_asked: u64,
    extra_envelopes: u32,
    pub handler: HandlerQuota,
}

/// The part of a [`Quota`] that starts afresh for each handler.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HandlerQuota {
    /// How many spawn hooks led to it.
    pub spawn_depth: u8,
    /// If a message has run it, the extra messages that that sender's have led to on this tick.
    pub extra_envelopes: Option<u32>,
    /// Whether it is for a command or a message.
    pub can_wait: bool,
    has_posted: bool,
    sends: u32,
}

impl Quota {
    pub fn new(first_id: u64, id_stride: u64) -> Quota {
        Quota { first_id, id_stride, ..Quota::default() }
    }

    /// Whether what can wait for the next tick should.
    pub fn is_crowded(&self) -> bool {
        self.ids_asked >= CROWDED_SPAWNS
    }

    pub fn take_id(&mut self) -> EntityId {
        let most = CROWDED_SPAWNS + MAX_SPAWNS;
        check_limit(self.ids_used < most, || format!("over {most} spawns in one zone in one tick"));
        check_limit(self.handler.spawn_depth < MAX_SPAWN_DEPTH, || {
            format!("a chain of {MAX_SPAWN_DEPTH} spawn hooks spawned again")
        });
        self.ids_used += 1;
        self.ids_asked += u64::from(self.handler.can_wait);
        EntityId(self.first_id + (self.ids_used - 1) * self.id_stride)
    }

    pub fn take_send(&mut self) {
        self.handler.sends += 1;
        check_limit(self.handler.sends <= MAX_SENDS, || {
            format!("over {MAX_SENDS} messages and events from one handler")
        });
    }

    pub fn take_envelope(&mut self) {
        self.take_send();
        let is_extra = std::mem::replace(&mut self.handler.has_posted, true);
        if let Some(own) = self.handler.extra_envelopes.as_mut().filter(|_| is_extra) {
            (*own, self.extra_envelopes) = (*own + 1, self.extra_envelopes + 1);
            let has_room =
                self.extra_envelopes <= MAX_EXTRA_ENVELOPES || *own <= EXTRA_ENVELOPE_SHARE;
            check_limit(has_room, || {
                format!("mail has multiplied by over {MAX_EXTRA_ENVELOPES} messages in one tick")
            });
        }
    }
}
