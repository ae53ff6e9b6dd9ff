//! Runs a world in a plain loop, with no actors, threads or clock.

use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Feed, Timing};
use zonecast_protocol::{EntityId, Raw, Space, Tick, ZoneKey};

use crate::entity::{EntityState, LiveEntity};
use crate::input::WorldInput;
use crate::recording::EntitiesByZone;
use crate::rules::{State, fields_of, state_from};
use crate::setup::Rules;
use crate::world::World;
use crate::zone::Zone;

/// A world that ticks when told to. It publishes exactly what the actors would.
pub struct InlineWorld {
    world: World,
    zones: FxHashMap<ZoneKey, Zone<EntityState>>,
    fault: Option<String>,
}

impl InlineWorld {
    /// Takes over an opened world.
    pub fn new(world: World) -> InlineWorld {
        InlineWorld { world, zones: FxHashMap::default(), fault: None }
    }

    pub(crate) fn with_entities(world: World, zones: EntitiesByZone) -> InlineWorld {
        let mut inline = InlineWorld::new(world);
        for (key, entities) in zones {
            inline.zones.insert(key, Zone::with_entities(entities));
        }
        inline
    }

    /// For recording it.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// The first panic of a handler since the last call, or a limit that one hit with nobody to tell.
    pub fn take_fault(&mut self) -> Option<String> {
        self.fault.take()
    }

    /// Everyone who is in the world, in no order.
    pub fn entities(&self) -> impl Iterator<Item = Inspected<'_>> {
        let tick = self.world.meta().tick;
        let settled = self.zones.iter().map(|(&key, zone)| (key, zone.entities()));
        let zones = settled.chain(self.world.sim.zones.arriving());
        let everyone = zones.flat_map(|(key, all)| all.iter().map(move |one| (key.space, one)));
        let spawned = everyone.filter(|(_, entity)| entity.pose().is_spawned());
        spawned.map(move |(space, entity)| Inspected {
            rules: self.world.rules(),
            tick,
            space,
            entity,
        })
    }

    /// Runs one tick, and returns what observers are told of it.
    pub fn tick(
        &mut self,
        inputs: impl IntoIterator<Item = WorldInput>,
        timing: Timing,
    ) -> Vec<Feed> {
        let (mut feed, mut reports) = (Vec::new(), Vec::new());
        for request in self.world.begin_tick(inputs.into_iter().collect()) {
            let zone = self.zones.entry(request.zone).or_default();
            let (batch, report) = zone.tick(request, |state, call| {
                let mut result = state.run(call);
                if let (Err(undone), None) = (&mut result, &self.fault) {
                    self.fault = undone.fault.take();
                }
                result
            });
            if report.due.is_none() {
                self.zones.remove(&report.zone);
            }
            feed.extend((!batch.is_empty()).then(|| Feed::Zone(Arc::new(batch))));
            reports.push(report);
        }
        feed.push(Feed::End(Arc::new(self.world.end_tick(reports, timing))));
        feed
    }
}

/// An entity, as it is between two ticks.
#[derive(Clone, Copy, Debug)]
pub struct Inspected<'a> {
    rules: &'a Rules,
    tick: Tick,
    space: Space,
    entity: &'a LiveEntity,
}

impl<'a> Inspected<'a> {
    /// Who it is.
    pub fn id(self) -> EntityId {
        self.entity.id
    }

    /// Where it stands.
    pub fn position(self) -> IVec2 {
        self.entity.ground_at(self.tick)
    }

    /// The name of its map.
    pub fn map(self) -> &'a str {
        &self.rules.map(self.space).name
    }

    /// The name of its kind.
    pub fn kind(self) -> &'a str {
        &self.rules.kind(self.entity.kind).name
    }

    /// Its fields, in order.
    pub fn fields(self) -> &'a [Raw] {
        &self.entity.fields
    }

    /// The same as a map by name.
    pub fn named_fields(self) -> Raw {
        self.rules.kind(self.entity.kind).to_map(&self.entity.fields)
    }

    /// A copy of its state, if it is an `S`.
    pub fn state<S: State>(self) -> Option<S> {
        let is_one = *self.rules.kind(self.entity.kind).name == *S::KIND;
        is_one.then(|| state_from(&self.entity.fields).expect("a live entity's fields decode"))
    }
}

/// A state's fields, for the inputs with which a test sets a world up.
pub fn encode_state<S: State>(state: S) -> Arc<[Raw]> {
    fields_of(state)
}
