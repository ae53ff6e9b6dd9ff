//! A zone's grid, which finds the slots whose boxes touch another box. Each column and each row of cells is a
//! set of slots, with a bit for each. So moving a box allocates nothing, and a search tests 64 at a time.

use std::ops::Range;

use glam::IVec2;
use serde::{Deserialize, Serialize};

/// The cells along each side. In a zone of the default size, each is 8 m wide.
const SIDE: usize = 8;
const WORD_BITS: usize = u64::BITS as usize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SegmentGrid {
    corner: IVec2,
    cell_size: i32,
    /// For each 64 slots, the columns and then the rows.
    words: Vec<[[u64; SIDE]; 2]>,
}

impl SegmentGrid {
    pub fn new(corner: IVec2, zone_size: i32) -> SegmentGrid {
        SegmentGrid { corner, cell_size: (zone_size / SIDE as i32).max(1), words: Vec::new() }
    }

    /// The columns and the rows that a box touches. What is outside the zone counts as in its outer cells.
    fn lines(&self, (min, max): (IVec2, IVec2)) -> [Range<usize>; 2] {
        let [first, last] = [min, max].map(|point| {
            let cell = point.saturating_sub(self.corner) / self.cell_size;
            cell.clamp(IVec2::ZERO, IVec2::splat(SIDE as i32 - 1))
        });
        [0, 1].map(|axis| first[axis] as usize..last[axis].max(first[axis]) as usize + 1)
    }

    pub fn prefetch(&self) {
        zonecast_maths::prefetch(&self.words[..]);
    }

    /// Gives a slot a box, in place of any that it had.
    pub fn place(&mut self, slot: usize, bounds: (IVec2, IVec2)) {
        let (index, bit, lines) = (slot / WORD_BITS, slot % WORD_BITS, self.lines(bounds));
        if index >= self.words.len() {
            self.words.resize(index + 1, Default::default());
        }
        for (words, lines) in self.words[index].iter_mut().zip(lines) {
            words.iter_mut().for_each(|word| *word &= !(1 << bit));
            words[lines].iter_mut().for_each(|word| *word |= 1 << bit);
        }
    }

    /// The slots whose boxes share a cell with this one.
    pub fn search(&self, bounds: (IVec2, IVec2)) -> impl Iterator<Item = usize> {
        let lines = self.lines(bounds);
        self.words.iter().enumerate().flat_map(move |(index, words)| {
            let any = |axis: usize| words[axis][lines[axis].clone()].iter().fold(0, |a, b| a | b);
            let mut found: u64 = any(0) & any(1);
            std::iter::from_fn(move || {
                let bit = found.trailing_zeros() as usize;
                found &= found.checked_sub(1)?;
                Some(index * WORD_BITS + bit)
            })
        })
    }
}
