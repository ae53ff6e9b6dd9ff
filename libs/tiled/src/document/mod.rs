//! Interprets a parsed map as Tiled does: layers, tilesets, templates and properties, all in pixels.

mod budget;
mod grid;
mod map;
mod object;
mod project;
mod properties;
mod shape;
mod tile_data;
mod tileset;

pub(crate) use budget::ExpansionBudget;
pub(crate) use grid::{Orientation, TileGrid};
pub(crate) use map::{Document, Layer};
pub(crate) use object::Object;
pub(crate) use properties::{Properties, Property, PropertyValue};
pub(crate) use shape::ObjectShape;
pub(crate) use tileset::{Gid, Tile};
