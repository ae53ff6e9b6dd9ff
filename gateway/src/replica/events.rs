//! One tick's game events, sorted so that each client finds its own without reading the rest.

use std::rc::Rc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_maths::geometry::distance_squared;
use zonecast_protocol::changes::{Audience, PublishedEvent};
use zonecast_protocol::{EntityId, Group, Space, Tick};

use super::entities::ReplicaEntities;
use super::grid::Grid;

/// An event, with when and where it happened.
#[derive(Debug)]
pub(crate) struct TickEvent {
    pub event: PublishedEvent,
    pub tick: Tick,
    /// `None` if its audience is not a place.
    pub place: Option<IVec2>,
}

#[derive(Debug, Default)]
pub(crate) struct ReplicaEvents {
    unsorted: Vec<(Space, Tick, PublishedEvent)>,
    all: Vec<Rc<TickEvent>>,
    placed: Grid<usize>,
    reach_squared: i64,
    personal: FxHashMap<EntityId, Vec<usize>>,
    grouped: FxHashMap<Group, Vec<usize>>,
    universal: Vec<usize>,
}

impl ReplicaEvents {
    pub fn new(reach: i32) -> ReplicaEvents {
        let reach_squared = i64::from(reach).pow(2);
        ReplicaEvents { placed: Grid::new(reach), reach_squared, ..ReplicaEvents::default() }
    }

    pub fn push(&mut self, space: Space, tick: Tick, event: PublishedEvent) {
        self.unsorted.push((space, tick, event));
    }

    /// Replaces the sorted events with those pushed since. It waits for the end of the tick because
    /// an entity can emit one before the replica has it.
    pub fn sort(&mut self, entities: &ReplicaEntities) {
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
                    place = entities.get(event.from).map(|from| from.motion.at(tick).truncate());
                }
                _ => self.universal.push(index),
            }
            if let Some(point) = place {
                self.placed.insert(space, point, index);
            }
            self.all.push(Rc::new(TickEvent { event, tick, place }));
        }
    }

    /// The events for a character, its groups or everyone, in order, and with a `place`, those that
    /// happened within `reach` of it. `indices` is working memory.
    pub fn find<'a>(
        &'a self,
        id: EntityId,
        groups: &[Group],
        place: Option<(Space, IVec2)>,
        indices: &'a mut Vec<usize>,
    ) -> impl Iterator<Item = &'a Rc<TickEvent>> + use<'a> {
        indices.clear();
        if !self.all.is_empty() {
            if let Some((space, at)) = place {
                let is_near = |(point, _): &&_| distance_squared(*point, at) <= self.reach_squared;
                for cell in self.placed.around(space, at) {
                    indices.extend(cell.iter().filter(is_near).map(|&(_, index)| index));
                }
            }
            indices.extend(&self.universal);
            indices.extend(self.personal.get(&id).into_iter().flatten());
            if !self.grouped.is_empty() {
                indices.extend(groups.iter().filter_map(|it| self.grouped.get(it)).flatten());
            }
            indices.sort_unstable();
            indices.dedup();
        }
        indices.iter().map(|&index| &self.all[index])
    }
}
