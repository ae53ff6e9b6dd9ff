//! Decides what a map means to a game: its walls, surfaces, portals, areas and entities.

mod fields;
pub mod loader;
pub mod map;
pub mod objects;
pub mod report;
mod surfaces;
mod tiles;
mod warnings;
