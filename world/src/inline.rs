//! Runs a world in a plain loop, with no actors, threads or clock.

use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Feed, Timing};
use zonecast_protocol::{EntityId, Space, Tick, ZoneKey};

use crate::cell::Cell;
use crate::game::{State, state_from};
use crate::history::Presence;
use crate::input::WorldInput;
use crate::realm::World;
use crate::recording::Zones;
use crate::resident::Resident;
use crate::rules::Rules;
use crate::zone::{Task, Zone};

/// A world that ticks when told to. It publishes exactly what the actors would.
pub struct InlineWorld {
    realm: World,
    zones: FxHashMap<ZoneKey, Zone>,
    cells: FxHashMap<EntityId, Cell>,
    fault: Option<String>,
}

impl InlineWorld {
    /// Takes over an opened world.
    pub fn new(realm: World) -> InlineWorld {
        InlineWorld { realm, zones: FxHashMap::default(), cells: FxHashMap::default(), fault: None }
    }

    pub(crate) fn inhabited(realm: World, zones: Zones) -> InlineWorld {
        let mut world = InlineWorld::new(realm);
        for (key, residents) in zones {
            world.cells.extend(residents.iter().map(|one| (one.id, Cell::new(one.fields.clone()))));
            world.zones.insert(key, Zone::inhabited(residents));
        }
        world
    }

    /// For recording it.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.realm
    }

    /// The first panic of a handler since the last call, or a limit that one hit with nobody to tell.
    pub fn take_fault(&mut self) -> Option<String> {
        self.fault.take()
    }

    /// Everyone who is in the world, in no order.
    pub fn entities(&self) -> impl Iterator<Item = Inspected<'_>> {
        let tick = self.realm.meta().tick;
        let settled = self.zones.iter().map(|(&key, zone)| (key, zone.residents()));
        let zones = settled.chain(self.realm.arriving());
        let everyone = zones.flat_map(|(key, all)| all.iter().map(move |one| (key.space, one)));
        let born = everyone.filter(|(_, resident)| resident.pose().presence != Presence::Unborn);
        born.map(move |(space, resident)| Inspected {
            rules: self.realm.rules(),
            tick,
            space,
            resident,
        })
    }

    /// Runs one tick, and returns what observers are told of it.
    pub fn tick(
        &mut self,
        inbound: impl IntoIterator<Item = WorldInput>,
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
                        let mut woken = self.cells.get_mut(&id).expect("hosted").run(wake);
                        if let (Err(undone), None) = (&mut woken, &self.fault) {
                            self.fault = undone.fault.take();
                        }
                        zone.apply(woken);
                    }
                }
            }
            let (batch, report) = zone.finish();
            report.departed().for_each(|id| _ = self.cells.remove(&id));
            if report.due.is_none() {
                self.zones.remove(&report.zone);
            }
            feed.extend((!batch.is_empty()).then(|| Feed::Zone(Arc::new(batch))));
            reports.push(report);
        }
        feed.push(Feed::End(Arc::new(self.realm.end_tick(reports, timing))));
        feed
    }
}

/// An entity, as it is between two ticks.
#[derive(Clone, Copy, Debug)]
pub struct Inspected<'a> {
    rules: &'a Rules,
    tick: Tick,
    space: Space,
    resident: &'a Resident,
}

impl<'a> Inspected<'a> {
    /// Who it is.
    pub fn id(self) -> EntityId {
        self.resident.id
    }

    /// Where it stands.
    pub fn position(self) -> IVec2 {
        self.resident.ground_at(self.tick)
    }

    /// The name of its map.
    pub fn map(self) -> &'a str {
        &self.rules.map(self.space).name
    }

    /// A copy of its state, if it is an `S`.
    pub fn state<S: State>(self) -> Option<S> {
        let is_one = *self.rules.kind(self.resident.kind).name == *S::KIND;
        is_one.then(|| state_from(&self.resident.fields).expect("a resident's fields decode"))
    }
}
