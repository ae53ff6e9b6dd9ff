//! What says when a world's ticks are due: its own schedule, or its cluster's timeline.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use zonecast_protocol::changes::Timing;
use zonecast_protocol::{Tick, TickRate};

use crate::cluster::ClusterMember;
use crate::input::WorldInput;
use crate::schedule::Schedule;

/// A [`ClusterMember`] on the real clock, which its world's actor shares with whoever talks to the store.
#[derive(Clone, Debug)]
pub struct SharedMember {
    member: Arc<Mutex<ClusterMember>>,
    started: Instant,
}

impl SharedMember {
    /// Takes a member whose clock is zero now.
    pub fn new(member: ClusterMember) -> SharedMember {
        SharedMember { member: Arc::new(Mutex::new(member)), started: Instant::now() }
    }

    /// Calls `act` with the member and the time on its clock.
    pub fn with<T>(&self, act: impl FnOnce(&mut ClusterMember, Duration) -> T) -> T {
        let mut member = self.member.lock().expect("nothing panics while holding it");
        act(&mut member, self.started.elapsed())
    }
}

pub(super) enum TickClock {
    Alone(Schedule, Instant),
    Shared(SharedMember),
}

impl TickClock {
    pub fn alone(rate: TickRate) -> TickClock {
        TickClock::Alone(Schedule::new(rate, Duration::ZERO), Instant::now())
    }

    /// How long it is until the tick after `last` is due.
    pub fn wait(&self, last: Tick) -> Duration {
        match self {
            TickClock::Alone(schedule, started) => schedule.due().saturating_sub(started.elapsed()),
            TickClock::Shared(member) => {
                member.with(|it, now| it.due(last + 1).saturating_sub(now))
            }
        }
    }

    /// Begins the tick after `last`, and returns what enters it first. `None` if it may not begin yet.
    pub fn begin(&mut self, last: Tick) -> Option<Vec<WorldInput>> {
        match self {
            TickClock::Alone(schedule, started) => {
                schedule.begin(started.elapsed());
                Some(Vec::new())
            }
            TickClock::Shared(member) => {
                member.with(|it, now| (!it.has_lapsed(now)).then(|| it.inputs(last, now)))
            }
        }
    }

    pub fn end(&mut self, tick: Tick) -> Timing {
        match self {
            TickClock::Alone(schedule, started) => schedule.end(started.elapsed()),
            TickClock::Shared(member) => member.with(|it, now| it.timing(tick, now)),
        }
    }
}
