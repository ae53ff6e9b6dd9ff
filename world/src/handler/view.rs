//! What handlers may read of the world during one tick. It does not change, so all zones share it.

use std::sync::Arc;

use glam::IVec2;
use zonecast_maths::controller::StepContext;
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};

use crate::characters::NameIndex;
use crate::input::GlobalState;
use crate::limits::Throttle;
use crate::rules::RuleTables;
use crate::space::{History, Pose, ZoneHistory};

#[derive(Clone, Debug)]
pub(crate) struct WorldView {
    pub rules: Arc<RuleTables>,
    /// The tick being run.
    pub tick: Tick,
    /// Differs between worlds and between starts, so a crash does not replay the same dice.
    pub seed: u64,
    pub epoch: u64,
    pub unix_time: u64,
    pub names: Arc<NameIndex>,
    pub global: GlobalState,
    pub throttle: Throttle,
    /// The ticks before it.
    pub history: Arc<History>,
}

impl WorldView {
    /// The newest finished tick.
    pub fn latest(&self) -> Tick {
        self.tick.back(1)
    }

    /// What the controller needs for a body's move on this tick.
    pub fn step(&self, space: Space) -> StepContext<'_> {
        self.rules.rate.step_to(self.tick, &self.rules.map(space).terrain)
    }

    /// The oldest tick remembered.
    pub fn earliest(&self) -> Tick {
        self.history.oldest().unwrap_or(self.latest())
    }

    /// The zones that a box touches, unless they have been empty.
    pub fn zones(
        &self,
        space: Space,
        min: IVec2,
        max: IVec2,
    ) -> impl Iterator<Item = &ZoneHistory> {
        let keys = ZoneKey::within(self.rules.map(space).terrain.layout(), space, min, max);
        keys.filter_map(|key| self.history.zone(key))
    }

    /// One body at the end of `tick`, if it was within a zone's width of `near`.
    pub fn find(&self, tick: Tick, space: Space, id: EntityId, near: IVec2) -> Option<Pose> {
        let layout = self.rules.map(space).terrain.layout();
        let find = |zone: &ZoneHistory| zone.find(id, tick);
        self.history.zone(ZoneKey::at(layout, space, near)).and_then(find).or_else(|| {
            self.zones(space, near - layout.zone_size, near + layout.zone_size).find_map(find)
        })
    }
}
