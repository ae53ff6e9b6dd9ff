//! Compares what a client draws with the truth.

use std::collections::BTreeMap;

use zonecast::{EntityId, IVec3};
use zonecast_protocol::Moment;
use zonecast_protocol::motion::Track;

/// Within this many millimetres, a neighbour is near.
pub const NEAR_MM: f32 = 15_000.0;

/// Each other body within `radius` of `me`, nearest first: how far away it is, and how far from the
/// truth it is `drawn`, which is infinite if it is not shown.
pub fn compare(
    bodies: &BTreeMap<EntityId, Track>,
    (me, radius, time): (EntityId, i32, Moment),
    drawn: impl Fn(EntityId) -> Option<IVec3>,
) -> Option<Vec<(f32, f32)>> {
    let place = |track: &Track, time| Some(track.position_at(time)?.as_vec3());
    // Who is in view changes only on whole ticks.
    let tick = time.floor().into();
    let here = place(bodies.get(&me)?, tick)?;
    let others = bodies.iter().filter(|&(&id, _)| id != me).filter_map(|(&id, track)| {
        let distance =
            Some(place(track, tick)?.distance(here)).filter(|&mm| mm <= radius as f32)?;
        let error = drawn(id).and_then(|at| Some(at.as_vec3().distance(place(track, time)?)));
        Some((distance, error.unwrap_or(f32::INFINITY)))
    });
    let mut others: Vec<_> = others.collect();
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    Some(others)
}
