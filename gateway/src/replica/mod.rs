//! A gateway's copy of the world's public state, from which every client's view is made. It has only the
//! zones near that gateway's players, and all its workers share it.
//!
//! The first worker to get a tick's updates applies them. So a slower one can find the replica ahead of it.
//! It then takes what it missed from each tick's [`TickSummary`], and makes no frames until it has caught up.

mod chunks;
mod clock;
mod crowd;
mod entities;
mod events;
mod field;
mod grid;
mod sent_motion;
mod shared;
mod zone_filter;

use std::sync::{Arc, RwLock, RwLockReadGuard};
use std::time::Duration;

use glam::IVec2;
use rustc_hash::FxHashSet;
use zonecast_maths::geometry::cells_between;
use zonecast_protocol::changes::{Audience, Change, PublishedEvent, Timing};
use zonecast_protocol::chunks::CHUNK_SIDE;
use zonecast_protocol::link::{Netcode, WorldInfo, WorldUpdate};
use zonecast_protocol::schema::TILES_KIND;
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};

pub(crate) use self::chunks::{ChunkTable, HeldChunk};
use self::clock::WorldClock;
pub(crate) use self::crowd::{CrowdMember, CrowdTable, HISTORY_TICKS, MemberSummary};
pub(crate) use self::entities::{ReplicaEntities, ReplicaEntity, may_see};
use self::events::ReplicaEvents;
pub(crate) use self::events::TickEvent;
pub(crate) use self::field::Revision;
pub(crate) use self::grid::{EntityGrid, Grid, Slot};
pub(crate) use self::sent_motion::{DrawError, SentMotion};
pub(crate) use self::shared::viewers_of;
use self::shared::{SharedEntities, Viewers};
use self::zone_filter::ZoneFilter;
use crate::tuning::view_config::ViewConfig;
use crate::watched_zones::ZONE_ARRIVAL_TICKS;

/// Above this many millimetres a tick, an entity would be well into a view by its next survey.
const FAST: i32 = 1000;

/// A gateway's replica, as each of its workers holds it.
#[derive(Clone)]
pub struct SharedReplica(Arc<RwLock<Replica>>);

impl SharedReplica {
    pub(crate) fn new(world_info: Arc<WorldInfo>) -> SharedReplica {
        SharedReplica(Arc::new(Replica::new(world_info).into()))
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Replica> {
        self.0.read().expect("another worker has panicked")
    }

    /// Applies updates of one tick, and sums that tick up if they end it.
    pub fn apply(&self, updates: &[WorldUpdate<'_>], now: Duration) -> Option<TickSummary> {
        if let [WorldUpdate::Durable(_)] = updates {
            return None;
        }
        let replica = &mut *self.0.write().expect("another worker has panicked");
        updates.iter().fold(None, |_, update| replica.apply(update, now))
    }

    /// How many entities it holds.
    pub fn entity_count(&self) -> usize {
        self.read().entities.count()
    }

    /// The view radius and the rewind limit stay as they were, since clients and zones depend on them.
    pub(crate) fn set_netcode(&self, netcode: Netcode) {
        let replica = &mut *self.0.write().expect("another worker has panicked");
        let Netcode { view_radius, max_rewind_ms, .. } = replica.config.netcode;
        let netcode = Netcode { view_radius, max_rewind_ms, ..netcode };
        replica.config = ViewConfig::new(netcode, replica.config.rate);
    }
}

/// What happened on one tick that cannot be read from the replica afterwards.
pub struct TickSummary {
    pub(crate) tick: Tick,
    /// The replica's, as the tick ended.
    pub(crate) version: u64,
    /// How much time the world gave up before it.
    pub(crate) slipped: Duration,
    pub(crate) events: ReplicaEvents,
    /// As it was set then.
    pub(crate) near_radius: i32,
    /// Where entities changed.
    pub(crate) changes: Grid<EntityId>,
    /// The cells of the replica's grid from which something that did not walk there may have come into view.
    pub(crate) appearances: FxHashSet<(Space, IVec2)>,
    /// The chunks that changed, each at its corner.
    pub(crate) chunks: Grid<IVec2>,
    /// Those whose shared entities changed.
    pub(crate) shared: FxHashSet<Viewers>,
    /// The zones that the world has to be asked for.
    pub(crate) new_zones: Vec<ZoneKey>,
}

pub(crate) struct Replica {
    pub world_info: Arc<WorldInfo>,
    pub config: ViewConfig,
    pub clock: WorldClock,
    /// The last tick that ended.
    pub tick: Tick,
    /// Counts the updates that have changed it.
    pub version: u64,
    pub entities: ReplicaEntities,
    /// Of the kinds that can move.
    pub positions: EntityGrid,
    /// Of the fixed kinds, for clients that cannot read the chunk lane.
    pub fixed_positions: EntityGrid,
    pub chunks: ChunkTable,
    pub shared: SharedEntities,
    pub crowd: CrowdTable,
    /// `None` in a cluster, whose router passes on only the zones that are needed.
    zones: Option<ZoneFilter>,
    /// Those of the tick that has yet to end, and those that wait for their sender.
    events: Vec<(ZoneKey, Tick, PublishedEvent)>,
}

impl Replica {
    fn new(world_info: Arc<WorldInfo>) -> Replica {
        let config = ViewConfig::new(world_info.netcode, world_info.rate);
        Replica {
            clock: WorldClock::new(world_info.rate),
            tick: Tick(0),
            version: 0,
            entities: ReplicaEntities::new(&config),
            positions: EntityGrid::new(config.reach),
            fixed_positions: EntityGrid::new(config.reach),
            chunks: ChunkTable::default(),
            shared: SharedEntities::default(),
            crowd: CrowdTable::default(),
            zones: (!world_info.is_cluster).then(|| ZoneFilter::new(world_info.clone())),
            events: Vec::new(),
            config,
            world_info,
        }
    }

    fn apply(&mut self, update: &WorldUpdate<'_>, now: Duration) -> Option<TickSummary> {
        self.version += 1;
        match *update {
            WorldUpdate::Zone { zone, tick, ref changes, ref private } => {
                self.zones.iter_mut().for_each(|it| it.observe(zone, changes, private, now));
                self.apply_changes(zone, tick, changes);
                None
            }
            WorldUpdate::End { tick, timing, .. } => Some(self.end_tick(tick, timing, now)),
            WorldUpdate::Durable(_) => None,
        }
    }

    fn apply_changes(&mut self, zone: ZoneKey, tick: Tick, changes: &[Change]) {
        let unwatched = self.zones.as_ref().filter(|it| !it.has(zone));
        if unwatched.is_none() {
            self.entities.prefetch_moved(changes);
        }
        let is_nowhere = zone.space == self.world_info.nowhere();
        for change in changes {
            match (change, unwatched) {
                (Change::Present { kind, .. }, _)
                    if is_nowhere && !self.world_info.kinds[usize::from(*kind)].shared => {}
                (Change::Event(event), _) => self.events.push((zone, tick, event.clone())),
                // Its waiting events may have been for others than those who can see it now.
                (Change::VisibleTo(id, _), _) if self.entities.slot(*id).is_none() => self
                    .events
                    .retain(|(.., it)| it.from != *id || it.audience != Audience::Viewers),
                // It may have just left for a zone that is watched, and already be in sight.
                (Change::Present { id, motion, .. }, Some(zones)) => {
                    match zones.watched_at(zone.space, motion.at(tick).truncate()) {
                        Some(zone) => _ = self.entities.apply(zone, tick, change),
                        // Its last events still have to be placed.
                        None if self.entities.slot(*id).is_some() => {
                            self.entities.apply(zone, tick, change);
                            self.entities.remove(*id, tick);
                        }
                        None => {}
                    }
                }
                _ => _ = self.entities.apply(zone, tick, change),
            }
        }
    }

    fn end_tick(&mut self, tick: Tick, timing: Timing, now: Duration) -> TickSummary {
        let previous = std::mem::replace(&mut self.tick, tick);
        let mut summary = TickSummary {
            tick,
            version: self.version,
            slipped: self.clock.observe(tick, timing, now),
            events: self.sort_events(),
            near_radius: self.config.netcode.near_radius,
            // A search then looks in four cells.
            changes: Grid::new(2 * self.config.netcode.near_radius),
            appearances: FxHashSet::default(),
            chunks: Grid::new(2 * self.config.chunk_reach()),
            shared: FxHashSet::default(),
            new_zones: Vec::new(),
        };
        if let Some(zones) = &mut self.zones {
            self.entities.remove_zones(&zones.sweep(now), tick);
            summary.new_zones = zones.take_new();
        }
        let unmoving = self.update_positions(previous, &mut summary);
        self.update_unmoving(&unmoving, &mut summary);
        self.entities.sweep();
        self.crowd.update(&self.entities, &self.positions, (previous, tick), &self.config);
        summary
    }

    /// Takes this tick's events. A reliable one for the viewers of an entity that is not here waits, in case that
    /// has just teleported here, or its zone has been asked for.
    fn sort_events(&mut self) -> ReplicaEvents {
        let Replica { events, entities, zones, tick: now, .. } = self;
        let is_ready = |(zone, tick, event): &mut (ZoneKey, Tick, PublishedEvent)| {
            let is_watched = zones.as_ref().is_none_or(|it| it.has(*zone));
            let may_wait = event.reliable && event.audience == Audience::Viewers;
            !may_wait
                || entities.slot(event.from).is_some()
                || now.since(*tick) >= if is_watched { ZONE_ARRIVAL_TICKS } else { 1 }
        };
        let ready = events.extract_if(.., is_ready).map(|(zone, tick, it)| (zone.space, tick, it));
        ReplicaEvents::sort(ready, entities, &self.world_info.kinds, self.config.reach)
    }

    /// Brings the grid up from the tick `previous`, and notes where anything but walking has happened. Returns
    /// those that have changed and may be in a chunk, or shared.
    fn update_positions(&mut self, previous: Tick, summary: &mut TickSummary) -> Vec<Slot> {
        let Replica { positions, fixed_positions, world_info, tick, .. } = self;
        let (now, has_footprints, mut unmoving) =
            (*tick, self.entities.has_footprints(), Vec::new());
        self.entities.advance(now, |slot, entity, state| {
            let (at, has_appeared) = (state.place, state.discontinuity_at > previous);
            if state.changed_at > previous {
                let kind = &world_info.kinds[usize::from(entity.kind)];
                unmoving.extend((has_footprints || kind.shared).then_some(slot));
                let positions =
                    if kind.solid.is_some() { &mut *fixed_positions } else { &mut *positions };
                let left = has_appeared.then(|| positions.place(slot)).flatten();
                for (space, at) in left.into_iter().chain([(entity.zone.space, at)]) {
                    summary.changes.insert(space, at, state.id);
                }
                positions.set(
                    slot,
                    (!entity.gone && kind.name != TILES_KIND).then_some((entity.zone.space, at)),
                );
            } else {
                positions.move_to(slot, at);
            }
            let is_fast = entity.motion.velocity.truncate().abs().max_element() > FAST;
            if (has_appeared || is_fast) && !entity.gone {
                let (space, cell) = (entity.zone.space, positions.grid.cell(at));
                summary.appearances.extend(cells_between(cell - 1, cell + 1).map(|it| (space, it)));
            }
        });
        unmoving
    }

    fn update_unmoving(&mut self, slots: &[Slot], summary: &mut TickSummary) {
        for &slot in slots {
            let (entity, visible_to) = (self.entities.at(slot), self.entities.visible_to(slot));
            let kind = &self.world_info.kinds[usize::from(entity.kind)];
            if let Some(footprint) = self.entities.footprint(slot) {
                self.chunks.update((entity, kind), footprint, visible_to, self.tick);
            } else if kind.shared {
                let viewers = visible_to
                    .map_or(vec![None], |groups| groups.iter().copied().map(Some).collect());
                self.shared.update(entity.id, if entity.gone { Vec::new() } else { viewers });
            }
        }
        for (space, chunk) in self.chunks.take_changed() {
            summary.chunks.insert(space, chunk * CHUNK_SIDE, chunk);
        }
        summary.shared = std::mem::take(&mut self.shared.changed);
    }
}
