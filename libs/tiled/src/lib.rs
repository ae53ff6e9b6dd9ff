//! Reads maps made in the Tiled editor. What cannot be read correctly is refused, with its file and line.
//!
//! `parse` turns a file into a tree, `document` interprets that as Tiled would, and `plan` decides what it means
//! to a game, with the help of `geometry` and `walls`. Floating point ends here: a [`MapPlan`] is in whole
//! millimetres. Start at [`Loader`], which reads a map and those that its portals lead to.

mod document;
mod geometry;
mod limits;
mod parse;
#[cfg(feature = "picture")]
mod picture;
mod plan;
mod publish;
mod walls;

pub use parse::MapFiles;
#[cfg(feature = "picture")]
pub use picture::picture;
pub use plan::loader::Loader;
pub use plan::map::MapPlan;
pub use publish::{strip_page_file, tiles_of};
