//! The replica's entities that are on no map, and are shown to players wherever those are.

use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_protocol::{EntityId, Group};

/// A group, or with `None`, everyone.
pub(crate) type Viewers = Option<Group>;

#[derive(Debug, Default)]
pub(crate) struct SharedEntities {
    by_viewers: FxHashMap<Viewers, Vec<EntityId>>,
    viewers: FxHashMap<EntityId, Vec<Viewers>>,
    /// Those for whom something has changed on this tick.
    pub changed: FxHashSet<Viewers>,
}

impl SharedEntities {
    /// An entity has changed, and is now shown to these.
    pub fn update(&mut self, id: EntityId, viewers: Vec<Viewers>) {
        let before = self.viewers.remove(&id).unwrap_or_default();
        self.changed.extend(before.iter().chain(&viewers));
        for old in before.iter().filter(|old| !viewers.contains(old)) {
            let Some(ids) = self.by_viewers.get_mut(old) else { continue };
            ids.retain(|&other| other != id);
            ids.is_empty().then(|| self.by_viewers.remove(old));
        }
        for new in viewers.iter().filter(|new| !before.contains(new)) {
            self.by_viewers.entry(*new).or_default().push(id);
        }
        self.viewers.extend((!viewers.is_empty()).then_some((id, viewers)));
    }

    /// Those that a player who is in `groups` is shown, in order of id.
    pub fn shown_to(&self, groups: &[Group]) -> Vec<EntityId> {
        let lists = viewers_of(groups).filter_map(|it| self.by_viewers.get(&it));
        let mut ids = Vec::from_iter(lists.flatten().copied());
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

/// All that a player who is in `groups` is one of.
pub(crate) fn viewers_of(groups: &[Group]) -> impl Iterator<Item = Viewers> {
    groups.iter().copied().map(Some).chain([None])
}
