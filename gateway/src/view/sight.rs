//! Working out what a client had on screen when it gave a command, from what it had been sent.
//!
//! The client says only when it was looking. Those times are held against its measured latency, and
//! the positions come from the records it was really sent, so it cannot claim a scene of its own.

use std::time::Duration;

use glam::IVec3;
use zonecast_maths::geometry::distance_squared;
use zonecast_maths::prefetch;
use zonecast_protocol::downstream::MAX_QUIET_TICKS;
use zonecast_protocol::link::{ClientView, Shown};
use zonecast_protocol::motion::{Motion, position_at};
use zonecast_protocol::upstream::Claim;
use zonecast_protocol::{EntityId, Moment, Tick};

use super::screen::Step;
use super::{Policy, Stage, View};
use crate::dispatch::Dispatch;

/// How much older than its round trip and interpolation delay explain a client's view may be. It
/// covers jitter, and is also how late the claimed time of its own character may be.
const LEEWAY: Duration = Duration::from_millis(200);
/// How far ahead a command may be timed. Later ones wait behind it.
const MAX_LEAD: Duration = Duration::from_millis(500);
/// A position this close to the truth is not worth listing: the zone allows for it.
const ROUNDING: i64 = 20;

/// Brings a claim within what the client's link can explain.
fn plausible(claim: Claim, now: Moment, round_trip: Duration, policy: &Policy) -> Claim {
    let moments = |span| policy.rate.moments(span);
    let before = |moment: Moment, span: u64| Moment(moment.0.saturating_sub(span));
    let at = claim.at.clamp(before(now, moments(LEEWAY)), Moment(now.0 + moments(MAX_LEAD)));

    let limit = before(at.max(now).ceil().into(), policy.max_rewind);
    // Frames sent by this time had reached the client when it gave the command.
    let delivered = before(now, moments(round_trip + LEEWAY));
    let drawing_delay = 2 * policy.frame_ticks * Moment::PER_TICK;
    let seen = claim.seen.max(before(delivered, drawing_delay)).max(limit).min(now);
    // A view that had to be brought forward is judged on the frames the client would have had by then.
    let implied = if seen > claim.seen { seen.ceil() } else { delivered.max(limit).floor() };
    Claim { at, seen, frame: claim.frame.max(implied).max(delivered.floor()) }
}

impl View {
    /// A command without a claim is judged on what the client has been sent up to now.
    pub fn sight(
        &self,
        claim: Option<Claim>,
        now: Moment,
        round_trip: Duration,
        stage: Stage<'_>,
    ) -> ClientView {
        let claim = claim.unwrap_or(Claim { at: now, seen: stage.tick.into(), frame: stage.tick });
        let Claim { at, seen, frame } = plausible(claim, now, round_trip, stage.policy);
        let reach = stage.policy.reach;
        if stage.policy.netcode.max_rewind_ms == 0 {
            let near = stage.places.grid.around(self.space, self.centre).flatten();
            let hidden =
                near.filter(|&&(_, slot)| stage.replica.is_hidden_from(slot, &self.groups));
            let mut hidden: Vec<_> = hidden.map(|&(_, slot)| stage.replica.id(slot)).collect();
            hidden.sort_unstable();
            let shown = Shown::Within(reach, hidden);
            return ClientView { at, seen: at.max(now), shown, stale: Vec::new() };
        }
        let drawn = self.drawn(seen, frame);
        let in_reach = stage.places.grid.around(self.space, self.centre).flatten();
        let mut hidden: Vec<_> = in_reach
            .filter(|(point, _)| {
                distance_squared(*point, self.centre) <= i64::from(reach + reach / 4).pow(2)
            })
            .map(|&(_, slot)| stage.replica.id(slot))
            .filter(|id| *id != self.me && drawn.binary_search_by_key(id, |&(id, _)| id).is_err())
            .take(drawn.len() + 1)
            .collect();
        hidden.sort_unstable();
        // In a crowd, rounding alone can decide which of two bodies a shot meets first.
        let (shown, rounding) = match hidden.len() > drawn.len() {
            true => (Shown::Only(drawn.iter().map(|&(id, _)| id).collect()), 0),
            false => (Shown::Within(reach, hidden), ROUNDING),
        };
        // Or a client could freeze its targets by not reading.
        let frozen = stage.tick.since(self.last_frame)
            > stage.policy.max_rewind / Moment::PER_TICK + MAX_QUIET_TICKS;
        let drawn = drawn.into_iter().filter(|_| !frozen);
        let known = drawn.filter_map(|it| Some((it, &stage.replica.get(it.0)?.track)));
        let known: Vec<_> = known.inspect(|(_, track)| prefetch(*track)).collect();
        known.iter().for_each(|(_, track)| track.prefetch());
        let misplaced = known.into_iter().filter(|((_, position), track)| {
            track.position_at(seen).is_some_and(|truth| {
                truth.as_i64vec3().distance_squared(position.as_i64vec3()) > rounding.pow(2)
            })
        });
        ClientView { at, seen, shown, stale: misplaced.map(|(drawn, _)| drawn).collect() }
    }

    /// Where a client with the frames up to `frame` drew each entity at `time`, in order of id.
    fn drawn(&self, time: Moment, frame: Tick) -> Vec<(EntityId, IVec3)> {
        // What an earlier step replaced was no longer drawn.
        let (reached, steps) = (frame.min(time.floor()), &self.screen.steps);
        let past = steps.range(steps.partition_point(|step| step.frame <= reached)..);
        past.clone().filter_map(|step| step.before.as_deref()).for_each(prefetch);
        self.screen.visible.iter().for_each(|it| prefetch(&*it.sent));
        let past = past.map(|Step { frame, id, before }| (*id, *frame, before.as_deref()));
        // A step that has yet to be taken stands for each entity's present.
        let present = self.screen.visible.iter();
        let present = present.map(|it| (it.sent.id, Tick(u64::MAX), Some(&*it.sent)));
        let mut steps: Vec<_> = past.chain(present).collect();
        steps.sort_by_key(|&(id, ..)| id);
        let mut records = Vec::new();
        let position = |steps: &[(EntityId, Tick, Option<&Dispatch>)]| {
            records.clear();
            records.push(steps[0].2?.motion);
            for &[(_, sent_in, before), (.., after)] in steps.array_windows() {
                // A record that shows an entity counts as a snap.
                let read = |it: &Dispatch| Motion {
                    snap: it.motion.snap || before.is_none(),
                    ..it.motion
                };
                records.extend(after.filter(|_| sent_in <= frame).map(read));
            }
            Some((steps[0].0, position_at(records.iter(), time)?))
        };
        steps.chunk_by(|a, b| a.0 == b.0).filter_map(position).collect()
    }
}
