//! Runs a world in a plain loop, with no actors, threads or clock.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Feed, Timing};
use zonecast_protocol::{EntityId, ZoneKey};

use crate::cell::Cell;
use crate::realm::{Inbound, Realm};
use crate::recording::Zones;
use crate::zone::{Task, Zone};

/// A world that ticks when told to. It publishes exactly what the actors would.
pub struct InlineWorld {
    realm: Realm,
    zones: FxHashMap<ZoneKey, Zone>,
    cells: FxHashMap<EntityId, Cell>,
}

impl InlineWorld {
    /// Takes over an opened world.
    pub fn new(realm: Realm) -> InlineWorld {
        InlineWorld { realm, zones: FxHashMap::default(), cells: FxHashMap::default() }
    }

    pub(crate) fn inhabited(realm: Realm, zones: Zones) -> InlineWorld {
        let mut world = InlineWorld::new(realm);
        for (key, residents) in zones {
            world.cells.extend(residents.iter().map(|one| (one.id, Cell::new(one.fields.clone()))));
            world.zones.insert(key, Zone::inhabited(residents));
        }
        world
    }

    /// For recording it.
    pub fn realm_mut(&mut self) -> &mut Realm {
        &mut self.realm
    }

    /// Runs one tick, and returns what observers are told of it.
    pub fn tick(
        &mut self,
        inbound: impl IntoIterator<Item = Inbound>,
        timing: Timing,
    ) -> Vec<Feed> {
        let (mut feed, mut reports) = (Vec::new(), Vec::new());
        for orders in self.realm.begin_tick(inbound.into_iter().collect()) {
            let zone = self.zones.entry(orders.zone).or_default();
            zone.begin(orders);
            while let Some(task) = zone.next_task() {
                match task {
                    Task::Host(id, cell) => _ = self.cells.insert(id, cell),
                    Task::Wake(id, wake) => {
                        zone.apply(self.cells.get_mut(&id).expect("hosted").run(wake))
                    }
                }
            }
            let (batch, report) = zone.finish();
            report.departed().for_each(|id| _ = self.cells.remove(&id));
            feed.extend((!batch.is_empty()).then(|| Feed::Zone(Arc::new(batch))));
            reports.push(report);
        }
        feed.push(Feed::End(Arc::new(self.realm.end_tick(reports, timing))));
        feed
    }
}
