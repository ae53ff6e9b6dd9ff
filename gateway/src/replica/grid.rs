//! A spatial hash. Its square cells are as wide as a view reaches, so that everything a client
//! might see is in the nine cells around it.

use glam::IVec2;
use rustc_hash::{FxHashMap, FxHashSet};
use zonecast_protocol::{EntityId, Space};

/// An entity's index in the replica. Slots are reused, so check the id of what is there.
pub(crate) type Slot = u32;

#[derive(Debug, Default)]
pub(crate) struct Grid<T> {
    side: i32,
    cells: FxHashMap<(Space, IVec2), Vec<(IVec2, T)>>,
}

/// A cell and the eight around it.
fn block(centre: IVec2) -> impl Iterator<Item = IVec2> {
    (0..9).map(move |n| centre + IVec2::new(n % 3 - 1, n / 3 - 1))
}

impl<T> Grid<T> {
    pub fn new(side: i32) -> Grid<T> {
        Grid { side, cells: FxHashMap::default() }
    }

    /// Empties the grid. Cells that were in use keep their memory for the next filling.
    pub fn clear(&mut self) {
        self.cells.retain(|_, cell| {
            let used = !cell.is_empty();
            cell.clear();
            used
        });
    }

    /// Empties the grid, and gives its cells this side.
    pub fn reset(&mut self, side: i32) {
        self.clear();
        self.side = side;
    }

    pub fn cell(&self, point: IVec2) -> IVec2 {
        point.div_euclid(IVec2::splat(self.side))
    }

    pub fn insert(&mut self, space: Space, point: IVec2, item: T) {
        self.cells.entry((space, self.cell(point))).or_default().push((point, item));
    }

    /// The contents of one cell.
    pub fn contents(&self, space: Space, cell: IVec2) -> &[(IVec2, T)] {
        self.cells.get(&(space, cell)).map_or(&[], Vec::as_slice)
    }

    /// The contents of the cells that come within `reach` of `point` along both axes.
    pub fn within(
        &self,
        space: Space,
        point: IVec2,
        reach: i32,
    ) -> impl Iterator<Item = &(IVec2, T)> {
        let (min, max) = (self.cell(point - reach), self.cell(point + reach));
        let cells =
            (min.y..=max.y).flat_map(move |y| (min.x..=max.x).map(move |x| IVec2::new(x, y)));
        cells.flat_map(move |cell| self.contents(space, cell))
    }

    /// The contents of the nine cells around `point`, a cell at a time.
    pub fn around(&self, space: Space, point: IVec2) -> impl Iterator<Item = &[(IVec2, T)]> {
        let cells = block(self.cell(point)).take(if self.cells.is_empty() { 0 } else { 9 });
        cells.filter_map(move |cell| self.cells.get(&(space, cell))).map(Vec::as_slice)
    }
}

/// A grid of a replica's entities that is kept up to date one entity at a time, so that those who
/// stand still cost nothing.
#[derive(Debug)]
pub(crate) struct EntityGrid {
    pub grid: Grid<Slot>,
    /// By slot: its cell, and its index there.
    spots: Vec<Option<((Space, IVec2), usize)>>,
    /// The cells from which something that did not walk there may have come into view on this tick.
    pub(super) appearances: FxHashSet<(Space, IVec2)>,
    /// Where entities have changed on this tick. Its cells are as wide as what counts as near.
    pub changes: Grid<EntityId>,
}

impl EntityGrid {
    pub fn new(side: i32) -> EntityGrid {
        let (spots, appearances) = Default::default();
        EntityGrid { grid: Grid::new(side), spots, appearances, changes: Grid::new(side) }
    }

    pub fn mark_appearance(&mut self, space: Space, point: IVec2) {
        self.appearances.extend(block(self.grid.cell(point)).map(|cell| (space, cell)));
    }

    pub fn has_appearance_near(&self, space: Space, point: IVec2) -> bool {
        !self.appearances.is_empty() && self.appearances.contains(&(space, self.grid.cell(point)))
    }

    /// Where it was last set.
    pub fn place(&self, slot: Slot) -> Option<(Space, IVec2)> {
        let (key, index) = (*self.spots.get(slot as usize)?)?;
        Some((key.0, self.grid.cells[&key][index].0))
    }

    /// Moves, adds or, with `None`, removes an entity.
    pub fn set(&mut self, slot: Slot, place: Option<(Space, IVec2)>) {
        self.spots.resize(self.spots.len().max(slot as usize + 1), None);
        let place = place.map(|(space, point)| ((space, self.grid.cell(point)), point));
        if let Some((key, index)) = self.spots[slot as usize] {
            let cell = self.grid.cells.get_mut(&key).expect("a spot is in a cell");
            if let Some((_, point)) = place.filter(|&(new, _)| new == key) {
                cell[index].0 = point;
                return;
            }
            cell.swap_remove(index);
            match cell.get(index) {
                Some(&(_, moved)) => self.spots[moved as usize] = Some((key, index)),
                None if cell.is_empty() => _ = self.grid.cells.remove(&key),
                None => {}
            }
        }
        self.spots[slot as usize] = place.map(|(key, point)| {
            let cell = self.grid.cells.entry(key).or_default();
            cell.push((point, slot));
            (key, cell.len() - 1)
        });
    }
}
