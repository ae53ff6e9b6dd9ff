//! Limits how far a map may expand. Something written once and used many times, such as a template, a tile or
//! a group's properties, costs memory and time at each use. Each use is charged here first, so that a small
//! file cannot cost the square of its size.

use std::cell::Cell;

use anyhow::{Result, ensure};

use crate::limits::MAX_EXPANDED_BYTES;
use crate::parse::FileLine;

/// The bytes that one map has used.
#[derive(Default)]
pub(crate) struct ExpansionBudget(Cell<usize>);

impl ExpansionBudget {
    pub fn spend(&self, bytes: usize, origin: &FileLine) -> Result<()> {
        self.0.update(|spent| spent.saturating_add(bytes));
        ensure!(
            self.0.get() <= MAX_EXPANDED_BYTES,
            "{origin}: the map is over the limit of {} MB once its templates, tiles, groups and \
             shapes are expanded",
            MAX_EXPANDED_BYTES / 1_000_000
        );
        Ok(())
    }
}
