//! When frames are made, and what is given up when there is no time to make them.

use std::time::Duration;

use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::link::Netcode;

use super::{ConnectionId, Gateway, Output};
use crate::policy::Policy;
use crate::round::turns;

impl Gateway {
    /// Makes up to `most` of the last tick's frames, for the clients that need one and whose
    /// connection `has_room`. Call it until it returns false, carrying out the outputs each time: it
    /// judges its load by how late those calls come. A tick may be skipped, for one client or for
    /// all, and the next frame makes up for it.
    pub fn send_frames(
        &mut self,
        most: usize,
        now: Duration,
        has_room: impl Fn(ConnectionId) -> bool,
    ) -> bool {
        let (Some(mirror), Some(round)) = (&self.mirror, &mut self.round) else { return false };
        round.note_written(mirror.clock.now(now));
        if round.left == 0 {
            self.end_round(now);
            return false;
        }
        for span in turns(self.next_turn) {
            for (&connection, client) in self.clients.range_mut(span).take(round.left) {
                if round.unwritten == most {
                    return true;
                }
                (round.left, self.next_turn) = (round.left - 1, ConnectionId(connection.0 + 1));
                let view = client.view.as_mut();
                let view = view.filter(|view| view.is_due(mirror.tick) && has_room(connection));
                if let Some(frame) = view.and_then(|it| it.frame(mirror.stage(), &mut self.scratch))
                {
                    self.frames.extend_from_slice(frame);
                    self.outputs.push(Output::Send(connection, self.frames.split().freeze()));
                    round.unwritten += 1;
                }
            }
        }
        // Any that are left have gone since the round began.
        round.left = 0;
        true
    }

    pub(super) fn end_round(&mut self, now: Duration) {
        let (Some(mirror), Some(round)) = (&self.mirror, self.round.take()) else { return };
        let before = self.governor.relief();
        if !self.governor.review(round.end(mirror.clock.now(now))) {
            return;
        }
        let (relief, players) = (self.governor.relief(), self.sessions.len());
        if relief.is_more_than(before) {
            tracing::warn!(players, "a gateway worker is overloaded: {relief}");
        } else {
            tracing::info!(players, "a gateway worker's load has eased: {relief}");
        }
        // Whoever leaves makes a place for the next in the queue.
        self.logins.places = relief.queues_logins.then_some(players);
        self.retune(mirror.policy.netcode);
    }

    /// The world's settings have changed. The view radius and the rewind limit stay as briefed,
    /// since clients and zones depend on them.
    pub fn retune(&mut self, netcode: Netcode) {
        let Some(mirror) = &mut self.mirror else { return };
        let Netcode { view_radius, max_rewind_ms, .. } = mirror.briefing.netcode;
        let netcode = Netcode { view_radius, max_rewind_ms, ..netcode };
        let policy = Policy::new(netcode, mirror.briefing.rate, self.governor.relief());
        if std::mem::replace(&mut mirror.policy, policy).frame_ticks == policy.frame_ticks {
            return;
        }
        let views = self.clients.iter_mut().filter_map(|(&id, it)| Some((id, it.view.as_mut()?)));
        let pace = bytes::Bytes::from(Downstream::Pace(policy.frame_ticks).encode());
        for ((connection, view), number) in views.zip(0..) {
            view.charge(pace.len());
            // Or every client's frame would fall on the same tick.
            view.reschedule(mirror.tick + 1 + number % policy.frame_ticks);
            self.outputs.push(Output::Send(connection, pace.clone()));
        }
    }
}
