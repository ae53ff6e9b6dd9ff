//! The gateway's half of lag compensation: it reconstructs what a shooter had on screen when it
//! gave a command. The world then rewinds its own history, and applies the differences found here.
//!
//! The client says only when it was looking. Those times are checked against its measured latency,
//! and the positions come from the records it was really sent, so it cannot claim a scene of its
//! own.

use std::time::Duration;

use glam::IVec3;
use zonecast_maths::geometry::distance_squared;
use zonecast_maths::prefetch;
use zonecast_protocol::downstream::MAX_QUIET_TICKS;
use zonecast_protocol::link::{ClientView, VisibleSet};
use zonecast_protocol::motion::{Motion, position_at};
use zonecast_protocol::upstream::Claim;
use zonecast_protocol::{EntityId, Moment, Tick};

use super::crowd::crowd_reach;
use super::history::{ScreenChange, ScreenHistory};
use super::screen::Screen;
use super::{View, ViewContext};
use crate::replica::Replica;
use crate::tuning::pacing::Pacing;
use crate::tuning::view_config::{ROUNDING, ViewConfig};

/// How much older than its round trip and interpolation delay explain a client's view may be. It
/// covers jitter, and is also how late the claimed time of its own character may be.
const LEEWAY: Duration = Duration::from_millis(200);
/// How far ahead a command may be timed. Later ones wait behind it.
const MAX_LEAD: Duration = Duration::from_millis(500);

/// Brings a claim within what the client's link can explain.
fn clamp_claim(
    claim: Claim,
    now: Moment,
    round_trip: Duration,
    config: &ViewConfig,
    pacing: &Pacing,
) -> Claim {
    let moments = |span| config.rate.moments(span);
    let before = |moment: Moment, span: u64| Moment(moment.0.saturating_sub(span));
    let at = claim.at.clamp(before(now, moments(LEEWAY)), Moment(now.0 + moments(MAX_LEAD)));

    let limit = before(at.max(now).ceil().into(), pacing.max_rewind);
    // Frames sent by this time had reached the client when it gave the command.
    let delivered = before(now, moments(round_trip + LEEWAY));
    let drawing_delay = 2 * pacing.frame_ticks * Moment::PER_TICK;
    let seen = claim.seen.max(before(delivered, drawing_delay)).max(limit).min(now);
    // A view that had to be brought forward is judged on the frames the client would have had by then.
    let implied = if seen > claim.seen { seen.ceil() } else { delivered.max(limit).floor() };
    Claim { at, seen, frame: claim.frame.max(implied).max(delivered.floor()) }
}

/// What the client's screen showed, as its difference from the truth. A command without a claim is
/// judged on what the client has been sent up to now.
pub(crate) fn reconstruct_screen(
    view: &mut View,
    claim: Option<Claim>,
    now: Moment,
    round_trip: Duration,
    ViewContext { pacing, history, rewinding }: &mut ViewContext,
    replica: &Replica,
) -> ClientView {
    let claim = claim.unwrap_or(Claim { at: now, seen: replica.tick.into(), frame: replica.tick });
    let Claim { at, seen, frame } = clamp_claim(claim, now, round_trip, &replica.config, pacing);
    let (interest, reach) = (&view.interest, replica.config.reach);

    if replica.config.netcode.max_rewind_ms == 0 {
        let reach = if view.crowd().is_some() {
            crowd_reach(replica.config.crowd_radius(), interest, replica)
        } else {
            reach
        };
        let near = replica.positions.grid.within(interest.space, interest.centre, reach).flatten();
        let lists_shown = interest.is_awaiting_zones(replica.tick);
        let listed = near.filter(|&&(at, slot)| {
            match replica.entities.is_hidden_from(slot, &interest.groups) {
                true => !lists_shown,
                false => lists_shown && interest.is_within(at, reach),
            }
        });
        let mut listed: Vec<_> = listed.map(|&(_, slot)| replica.entities.id(slot)).collect();
        listed.sort_unstable();
        let shown =
            if lists_shown { VisibleSet::Only(listed) } else { VisibleSet::Within(reach, listed) };
        return ClientView { at, seen: at.max(now), shown, drawn_elsewhere: Vec::new() };
    }
    // Or a client could freeze its targets by not reading.
    let lag = view.crowd().map_or(replica.tick.since(view.last_frame), |it| it.lag(replica.tick));
    let frozen = lag > pacing.max_rewind / Moment::PER_TICK + MAX_QUIET_TICKS;
    if let Some(crowd) = view.crowd.as_ref().and_then(|it| it.screen_at(seen, frame)) {
        let most = if frozen {
            0
        } else {
            rewinding.take(&mut view.commands, replica.tick, replica.config.rate)
        };
        let (shown, drawn_elsewhere) = crowd.describe(interest, most, replica);
        return ClientView { at, seen, shown, drawn_elsewhere };
    }
    let drawn = drawn_positions(&view.entities.screen, history, seen, frame);
    let farthest = i64::from(reach + reach / 4).pow(2);
    let near =
        replica.positions.grid.within(interest.space, interest.centre, reach + reach / 4).flatten();
    let mut hidden: Vec<_> = near
        .filter(|(point, _)| distance_squared(*point, interest.centre) <= farthest)
        .map(|&(_, slot)| replica.entities.id(slot))
        .filter(|id| *id != interest.me && drawn.binary_search_by_key(id, |&(id, _)| id).is_err())
        .take(drawn.len() + 1)
        .collect();
    hidden.sort_unstable();
    let only = || VisibleSet::Only(drawn.iter().map(|&(id, _)| id).collect());
    // In a crowd, rounding alone can decide which of two bodies a shot meets first.
    let (shown, rounding) = match hidden.len() > drawn.len() {
        true => (only(), 0),
        false if interest.is_awaiting_zones(replica.tick) => (only(), ROUNDING),
        false => (VisibleSet::Within(reach, hidden), ROUNDING),
    };
    let drawn = drawn.into_iter().filter(|_| !frozen);
    let known = drawn.filter_map(|it| Some((it, &replica.entities.get(it.0)?.track)));
    let known: Vec<_> = known.inspect(|(_, track)| prefetch(*track)).collect();
    known.iter().for_each(|(_, track)| track.prefetch());
    let misplaced = known.into_iter().filter(|((_, position), track)| {
        track.position_at(seen).is_some_and(|truth| {
            truth.as_i64vec3().distance_squared(position.as_i64vec3()) > rounding.pow(2)
        })
    });
    ClientView { at, seen, shown, drawn_elsewhere: misplaced.map(|(drawn, _)| drawn).collect() }
}

/// Where a client with the frames up to `frame` drew each entity at `time`, in order of id.
fn drawn_positions(
    screen: &Screen,
    history: &ScreenHistory,
    time: Moment,
    frame: Tick,
) -> Vec<(EntityId, IVec3)> {
    prefetch(&screen.visible[..]);
    // What an earlier change replaced was no longer drawn.
    let reached = frame.min(time.floor());
    let past = history.of_screen(screen.latest_change).take_while(|it| it.frame > reached);
    let past = past.map(|ScreenChange { frame, id, before }| (*id, *frame, before.as_ref()));
    // Each entity's present record is listed as if a change in the far future replaced it.
    let present = screen.visible.iter().map(|it| (it.id, Tick(u64::MAX), Some(&it.sent.motion)));
    let mut history: Vec<_> = present.chain(past).collect();
    history.reverse();
    history.sort_by_key(|&(id, ..)| id);
    let mut records = Vec::new();
    let position = |history: &[(EntityId, Tick, Option<&Motion>)]| {
        records.clear();
        records.push(*history[0].2?);
        for &[(_, sent_in, before), (.., after)] in history.array_windows() {
            // A record that shows an entity counts as a snap.
            let read = |it: &Motion| Motion { snap: it.snap || before.is_none(), ..*it };
            records.extend(after.filter(|_| sent_in <= frame).map(read));
        }
        Some((history[0].0, position_at(records.iter(), time)?))
    };
    history.chunk_by(|a, b| a.0 == b.0).filter_map(position).collect()
}
