//! When frames are made, and what is given up when there is no time to make them.

use std::time::Duration;

use zonecast_maths::prefetch;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::link::Netcode;

use super::{ConnectionId, Gateway, Output};
use crate::mirror::Mirror;
use crate::policy::Policy;
use crate::view::View;

impl Gateway {
    /// Makes the last tick's frames for the next `most` clients, if they need one and their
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
        // Some may have gone since the round began.
        let start = if self.next_turn < self.clients.len() { self.next_turn } else { 0 };
        let count = most.min(round.left).min(self.clients.len() - start);
        (round.left, self.next_turn) = (round.left - count.max(1), start + count);
        let slice = &mut self.clients[start..start + count];
        let due =
            || slice.values().filter_map(|it| it.view.as_ref()).filter(|it| it.is_due(mirror.tick));
        due().for_each(prefetch);
        due().for_each(View::prefetch);
        for (&connection, client) in slice.iter_mut() {
            let view = client.view.as_mut();
            let view = view.filter(|view| view.is_due(mirror.tick) && has_room(connection));
            if let Some(frame) = view.and_then(|it| it.frame(mirror.stage(), &mut self.scratch)) {
                self.frames.extend_from_slice(frame);
                self.outputs.push(Output::Send(connection, self.frames.split().freeze()));
                round.unwritten += 1;
            }
        }
        true
    }

    /// The time between a client's frames.
    pub(crate) fn pace(&self) -> Duration {
        let pace = |policy: &Policy| policy.rate.period() * policy.frame_ticks as u32;
        self.mirror.as_ref().map_or(Duration::ZERO, |mirror| pace(&mirror.policy))
    }

    /// Puts neighbours next to each other, so that what one's frame has fetched is there for the next.
    pub(super) fn sort_clients(&mut self) {
        let Some(Mirror { places, .. }) = &self.mirror else { return };
        self.clients.sort_by_cached_key(|_, it| Some(it.view.as_ref()?.whereabouts(places)));
    }

    pub(super) fn end_round(&mut self, now: Duration) {
        let (Some(mirror), Some(round)) = (&self.mirror, self.round.take()) else { return };
        let before = self.governor.relief();
        let views = self.clients.values().filter_map(|client| client.view.as_ref());
        let fullest = || views.map(View::shown).max().unwrap_or(0);
        if !self.governor.review(round.end(mirror.clock.now(now)), fullest) {
            return;
        }
        let (relief, players) = (self.governor.relief(), self.sessions.len());
        if relief.is_more_than(before) {
            tracing::warn!(players, "a gateway worker is overloaded: {relief}");
        } else {
            tracing::info!(players, "a gateway worker's load has eased: {relief}");
        }
        self.logins.places = self.governor.places(players);
        self.set_netcode(mirror.policy.netcode);
    }

    /// The world's settings have changed. The view radius and the rewind limit stay as briefed,
    /// since clients and zones depend on them.
    pub fn set_netcode(&mut self, netcode: Netcode) {
        let Some(mirror) = &mut self.mirror else { return };
        let Netcode { view_radius, max_rewind_ms, .. } = mirror.world_info.netcode;
        let netcode = Netcode { view_radius, max_rewind_ms, ..netcode };
        let policy = Policy::new(netcode, mirror.world_info.rate, self.governor.relief());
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
