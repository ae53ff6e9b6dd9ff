//! The zones that a gateway needs: those that a view can reach from any of its players' zones, and those of the
//! shared entities.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use zonecast_maths::map::Layout;
use zonecast_protocol::ZoneKey;
use zonecast_protocol::link::{Netcode, ToWorld, WorldInfo};

use crate::tuning::view_config::LEAVE_MARGIN;

/// A zone is watched this many millimetres before a view can reach it, since its world takes a few
/// ticks to answer.
const LEAD: i32 = 8_000;
/// A zone is watched this long after it was last needed, so that someone pacing along a border does not
/// have whole zones sent again and again.
pub(crate) const LINGER: Duration = Duration::from_secs(3);
/// A zone is given up a second time this long after the first, when none of its arrivals can still be
/// on their way. [`ZoneSubscription::watch`](crate::ZoneSubscription::watch) says why.
pub(crate) const FADE: Duration = Duration::from_secs(3);

/// A zone's entities are taken to have come this many ticks after it was first needed. It usually takes two.
pub(crate) const ZONE_ARRIVAL_TICKS: u64 = 20;

/// How far from a player every zone is watched: a whole number of zones.
pub(crate) fn watched_distance(map: &Layout, view_radius: i32) -> i32 {
    (view_radius + LEAVE_MARGIN + LEAD + map.zone_size - 1) / map.zone_size * map.zone_size
}

pub(crate) struct WatchedZones {
    pub world_info: Arc<WorldInfo>,
    view_radius: i32,
    /// With when each was last needed.
    watched: BTreeMap<ZoneKey, Duration>,
    /// With when each was given up.
    fading: BTreeMap<ZoneKey, Duration>,
    /// What the worlds have yet to be told.
    added: Vec<ZoneKey>,
    removed: Vec<ZoneKey>,
}

impl WatchedZones {
    pub fn new(world_info: Arc<WorldInfo>) -> WatchedZones {
        let (watched, fading, added, removed) = Default::default();
        let view_radius = world_info.netcode.view_radius;
        WatchedZones { world_info, view_radius, watched, fading, added, removed }
    }

    /// Views keep the radius that they started with, so no less will do.
    pub fn set_netcode(&mut self, netcode: Netcode) {
        self.view_radius = netcode.view_radius.max(self.world_info.netcode.view_radius);
    }

    pub fn has(&self, zone: ZoneKey) -> bool {
        self.watched.contains_key(&zone)
    }

    /// A player is in this zone, or about to be.
    pub fn need(&mut self, ZoneKey { space, x, y }: ZoneKey, now: Duration) {
        let Some(map) = self.world_info.maps.get(usize::from(space.map)) else { return };
        let rings = watched_distance(map, self.view_radius) / map.zone_size;
        let around = |middle: u16, count: i32| {
            let middle = i32::from(middle);
            ((middle - rings).max(0)..=(middle + rings).min(count - 1)).map(|it| it as u16)
        };
        let counts = map.zone_counts();
        let near = around(x, counts.x)
            .flat_map(|x| around(y, counts.y).map(move |y| ZoneKey { space, x, y }));
        // This runs for every player's zone, and those of the shared entities are the same for all.
        let mut shared = self.world_info.nowhere_zones().peekable();
        let is_due = self.world_info.kinds.iter().any(|kind| kind.shared)
            && shared.peek().is_some_and(|first| self.watched.get(first) != Some(&now));
        for zone in near.chain(shared.take_while(|_| is_due)) {
            if self.watched.insert(zone, now).is_none() {
                self.fading.remove(&zone);
                self.added.push(zone);
            }
        }
    }

    /// Gives up the zones that nobody has needed for a while, and returns them.
    pub fn sweep(&mut self, now: Duration) -> BTreeSet<ZoneKey> {
        let faded = self.fading.extract_if(.., |_, since| now > *since + FADE);
        self.removed.extend(faded.map(|(zone, _)| zone));
        let idle = self.watched.extract_if(.., |_, needed_at| now > *needed_at + LINGER);
        let idle: BTreeSet<_> = idle.map(|(zone, _)| zone).collect();
        self.fading.extend(idle.iter().map(|&zone| (zone, now)));
        self.removed.extend(&idle);
        idle
    }

    /// What a new link is to be told.
    pub fn subscribe_all(&self) -> Option<ToWorld> {
        let zones = || ToWorld::Watch(self.watched.keys().copied().collect(), Vec::new());
        (!self.watched.is_empty()).then(zones)
    }

    /// Takes what every link is to be told: the zones that have been added, and those given up.
    pub fn take_changes(&mut self) -> (Vec<ZoneKey>, Vec<ZoneKey>) {
        (std::mem::take(&mut self.added), std::mem::take(&mut self.removed))
    }
}
