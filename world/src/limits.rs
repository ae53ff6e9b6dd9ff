//! What one handler may do. Going past a limit panics, which undoes that handler and nothing else.

use zonecast_protocol::EntityId;

/// The largest field or reliable event that a client is sent. More would hold up its lane for most of
/// a minute.
pub(crate) const MAX_SHOWN_BYTES: usize = 32 * 1024;
/// The largest field that stays on the server. With the limits on mail and timers, it keeps a whole
/// entity within what a snapshot takes.
pub(crate) const MAX_FIELD_BYTES: usize = 128 * 1024;
pub(crate) const MAX_MAIL_BYTES: usize = 16 * 1024;
/// Up to 64 replies are saved with a character.
pub(crate) const MAX_REPLY_BYTES: usize = 4 * 1024;
/// An expiring event is never split, so it has to fit what the smallest budget can save up.
pub(crate) const MAX_FLASH_BYTES: usize = 200;
pub(crate) const MAX_TIMERS: usize = 1024;
/// More would crowd out the entities that really are near.
pub(crate) const MAX_MARKS: usize = 16;
/// Each is checked for every hidden entity near the player.
pub(crate) const MAX_GROUPS: usize = 32;
/// The most requests to outside services and rooms that await their answers, give or take one tick's.
pub(crate) const MAX_REQUESTS: usize = 10_000;
/// The most copies of private maps, give or take one tick's. Every commit lists them.
pub(crate) const MAX_INSTANCES: usize = 1024;
/// The most spawns in one zone in one tick.
const MAX_SPAWNS: u64 = 1024;
/// The longest chain of spawn hooks that each spawn something.
const MAX_SPAWN_DEPTH: u8 = 4;
/// The most letters and events that one zone makes in one tick. It stops mail that multiplies.
const MAX_SENDS: u32 = 16_384;

#[track_caller]
pub(crate) fn check_size(what: &str, size: usize, limit: usize) {
    assert!(size <= limit, "{what} has {size} bytes, over the limit of {limit}");
}

/// What a zone may still use on this tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quota {
    /// The zones take turns through the tick's new ids, so they need not talk to each other and the
    /// ids do not depend on which thread runs first.
    first_id: u64,
    id_stride: u64,
    pub ids_used: u64,
    sends: u32,
    /// How many spawn hooks led to the running handler.
    pub spawn_depth: u8,
}

impl Quota {
    pub fn new(first_id: u64, id_stride: u64) -> Quota {
        Quota { first_id, id_stride, ids_used: 0, sends: 0, spawn_depth: 0 }
    }

    pub fn take_id(&mut self) -> EntityId {
        assert!(self.ids_used < MAX_SPAWNS, "over {MAX_SPAWNS} spawns in one zone in one tick");
        assert!(
            self.spawn_depth < MAX_SPAWN_DEPTH,
            "a chain of {MAX_SPAWN_DEPTH} spawn hooks spawned again"
        );
        self.ids_used += 1;
        EntityId(self.first_id + (self.ids_used - 1) * self.id_stride)
    }

    pub fn take_send(&mut self) {
        assert!(
            self.sends < MAX_SENDS,
            "over {MAX_SENDS} letters and events in one zone in one tick"
        );
        self.sends += 1;
    }
}
