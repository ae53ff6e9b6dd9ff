//! `LiveEntity`: one entity as its zone holds it, and the changes that it publishes and saves. It is everything
//! there is to know about a live entity, so handing it to another zone is a plain move.

use std::hash::BuildHasher;
use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use zonecast_maths::prefetch;
use zonecast_protocol::changes::{Audience, Batch, Change, Footprint, Private, PublishedEvent};
use zonecast_protocol::motion::Motion;
use zonecast_protocol::recorded::{EntitySnapshot, Shape};
use zonecast_protocol::saved::{EntityMeta, ReplyTo, Timer, Timers, Topic};
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{
    EntityId, Group, KindId, Named, Raw, SessionKey, Space, Tick, Verdict, ZoneKey,
};

use super::controller::PlayerController;
use crate::rules::{EDIT_FIELD, RuleTables, Visibility};
use crate::space::{Area, BodyState, PathFollower, Placed, Pose, PoseStatus, Segment, walls_at};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LiveEntity {
    pub id: EntityId,
    pub kind: KindId,
    pub body: BodyState,
    /// The entity's fields as of its last handler. Its actor owns the state they encode.
    pub fields: Arc<[Raw]>,
    /// Soonest first.
    #[serde(with = "zonecast_protocol::saved::timer_list")]
    pub timers: Timers,
    pub controller: Option<Box<PlayerController>>,
    pub meta: Arc<EntityMeta>,
    /// The path to its goal.
    pub follower: Option<Box<PathFollower>>,
    /// Where it goes at the end of this tick.
    pub destination: Option<(Space, IVec2)>,
    /// Whether it waits to be spawned, or only carries an edit of tiles.
    pub is_spawn_pending: bool,
    /// Whether it is a square of tiles.
    pub is_tiles: bool,
    /// As observers have it; `None` if it has never done anything to the terrain.
    pub footprint: Option<Box<Footprint>>,
    /// Whether its public state may have changed since that was last written.
    pub is_restated: bool,
    /// Whether it has been put where it stands by something that knows nothing of solids and tiles.
    pub needs_spot: bool,
    /// Whether it keeps apart, and other bodies changed its last step.
    pub is_jostled: bool,
    /// Whether it has just come from the disk, and so the players that were near it have gone.
    pub is_loaded: bool,
    /// The motion that observers have; `None` until it is first published.
    pub published: Option<Motion>,
    pub(super) published_snaps: u8,
    /// What history has of it; `None` until that is first written.
    pub segment: Option<Segment>,
    /// `body` is as it was at the end of this tick. Since then it has followed `published` by dead reckoning.
    pub simulated_to: Tick,
    /// When it next needs attention, if it is left alone. That may be too early, but never too late.
    pub due: Tick,
    /// Whether something has changed that belongs in this tick's commit.
    pub unsaved: bool,
    /// Whether its record lacks only what an earlier release did not save. That can wait for its turn.
    pub is_outdated: bool,
    /// Whether its heading or its timers have changed, for which a `TransformDelta` will do.
    pub(super) steered: bool,
    /// Whether a handler on this tick has done more than follow a timer by steering and setting timers. One
    /// that has not may wait for a checkpoint, since running it again after a crash repeats nothing.
    pub has_acted: bool,
    /// Whether it has moved since it was saved. That waits for a checkpoint.
    pub(super) moved_since_save: bool,
    /// Whether observers need all of it, not only its changes.
    pub needs_publishing: bool,
    pub despawned: bool,
    /// Whether it may have changed since its checksum was last recorded.
    pub unchecked: bool,
}

impl LiveEntity {
    /// The zone of `space` that it belongs in.
    pub fn zone_in(&self, space: Space, rules: &RuleTables, is_clustered: bool) -> ZoneKey {
        match is_clustered && space == rules.nowhere() && !rules.kind(self.kind).is_singleton {
            true => rules.shard_zone(self.id),
            false => rules.zone_at(space, self.body.ground()),
        }
    }

    pub fn new(
        rules: &RuleTables,
        space: Space,
        id: EntityId,
        kind: KindId,
        fields: Arc<[Raw]>,
        at: IVec2,
    ) -> LiveEntity {
        let (map, is_character) = (rules.map(space), kind == rules.character.0);
        let is_tiles = Some(kind) == rules.tiles_kind;
        let mut body = rules.body(kind, at);
        let at = body.place_for(at, &map.terrain.view());
        body.kinetics.position = at.extend(0);
        let meta = EntityMeta {
            home: at,
            is_placed: Some(false),
            own_body: Some(0),
            walls: is_character.then(|| walls_at(map, at)),
            rate: rules.rate,
            ..EntityMeta::default()
        };
        LiveEntity {
            id,
            kind,
            body,
            is_spawn_pending: is_tiles && fields[EDIT_FIELD] != Raw::nil(),
            fields,
            timers: Timers::new(),
            controller: None,
            meta: Arc::new(meta),
            follower: None,
            destination: None,
            is_tiles,
            footprint: None,
            is_restated: true,
            needs_spot: true,
            is_jostled: false,
            is_loaded: false,
            published: None,
            published_snaps: 0,
            segment: None,
            simulated_to: Tick(0),
            due: Tick(0),
            unsaved: true,
            is_outdated: false,
            steered: false,
            has_acted: false,
            moved_since_save: false,
            needs_publishing: true,
            despawned: false,
            unchecked: true,
        }
    }

    /// One that a map starts with.
    pub fn placed(rules: &RuleTables, space: Space, id: EntityId, placed: Placed) -> LiveEntity {
        let mut entity = LiveEntity::new(rules, space, id, placed.kind, placed.fields, placed.at);
        let meta = Arc::make_mut(&mut entity.meta);
        (meta.is_placed, meta.object) =
            (Some(true), placed.object.filter(|_| space.instance == 0).map(Box::new));
        entity
    }

    /// Whether the next checkpoint has to save it or record its checksum, even if it is left alone.
    pub fn awaits_checkpoint(&self) -> bool {
        let is_behind = self.steered || self.moved_since_save || self.is_outdated;
        is_behind || self.unchecked || self.step() != IVec2::ZERO
    }

    /// Starts to fetch what it keeps elsewhere.
    pub fn prefetch(&self) {
        prefetch(&*self.meta);
        prefetch(&*self.fields);
        self.controller.iter().for_each(|controller| prefetch(&**controller));
    }

    pub fn pose(&self) -> Pose {
        let BodyState { movement, hittable, snaps, discontinuities, .. } = self.body;
        let (id, kind, position) = (self.id, self.kind, self.body.position());
        let status = match (self.is_spawn_pending || self.is_tiles, &self.meta.visible_to) {
            (true, _) => PoseStatus::SpawnPending,
            (false, Some(_)) => PoseStatus::Hidden,
            (false, None) => PoseStatus::Shown,
        };
        let hittable = hittable && !self.is_spawn_pending;
        Pose {
            id,
            kind,
            position,
            radius: movement.radius,
            facing: self.body.intent.facing,
            is_solid: self.has_solid(),
            hittable,
            snaps,
            discontinuities,
            status,
        }
    }

    /// Keeps it out of the world until a tick.
    pub fn delay_spawn(&mut self, due: Tick) {
        self.is_spawn_pending = true;
        self.set_timer(Timer::new(due, Topic::Spawn, Raw::nil()));
    }

    /// Puts it at a point of another map, or of the same one, as if it were new there.
    pub fn travel_to(&mut self, at: IVec2, now: Tick) {
        Arc::make_mut(&mut self.meta).arrived = now;
        self.body.teleport(at);
        self.needs_spot = true;
        (self.body.intent.direction, self.body.effects) = (IVec2::ZERO, None);
        self.drop_goal();
        (self.published, self.segment, self.unsaved) = (None, None, true);
        if let Some(controller) = &mut self.controller {
            controller.triggers.forget_areas();
            controller.invalidate_prediction();
        }
    }

    /// Notes that it has left an area. Returns false if it never entered that.
    pub fn exit_area(&mut self, area: &Area) -> bool {
        let is_it = |(tag, name): &(String, String)| (tag, name) == (&area.tag, &area.name);
        let index = self.meta.areas.iter().position(is_it);
        self.unsaved |= index.is_some();
        index.map(|index| Arc::make_mut(&mut self.meta).areas.remove(index)).is_some()
    }

    /// Notes that a player has gone, if not `is_near`. Returns whether it did not know that.
    pub fn note_proximity(&mut self, player: EntityId, is_near: bool) -> bool {
        let known = self.meta.near.binary_search(&player);
        if let (Ok(index), false) = (known, is_near) {
            Arc::make_mut(&mut self.meta).near.remove(index);
            self.unsaved = true;
        }
        known.is_ok() != is_near
    }

    pub fn drop_goal(&mut self) {
        if self.meta.goal.is_some() {
            (Arc::make_mut(&mut self.meta).goal, self.follower, self.unsaved) = (None, None, true);
        }
    }

    pub fn controller_mut(&mut self) -> &mut PlayerController {
        self.controller.as_mut().expect("it is a character")
    }

    /// The session that plays it, if it is a character and someone is logged in.
    pub fn session(&self) -> Option<SessionKey> {
        self.controller.as_ref()?.session
    }

    /// Whether it is a character that goes offline on the tick `now`.
    pub fn is_going_offline(&self, now: Tick) -> bool {
        self.controller.as_ref().is_some_and(|it| it.is_offline(now))
    }

    /// The groups that it is in.
    pub fn groups(&self) -> Vec<Group> {
        let EntityMeta { groups, party, .. } = &*self.meta;
        groups.iter().copied().chain(*party).chain([self.id.into()]).collect()
    }

    /// Takes what a handler left of these, and publishes what has changed.
    pub fn set_meta(&mut self, meta: Arc<EntityMeta>, batch: &mut Batch) {
        if meta == self.meta {
            return;
        }
        let before = std::mem::replace(&mut self.meta, meta);
        let after = &*self.meta;
        (self.unsaved, self.is_restated) = (true, true);
        if after.goal != before.goal {
            self.follower = None;
        }
        if after.visible_to != before.visible_to {
            batch.changes.push(Change::VisibleTo(self.id, after.visible_to.clone()));
        }
        if (&after.groups, after.party) != (&before.groups, before.party) {
            self.send_private(Private::Groups(self.groups()), batch);
            // Other doors are open to it.
            self.controller.iter_mut().for_each(|it| it.invalidate_prediction());
        }
    }

    /// How a recording shows it on the tick `now`.
    pub fn snapshot(&self, space: Space, now: Tick) -> EntitySnapshot {
        let standing = Motion { tick: now, position: self.body.position(), ..Motion::default() };
        EntitySnapshot {
            kind: self.kind,
            character: self.controller.is_some(),
            space,
            motion: self.published.unwrap_or(standing),
            shape: Shape { hittable: self.pose().hittable, ..self.body.shape() },
            fields: self.fields.clone(),
        }
    }

    pub fn checksum(&self) -> u32 {
        let calls = self.controller.as_ref().map(|p| (p.character.stream, p.character.last_call));
        FxBuildHasher.hash_one((&self.body, &self.fields, &self.timers[..], &self.meta, calls))
            as u32
    }

    /// Tells the player something, if one is logged in.
    pub fn send_private(&self, private: Private, batch: &mut Batch) {
        if let Some(session) = self.session() {
            batch.urgent |= private.waits_for_disk();
            batch.private.push((session, private));
        }
    }

    /// Sends its player one of the engine's own events.
    pub fn emit_to_player(&self, name: &str, data: Raw, batch: &mut Batch) {
        let (from, audience, event) =
            (self.id, Audience::Player(self.id), Named { name: name.into(), data });
        batch.changes.push(Change::Event(PublishedEvent { from, audience, reliable: true, event }));
    }

    /// Notes the result of its player's command, and tells the player.
    pub fn finish_command(&mut self, delivery: Delivery, verdict: Verdict, batch: &mut Batch) {
        self.unsaved |= matches!(delivery, Delivery::Durable { .. });
        if let Some(private) = self.controller_mut().finish_command(delivery, verdict) {
            self.send_private(private, batch);
        }
    }

    /// Takes another entity's answer to a command that it has forwarded.
    pub fn take_answer(&mut self, reply_to: ReplyTo, verdict: Verdict, batch: &mut Batch) {
        self.unsaved = true;
        if let Some(private) =
            self.controller.as_mut().and_then(|it| it.take_answer(reply_to, verdict))
        {
            self.send_private(private, batch);
        }
    }

    /// Its radius, unless that is its kind's.
    pub(super) fn own_radius(&self, rules: &RuleTables) -> Option<i32> {
        Some(self.body.movement.radius).filter(|&own| own != rules.movement(self.kind).radius)
    }

    /// Takes the body as a handler left it.
    pub fn set_body(&mut self, body: BodyState, rules: &RuleTables, batch: &mut Batch) {
        let before = std::mem::replace(&mut self.body, body.clone());
        if body.movement.radius != before.movement.radius {
            batch.changes.push(Change::Radius(self.id, self.own_radius(rules)));
        }
        if body.snaps != before.snaps {
            self.follower = None;
        }
        self.unsaved |=
            body.discontinuities != before.discontinuities || body.movement != before.movement;
        self.steered |= body.intent != before.intent;
        self.is_restated |= body.is_fixed && body != before;
        if let Some(controller) = self.controller.as_mut().filter(|_| body != before) {
            controller.invalidate_prediction();
        }
    }

    /// Takes the fields as a handler left them, and publishes those that changed.
    pub fn set_fields(&mut self, fields: Arc<[Raw]>, rules: &RuleTables, batch: &mut Batch) {
        for (index, field) in rules.kind(self.kind).fields.iter().enumerate() {
            if fields[index] == self.fields[index] {
                continue;
            }
            self.unsaved |= field.saved;
            let (number, value, saved) = (index as u8, fields[index].clone(), field.saved);
            match field.visibility {
                Visibility::Public => {
                    self.is_restated = true;
                    batch.changes.push(Change::Field(self.id, number, value))
                }
                Visibility::Owner => {
                    self.send_private(Private::Field { field: number, value, saved }, batch)
                }
                Visibility::Server => {}
            }
        }
        self.fields = fields;
    }
}
