//! Converts pixels and cells to polygons in millimetres.

mod merge;
mod raster;
mod scale;

pub(crate) use merge::{Cells, join_boxes};
pub(crate) use raster::{covered, crossings, sides};
pub(crate) use scale::{MapScale, SCALE};
