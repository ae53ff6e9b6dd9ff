//! Reads Tiled's XML and JSON files into one kind of tree, in which every node knows its file and line.

mod files;
mod json;
mod json_index;
mod node;
mod xml;

pub use files::MapFiles;
pub(crate) use node::{FileLine, TmxNode, parse_bool, parse_finite};
