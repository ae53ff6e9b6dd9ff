//! Maps made in the Tiled editor. What cannot be read rightly is refused, with its file and line.
//!
//! `xml` and `json` turn a file into one kind of tree, `document` reads that as Tiled would, `plan`
//! decides what it means to a game, and `loader` follows its portals. Floating point ends here: a
//! plan is in whole millimetres.

mod budget;
mod cells;
mod contents;
mod document;
mod doubts;
mod fields;
mod files;
mod frame;
mod grid;
mod json;
mod json_index;
mod limits;
mod loader;
mod merge;
mod node;
mod object;
mod picture;
mod plan;
mod project;
mod properties;
mod publish;
mod raster;
mod report;
mod rule;
mod shape;
mod strip;
mod tileset;
mod walls;
mod xml;

pub use files::Files;
pub use loader::Loader;
pub use picture::picture;
pub use plan::Plan;
pub use publish::{strip_page_file, tiles_of};
