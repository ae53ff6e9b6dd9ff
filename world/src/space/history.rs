//! Where every body was on each recent tick, for queries and for rewinding shots. It is written only between
//! ticks, and only for those who have turned. During one, all zones share it, so a query crosses a border
//! without asking anyone.

use std::sync::Arc;

use glam::IVec3;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_maths::map::Layout;
use zonecast_protocol::{EntityId, Tick, ZoneKey};

use super::grid::SegmentGrid;
use super::segment::Segment;
use super::zone_history::ZoneHistory;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// Each is shared with a keyframe until that is encoded, so that taking one copies only the busy zones.
    zones: FxHashMap<ZoneKey, Arc<ZoneHistory>>,
    /// The oldest tick remembered; `None` until one has ended.
    oldest: Option<Tick>,
    /// The most that a body has reached beyond its centre, by its radius and a tick's move.
    reach: i32,
}

impl History {
    pub fn oldest(&self) -> Option<Tick> {
        self.oldest
    }

    pub fn reach(&self) -> i32 {
        self.reach
    }

    pub fn zone(&self, key: ZoneKey) -> Option<&ZoneHistory> {
        self.zones.get(&key).map(|zone| &**zone)
    }

    /// In no order.
    pub fn zones(&self) -> impl Iterator<Item = (ZoneKey, &Arc<ZoneHistory>)> {
        self.zones.iter().map(|(&key, zone)| (key, zone))
    }

    /// A body's segment, if it is in that zone now.
    pub fn current(&self, key: ZoneKey, id: EntityId) -> Option<&Segment> {
        self.zone(key)?.current_of(id)
    }

    /// Begins some bodies' next segments.
    pub fn write(&mut self, key: ZoneKey, layout: &Layout, segments: &[Segment]) {
        if segments.is_empty() {
            return;
        }
        let empty =
            || ZoneHistory::new(SegmentGrid::new(key.corner(layout), layout.zone_size)).into();
        let zone = Arc::make_mut(self.zones.entry(key).or_insert_with(empty));
        zone.prefetch(segments);
        for &segment in segments {
            let step = segment.velocity.truncate().abs().max_element();
            self.reach = self.reach.max(segment.pose.radius + step);
            zone.write(segment, self.oldest.unwrap_or_default());
        }
    }

    /// A body is no longer in a zone at the end of `tick`.
    pub fn remove(&mut self, key: ZoneKey, id: EntityId, tick: Tick) {
        if let Some(zone) = self.zones.get_mut(&key) {
            Arc::make_mut(zone).remove(id, tick);
        }
    }

    /// Stops the bodies of some zones where they were before `tick`.
    pub fn freeze(&mut self, zones: &[ZoneKey], tick: Tick) {
        let stop = |it: &Segment| Segment {
            start: tick,
            pose: it.pose_at(tick.back(1)),
            velocity: IVec3::ZERO,
            ..*it
        };
        for key in zones {
            let Some(zone) = self.zones.get_mut(key) else { continue };
            let moving = zone.current().filter(|it| it.velocity != IVec3::ZERO && !it.is_ghost);
            for segment in Vec::from_iter(moving.map(stop)) {
                Arc::make_mut(zone).write(segment, self.oldest.unwrap_or_default());
            }
        }
    }

    /// The tick `now` has been written, and no more than `ticks` are to be remembered.
    pub fn end_tick(&mut self, now: Tick, ticks: u64) {
        self.oldest = Some(self.oldest.unwrap_or(now).max((now + 1).back(ticks)));
    }

    /// Drops the zones that have been empty on every tick that is remembered.
    pub fn drop_empty_zones(&mut self) {
        let oldest = self.oldest.unwrap_or_default();
        self.zones.retain(|_, zone| zone.count() > 0 || zone.changed_at() > oldest);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use glam::IVec2;
    use zonecast_maths::Random;
    use zonecast_protocol::Space;

    use super::*;
    use crate::space::{Pose, PoseStatus};

    const REMEMBERED: u64 = 6;

    fn random_point(random: &mut Random, most: i32) -> IVec2 {
        IVec2::new(random.range(-most..=most), random.range(-most..=most))
    }

    fn random_segment(id: EntityId, start: Tick, random: &mut Random) -> Segment {
        let position = (random_point(random, 40_000) + 32_000).extend(0);
        let status = PoseStatus::Shown;
        let pose = Pose {
            id,
            position,
            radius: 400,
            kind: 0,
            facing: 0,
            hittable: true,
            is_solid: false,
            snaps: 0,
            discontinuities: 0,
            status,
        };
        let velocity = random_point(random, 900).extend(0) * random.range(0..=1);
        Segment { start, pose, velocity, is_watcher: id.0 == 0, is_ghost: false }
    }

    #[test]
    fn segments_answer_as_a_copy_of_every_pose_on_every_tick_would() {
        let (min, max, zone_size) = (IVec2::ZERO, IVec2::splat(64_000), 64_000);
        let layout = Layout { min, max, zone_size, ..Layout::default() };
        let key = ZoneKey { space: Space::default(), x: 0, y: 0 };
        for seed in 0..10 {
            let (random, mut history) = (&mut Random::new(&[seed]), History::default());
            let (mut current, mut copies) = (BTreeMap::new(), Vec::<Vec<Pose>>::new());
            for now in (0..120).map(Tick) {
                for id in (0..100).map(EntityId) {
                    if random.chance(3) {
                        history.remove(key, id, now);
                        current.remove(&id);
                    } else if random.chance(1 + id.0 as u8 / 2) {
                        current.insert(id, random_segment(id, now, random));
                        history.write(key, &layout, &[current[&id]]);
                    }
                }
                history.end_tick(now, REMEMBERED);
                copies.push(current.values().map(|it| it.pose_at(now)).collect());

                let zone = history.zone(key).unwrap();
                assert_eq!(zone.count(), current.len(), "seed {seed}");
                assert_eq!(zone.has_watchers(), current.contains_key(&EntityId(0)), "seed {seed}");
                for tick in (history.oldest().unwrap().0..=now.0).map(Tick) {
                    let mut expected = copies[tick.0 as usize].clone();
                    let each = (0..100).filter_map(|id| zone.segment_of(EntityId(id), tick));
                    let each = each.map(|it| it.pose_at(tick));
                    assert_eq!(Vec::from_iter(each), expected, "seed {seed}");

                    let min = random_point(random, 40_000) + 20_000;
                    let max = min + random_point(random, 30_000).abs();
                    let mut found = Vec::from_iter(zone.within(tick, min, max));
                    found.sort_by_key(|pose| pose.id);
                    let is_inside = |at: IVec2| at.clamp(min, max) == at;
                    expected.retain(|pose| is_inside(pose.position.truncate()));
                    assert_eq!(found, expected, "seed {seed}");
                }
            }
        }
    }
}
