//! `LiveEntity`: one entity as its zone holds it, and the changes that it publishes and saves. It is everything
//! there is to know about a live entity, so handing it to another zone is a plain move.

use std::hash::BuildHasher;
use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use zonecast_maths::prefetch;
use zonecast_protocol::changes::{Audience, Batch, Change, Private, PublishedEvent};
use zonecast_protocol::downstream::Verdict;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::recorded::{EntitySnapshot, Shape};
use zonecast_protocol::saved::{EntityMeta, Record, Timer, Timers, Topic, TransformDelta};
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{EntityId, Group, KindId, Named, Raw, SessionKey, Space, Tick};

use super::controller::PlayerController;
use crate::rules::{Mismatch, RuleTables, Visibility};
use crate::space::{
    Area, BodyState, PathFollower, Pose, PoseStatus, Segment, free_if_shut_in, walls_at,
};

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
    /// Whether it waits to be spawned.
    pub is_spawn_pending: bool,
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
    /// Whether its heading or its timers have changed, for which a [`TransformDelta`] will do.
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
    pub fn new(
        rules: &RuleTables,
        space: Space,
        id: EntityId,
        kind: KindId,
        fields: Arc<[Raw]>,
        at: IVec2,
    ) -> LiveEntity {
        let (map, is_character) = (rules.map(space), kind == rules.character.0);
        let at = map.spot(at, rules.movement(kind).radius);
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
            body: rules.body(kind, at),
            fields,
            timers: Timers::new(),
            controller: None,
            meta: Arc::new(meta),
            follower: None,
            destination: None,
            is_spawn_pending: false,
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

    /// Brings a saved entity back. If the map has changed under it, it moves to the nearest free place,
    /// and a character who has been shut in moves to a start.
    pub fn load(
        rules: &RuleTables,
        space: Space,
        record: Record,
    ) -> Result<LiveEntity, Vec<Mismatch>> {
        let (kind, fields) = check_record(rules, &record)?;
        let (map, at) = (rules.map(space), record.position.truncate());
        let mut entity = LiveEntity::new(rules, space, record.id, kind, fields, at);
        let body = &mut entity.body;
        let saved = BodyState {
            movement: record.movement.unwrap_or(body.movement),
            hittable: record.hittable,
            ..body.clone()
        };
        let mut meta = EntityMeta {
            is_placed: Some(rules.is_placed(&record)),
            own_body: record.entity_meta.own_body.or(Some(saved.differences(body))),
            ..EntityMeta::clone(&record.entity_meta)
        };
        body.take_parts(&saved, meta.own_body.unwrap_or_default());
        (body.intent.facing, body.intent.direction) = (record.facing, record.direction);
        let mut ground = map.spot(at, body.movement.radius);
        if record.character.is_some() {
            ground = free_if_shut_in(map, record.id, ground, body.movement.radius, &mut meta.walls);
        }
        body.kinetics.position = ground.extend(0);
        entity.is_outdated = meta != *record.entity_meta;
        entity.unsaved = ground != at
            || record.map != map.name
            || entity.is_outdated && record.character.is_some();
        entity.is_loaded = true;
        entity.is_spawn_pending = record.timers.iter().any(|timer| timer.topic == Topic::Spawn);
        (entity.timers, entity.meta) = (record.timers.into_iter().collect(), Arc::new(meta));
        entity.controller =
            record.character.map(|character| Box::new(PlayerController::new(character)));
        Ok(entity)
    }

    pub fn record(&mut self, rules: &RuleTables, space: Space) -> Record {
        let (kind, TransformDelta { position, facing, direction, timers }) =
            (rules.kind(self.kind), self.delta());
        (self.unsaved, self.is_outdated) = (false, false);
        Record {
            id: self.id,
            kind: kind.name.clone(),
            version: rules.migrations.version(),
            map: rules.map(space).name.clone(),
            instance: space.instance,
            position,
            facing,
            direction,
            movement: Some(self.body.movement).filter(|own| *own != rules.movement(self.kind)),
            hittable: self.body.hittable,
            state: kind.to_saved(&self.fields),
            entity_meta: self.meta.clone(),
            timers: timers.into_vec(),
            character: self.controller.as_ref().map(|it| it.character.clone()),
        }
    }

    /// Its record at the end of `now`, with its unsaved fields too.
    pub fn inspect(&self, rules: &RuleTables, space: Space, now: Tick) -> Record {
        let record = self.clone().record(rules, space);
        let names = rules.kind(self.kind).fields.iter().map(|field| field.name);
        let position = self.ground_at(now).extend(record.position.z);
        Record { position, state: Raw::of_map(names.zip(&*self.fields)), ..record }
    }

    pub fn delta(&mut self) -> TransformDelta {
        (self.steered, self.moved_since_save) = (false, false);
        TransformDelta {
            position: self.body.position(),
            facing: self.body.intent.facing,
            direction: if self.controller.is_some() {
                IVec2::ZERO
            } else {
                self.body.intent.direction
            },
            timers: self.timers.clone(),
        }
    }

    /// Adds what the disk lacks of it to the tick's commit.
    pub fn save(&mut self, rules: &RuleTables, checkpoint: bool, batch: &mut Batch) {
        let is_wanted = std::mem::take(&mut self.has_acted) || checkpoint;
        if self.unsaved {
            batch.saves.push((self.id, Some(self.record(rules, batch.zone.space))));
        } else if is_wanted && self.steered || checkpoint && self.moved_since_save {
            batch.deltas.push((self.id, self.delta()));
        }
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
        let status = match (self.is_spawn_pending, &self.meta.visible_to) {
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
            hittable,
            snaps,
            discontinuities,
            status,
        }
    }

    /// Keeps it out of the world until a tick.
    pub fn delay_spawn(&mut self, due: Tick) {
        self.is_spawn_pending = true;
        self.set_timer(Timer { due, topic: Topic::Spawn, mail: Raw::nil() });
    }

    /// Puts it at a point of another map, or of the same one, as if it were new there.
    pub fn travel_to(&mut self, at: IVec2, now: Tick) {
        Arc::make_mut(&mut self.meta).arrived = now;
        self.body.teleport(at);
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
        self.unsaved = true;
        if after.goal != before.goal {
            self.follower = None;
        }
        if after.visible_to != before.visible_to {
            batch.changes.push(Change::VisibleTo(self.id, after.visible_to.clone()));
        }
        if (&after.groups, after.party) != (&before.groups, before.party) {
            self.send_private(Private::Groups(self.groups()), batch);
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

    /// The engine's own timers are one to a topic: the first that is set stands.
    pub fn set_timer(&mut self, timer: Timer) {
        if timer.topic != Topic::Game && self.timers.iter().any(|set| set.topic == timer.topic) {
            return;
        }
        self.timers.insert(self.timers.partition_point(|other| other.due <= timer.due), timer);
        self.steered = true;
    }

    /// Takes the timers that are due.
    pub fn take_due_timers(&mut self, now: Tick, each: impl FnMut(Timer)) {
        let count = self.timers.iter().take_while(|timer| timer.due <= now).count();
        if count == 0 {
            return;
        }
        if self.timers[..count].iter().any(|timer| timer.topic == Topic::Spawn) {
            (self.is_spawn_pending, self.needs_publishing) = (false, true);
        }
        self.timers.drain(..count).for_each(each);
        self.steered = true;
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
                Visibility::Public => batch.changes.push(Change::Field(self.id, number, value)),
                Visibility::Owner => {
                    self.send_private(Private::Field { field: number, value, saved }, batch)
                }
                Visibility::Server => {}
            }
        }
        self.fields = fields;
    }
}

/// A record's kind and fields, if the game can read it without losing anything.
pub(crate) fn check_record(
    rules: &RuleTables,
    record: &Record,
) -> Result<(KindId, Arc<[Raw]>), Vec<Mismatch>> {
    // It is ahead of the world if a later game was stopped in the middle of a migration.
    rules.migrations.check_reach(record.version).map_err(|cause| vec![Mismatch::other(cause)])?;
    if record.entity_meta.rate != rules.rate {
        let saved = record.entity_meta.rate.per_second();
        return Err(vec![Mismatch::other(format!(
            "a change to {saved} ticks a second was cut short: start once at that rate to finish it"
        ))]);
    }
    let kind =
        rules.kind_named(&record.kind).ok_or_else(|| vec![Mismatch::lost_kind(&record.kind)])?;
    if record.character.is_some() && kind != rules.character.0 {
        let cause = "it is a player's character, and this is no longer the players' kind";
        return Err(vec![Mismatch::other(cause.into())]);
    }
    let timers = record.timers.iter().filter(|timer| timer.topic == Topic::Game);
    let errors = timers.filter_map(|timer| (rules.kind(kind).check_mail)(&timer.mail).err());
    let mismatches: Vec<_> =
        errors.map(|it| Mismatch::changed_mail("a timer's mail", &it)).collect();
    match rules.kind(kind).restore(&record.state) {
        Ok(fields) if mismatches.is_empty() => Ok((kind, fields)),
        restored => Err([restored.err().unwrap_or_default(), mismatches].concat()),
    }
}
