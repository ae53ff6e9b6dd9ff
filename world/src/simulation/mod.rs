//! The parts of a world that every entity passes through: the directory, the zones' schedule, the maps,
//! the mail and the commit in progress. Each owns its state. [`Simulation`] holds them, and has the few
//! steps that must change several at once, such as an entity's entering or leaving.

mod commits;
mod directory;
mod maps;

use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::Random;
use zonecast_protocol::changes::Audience;
use zonecast_protocol::cluster::{HandoffState, Placement};
use zonecast_protocol::link::Netcode;
use zonecast_protocol::recorded::Fact;
use zonecast_protocol::saved::Meta;
use zonecast_protocol::{EntityId, Named, Raw, Space, Tick, ZoneKey, pack};

use self::commits::Commits;
use self::directory::EntityDirectory;
pub(crate) use self::maps::{Maps, list_instances};
use crate::entity::LiveEntity;
use crate::input::{TickInput, WorldInput, ZoneInput};
use crate::mail::MailQueue;
use crate::rules::RunningScript;
use crate::setup::Rules;
use crate::space::{History, Placed, PublicState, PublicStates, Segment};
use crate::zone::{FactLog, ZoneInbox, ZoneReport, ZoneScheduler};

/// History is kept this many ticks past the rewind limit, for low frame rates and for commands that
/// were delayed on the way.
const HISTORY_SLACK: u64 = 4;

/// In a cluster, a character that comes without its session stays at least this long, for that to find it.
const SESSION_GRACE: Duration = Duration::from_secs(5);

/// How far a session has got in a cluster. It is handed off with the character.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SessionProgress {
    /// How often the character has changed worlds.
    pub hop: u64,
    /// The number of the last input or command that was taken.
    pub taken: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum OperatorEvent {
    Announcement { text: String },
}

#[derive(Debug)]
pub(crate) struct Simulation {
    pub rules: Arc<Rules>,
    pub script: Option<RunningScript>,
    pub directory: EntityDirectory,
    pub zones: ZoneScheduler,
    pub maps: Maps,
    pub mail: MailQueue,
    pub commits: Commits,
    pub history: Arc<History>,
    pub public: Arc<PublicStates>,
    /// In a cluster, the entities of its own zones whose public states have changed or gone on this tick.
    pub restated: Vec<(ZoneKey, EntityId)>,
    /// The time of day, in seconds since 1970.
    pub unix_time: u64,
    /// What has happened on this tick, if the world is recorded.
    pub log: FactLog,
}

impl Simulation {
    pub fn new(rules: Arc<Rules>, meta: Meta, next_id: u64) -> Simulation {
        let (zones, maps, mail, history, public, restated, unix_time, log) = Default::default();
        let directory = EntityDirectory { next_id, ..EntityDirectory::default() };
        let commits = Commits::new(meta, rules.rate);
        Simulation {
            script: rules.script.clone().map(RunningScript::new),
            rules,
            directory,
            zones,
            maps,
            mail,
            commits,
            history,
            public,
            restated,
            unix_time,
            log,
        }
    }

    /// The tick in progress, or between ticks the last one.
    pub fn now(&self) -> Tick {
        self.commits.meta.tick
    }

    /// Moves on to the next tick, or past it if the first of its inputs says so.
    pub fn begin_tick(&mut self, first_input: Option<&WorldInput>) {
        self.commits.begin_tick();
        self.directory.first_new_id = self.directory.next_id;
        if let Some(&WorldInput::Tick(TickInput::Skip(ticks))) = first_input {
            // The other worlds of a cluster have not stopped.
            let own = Vec::from_iter(
                self.history.zones().map(|it| it.0).filter(|&it| !self.is_remote(it)),
            );
            Arc::make_mut(&mut self.history).freeze(&own, self.commits.meta.tick);
            self.commits.skip_ticks(ticks);
            self.zones.publish_all = true;
            self.end_history_at(self.now().back(1));
        }
    }

    /// Adds segments to history, unless they are of entities without a body, which no query finds.
    pub fn write_history(&mut self, zone: ZoneKey, segments: &[Segment]) {
        if zone.space != self.rules.nowhere() {
            let layout = self.rules.map(zone.space).terrain.layout();
            Arc::make_mut(&mut self.history).write(zone, layout, segments);
        }
    }

    /// A body is no longer in a zone at the end of `tick`.
    pub fn remove_from_history(&mut self, zone: ZoneKey, id: EntityId, tick: Tick) {
        Arc::make_mut(&mut self.history).remove(zone, id, tick);
    }

    pub fn set_public_state(&mut self, zone: ZoneKey, id: EntityId, state: PublicState) {
        Arc::make_mut(&mut self.public).set(zone, id, state, self.rules.grid(zone.space));
        self.note_restated(zone, id);
    }

    /// An entity is no longer in a zone, for the steps to `since` and later.
    pub fn remove_public_state(&mut self, zone: ZoneKey, id: EntityId, since: Tick) {
        Arc::make_mut(&mut self.public).remove(zone, id, since, self.rules.grid(zone.space));
        self.note_restated(zone, id);
    }

    fn note_restated(&mut self, zone: ZoneKey, id: EntityId) {
        if self.directory.is_clustered() && !self.is_remote(zone) {
            self.restated.push((zone, id));
        }
    }

    /// Has the zones look at the solids and tiles that are new on this tick. Call it just before they run.
    pub fn announce_obstacles(&mut self) {
        for &(space, solid) in &self.public.new_obstacles {
            self.zones.note_obstacle(self.rules.map(space).terrain.layout(), space, solid);
        }
    }

    /// History has been written up to the end of `tick`.
    pub fn end_history_at(&mut self, tick: Tick) {
        let history = Arc::make_mut(&mut self.history);
        let span = self.rules.tuning.max_rewind + Netcode::MAX_EXTRA_REWIND;
        history.end_tick(tick, self.rules.rate.ticks(span) + HISTORY_SLACK);
        if self.commits.is_checkpoint() {
            history.drop_empty_zones();
            Arc::make_mut(&mut self.public).forget_before(history.oldest().unwrap_or(tick));
        }
    }

    pub fn apply_tick_input(&mut self, input: TickInput) {
        match input {
            TickInput::Clock(unix_time) => self.unix_time = unix_time,
            TickInput::Overloaded => self.zones.was_slow = true,
            TickInput::Commit => self.commits.is_awaited = true,
            TickInput::Stop => self.commits.is_last = true,
            TickInput::Skip(_) => {}
        }
    }

    pub fn apply_zone_input(&mut self, input: ZoneInput) {
        match input {
            ZoneInput::PublishAll => self.zones.publish_all = true,
            ZoneInput::Publish(zones) => self.zones.publish(zones),
            ZoneInput::Announcement(text) => {
                let event = Named::of(&OperatorEvent::Announcement { text });
                self.nowhere().notify(Audience::Everyone, event.expect("it is a variant"));
            }
            ZoneInput::Teleport(id, to) => {
                if let Some(zone) = self.directory.zone_of(id) {
                    self.zones.inbox(zone).teleports.push((id, to));
                }
            }
            ZoneInput::SetFields(id, fields) => {
                if let Some(zone) = self.directory.zone_of(id) {
                    self.zones.inbox(zone).fields.push((id, fields));
                }
            }
            ZoneInput::Spawn(kind, fields, map, at) => {
                let Some((kind, space)) =
                    self.rules.kind_named(&kind).zip(self.rules.shared_map(&map).ok())
                else {
                    return;
                };
                let space = if self.rules.kind(kind).body.is_on_map() {
                    space
                } else {
                    self.rules.nowhere()
                };
                let entity =
                    LiveEntity::new(&self.rules, space, self.directory.new_id(), kind, fields, at);
                self.add_entity(space, entity, true);
            }
        }
    }

    /// The inbox of the zone for what has no place on a map.
    pub fn nowhere(&mut self) -> &mut ZoneInbox {
        self.zones.inbox(self.rules.nowhere_zone())
    }

    pub fn start_point(&self, space: Space, id: EntityId, radius: i32) -> IVec2 {
        let Meta { seed, epoch, .. } = self.commits.meta;
        self.rules.map(space).start(radius, &mut Random::new(&[seed, epoch, id.0]))
    }

    /// Spawns the singletons, and the entities of maps, that the world should have and does not.
    pub fn populate_maps(&mut self) {
        let rules = self.rules.clone();
        for (kind, id) in rules.kinds.iter().zip(0..).filter(|(kind, _)| kind.is_singleton) {
            if !self.directory.singletons.contains_key(&id) {
                let placed = Placed {
                    kind: id,
                    fields: kind.defaults.clone(),
                    at: IVec2::ZERO,
                    object: None,
                };
                let made = self.spawn_placed(rules.nowhere(), placed);
                Arc::make_mut(&mut self.directory.singletons).insert(id, made);
            }
        }
        for space in Maps::open_shared(&rules, &mut self.commits.meta) {
            self.fill_map(space);
        }
    }

    /// Opens and fills the copies of private maps that someone has come to.
    pub fn open_instances(&mut self) {
        for space in self.maps.open_wanted(&self.rules, &mut self.commits.meta) {
            self.fill_map(space);
        }
    }

    fn fill_map(&mut self, space: Space) {
        for placed in &self.rules.clone().map(space).placements {
            self.spawn_placed(space, placed.clone());
        }
    }

    fn spawn_placed(&mut self, space: Space, placed: Placed) -> EntityId {
        let id = self.directory.new_id();
        let entity = LiveEntity::placed(&self.rules, space, id, placed);
        self.add_entity(space, entity, true);
        id
    }

    /// Brings an entity into play on this tick. If it `is_new`, its spawn hook has yet to run.
    pub fn add_entity(&mut self, space: Space, mut entity: LiveEntity, is_new: bool) {
        let (zone, now) =
            (entity.zone_in(space, &self.rules, self.directory.is_clustered()), self.now());
        self.wait_for_session(&mut entity);
        match (self.is_remote(zone), is_new) {
            (false, true) => self.register(zone, &mut entity).spawns.push(entity),
            (false, false) => self.register(zone, &mut entity).arrivals.push(entity),
            // Without a handoff state, its next world loads it, and so checks that its instance is still there.
            (true, false) if space.instance != 0 => {
                self.commits.cluster.records.push(entity.record(&self.rules, space));
                self.send_away(
                    zone,
                    &entity,
                    HandoffState { tick: now.back(1), contents: Raw::nil() },
                );
            }
            (true, _) => {
                // A timer is saved, so the hook runs even if the handoff state is lost.
                is_new.then(|| entity.delay_spawn(now));
                self.hand_off(zone, entity, now.back(1), None);
            }
        }
    }

    /// In a cluster a login reaches its character by mail, so the character has to wait for it.
    pub fn wait_for_session(&self, entity: &mut LiveEntity) {
        if let Some(controller) =
            entity.controller.as_mut().filter(|_| self.directory.is_clustered())
        {
            let grace = SESSION_GRACE.max(self.rules.tuning.linger);
            controller.detach(self.now() + self.rules.rate.ticks(grace));
        }
    }

    /// Notes that an entity is about to enter one of this world's zones, and returns that zone's inbox.
    pub fn register(&mut self, zone: ZoneKey, entity: &mut LiveEntity) -> &mut ZoneInbox {
        self.set_zone(entity.id, zone);
        // At once, so that on the first tick after a start nobody walks into a wall that is not there yet.
        entity.update_footprint(&self.rules, self.now());
        entity.is_restated = false;
        if let Some(state) = entity.public_state(&self.rules) {
            self.set_public_state(zone, entity.id, state);
        }
        if entity.controller.is_some() {
            self.maps.track_character(entity.id, Some(zone.space));
        }
        self.zones.inbox(zone)
    }

    fn set_zone(&mut self, id: EntityId, zone: ZoneKey) {
        self.directory.live.insert(id, zone);
        if self.directory.is_clustered() {
            self.commits.cluster.placements.push((id, Placement::Live(self.rules.lease_of(zone))));
            self.directory.remote_characters.remove(&id);
        }
    }

    /// Whether a zone is another world's.
    pub fn is_remote(&self, zone: ZoneKey) -> bool {
        self.directory.is_clustered() && !self.directory.has_lease(self.rules.lease_of(zone))
    }

    /// Sends an entity that has been through the tick `reached` to another world's zone. That world
    /// takes it in `cluster/handoff.rs`.
    pub fn hand_off(
        &mut self,
        zone: ZoneKey,
        mut entity: LiveEntity,
        reached: Tick,
        progress: Option<SessionProgress>,
    ) {
        let (id, changes) = (entity.id, &mut self.commits.cluster);
        let left = self.directory.live.remove(&id);
        match entity.unsaved || left.is_none_or(|left| left.space != zone.space) {
            true => changes.records.push(entity.record(&self.rules, zone.space)),
            false => changes.deltas.push((id, entity.delta())),
        }
        if left.is_some() {
            self.log.note(id, || Fact::Gone);
        }
        self.maps.track_character(id, None);
        let contents = Raw::new(&pack::encode_compact(&(zone.space, &entity, progress)));
        self.send_away(zone, &entity, HandoffState { tick: reached, contents });
    }

    fn send_away(&mut self, zone: ZoneKey, entity: &LiveEntity, handoff: HandoffState) {
        let id = entity.id;
        if entity.controller.is_some() && self.directory.has_global_shard() {
            self.directory.remote_characters.insert(id);
        }
        self.commits
            .cluster
            .placements
            .push((id, Placement::Sent(self.rules.lease_of(zone), handoff)));
        self.commits.is_awaited = true;
    }

    /// Takes in who has come, turned and gone in a zone, and the mail that it has sent.
    pub fn apply_report(&mut self, report: &mut ZoneReport) {
        report.spawned.iter().for_each(|&id| self.set_zone(id, report.zone));
        self.write_history(report.zone, &report.segments);
        for entity in &report.removed {
            self.remove_from_history(report.zone, entity.id, self.now());
            // A square that is emptied on the tick of its first edit has to undo what `apply_remote_tiles` did for that.
            if let Some(state) = entity.is_tiles.then(|| entity.public_state(&self.rules)).flatten()
            {
                self.set_public_state(report.zone, entity.id, state);
            }
            self.remove_public_state(report.zone, entity.id, self.now() + 1);
            self.remove_entity(entity, report.zone.space);
        }
        report
            .states
            .drain(..)
            .for_each(|(id, state)| self.set_public_state(report.zone, id, state));
        if self.directory.is_clustered() {
            let fixed = report.segments.iter().filter(|it| self.rules.is_fixed(it.pose.kind));
            self.restated.extend(fixed.map(|it| (report.zone, it.pose.id)));
        }
        report.outbox.drain(..).for_each(|envelope| self.mail.send(envelope));
    }

    /// Call it after every report has been applied, since one may have the square as it was before.
    pub fn apply_remote_tiles(&mut self, report: &ZoneReport) {
        let (space, since) = (report.zone.space, self.now() + 1);
        for (&tile, grid) in
            report.remote_tiles.iter().zip(self.rules.grid(space).into_iter().cycle())
        {
            Arc::make_mut(&mut self.public).set_tile(space, grid, tile, since);
        }
    }

    /// An entity has been despawned, or has gone offline.
    fn remove_entity(&mut self, entity: &LiveEntity, space: Space) {
        self.directory.live.remove(&entity.id);
        if entity.controller.is_none() {
            return;
        }
        self.maps.track_character(entity.id, None);
        if entity.despawned {
            return;
        }
        let space = entity.destination.map_or(space, |(space, _)| space);
        self.maps.keep_instance_for(entity.id, space, self.now());
        self.directory.roster.set_offline(entity.id, self.commits.meta.tick);
        if self.directory.is_clustered() {
            // Offline characters belong to the world that has the global shard.
            let is_own = self.directory.has_global_shard();
            let placement = if is_own { Placement::Offline } else { Placement::Retired };
            self.commits.cluster.placements.push((entity.id, placement));
            self.commits.is_awaited |= !is_own;
        }
    }
}
