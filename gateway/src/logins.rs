//! Bounds the logins that the world works on at once, so that a crowd's return cannot stall a tick, and
//! keeps newcomers in a queue while the gateway is full.

use std::collections::BTreeSet;

use zonecast_protocol::close::Close;

use crate::ConnectionId;

/// Each costs the world a read and a write, and the gateway a welcome with the whole map in it.
const MAX_IN_PROGRESS: usize = 256;
/// The most newcomers who queue for a place.
const MAX_QUEUED: usize = 10_000;

pub(crate) struct Logins {
    /// The bounds are shared out between this many workers.
    workers: usize,
    /// Passed to the world, and not yet welcomed.
    in_progress: BTreeSet<ConnectionId>,
    /// Those who have a place, and have been told to wait. It holds each open connection at most once.
    waiting: BTreeSet<ConnectionId>,
    /// Newcomers who have no place yet.
    queued: BTreeSet<ConnectionId>,
    /// How many places there are, if that is limited.
    pub places: Option<usize>,
}

impl Logins {
    pub fn new(workers: usize) -> Logins {
        let (in_progress, waiting, queued) = Default::default();
        Logins { workers, in_progress, waiting, queued, places: None }
    }

    fn most_in_progress(&self) -> usize {
        MAX_IN_PROGRESS.div_ceil(self.workers)
    }

    /// Whether there is a place beside the `sessions` that are open and those who wait for theirs.
    fn has_place(&self, sessions: usize) -> bool {
        self.places.is_none_or(|places| sessions + self.waiting.len() < places)
    }

    /// Takes a newcomer, and returns whether it has to queue for a place. It is turned away unless it
    /// can do that or start at once.
    pub fn admit(&mut self, connection: ConnectionId, sessions: usize) -> Result<bool, Close> {
        let busy = |cause| Err(Close::new(Close::BUSY, format!("{cause}; try again later")));
        if !self.queued.is_empty() || !self.has_place(sessions) {
            if self.queued.len() >= MAX_QUEUED.div_ceil(self.workers) {
                return busy("the server and its queue are full".into());
            }
            self.queued.insert(connection);
            return Ok(true);
        }
        if self.in_progress.len() + self.waiting.len() >= self.most_in_progress() {
            return busy(format!("{MAX_IN_PROGRESS} logins are in progress"));
        }
        self.waiting.insert(connection);
        Ok(false)
    }

    /// Puts a connection in line, giving up any login that it has in progress.
    pub fn enqueue(&mut self, connection: ConnectionId) {
        self.in_progress.remove(&connection);
        self.waiting.insert(connection);
    }

    /// The oldest connection that waits, if there is room for its login.
    pub fn start_next(&mut self, sessions: usize) -> Option<ConnectionId> {
        if self.in_progress.len() >= self.most_in_progress() {
            return None;
        }
        let waiting = self.waiting.pop_first();
        let next = waiting.or_else(|| self.has_place(sessions).then(|| self.queued.pop_first())?);
        next.inspect(|&connection| _ = self.in_progress.insert(connection))
    }

    /// A connection has been welcomed, or has gone.
    pub fn forget(&mut self, connection: ConnectionId) {
        self.in_progress.remove(&connection);
        self.waiting.remove(&connection);
        self.queued.remove(&connection);
    }
}
