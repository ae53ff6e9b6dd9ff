//! The gateway's copy of the world's public state, from which every client's view is made.

mod clock;
mod crowd;
mod entities;
mod events;
mod field;
mod grid;
mod shared_motion;

use std::sync::Arc;

use zonecast_maths::prefetch;
use zonecast_protocol::changes::Change;
use zonecast_protocol::link::WorldInfo;
use zonecast_protocol::{Space, Tick};

use self::clock::WorldClock;
pub(crate) use self::crowd::{CrowdMember, CrowdTable, HISTORY_TICKS};
pub(crate) use self::entities::{ReplicaEntities, ReplicaEntity};
use self::events::ReplicaEvents;
pub(crate) use self::events::TickEvent;
pub(crate) use self::field::Revision;
pub(crate) use self::grid::{EntityGrid, Grid, Slot};
pub(crate) use self::shared_motion::{DrawError, SharedMotion};
use crate::tuning::load_shedding::Shedding;
use crate::tuning::view_config::ViewConfig;

pub(crate) struct Replica {
    pub world_info: Arc<WorldInfo>,
    pub config: ViewConfig,
    pub clock: WorldClock,
    /// The last tick that ended.
    pub tick: Tick,
    pub entities: ReplicaEntities,
    pub positions: EntityGrid,
    pub events: ReplicaEvents,
    pub crowd: CrowdTable,
}

impl Replica {
    pub fn new(world_info: Arc<WorldInfo>, shedding: Shedding) -> Replica {
        let config = ViewConfig::new(world_info.netcode, world_info.rate, shedding);
        Replica {
            clock: WorldClock::new(world_info.rate),
            tick: Tick(0),
            entities: ReplicaEntities::new(config.memory),
            positions: EntityGrid::new(config.reach),
            events: ReplicaEvents::new(config.reach),
            crowd: CrowdTable::default(),
            config,
            world_info,
        }
    }

    pub fn apply(&mut self, space: Space, tick: Tick, changes: &[Change]) {
        let moved = changes.iter().filter_map(|change| match change {
            Change::Moved(id, _) => self.entities.get(*id),
            _ => None,
        });
        moved.clone().for_each(prefetch);
        moved.for_each(|entity| entity.track.prefetch());
        for change in changes {
            match change {
                Change::Event(event) => self.events.push(space, tick, event.clone()),
                _ => _ = self.entities.apply(space, tick, change),
            }
        }
    }
}
