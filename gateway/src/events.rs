//! One tick's game events, sorted so that each client finds its own without reading the rest.

use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_protocol::changes::{Audience, Event};
use zonecast_protocol::{EntityId, Group, Space, Tick};

use crate::grid::Grid;
use crate::replica::Replica;

/// An event, with when and where it happened.
#[derive(Debug)]
pub(crate) struct Occurrence {
    pub event: Event,
    pub tick: Tick,
    /// `None` if its audience is not a place.
    pub place: Option<IVec2>,
}

#[derive(Debug)]
pub(crate) struct Events {
    unsorted: Vec<(Space, Tick, Event)>,
    all: Vec<Arc<Occurrence>>,
    placed: Grid<usize>,
    personal: FxHashMap<EntityId, Vec<usize>>,
    grouped: FxHashMap<Group, Vec<usize>>,
    universal: Vec<usize>,
}

impl Events {
    pub fn new(reach: i32) -> Events {
        Events {
            unsorted: Vec::new(),
            all: Vec::new(),
            placed: Grid::new(reach),
            personal: FxHashMap::default(),
            grouped: FxHashMap::default(),
            universal: Vec::new(),
        }
    }

    pub fn push(&mut self, space: Space, tick: Tick, event: Event) {
        self.unsorted.push((space, tick, event));
    }

    /// Replaces the sorted events with those pushed since. It waits for the end of the tick because
    /// an entity can emit one before the replica has heard of it.
    pub fn sort(&mut self, replica: &Replica) {
        self.all.clear();
        self.placed.clear();
        self.personal.clear();
        self.grouped.clear();
        self.universal.clear();
        for (index, (space, tick, event)) in self.unsorted.drain(..).enumerate() {
            let mut place = None;
            match event.audience {
                Audience::Player(id) => self.personal.entry(id).or_default().push(index),
                Audience::Group(group) => self.grouped.entry(group).or_default().push(index),
                Audience::Near(point) => place = Some(point),
                Audience::Viewers => {
                    place = replica.get(event.from).map(|from| from.motion.at(tick).truncate());
                }
                _ => self.universal.push(index),
            }
            if let Some(point) = place {
                self.placed.insert(space, point, index);
            }
            self.all.push(Arc::new(Occurrence { event, tick, place }));
        }
    }

    /// The events that may be for a character standing here, in order.
    pub fn near(
        &self,
        id: EntityId,
        groups: &[Group],
        space: Space,
        at: IVec2,
    ) -> impl Iterator<Item = &Arc<Occurrence>> + use<'_> {
        let placed = self.placed.around(space, at).flatten().map(|&(_, index)| index);
        self.with_addressed(placed.chain(self.universal.iter().copied()).collect(), id, groups)
    }

    /// The events for a character or its groups, in order.
    pub fn addressed_to(
        &self,
        id: EntityId,
        groups: &[Group],
    ) -> impl Iterator<Item = &Arc<Occurrence>> + use<'_> {
        self.with_addressed(Vec::new(), id, groups)
    }

    fn with_addressed(
        &self,
        mut indices: Vec<usize>,
        id: EntityId,
        groups: &[Group],
    ) -> impl Iterator<Item = &Arc<Occurrence>> + use<'_> {
        indices.extend(self.personal.get(&id).into_iter().flatten());
        indices.extend(groups.iter().filter_map(|group| self.grouped.get(group)).flatten());
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| &self.all[index])
    }
}
