//! Converts pixels and cells to polygons in millimetres.

pub mod merge;
pub mod raster;
pub mod scale;
