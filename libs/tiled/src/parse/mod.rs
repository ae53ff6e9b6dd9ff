//! Reads Tiled's XML and JSON files into one kind of tree, in which every node knows its file and line.

pub mod files;
mod json;
mod json_index;
pub mod node;
mod xml;
