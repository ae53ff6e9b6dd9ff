//! What a gateway knows of the world that it is attached to.

use std::sync::Arc;

use zonecast_maths::prefetch;
use zonecast_protocol::changes::Change;
use zonecast_protocol::link::WorldInfo;
use zonecast_protocol::{Space, Tick};

use crate::clock::WorldClock;
use crate::events::Events;
use crate::governor::Relief;
use crate::grid::Places;
use crate::policy::Policy;
use crate::replica::Replica;
use crate::view::Stage;

pub(crate) struct Mirror {
    pub world_info: Arc<WorldInfo>,
    pub policy: Policy,
    pub clock: WorldClock,
    /// The last tick that ended.
    pub tick: Tick,
    pub replica: Replica,
    pub places: Places,
    pub events: Events,
}

impl Mirror {
    pub fn new(world_info: Arc<WorldInfo>, relief: Relief) -> Mirror {
        let policy = Policy::new(world_info.netcode, world_info.rate, relief);
        Mirror {
            clock: WorldClock::new(world_info.rate),
            tick: Tick(0),
            replica: Replica::new(policy.memory),
            places: Places::new(policy.reach),
            events: Events::new(policy.reach),
            policy,
            world_info,
        }
    }

    pub fn stage(&self) -> Stage<'_> {
        Stage {
            tick: self.tick,
            replica: &self.replica,
            places: &self.places,
            policy: &self.policy,
        }
    }

    pub fn apply(&mut self, space: Space, tick: Tick, changes: &[Change]) {
        let moved = changes.iter().filter_map(|change| match change {
            Change::Moved(id, _) => self.replica.get(*id),
            _ => None,
        });
        moved.clone().for_each(prefetch);
        moved.for_each(|entity| entity.track.prefetch());
        changes.iter().for_each(|change| self.apply_one(space, tick, change));
    }

    fn apply_one(&mut self, space: Space, tick: Tick, change: &Change) {
        match change {
            Change::Present { id, kind, motion, fields } => {
                self.replica.present(*id, *kind, space, *motion, fields, tick);
            }
            Change::Moved(id, motion) => self.replica.moved(*id, *motion, tick),
            Change::Field(id, field, value) => self.replica.set_field(*id, *field, value, tick),
            Change::VisibleTo(id, groups) => {
                self.replica.set_visible_to(*id, groups.as_deref(), tick);
            }
            Change::Radius(id, radius) => self.replica.set_radius(*id, *radius, tick),
            Change::Gone(id) => self.replica.gone(*id, tick),
            Change::Event(event) => self.events.push(space, tick, event.clone()),
            Change::Left(..) => {}
        }
    }
}
