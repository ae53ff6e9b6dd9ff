//! Chooses the zones that a replica holds of a world that runs alone: those near the gateway's own
//! characters. Such a world sends every zone's changes, and a zone's entities again when it is asked.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Change, Private};
use zonecast_protocol::link::WorldInfo;
use zonecast_protocol::{EntityId, SessionId, Space, ZoneKey};

use crate::watched_zones::WatchedZones;

/// Zones are checked for being needed this often.
const SWEEP: Duration = Duration::from_secs(1);

pub(super) struct ZoneFilter {
    /// Those that have been played through this gateway, until they go offline.
    characters: FxHashMap<EntityId, ZoneKey>,
    watched: WatchedZones,
    next_sweep: Duration,
}

impl ZoneFilter {
    pub fn new(world_info: Arc<WorldInfo>) -> ZoneFilter {
        let watched = WatchedZones::new(world_info);
        ZoneFilter { characters: FxHashMap::default(), watched, next_sweep: Duration::ZERO }
    }

    /// Follows the characters through a zone's changes.
    pub fn observe(
        &mut self,
        zone: ZoneKey,
        changes: &[Change],
        private: &[(SessionId, Cow<'_, Private>)],
        now: Duration,
    ) {
        for (_, update) in private {
            if let Private::Attached { id, .. } = **update {
                self.characters.insert(id, zone);
                self.watched.need(zone, now);
            }
        }
        for change in changes {
            match change {
                Change::Present { id, .. }
                    if self.characters.get(id).is_some_and(|it| *it != zone) =>
                {
                    self.characters.insert(*id, zone);
                    self.watched.need(zone, now);
                }
                Change::Gone(id) => _ = self.characters.remove(id),
                _ => {}
            }
        }
    }

    pub fn has(&self, zone: ZoneKey) -> bool {
        self.watched.has(zone)
    }

    /// The zone that holds a point, if it is watched.
    pub fn watched_at(&self, space: Space, point: IVec2) -> Option<ZoneKey> {
        let map = self.watched.world_info.maps.get(usize::from(space.map))?;
        Some(ZoneKey::at(map, space, point)).filter(|&zone| self.has(zone))
    }

    /// Gives up the zones that nobody has been near for a while, and returns them.
    pub fn sweep(&mut self, now: Duration) -> BTreeSet<ZoneKey> {
        if now < self.next_sweep {
            return BTreeSet::new();
        }
        self.next_sweep = now + SWEEP;
        for &zone in BTreeSet::from_iter(self.characters.values()) {
            self.watched.need(zone, now);
        }
        self.watched.sweep(now)
    }

    /// The zones that have come to be needed since the last call.
    pub fn take_new(&mut self) -> Vec<ZoneKey> {
        self.watched.take_changes().0
    }
}
