//! What a handler can do with its body.

use glam::IVec2;
use serde::Serialize;
use zonecast_maths::controller::{FULL, MAX_SPEED};
use zonecast_maths::geometry::{bearing, heading, length, with_length};
use zonecast_protocol::saved::Goal;
use zonecast_protocol::{EntityId, Space};

use super::context::Context;
use crate::handler::{HandlerEffect, HandlerRun};
use crate::limits::{MAX_INSTANCES, cost};
use crate::rules::{Outcome, refuse};
use crate::space::Body;

impl<M: Serialize> Context<'_, M> {
    /// Where this entity stands.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, camp: &mut Option<IVec2>) -> Outcome {
    /// *camp = Some(ctx.position());
    /// # Ok(()) }
    /// ```
    pub fn position(&self) -> IVec2 {
        self.run.body.ground()
    }

    /// How high above the ground its feet are.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn on_quake(ctx: &mut Context<()>, hp: &mut u16) {
    /// if ctx.height() == 0 {
    ///     *hp /= 2;
    /// }
    /// # }
    /// ```
    pub fn height(&self) -> i32 {
        self.run.body.position().z
    }

    /// Where it looks, as a direction that is 1,000 long.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) {
    /// let two_metres_ahead = ctx.position() + 2 * ctx.facing();
    /// # }
    /// ```
    pub fn facing(&self) -> IVec2 {
        with_length(heading(self.run.body.intent.facing), FULL)
    }

    /// How far it goes in a second, judged by its last step.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// if ctx.velocity() != IVec2::ZERO {
    ///     return refuse("stand still to fish");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn velocity(&self) -> IVec2 {
        self.find(self.id()).map_or(IVec2::ZERO, |me| me.velocity)
    }

    /// Where it was spawned.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// // A wolf gives up a chase that leads too far from its den.
    /// if ctx.distance_to(ctx.home()) > metres(30) {
    ///     ctx.walk_to(ctx.home());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn home(&self) -> IVec2 {
        self.run.meta.home
    }

    /// The name of the map that it is on.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// if ctx.map() != "arena" {
    ///     return refuse("duels are fought in the arena");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn map(&self) -> &str {
        &self.run.map().name
    }

    /// Walks at top speed in `direction`, and faces that way, until told otherwise. Zero stops.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, threat: Other) -> Outcome {
    /// ctx.walk(ctx.position() - threat.position);
    /// ctx.face(threat.position - ctx.position());
    /// # Ok(()) }
    /// ```
    pub fn walk(&mut self, direction: IVec2) {
        self.set_goal(None);
        self.run.body.intent.direction = with_length(direction, FULL);
        self.face(direction);
    }

    /// Walks around walls to `point`, or to the nearest place where it can stand, and then gets
    /// [`Entity::on_walked`](crate::game::Entity::on_walked). The search is spread over ticks, and
    /// the walk goes on after a restart.
    ///
    /// For a character this is click-to-move: its client is sent the way once, and walks it with
    /// prediction until its player steers. The hook runs only if there is no way; the character
    /// then walks to the nearest point that it can reach.
    ///
    /// ```
    /// # use zonecast::{Context, IVec2};
    /// # fn stroll(ctx: &mut Context<()>) {
    /// let mut roll = || ctx.random().range(-5000..=5000);
    /// let offset = IVec2::new(roll(), roll());
    /// ctx.walk_to(ctx.home() + offset);
    /// # }
    /// ```
    pub fn walk_to(&mut self, point: IVec2) {
        let radius = self.run.body.movement.radius;
        let spot = self.run.terrain().spot_towards(point, self.position(), radius, |_| true);
        self.run.charge(cost::PATH);
        self.set_goal(Some(Goal::Point(spot.unwrap_or(self.position()))));
    }

    /// Keeps within `distance` of another entity, around walls, until it is told to walk otherwise
    /// or loses that entity, which it does beyond the reach of [`Context::find`].
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, player: EntityId) -> Outcome {
    /// if ctx.following().is_none() {
    ///     ctx.follow(player, metres(1));
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    /// If this is a player's character.
    pub fn follow(&mut self, other: EntityId, distance: i32) {
        self.set_goal(Some(Goal::Entity(other, distance.max(0))));
    }

    /// Like [`Context::follow`], but it loses the entity once that is more than `range` away.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, thief: EntityId) {
    /// ctx.follow_within(thief, metres(1), metres(20));
    /// # }
    /// ```
    pub fn follow_within(&mut self, other: EntityId, distance: i32, range: i32) {
        self.set_goal(Some(Goal::EntityWithin(other, distance.max(0), range)));
    }

    /// The entity that this one follows.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Bite }
    /// # fn handler(ctx: &mut Context<Mail>) -> Outcome {
    /// let prey = ctx.following().and_then(|id| ctx.find(id));
    /// if let Some(prey) = prey.filter(|prey| ctx.distance_to(prey.position) < metres(2)) {
    ///     ctx.signal(prey.id, Mail::Bite);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn following(&self) -> Option<EntityId> {
        match self.run.meta.goal? {
            Goal::Entity(other, _) | Goal::EntityWithin(other, ..) => Some(other),
            Goal::Point(_) => None,
        }
    }

    fn set_goal(&mut self, goal: Option<Goal>) {
        let follows = !matches!(goal, None | Some(Goal::Point(_)));
        assert!(
            !follows || self.run.player_info.is_none(),
            "a player's character cannot be made to follow"
        );
        if self.run.meta.goal != goal {
            self.run.meta_mut().goal = goal;
        }
    }

    /// Goes to an entrance of a map at the end of this tick; `""` is any of its starts. On a
    /// private map that is the copy of this entity's [party](Context::set_party), or else its own.
    /// It refuses if there is no such map or entrance, or if that would take a new copy when there
    /// are 2,048.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// if ctx.map() == "town" {
    ///     ctx.travel("crypt", "stairs")?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn travel(&mut self, map: &str, entrance: &str) -> Outcome {
        let HandlerRun { view, meta, id, body, random, space, .. } = self.run;
        let (map, point) = view.rules.destination(map, entrance)?;
        (*space != view.rules.nowhere()).then_some(()).ok_or("it has no body to travel with")?;
        let (there, radius) = (&view.rules.maps[usize::from(map)], body.movement.radius);
        let at =
            point.map_or_else(|| there.start(radius, random), |point| there.spot(point, radius));
        let instance = match there.features.is_private {
            false => 0,
            true if space.map == map => space.instance,
            true => meta.party.unwrap_or((*id).into()).instance(),
        };
        let is_it = |(name, copy, _): &(_, u64, _)| *name == there.name && *copy == instance;
        let open = &view.instances;
        if instance != 0 && open.len() >= MAX_INSTANCES && !open.iter().any(is_it) {
            return refuse("too many private maps are open; try again later");
        }
        self.run.effects.push(HandlerEffect::Travel(Space { map, instance }, at));
        Ok(())
    }

    /// Looks in `direction`, unless it is zero.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, customer: Other) -> Outcome {
    /// ctx.face(customer.position - ctx.position());
    /// # Ok(()) }
    /// ```
    pub fn face(&mut self, direction: IVec2) {
        if direction != IVec2::ZERO {
            self.run.body.intent.facing = bearing(direction);
        }
    }

    /// Shoves the body about `distance` in `direction`, over the next half second. Walls stop it. A player's
    /// client eases into that.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, blast: IVec2) -> Outcome {
    /// ctx.push(ctx.position() - blast, metres(3));
    /// # Ok(()) }
    /// ```
    pub fn push(&mut self, direction: IVec2, distance: i32) {
        let context = self.run.view.step(self.run.terrain());
        let travel = |first: i32| {
            let steps =
                std::iter::successors(Some(IVec2::new(first, 0)), |&it| Some(context.fade(it)));
            steps.map(|it| it.x).take_while(|&it| it > 0).sum::<i32>()
        };
        // The greatest first step that does not go too far, bit by bit.
        let bits = (0..=MAX_SPEED.ilog2()).rev().map(|bit| 1 << bit);
        let first = bits.fold(0, |first, bit| {
            if travel(first | bit) <= distance.saturating_abs() { first | bit } else { first }
        });
        let push = self.run.body.kinetics.push + with_length(direction, first * distance.signum());
        let speed = length(push.as_i64vec2()).min(MAX_SPEED.into());
        self.run.body.kinetics.push = with_length(push, speed as i32);
    }

    /// Moves the body to `to` at once, or to the nearest place where it can stand. A solid one goes exactly there.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, camp: Option<IVec2>) -> Outcome {
    /// ctx.teleport(camp.ok_or("you have made no camp")?);
    /// # Ok(()) }
    /// ```
    pub fn teleport(&mut self, to: IVec2) {
        let spot = self.run.body.place_for(to, &self.run.terrain());
        self.run.body.teleport(spot);
    }

    /// One of the map's starting points, at random.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, hp: &mut u16) -> Outcome {
    /// if *hp == 0 {
    ///     *hp = 100;
    ///     let start = ctx.start_point();
    ///     ctx.teleport(start);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn start_point(&mut self) -> IVec2 {
        let HandlerRun { view, space, body, random, .. } = self.run;
        view.rules.map(*space).start(body.movement.radius, random)
    }

    /// Gives this entity another body, such as `Self::BODY.speed(0).hittable(false)` while it is
    /// dead. That also makes it [solid](Context::set_solid) or not, as `body` is. Its height, and whether it flies or keeps apart, stay as its kind has them. The parts that differ from its kind's are saved, and
    /// the rest follow the kind when a later build changes that.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// ctx.set_body(Body::new().speed(0).hittable(false));
    /// # Ok(()) }
    /// ```
    pub fn set_body(&mut self, body: Body) {
        let (movement, before) =
            (body.movement(self.run.view.rules.rate), self.run.body.movement.radius);
        if movement.radius > before && !self.run.body.is_fixed && self.run.terrain().is_edited() {
            let spot = self.run.terrain().make_room(self.position(), before, movement.radius);
            self.run.body.kinetics.position = spot.extend(self.height());
        }
        self.run.body.movement = movement;
        let usual = self.run.view.rules.kind(self.run.kind).body.half_size;
        self.change_solid(|own| own.half_size = Some(body.half_size).filter(|it| *it != usual));
        self.set_solid(body.is_solid);
        self.run.body.set_hittable(body.hittable);
        let own = self.run.body.differences(&self.run.view.rules.body(self.run.kind, IVec2::ZERO));
        if self.run.meta.own_body != Some(own) {
            self.run.meta_mut().own_body = Some(own);
        }
    }
}
