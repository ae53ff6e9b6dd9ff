//! One tick's game events, sorted so that each client finds its own without reading the rest.

use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_maths::geometry::distance_squared;
use zonecast_protocol::changes::{Audience, PublishedEvent};
use zonecast_protocol::schema::KindSchema;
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
    /// The only groups that may get it, if it is for the viewers of a hidden entity.
    pub visible_to: Option<Arc<[Group]>>,
    /// Whether the chunk lane shows its entity to all who get it.
    pub is_from_chunk_lane: bool,
}

#[derive(Debug)]
pub(crate) struct ReplicaEvents {
    all: Vec<Arc<TickEvent>>,
    placed: Grid<usize>,
    reach: i32,
    personal: FxHashMap<EntityId, Vec<usize>>,
    grouped: FxHashMap<Group, Vec<usize>>,
    universal: Vec<usize>,
}

impl ReplicaEvents {
    /// Call it at the end of the tick, because an entity can emit an event before the replica has it.
    pub fn sort(
        unsorted: impl Iterator<Item = (Space, Tick, PublishedEvent)>,
        entities: &ReplicaEntities,
        kinds: &[KindSchema],
        reach: i32,
    ) -> ReplicaEvents {
        let (all, personal, grouped, universal) = Default::default();
        // A search then looks in four cells.
        let placed = Grid::new(2 * reach);
        let mut events = ReplicaEvents { all, placed, reach, personal, grouped, universal };
        for (space, tick, event) in unsorted {
            let (index, mut place, mut visible_to) = (events.all.len(), None, None);
            let slot = entities.slot(event.from);
            let kind = slot.map(|slot| &kinds[usize::from(entities.at(slot).kind)]);
            let only = slot.and_then(|slot| entities.visible_to(slot));
            let is_from_chunk_lane = kind.is_some_and(|it| it.shared || it.solid.is_some())
                && (only.is_none() || event.audience == Audience::Viewers);
            match event.audience {
                Audience::Viewers if kind.is_some_and(|it| it.shared) => match only {
                    Some(groups) => groups
                        .iter()
                        .for_each(|&it| events.grouped.entry(it).or_default().push(index)),
                    None => events.universal.push(index),
                },
                Audience::Player(id) => events.personal.entry(id).or_default().push(index),
                Audience::Group(group) => events.grouped.entry(group).or_default().push(index),
                Audience::Near(point) => place = Some(point),
                Audience::Viewers => {
                    let Some(slot) = slot else { continue };
                    place = Some(entities.at(slot).motion.at(tick).truncate());
                    visible_to = only.cloned();
                }
                _ => events.universal.push(index),
            }
            if let Some(point) = place {
                events.placed.insert(space, point, index);
            }
            events.all.push(Arc::new(TickEvent {
                event,
                tick,
                place,
                visible_to,
                is_from_chunk_lane,
            }));
        }
        events
    }

    /// The events for a character, its groups or everyone, in order, and with a `place`, those that
    /// happened within `reach` of it. `indices` is working memory.
    pub fn find<'a>(
        &'a self,
        id: EntityId,
        groups: &[Group],
        place: Option<(Space, IVec2)>,
        indices: &'a mut Vec<usize>,
    ) -> impl Iterator<Item = &'a Arc<TickEvent>> + use<'a> {
        indices.clear();
        if !self.all.is_empty() {
            if let Some((space, at)) = place {
                let reach_squared = i64::from(self.reach).pow(2);
                let is_near = |(point, _): &&_| distance_squared(*point, at) <= reach_squared;
                for cell in self.placed.within(space, at, self.reach) {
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
