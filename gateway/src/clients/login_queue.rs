//! The login queue. It bounds the logins that the world works on at once, so that a crowd's return
//! cannot stall a tick, and holds newcomers while the gateway is full.

use std::collections::BTreeSet;

use zonecast_protocol::close::Close;

use crate::{ConnectionId, Limits};

/// Each costs the world a read and a write, and the gateway a welcome with the whole map in it.
const MAX_IN_PROGRESS: usize = 256;

pub(crate) struct LoginQueue {
    /// This worker's shares of the gateway's bounds.
    max_in_progress: usize,
    max_players: usize,
    max_queued: usize,
    /// Passed to the world, and not yet welcomed.
    in_progress: BTreeSet<ConnectionId>,
    /// Those who have been admitted, and have been told to wait. It holds each open connection at most once.
    waiting: BTreeSet<ConnectionId>,
    /// Newcomers who are over the limit on players.
    queued: BTreeSet<ConnectionId>,
    /// How many may be logged in, while an overload limits that.
    pub overload_limit: Option<usize>,
}

impl LoginQueue {
    /// For the worker with this `index`.
    pub fn new(index: usize, workers: usize, limits: &Limits) -> LoginQueue {
        let share = |whole: usize| whole / workers + usize::from(index < whole % workers);
        LoginQueue {
            max_in_progress: MAX_IN_PROGRESS.div_ceil(workers),
            max_players: share(limits.players),
            max_queued: share(limits.login_queue),
            in_progress: BTreeSet::new(),
            waiting: BTreeSet::new(),
            queued: BTreeSet::new(),
            overload_limit: None,
        }
    }

    /// How many have said hello, and have yet to be passed to the world.
    pub fn count_waiting(&self) -> usize {
        self.waiting.len() + self.queued.len()
    }

    /// Whether anyone queues because of the operator's limit on players, and not of an overload.
    pub fn is_full(&self, sessions: usize) -> bool {
        !self.queued.is_empty() && sessions + self.waiting.len() >= self.max_players
    }

    /// Whether there is room beside the `sessions` that are open and those who wait for theirs.
    fn has_room(&self, sessions: usize) -> bool {
        sessions + self.waiting.len()
            < self.max_players.min(self.overload_limit.unwrap_or(usize::MAX))
    }

    /// Takes a newcomer, and returns whether it has to wait: for room, or for a world if there is none.
    /// It is turned away unless it can do that or start at once.
    pub fn admit(
        &mut self,
        connection: ConnectionId,
        sessions: usize,
        has_world: bool,
    ) -> Result<bool, Close> {
        if !self.queued.is_empty() || !self.has_room(sessions) {
            if self.queued.len() >= self.max_queued {
                let reason = "the server and its queue are full; try again later";
                return Err(Close::limit(Close::BUSY, reason, "limits.login_queue"));
            }
            self.queued.insert(connection);
            return Ok(true);
        }
        if has_world && self.in_progress.len() + self.waiting.len() >= self.max_in_progress {
            let reason = format!("{MAX_IN_PROGRESS} logins are in progress; try again later");
            return Err(Close::new(Close::BUSY, reason));
        }
        self.waiting.insert(connection);
        Ok(!has_world)
    }

    /// Puts a connection in the queue, giving up any login that it has in progress.
    pub fn enqueue(&mut self, connection: ConnectionId) {
        self.in_progress.remove(&connection);
        self.waiting.insert(connection);
    }

    /// The oldest connection that waits, if there is room for its login.
    pub fn start_next(&mut self, sessions: usize) -> Option<ConnectionId> {
        if self.in_progress.len() >= self.max_in_progress {
            return None;
        }
        let waiting = self.waiting.pop_first();
        let next = waiting.or_else(|| self.has_room(sessions).then(|| self.queued.pop_first())?);
        next.inspect(|&connection| _ = self.in_progress.insert(connection))
    }

    /// A connection has been welcomed, or has gone.
    pub fn forget(&mut self, connection: ConnectionId) {
        self.in_progress.remove(&connection);
        self.waiting.remove(&connection);
        self.queued.remove(&connection);
    }
}
