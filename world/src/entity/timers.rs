//! An entity's timers, which are kept soonest first.

use std::time::Duration;

use zonecast_protocol::saved::{Timer, Topic};
use zonecast_protocol::{Tick, TickRate};

use super::live::LiveEntity;

const RUNAWAY_REST: Duration = Duration::from_secs(5);

/// Timers that are put off gather on these ticks, where only the first of them can run away.
fn whole_second_from(tick: Tick, rate: TickRate) -> Tick {
    Tick(tick.0.next_multiple_of(rate.per_second().into()))
}

impl LiveEntity {
    /// The engine's own timers are one to a topic: the first that is set stands. Of two with one name, the last does.
    pub fn set_timer(&mut self, timer: Timer) {
        if timer.topic != Topic::Game && self.timers.iter().any(|set| set.topic == timer.topic) {
            return;
        }
        timer.name().into_iter().for_each(|name| self.cancel_timer(name));
        self.timers.insert(self.timers.partition_point(|other| other.due <= timer.due), timer);
        self.steered = true;
    }

    pub fn cancel_timer(&mut self, name: &str) {
        let count = self.timers.len();
        self.timers.retain(|timer| timer.name() != Some(name));
        self.steered |= self.timers.len() < count;
    }

    /// Takes the timers that are due. One that has a name stays until it [rings](LiveEntity::ring), since an
    /// earlier handler of this tick may yet cancel it.
    pub fn take_due_timers(&mut self, now: Tick, mut each: impl FnMut(Timer)) {
        let mut index = 0;
        while let Some(timer) = self.timers.get(index).filter(|timer| timer.due <= now) {
            if timer.topic == Topic::Spawn {
                (self.is_spawn_pending, self.needs_publishing, self.is_restated) =
                    (false, true, true);
            }
            if timer.named.is_some() {
                each(timer.clone());
                index += 1;
            } else {
                each(self.timers.remove(index));
            }
            self.steered = true;
        }
    }

    /// Has a timer that was due ring at the start of the next second instead, unless it has been cancelled.
    pub fn put_off(&mut self, timer: Timer, now: Tick, rate: TickRate) {
        if timer.named.is_none() || self.timers.contains(&timer) {
            self.set_timer(Timer { due: whole_second_from(now + 1, rate), ..timer });
        }
    }

    /// Keeps a repeating timer whose handler has run away from ringing for a while, so that others have their turn.
    pub fn rest_timer(&mut self, name: &str, now: Tick, rate: TickRate) {
        let due = whole_second_from(now + rate.ticks(RUNAWAY_REST), rate);
        if let Some(timer) = self.timers.iter().find(|it| it.name() == Some(name) && it.due < due) {
            self.set_timer(Timer { due, ..timer.clone() });
        }
    }

    /// A timer that was due is about to run its handler. Returns false if it has been cancelled.
    pub fn ring(&mut self, timer: &Timer, now: Tick, rate: TickRate) -> bool {
        let Some(named) = &timer.named else { return true };
        if !self.timers.contains(timer) {
            return false;
        }
        self.cancel_timer(&named.name);
        if let Some(period) = named.every_ms.map(Duration::from_millis) {
            self.set_timer(Timer { due: now + rate.ticks(period).max(1), ..timer.clone() });
        }
        true
    }
}
