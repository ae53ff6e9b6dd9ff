//! Judging shots on what the shooter saw. History is only read, so nothing has to be put back.

use glam::{I64Vec2, IVec2, IVec3};
use zonecast_protocol::Moment;
use zonecast_protocol::controller::{MAX_RADIUS, MAX_SPEED};
use zonecast_protocol::link::Shown;
use zonecast_protocol::maths::{between, distance_squared, length, scale_vector, with_length};

use super::{Other, Turn, metres};
use crate::history::Pose;

/// A client draws positions rounded to its motion records' steps. A shot that misses every body by
/// less than this is given to the nearest, since it may have hit on that screen.
const GRACE: i64 = 30;
/// The longest shot. It keeps the products below within 64 bits.
const MAX_RANGE: i32 = metres(1_000);

/// Where a shot went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ray {
    /// Where it stopped: at a body, at a wall, or at the end of its range.
    pub end: IVec2,
    /// The first body it hit, where the shooter saw it.
    pub hit: Option<Other>,
}

/// The world as one player saw it at one moment.
///
/// It holds the bodies that were on that screen and that shots could hit, except the player's own,
/// and except any that has teleported or become unhittable since.
#[derive(Debug)]
pub struct Seen<'a> {
    turn: &'a Turn,
    time: Moment,
    origin: IVec3,
}

impl<'a> Seen<'a> {
    pub(crate) fn new(turn: &'a Turn) -> Seen<'a> {
        let (earliest, latest) = (turn.scene.earliest().into(), turn.scene.latest().into());
        let mut seen = Seen { turn, time: latest, origin: turn.body.position() };
        let Some(sight) = &turn.sight else { return seen };
        seen.time = sight.seen.clamp(earliest, latest);
        if sight.at > latest {
            // The command runs before this tick's move, part of which its player has already drawn.
            let next = turn.body.stepped(&turn.map().terrain).position;
            seen.origin = between(seen.origin, next, (sight.at.0 - latest.0).min(Moment::PER_TICK));
        } else {
            let at = sight.at.max(earliest);
            let then = turn.scene.find(at.floor(), turn.space, turn.id, turn.body.ground());
            if let Some(then) = then.filter(|then| then.breaks == turn.body.breaks) {
                seen.origin = seen.position(then, at);
            }
        }
        seen
    }

    /// Where the player saw its own character.
    pub fn origin(&self) -> IVec2 {
        self.origin.truncate()
    }

    /// Shoots from the origin towards `target`, level and at half the shooter's height, for `range`
    /// millimetres or until a wall or a body stops it.
    pub fn ray(&self, target: IVec2, range: i32) -> Ray {
        let from = self.origin();
        let reach = from + with_length(target.saturating_sub(from), range.clamp(0, MAX_RANGE));
        let end = self.turn.map().terrain.ray(from, reach).unwrap_or(reach);
        let span = (end - from).as_i64vec2();
        let level = self.origin.z + self.turn.scene.rules.kind(self.turn.kind).body.height / 2;
        let bodies = self.bodies(from.min(end), from.max(end));
        let first = |grace: i64| {
            let crossed = bodies.iter().filter(|pose| self.spans(pose, level)).filter_map(|pose| {
                let centre = (pose.position.truncate() - from).as_i64vec2();
                Some((entry(span, centre, i64::from(pose.radius) + grace)?, pose))
            });
            crossed.min_by_key(|&(distance, pose)| (distance, pose.id))
        };
        match first(0).or_else(|| first(GRACE)) {
            Some((distance, pose)) => Ray {
                end: from + scale_vector(span, distance, length(span)).as_ivec2(),
                hit: Some(self.describe(pose)),
            },
            None => Ray { end, hit: None },
        }
    }

    fn spans(&self, pose: &Pose, level: i32) -> bool {
        let height = self.turn.scene.rules.kind(pose.kind).body.height;
        (pose.position.z..=pose.position.z.saturating_add(height)).contains(&level)
    }

    fn describe(&self, pose: &Pose) -> Other {
        let kind = self.turn.scene.rules.kind(pose.kind).name.clone();
        Other { id: pose.id, position: pose.position.truncate(), hittable: true, kind }
    }

    /// Where a body was at `time`, given its pose on the tick at or before that.
    fn position(&self, pose: &Pose, time: Moment) -> IVec3 {
        let Turn { scene, space, .. } = self.turn;
        match scene.find(time.ceil(), *space, pose.id, pose.position.truncate()) {
            Some(next) if next.breaks == pose.breaks => {
                between(pose.position, next.position, time.fraction())
            }
            _ => pose.position,
        }
    }

    /// The bodies that may touch a box, each where it was drawn.
    fn bodies(&self, min: IVec2, max: IVec2) -> Vec<Pose> {
        let Turn { scene, space, sight, .. } = self.turn;
        let stale = sight.as_ref().map_or(&[][..], |sight| &sight.stale);
        let margin = MAX_RADIUS + 2 * MAX_SPEED;
        let tick = self.time.floor();
        let accurate = scene
            .within(tick, *space, min - margin, max + margin)
            .filter(|pose| stale.binary_search_by_key(&pose.id, |&(id, _)| id).is_err())
            .filter(|pose| self.was_shown(pose))
            .map(|pose| Pose { position: self.position(pose, self.time), ..*pose });
        let misplaced = stale.iter().filter_map(|&(id, position)| {
            Some(Pose { position, ..*scene.find(tick, *space, id, position.truncate())? })
        });
        let touches = |pose: &Pose| {
            let at = pose.position.truncate();
            distance_squared(at, at.clamp(min, max)) <= (i64::from(pose.radius) + GRACE).pow(2)
        };
        let unbroken = |pose: &Pose| {
            let now = scene.find(scene.latest(), *space, pose.id, pose.position.truncate());
            now.is_some_and(|now| now.breaks == pose.breaks)
        };
        let others = accurate.chain(misplaced).filter(|pose| pose.id != self.turn.id);
        others.filter(|pose| pose.hittable && touches(pose) && unbroken(pose)).collect()
    }

    fn was_shown(&self, pose: &Pose) -> bool {
        match self.turn.sight.as_ref().map(|sight| &sight.shown) {
            None => true,
            Some(Shown::Only(ids)) => ids.binary_search(&pose.id).is_ok(),
            Some(Shown::Within(radius, except)) => {
                distance_squared(pose.position.truncate(), self.origin())
                    <= i64::from(*radius).pow(2)
                    && except.binary_search(&pose.id).is_err()
            }
        }
    }
}

/// How far along `span`, which starts at the origin, a circle is first touched.
fn entry(span: I64Vec2, centre: I64Vec2, radius: i64) -> Option<i64> {
    let full = length(span);
    if full == 0 {
        return None;
    }
    let (along, aside) = (span.dot(centre) / full, span.perp_dot(centre) / full);
    let half_chord = (radius.pow(2) - aside.pow(2)).checked_isqrt()?;
    // A body that overlaps the shooter is hit only if its centre is ahead.
    (along >= 0 && along - half_chord <= full).then_some((along - half_chord).max(0))
}
