//! A spatial hash, with square cells.

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_maths::geometry::cells_between;
use zonecast_protocol::Space;

/// An entity's index in the replica. Slots are reused, so check the id of what is there.
pub(crate) type Slot = u32;

#[derive(Debug)]
pub(crate) struct Grid<T> {
    side: i32,
    /// Where each cell that has anything in it is in `contents`.
    indices: FxHashMap<(Space, IVec2), usize>,
    contents: Vec<Vec<(IVec2, T)>>,
    /// The parts of `contents` that no cell has.
    free: Vec<usize>,
}

impl<T> Grid<T> {
    pub fn new(side: i32) -> Grid<T> {
        Grid { side, indices: FxHashMap::default(), contents: Vec::new(), free: Vec::new() }
    }

    #[inline]
    pub fn cell(&self, point: IVec2) -> IVec2 {
        point.div_euclid(IVec2::splat(self.side))
    }

    /// Returns where in `contents` it has gone.
    pub fn insert(&mut self, space: Space, point: IVec2, item: T) -> (usize, usize) {
        let key = (space, self.cell(point));
        let unused = || self.free.pop().unwrap_or(self.contents.len());
        let index = *self.indices.entry(key).or_insert_with(unused);
        self.contents.resize_with(self.contents.len().max(index + 1), Vec::new);
        self.contents[index].push((point, item));
        (index, self.contents[index].len() - 1)
    }

    /// The contents of one cell.
    #[inline]
    pub fn contents(&self, space: Space, cell: IVec2) -> &[(IVec2, T)] {
        self.indices.get(&(space, cell)).map_or(&[], |&index| &self.contents[index])
    }

    /// The contents of the cells that come within `reach` of `point` along both axes, a cell at a time.
    #[inline]
    pub fn within(
        &self,
        space: Space,
        point: IVec2,
        reach: i32,
    ) -> impl Iterator<Item = &[(IVec2, T)]> {
        let (min, max) = match self.indices.is_empty() {
            true => (IVec2::ONE, IVec2::ZERO),
            false => (self.cell(point - reach), self.cell(point + reach)),
        };
        cells_between(min, max).map(move |cell| self.contents(space, cell))
    }
}

/// Where an entity is in an [`EntityGrid`].
#[derive(Clone, Copy, Debug)]
struct GridEntry {
    space: Space,
    cell: IVec2,
    index: (u32, u32),
}

/// A grid of a replica's entities that is kept up to date one entity at a time, so that those who
/// stand still cost nothing. Its cells are as wide as a view reaches.
#[derive(Debug)]
pub(crate) struct EntityGrid {
    pub grid: Grid<Slot>,
    /// By slot.
    entries: Vec<Option<GridEntry>>,
}

impl EntityGrid {
    pub fn new(side: i32) -> EntityGrid {
        EntityGrid { grid: Grid::new(side), entries: Vec::new() }
    }

    /// Where it was last set.
    pub fn place(&self, slot: Slot) -> Option<(Space, IVec2)> {
        let GridEntry { space, index, .. } = (*self.entries.get(slot as usize)?)?;
        Some((space, self.grid.contents[index.0 as usize][index.1 as usize].0))
    }

    /// Moves an entity within its space.
    #[inline]
    pub fn move_to(&mut self, slot: Slot, point: IVec2) {
        self.set(slot, self.entries[slot as usize].map(|it| (it.space, point)));
    }

    /// Moves, adds or, with `None`, removes an entity.
    #[inline]
    pub fn set(&mut self, slot: Slot, place: Option<(Space, IVec2)>) {
        let (grid, entry) = (&mut self.grid, self.entries.get(slot as usize).copied().flatten());
        if let Some((entry, (space, point))) = entry.zip(place)
            && entry.space == space
            && (point - entry.cell * grid.side).as_uvec2().max_element() < grid.side as u32
        {
            grid.contents[entry.index.0 as usize][entry.index.1 as usize].0 = point;
            return;
        }
        if let Some(entry @ GridEntry { space, cell, index }) = entry {
            let contents = &mut grid.contents[index.0 as usize];
            contents.swap_remove(index.1 as usize);
            if let Some(&(_, moved)) = contents.get(index.1 as usize) {
                self.entries[moved as usize] = Some(entry);
            } else if contents.is_empty() {
                grid.free.extend(grid.indices.remove(&(space, cell)));
            }
        }
        self.entries.resize(self.entries.len().max(slot as usize + 1), None);
        self.entries[slot as usize] = place.map(|(space, point)| {
            let (cell, index) = grid.insert(space, point, slot);
            GridEntry { space, cell: grid.cell(point), index: (cell as u32, index as u32) }
        });
    }
}
