//! Decides what a map means to a game: its walls, portals, areas and entities.

pub mod contents;
mod fields;
pub mod loader;
pub mod map;
pub mod report;
mod warnings;
