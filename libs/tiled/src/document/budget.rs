//! What a map writes once and uses many times, such as a template, a tile or a group's properties,
//! costs memory and time at each use. Each use is paid for here before it is made, so that a small
//! file cannot ask for the square of its size.

use std::cell::Cell;

use anyhow::Result;

use super::limits::MAX_EXPANDED_BYTES;
use super::node::Origin;

/// The bytes that one map has used.
#[derive(Default)]
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    pub fn spend(&self, bytes: usize, origin: &Origin) -> Result<()> {
        self.0.update(|spent| spent.saturating_add(bytes));
        match self.0.get() <= MAX_EXPANDED_BYTES {
            true => Ok(()),
            false => Err(origin.error(format!(
                "the map is over the limit of {} MB once its templates, tiles, groups and shapes \
                 are expanded",
                MAX_EXPANDED_BYTES / 1_000_000
            ))),
        }
    }
}
