//! Interprets a parsed map as Tiled does: layers, tilesets, templates and properties, all in pixels.

pub mod budget;
pub mod grid;
pub mod map;
pub mod object;
pub mod project;
pub mod properties;
pub mod shape;
mod tile_data;
pub mod tileset;
