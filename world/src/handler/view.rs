//! What handlers may read of the world during one tick. It does not change, so all zones share it.

use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};

use crate::characters::NameIndex;
use crate::input::GlobalState;
use crate::limits::Throttle;
use crate::rules::RuleTables;
use crate::space::{History, Pose};

#[derive(Debug)]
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
    /// The ticks before it, newest first.
    pub history: History,
}

impl WorldView {
    /// The newest finished tick.
    pub fn latest(&self) -> Tick {
        self.tick.back(1)
    }

    /// The oldest tick remembered.
    pub fn earliest(&self) -> Tick {
        self.tick.back(self.history.len().max(1) as u64)
    }

    fn zone(&self, tick: Tick, key: ZoneKey) -> &[Pose] {
        let snapshot = self.history.get(self.latest().since(tick) as usize);
        snapshot.and_then(|snapshot| snapshot.get(&key)).map_or(&[], |poses| poses)
    }

    /// The bodies whose centres were in a box at the end of `tick`.
    pub fn within(
        &self,
        tick: Tick,
        space: Space,
        min: IVec2,
        max: IVec2,
    ) -> impl Iterator<Item = &Pose> {
        let zones = ZoneKey::within(self.rules.map(space).terrain.layout(), space, min, max);
        zones.flat_map(move |key| self.zone(tick, key)).filter(move |pose| {
            let at = pose.position.truncate();
            at.cmpge(min).all() && at.cmple(max).all()
        })
    }

    /// How many bodies [`WorldView::within`] looks through.
    pub fn count_around(&self, tick: Tick, space: Space, min: IVec2, max: IVec2) -> usize {
        let zones = ZoneKey::within(self.rules.map(space).terrain.layout(), space, min, max);
        zones.map(|key| self.zone(tick, key).len()).sum()
    }

    /// One body at the end of `tick`, if it was within a zone's width of `near`.
    pub fn find(&self, tick: Tick, space: Space, id: EntityId, near: IVec2) -> Option<&Pose> {
        let layout = self.rules.map(space).terrain.layout();
        let around =
            ZoneKey::within(layout, space, near - layout.zone_size, near + layout.zone_size);
        std::iter::once(ZoneKey::at(layout, space, near)).chain(around).find_map(|key| {
            let poses = self.zone(tick, key);
            poses.binary_search_by_key(&id, |pose| pose.id).ok().map(|index| &poses[index])
        })
    }
}
