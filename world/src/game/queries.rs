//! What a handler can find out about the world around it.

use glam::IVec2;
use serde::Serialize;
use zonecast_maths::geometry::{distance_squared, length};
use zonecast_protocol::EntityId;

use super::context::Context;
use crate::characters::Found;
use crate::combat::{Lag, Seen};
use crate::handler::{HandlerRun, Other};

impl<M: Serialize> Context<'_, M> {
    /// The other entities whose centres are within `radius`, nearest first.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Heal(u16) }
    /// # fn handler(ctx: &mut Context<Mail>) -> Outcome {
    /// for other in ctx.nearby(metres(8)).iter().take(5) {
    ///     ctx.signal(other.id, Mail::Heal(20));
    /// }
    /// # Ok(()) }
    /// ```
    pub fn nearby(&self, radius: i32) -> Vec<Other> {
        let (HandlerRun { view, id, .. }, here) = (&*self.run, self.position());
        let reach = IVec2::splat(radius);
        let poses =
            self.run.within(view.latest(), here.saturating_sub(reach), here.saturating_add(reach));
        let mut found: Vec<_> = poses
            .filter(|pose| pose.id != *id && pose.is_spawned())
            .filter(|pose| {
                distance_squared(pose.position.truncate(), here) <= i64::from(radius).pow(2)
            })
            .map(|pose| Other::of(&pose, view))
            .collect();
        found.sort_by_key(|other| (distance_squared(other.position, here), other.id));
        found
    }

    /// The entity with this id, if it is on this map and within a zone's width.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, id: EntityId) -> Outcome {
    /// let target = ctx.find(id).ok_or("it is gone")?;
    /// ctx.face(target.position - ctx.position());
    /// # Ok(()) }
    /// ```
    pub fn find(&self, id: EntityId) -> Option<Other> {
        let HandlerRun { view, space, .. } = &*self.run;
        let pose = view.find(view.latest(), *space, id, self.position());
        pose.filter(|pose| pose.is_spawned()).map(|pose| Other::of(&pose, view))
    }

    /// The character that its player called `name`, in any letter case, wherever it is and whether
    /// or not it is online. A name that only looks like it is not found. Nor is one that several
    /// characters have, so that none gets another's mail: `Ada#12` finds the Ada whose id is 12.
    ///
    /// ```
    /// # use zonecast::{Context, Outcome};
    /// # fn send_gift(name: &str, ctx: &mut Context<u32>) -> Outcome {
    /// let friend = ctx.find_character(name).ok_or("nobody has that name")?;
    /// ctx.send(friend.id, 10);
    /// # Ok(()) }
    /// ```
    pub fn find_character(&self, name: &str) -> Option<Found> {
        <[Found; 1]>::try_from(self.run.view.names.find(name)).ok().map(|[only]| only)
    }

    /// Whether any character has this name, also if [`Context::find_character`] finds none because
    /// several do.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn name_pet(name: &str, ctx: &mut Context<()>) -> Outcome {
    /// if ctx.is_character_name(name) {
    ///     return refuse("a pet cannot have a player's name");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn is_character_name(&self, name: &str) -> bool {
        !self.run.view.names.find(name).is_empty()
    }

    /// How far this entity is from `point`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, chest: Other) -> Outcome {
    /// if ctx.distance_to(chest.position) > metres(2) {
    ///     return refuse("out of reach");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn distance_to(&self, point: IVec2) -> i32 {
        length(point.as_i64vec2() - self.position().as_i64vec2()).try_into().unwrap_or(i32::MAX)
    }

    /// Whether no wall stands between this entity and `point`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, to: IVec2) -> Outcome {
    /// if ctx.distance_to(to) > metres(15) || !ctx.can_see(to) {
    ///     return refuse("you cannot blink there");
    /// }
    /// ctx.teleport(to);
    /// # Ok(()) }
    /// ```
    pub fn can_see(&self, point: IVec2) -> bool {
        let terrain = &self.run.map().terrain;
        let on_map = point.clamp(terrain.layout().min, terrain.layout().max) == point;
        on_map && terrain.ray(self.position(), point).is_none()
    }

    /// Whether `point` is inside a landmark with this tag.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// if ctx.is_within("sanctuary", ctx.position()) {
    ///     return refuse("no fighting here");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn is_within(&self, tag: &str, point: IVec2) -> bool {
        self.run.map().terrain.layout().landmarks.iter().any(|landmark| {
            landmark.tag == tag
                && distance_squared(landmark.at, point) <= i64::from(landmark.radius).pow(2)
        })
    }

    /// The world as the player saw it on giving the command being handled, for judging shots. In
    /// other handlers, it is the world at the end of the last tick, hidden entities included.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, aim: IVec2) -> Outcome {
    /// if let Some(victim) = ctx.as_seen().ray(aim, metres(40)).hit {
    ///     ctx.signal(victim.id, Mail::Hit);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn as_seen(&self) -> Seen<'_> {
        Seen::new(self.run)
    }

    /// The world as a player with this lag is seeing it now, from where this entity stands. It
    /// leaves out that player, and whoever was hidden from it when the lag was taken. Positions are
    /// the true ones at that time, which is what the player is about to be sent.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, lag: Lag) -> Outcome {
    /// // A grenade goes off, and hits those whom its thrower sees beside it.
    /// for victim in ctx.as_seen_with(&lag).circle(ctx.position(), metres(4)) {
    ///     ctx.signal(victim.id, Mail::Hit);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn as_seen_with<'s>(&'s self, lag: &'s Lag) -> Seen<'s> {
        Seen::lagging(self.run, lag)
    }
}
