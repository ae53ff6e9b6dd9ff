//! Lag compensation: a shot is rewound to what its shooter had on screen, and judged there. The segments in
//! `space/history.rs` are only read, so nothing has to be put back. What the screen showed is worked out in
//! `gateway/src/view/rewind.rs`.

use glam::{I64Vec2, IVec2, IVec3};
use serde::{Deserialize, Serialize};
use zonecast_maths::geometry::{
    bearing, between, distance_squared, length, scale_vector, turn, with_length,
};
use zonecast_maths::terrain::{Solid, TerrainView};
use zonecast_protocol::link::VisibleSet;
use zonecast_protocol::{EntityId, Moment};

use crate::handler::{HandlerRun, Other};
use crate::space::{Pose, metres};

/// A client draws positions rounded to its motion records' steps. A shot that misses every body by
/// less than this is given to the nearest, since it may have hit on that screen.
const GRACE_MM: i64 = 30;
/// The longest shot. It keeps the products below within 64 bits.
const MAX_RANGE: i32 = metres(1_000);

/// Where a shot went.
///
/// ```
/// # use zonecast::*;
/// # #[zonecast::data] enum Event { Sparks { at: IVec2 } }
/// # #[zonecast::data] enum Mail { Hit }
/// # fn handler(ctx: &mut Context<Mail>, aim: IVec2) -> Outcome {
/// let Ray { end, hit, hit_wall, .. } = ctx.as_seen().ray(aim, metres(40));
/// if let Some(victim) = hit {
///     ctx.signal(victim.id, Mail::Hit);
/// } else if hit_wall {
///     ctx.flash(Audience::Near(end), Event::Sparks { at: end });
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ray {
    /// Where it stopped: at a body, at a wall, or at the end of its range.
    pub end: IVec2,
    /// The first body it hit, solid or not, where the shooter saw it.
    pub hit: Option<Other>,
    /// Whether a wall stopped it, or a solid entity that shots cannot hit.
    pub hit_wall: bool,
}

/// How far in the past a player saw the world, and whom. A projectile keeps its shooter's, so that
/// [`Context::as_seen_with`](crate::game::Context::as_seen_with) can judge its whole flight on that
/// screen.
///
/// ```
/// # use zonecast::*;
/// # fn handler(ctx: &mut Context<()>, direction: IVec2) -> Outcome {
/// // In the shooter's command, to keep in the projectile:
/// let lag = ctx.as_seen().lag();
/// // In the projectile's timer:
/// let step = ctx.as_seen_with(&lag).ray(ctx.position() + direction, metres(1));
/// if step.hit.is_some() || step.hit_wall {
///     ctx.despawn();
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lag {
    shooter: Option<EntityId>,
    moments: u64,
    shown: Option<VisibleSet>,
}

/// The world as one player saw it at one moment.
///
/// It holds the bodies that were on that screen and that shots could hit, except the player's own,
/// and except any that has teleported or become unhittable since.
///
/// ```
/// # use zonecast::*;
/// # #[zonecast::data] enum Mail { Hit }
/// # fn handler(ctx: &mut Context<Mail>, aim: IVec2) -> Outcome {
/// let seen = ctx.as_seen();
/// let shot = seen.ray(aim, metres(30)).hit;
/// let cleaved = seen.cone(aim, metres(3), 90);
/// let blasted = seen.circle(seen.origin(), metres(5));
/// for victim in shot.into_iter().chain(cleaved).chain(blasted) {
///     ctx.signal(victim.id, Mail::Hit);
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Seen<'a> {
    run: &'a HandlerRun,
    time: Moment,
    origin: IVec3,
    shooter: EntityId,
    /// `None` is everyone.
    shown: Option<&'a VisibleSet>,
    /// Where the player stood on that screen. `None` if it has teleported far away since.
    centre: Option<IVec2>,
}

impl<'a> Seen<'a> {
    pub(crate) fn new(run: &'a HandlerRun) -> Seen<'a> {
        let (earliest, latest) = (run.view.earliest().into(), run.view.latest().into());
        let (origin, shooter) = (run.body.position(), run.id);
        let mut seen = Seen { run, time: latest, origin, shooter, shown: None, centre: None };
        let Some(client_view) = &run.client_view else { return seen };
        seen.shown = Some(&client_view.shown);
        seen.time = client_view.seen.clamp(earliest, latest);
        if client_view.at > latest {
            // The command runs before this tick's move, part of which its player has already drawn.
            let next = run.body.stepped(run.view.step(run.terrain())).position;
            seen.origin =
                between(seen.origin, next, (client_view.at.0 - latest.0).min(Moment::PER_TICK));
        } else {
            let at = client_view.at.max(earliest);
            let then = run.view.find(at.floor(), run.space, run.id, run.body.ground());
            if let Some(then) = then.filter(|then| then.discontinuities == run.body.discontinuities)
            {
                // Its own screen shows a blink from the start of that tick.
                let next = run.view.find(at.ceil(), run.space, run.id, run.body.ground());
                let blinked = next.filter(|next| next.snaps != then.snaps).map(|it| it.position);
                seen.origin = blinked.unwrap_or_else(|| seen.position(&then, at));
            }
        }
        // A command can be on its way while its player teleports. The screen then says nothing of the new place.
        seen.centre = match run.view.find(seen.time.floor(), run.space, run.id, run.body.ground()) {
            Some(then) if then.snaps != run.body.snaps => Some(then.position.truncate()),
            None if run.body.snaps != 0 => None,
            _ => Some(seen.origin()),
        };
        seen
    }

    pub(crate) fn lagging(run: &'a HandlerRun, lag: &'a Lag) -> Seen<'a> {
        let time = Moment(Moment::from(run.view.latest()).0.saturating_sub(lag.moments));
        let (time, shooter) = (time.max(run.view.earliest().into()), lag.shooter.unwrap_or(run.id));
        let (origin, centre) = (run.body.position(), Some(run.body.ground()));
        Seen { run, time, origin, shooter, shown: lag.shown.as_ref(), centre }
    }

    /// How far in the past this is, and whose view.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Arrow { aim: IVec2, lag: Lag }
    /// # impl Entity for Arrow { type Mail = (); }
    /// # fn handler(ctx: &mut Context<()>, aim: IVec2) -> Outcome {
    /// let seen = ctx.as_seen();
    /// let (arrow, from) = (Arrow { aim, lag: seen.lag() }, seen.origin());
    /// ctx.spawn(arrow, from);
    /// # Ok(()) }
    /// ```
    pub fn lag(&self) -> Lag {
        // A projectile measures the radius from itself, and so would hit whoever is hidden at a far destination.
        let is_near = |radius: i32| {
            self.centre.is_some_and(|it| {
                distance_squared(it, self.origin()) <= i64::from(radius / 4).pow(2)
            })
        };
        let shown = match self.shown {
            Some(&VisibleSet::Within(radius, _)) if !is_near(radius) => {
                Some(VisibleSet::Only(Vec::new()))
            }
            shown => shown.cloned(),
        };
        Lag {
            shooter: Some(self.shooter),
            shown,
            moments: Moment::from(self.run.view.latest()).0 - self.time.0,
        }
    }

    /// Where the player saw its own character.
    pub fn origin(&self) -> IVec2 {
        self.origin.truncate()
    }

    /// Shoots from the origin towards `target`, level and at half the shooter's height, for `range`
    /// millimetres or until a wall or a body stops it.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, aim: IVec2) -> Outcome {
    /// if let Some(victim) = ctx.as_seen().ray(aim, metres(30)).hit {
    ///     ctx.signal(victim.id, Mail::Hit);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn ray(&self, target: IVec2, range: i32) -> Ray {
        let from = self.origin();
        let reach = from + with_length(target.saturating_sub(from), range.clamp(0, MAX_RANGE));
        let wall = self.terrain().cast(from, reach, |_| true);
        let end = wall.map_or(reach, |(point, _)| point);
        let (span, whole_span) = ((end - from).as_i64vec2(), (reach - from).as_i64vec2());
        let level = self.origin.z + self.run.view.rules.kind(self.run.kind).body.height / 2;
        let bodies = self.bodies(from.min(end), from.max(end));
        let first = |bodies: &[Pose], span, grace: i64| {
            let crossed = bodies.iter().filter(|pose| self.spans(pose, level)).filter_map(|pose| {
                let centre = (pose.position.truncate() - from).as_i64vec2();
                Some((entry(span, centre, i64::from(pose.radius) + grace)?, *pose))
            });
            crossed.min_by_key(|&(distance, pose)| (distance, pose.id))
        };
        // Whoever stands inside an obstacle can shoot out of it, so it is no shield for them.
        let first_inside = || {
            let solid = wall?.1?.solid;
            let mut inside = self.bodies(solid.bounds().0, solid.bounds().1);
            inside.retain(|it| solid.contains(it.position.truncate()));
            first(&inside, whole_span, GRACE_MM)
        };
        match first(&bodies, span, 0)
            .or_else(|| first(&bodies, span, GRACE_MM))
            .or_else(first_inside)
        {
            Some((distance, pose)) => Ray {
                end: from + scale_vector(whole_span, distance, length(whole_span)).as_ivec2(),
                hit: Some(self.other(&pose)),
                hit_wall: false,
            },
            None => {
                let hit = wall.and_then(|(_, obstacle)| self.solid_pose(obstacle?.id?, end));
                Ray {
                    end,
                    hit_wall: wall.is_some() && hit.is_none(),
                    hit: hit.map(|it| self.other(&it)),
                }
            }
        }
    }

    /// The bodies that touch a circle, nearest first. A wall between one and the centre shields it.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, meteor: IVec2) -> Outcome {
    /// for victim in ctx.as_seen().circle(meteor, metres(5)) {
    ///     ctx.signal(victim.id, Mail::Hit);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn circle(&self, centre: IVec2, radius: i32) -> Vec<Other> {
        let (terrain, radius) = (self.terrain(), radius.clamp(0, MAX_RANGE));
        let (min, max) = (terrain.layout().min, terrain.layout().max);
        let centre = centre.clamp(min - 2 * MAX_RANGE, max + 2 * MAX_RANGE);
        let distance = |pose: &Pose| distance_squared(pose.position.truncate(), centre);
        let mut bodies = self.bodies(centre - radius, centre + radius);
        bodies.retain(|pose| {
            distance(pose) <= i64::from(radius + pose.radius).pow(2)
                && terrain.is_in_sight(centre, pose.position.truncate())
        });
        bodies.extend(self.solids(centre, radius));
        bodies.sort_by_key(|pose| (distance(pose), pose.id));
        bodies.iter().map(|pose| self.other(pose)).collect()
    }

    /// The bodies that touch a cone from the origin towards `target`, nearest first. `degrees` is
    /// its whole opening, and is obeyed to within 3. Walls shield as they do from a circle.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, aim: IVec2) -> Outcome {
    /// // A sword's swing reaches the nearest three.
    /// for victim in ctx.as_seen().cone(aim, metres(2), 120).iter().take(3) {
    ///     ctx.signal(victim.id, Mail::Hit);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn cone(&self, target: IVec2, range: i32, degrees: u16) -> Vec<Other> {
        let (from, half) = (self.origin(), u32::from(degrees) * 128 / 360);
        let heading = bearing(target.saturating_sub(from));
        let mut bodies = self.circle(from, range);
        bodies.retain(|body| {
            let offset = body.position - from;
            // The half angle that the body itself covers. One around the origin covers all.
            let tangent = (offset.as_i64vec2().length_squared() - i64::from(body.radius).pow(2))
                .checked_isqrt();
            let covers =
                tangent.map_or(128, |tangent| bearing(IVec2::new(tangent as i32, body.radius)));
            u32::from(turn(bearing(offset), heading)) <= half + u32::from(covers)
        });
        bodies
    }

    /// Checks a client's claim to have hit `victim` at `point`: the point was on that body, within
    /// `range` of the origin, with no wall in between. Other bodies in the way do not matter.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, victim: EntityId, point: IVec2) -> Outcome {
    /// if ctx.as_seen().confirms(victim, point, metres(30)) {
    ///     ctx.signal(victim, Mail::Hit);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn confirms(&self, victim: EntityId, point: IVec2, range: i32) -> bool {
        let is_solid_hit = || {
            let mut near =
                self.terrain().solids_in(point - GRACE_MM as i32, point + GRACE_MM as i32);
            near.any(|(id, solid)| id == victim.0 && self.reaches(self.origin(), point, solid))
                && self.solid_pose(victim.0, point).is_some()
        };
        distance_squared(point, self.origin()) <= i64::from(range.clamp(0, MAX_RANGE)).pow(2)
            && (self.terrain().ray(self.origin(), point).is_none()
                && self.bodies(point, point).iter().any(|pose| pose.id == victim)
                || is_solid_hit())
    }

    /// The solids and tiles that were on that screen.
    fn terrain(&self) -> TerrainView<'a> {
        self.run.terrain().on(self.time.floor().0 + 1)
    }

    fn other(&self, pose: &Pose) -> Other {
        let HandlerRun { view, space, .. } = self.run;
        let segment = view.find_within(*space, pose.id, pose.position.truncate(), i32::MAX);
        Other::of(pose, segment.map_or(IVec3::ZERO, |it| it.velocity_at(view.latest())), view)
    }

    /// A solid entity, if it is still there and shots can hit it.
    fn solid_pose(&self, id: u64, near: IVec2) -> Option<Pose> {
        let HandlerRun { view, space, .. } = self.run;
        let pose = view.find(view.latest(), *space, EntityId(id), near);
        pose.filter(|it| it.is_solid && it.hittable && it.id != self.run.id)
    }

    /// Whether nothing else shields a point of a solid. One on its corner is also on its neighbour's.
    fn reaches(&self, from: IVec2, point: IVec2, solid: &Solid) -> bool {
        let before = point + with_length(from - point, GRACE_MM as i32);
        solid.blocks && self.terrain().cast(from, before, |other| other != solid).is_none()
    }

    /// The solid entities that touch a circle, and are not shielded from its centre.
    fn solids(&self, centre: IVec2, radius: i32) -> Vec<Pose> {
        let mut near = Vec::from_iter(self.terrain().solids_in(centre - radius, centre + radius));
        near.sort_unstable_by_key(|&(id, _)| id);
        near.dedup_by_key(|&mut (id, _)| id);
        self.run.charge(near.len() as u32);
        let touched = near.into_iter().filter_map(|(id, solid)| {
            let point = solid.nearest_point(centre);
            let is_touched = distance_squared(point, centre) <= i64::from(radius).pow(2);
            (is_touched && self.reaches(centre, point, solid))
                .then(|| self.solid_pose(id, point))?
        });
        touched.collect()
    }

    fn spans(&self, pose: &Pose, level: i32) -> bool {
        let height = self.run.view.rules.kind(pose.kind).body.height;
        (pose.position.z..=pose.position.z.saturating_add(height)).contains(&level)
    }

    /// Where a body was at `time`, given its pose on the tick at or before that.
    fn position(&self, pose: &Pose, time: Moment) -> IVec3 {
        let HandlerRun { view, space, .. } = self.run;
        match view.find(time.ceil(), *space, pose.id, pose.position.truncate()) {
            Some(next) if next.snaps == pose.snaps => {
                between(pose.position, next.position, time.fraction())
            }
            _ => pose.position,
        }
    }

    /// The bodies other than solids that may touch a box, each where it was drawn.
    fn bodies(&self, min: IVec2, max: IVec2) -> Vec<Pose> {
        let HandlerRun { view, space, client_view, .. } = self.run;
        let drawn_elsewhere =
            client_view.as_ref().map_or(&[][..], |client_view| &client_view.drawn_elsewhere);
        let margin = view.history.reach() + GRACE_MM as i32;
        let tick = self.time.floor();
        let accurate = self
            .run
            .within(tick, min - margin, max + margin)
            .map(|segment| segment.pose_at(tick))
            .filter(|pose| drawn_elsewhere.binary_search_by_key(&pose.id, |&(id, _)| id).is_err())
            .filter(|pose| self.was_shown(pose))
            .map(|pose| Pose { position: self.position(&pose, self.time), ..pose });
        let as_drawn = drawn_elsewhere.iter().filter_map(|&(id, position)| {
            Some(Pose { position, ..view.find(tick, *space, id, position.truncate())? })
        });
        let touches = |pose: &Pose| {
            let at = pose.position.truncate();
            distance_squared(at, at.clamp(min, max)) <= (i64::from(pose.radius) + GRACE_MM).pow(2)
        };
        let is_unchanged = |pose: &Pose| {
            let now = view.find(view.latest(), *space, pose.id, pose.position.truncate());
            now.is_some_and(|now| now.discontinuities == pose.discontinuities)
        };
        let others = accurate
            .chain(as_drawn)
            .filter(|pose| pose.id != self.run.id && pose.id != self.shooter);
        others
            .filter(|pose| pose.hittable && !pose.is_solid && touches(pose) && is_unchanged(pose))
            .collect()
    }

    fn was_shown(&self, pose: &Pose) -> bool {
        match self.shown {
            None => true,
            Some(VisibleSet::Only(ids)) => ids.binary_search(&pose.id).is_ok(),
            Some(VisibleSet::Within(radius, except)) => {
                let is_within = |centre| {
                    distance_squared(pose.position.truncate(), centre) <= i64::from(*radius).pow(2)
                };
                self.centre.is_some_and(is_within) && except.binary_search(&pose.id).is_err()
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
