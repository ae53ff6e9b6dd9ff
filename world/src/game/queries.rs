//! What a handler can find out about the world around it.

use glam::IVec2;
use serde::Serialize;
use zonecast_maths::geometry::{distance_squared, length};
use zonecast_protocol::{EntityId, Raw};

use super::context::Context;
use crate::characters::{Found, Ranked};
use crate::combat::{Lag, Seen};
use crate::handler::{HandlerRun, Other};
use crate::limits::cost;
use crate::rules::State;
use crate::space::Segment;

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
        let near =
            self.run.within(view.latest(), here.saturating_sub(reach), here.saturating_add(reach));
        let mut found: Vec<_> = near
            .filter(|it| it.pose.id != *id && it.pose.is_spawned())
            .filter(|it| {
                distance_squared(it.pose_at(view.latest()).position.truncate(), here)
                    <= i64::from(radius).pow(2)
            })
            .map(|it| self.other(it))
            .collect();
        found.sort_by_key(|other| (distance_squared(other.position, here), other.id));
        found
    }

    /// The entity with this id, if it is on this map and within 64 m. With a view radius over 54 m, that is
    /// the radius and 10 m more.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, id: EntityId) -> Outcome {
    /// let target = ctx.find(id).ok_or("it is gone")?;
    /// ctx.face(target.position - ctx.position());
    /// # Ok(()) }
    /// ```
    pub fn find(&self, id: EntityId) -> Option<Other> {
        self.find_within(id, i32::MAX)
    }

    /// Like [`Context::find`], if its centre is within `range`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, id: EntityId) -> Outcome {
    /// let chest = ctx.find_within(id, metres(2)).ok_or("out of reach")?;
    /// # Ok(()) }
    /// ```
    pub fn find_within(&self, id: EntityId, range: i32) -> Option<Other> {
        self.run
            .view
            .find_within(self.run.space, id, self.position(), range)
            .map(|it| self.other(&it))
    }

    fn other(&self, segment: &Segment) -> Other {
        let view = &self.run.view;
        Other::of(&segment.pose_at(view.latest()), segment.velocity_at(view.latest()), view)
    }

    /// Another entity's public fields as of the last tick, if it is an `E` that [`Context::find`] finds, or one
    /// without a body. The result has no other fields, so reading one does not compile.
    ///
    /// ```
    /// # use zonecast::*;
    /// #[derive(State, Default)]
    /// struct Hare {
    ///     #[state(public)]
    ///     hp: u16,
    ///     burrow: IVec2,
    /// }
    /// # fn handler(ctx: &mut Context<()>) {
    /// let hares = ctx.nearby(metres(20)).into_iter().filter_map(|it| Some((ctx.read::<Hare>(it.id)?.hp, it.id)));
    /// if let Some((_, weakest)) = hares.min() {
    ///     ctx.follow(weakest, metres(1));
    /// }
    /// # }
    /// ```
    ///
    /// ```compile_fail,E0609
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Hare { #[state(public)] hp: u16, burrow: IVec2 }
    /// # fn handler(ctx: &mut Context<()>, hare: EntityId) {
    /// ctx.read::<Hare>(hare).map(|it| it.burrow);
    /// # }
    /// ```
    pub fn read<E: State>(&self, id: impl Into<EntityId>) -> Option<E::Public> {
        E::read_public(self.public_fields(E::KIND, id.into())?).ok()
    }

    pub(crate) fn public_fields(&self, kind: &str, id: EntityId) -> Option<&[Raw]> {
        let HandlerRun { view, space, .. } = &*self.run;
        let state = view
            .public
            .get(view.rules.nowhere_zone(), id)
            .or_else(|| view.public.get(view.rules.shard_zone(id), id))
            .or_else(|| view.public.get(view.rules.zone_at(*space, self.find(id)?.position), id));
        let state = state.filter(|it| *view.rules.kind(it.kind).name == *kind)?;
        self.run.charge(cost::of_size(state.fields.iter().map(|it| it.bytes().len()).sum()));
        Some(&state.fields)
    }

    /// The first 100 of all characters, online or not, by a field that is listed with `Game::ranking`. It is up to
    /// about a second old. [`Ranked`] has an example.
    ///
    /// # Panics
    /// If the field is not listed.
    pub fn ranking(&self, field: &str) -> &[Ranked] {
        let view = &self.run.view;
        let ranking = view.rules.ranking_named(field);
        let ranking =
            ranking.unwrap_or_else(|| panic!("the game does not list `{field}` as a ranking"));
        view.global.leaders.get(ranking).map_or(&[], |leaders| leaders)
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

    /// Whether no wall or solid stands between this entity and `point`. One that holds `point` is itself in sight.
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
        let terrain = self.run.terrain();
        let on_map = point.clamp(terrain.layout().min, terrain.layout().max) == point;
        on_map && terrain.is_in_sight(self.position(), point)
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
