//! What handlers may read of the world during one tick. It does not change, so all zones share it.

use std::sync::Arc;

use glam::{IVec2, IVec3};
use zonecast_maths::controller::StepContext;
use zonecast_maths::geometry::distance_squared;
use zonecast_maths::terrain::TerrainView;
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};
use zonecast_scripting::Script;

use crate::characters::NameIndex;
use crate::input::GlobalState;
use crate::limits::Throttle;
use crate::rules::RuleTables;
use crate::space::{History, Neighbour, Pose, PublicStates, Segment, ZoneHistory};

#[derive(Clone, Debug)]
pub(crate) struct WorldView {
    pub rules: Arc<RuleTables>,
    /// The rules of the kinds that are not in Rust.
    pub script: Option<Script>,
    /// The tick being run.
    pub tick: Tick,
    /// Differs between worlds and between starts, so a crash does not replay the same dice.
    pub seed: u64,
    pub epoch: u64,
    pub unix_time: u64,
    pub names: Arc<NameIndex>,
    pub global: GlobalState,
    /// The copies of private maps, as a `Meta` lists them. In a cluster, those of other worlds are as last heard.
    pub instances: Arc<[(Arc<str>, u64, Tick)]>,
    pub throttle: Throttle,
    /// The ticks before it.
    pub history: Arc<History>,
    pub public: Arc<PublicStates>,
}

impl WorldView {
    /// The newest finished tick.
    pub fn latest(&self) -> Tick {
        self.tick.back(1)
    }

    /// A map as it is on this tick.
    #[inline]
    pub fn terrain(&self, space: Space) -> TerrainView<'_> {
        self.public.terrain(&self.rules.map(space).terrain, space, self.tick)
    }

    /// What the controller needs for a move on this tick.
    pub fn step<'a>(&self, terrain: TerrainView<'a>) -> StepContext<'a> {
        self.rules.rate.step_to(self.tick, terrain)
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

    /// One body's segment at the end of `tick`, if it was in a zone that comes within `range` of `near`.
    fn segment(
        &self,
        tick: Tick,
        space: Space,
        id: EntityId,
        near: IVec2,
        range: i32,
    ) -> Option<&Segment> {
        let own = self.history.zone(self.rules.zone_at(space, near));
        own.and_then(|zone| zone.segment_of(id, tick)).or_else(|| {
            self.zones(space, near - range, near + range).find_map(|zone| zone.segment_of(id, tick))
        })
    }

    /// One body at the end of `tick`, if it was within a zone's width of `near`.
    pub fn find(&self, tick: Tick, space: Space, id: EntityId, near: IVec2) -> Option<Pose> {
        Some(self.segment(tick, space, id, near, self.rules.tuning.zone_size)?.pose_at(tick))
    }

    /// A spawned body's segment at the end of the last tick, if it was within `range` of `near`. No range is
    /// longer than the world's reach.
    pub fn find_within(
        &self,
        space: Space,
        id: EntityId,
        near: IVec2,
        range: i32,
    ) -> Option<Segment> {
        let (tick, range) = (self.latest(), range.clamp(0, self.rules.tuning.reach));
        let segment = *self.segment(tick, space, id, near, range)?;
        let pose = segment.pose_at(tick);
        let is_near = distance_squared(pose.position.truncate(), near) <= i64::from(range).pow(2);
        (pose.is_spawned() && is_near).then_some(segment)
    }

    /// The bodies that keep apart and are within `gap` of touching a circle, in order of id.
    pub fn neighbours(
        &self,
        space: Space,
        id: EntityId,
        (at, radius): (IVec2, i32),
        gap: i32,
    ) -> Vec<Neighbour> {
        let (tick, range) = (self.latest(), radius + gap + self.history.reach());
        let (min, max) = (at - range, at + range);
        let near =
            self.zones(space, min, max).flat_map(|zone| zone.segments_within(tick, min, max));
        let near = near.filter_map(|segment| {
            let (pose, is_standing) =
                (segment.pose_at(tick), segment.velocity_at(tick) == IVec3::ZERO);
            let (away, reach) =
                ((at - pose.position.truncate()).as_i64vec2(), i64::from(radius + pose.radius));
            let counts =
                self.rules.kind(pose.kind).body.keeps_apart && pose.is_shown() && !pose.is_solid;
            (counts && pose.id != id && away.length_squared() <= (reach + i64::from(gap)).pow(2))
                .then_some(Neighbour { id: pose.id, away, reach, is_standing })
        });
        let mut near = Vec::from_iter(near);
        near.sort_unstable_by_key(|it| it.id);
        near
    }
}
