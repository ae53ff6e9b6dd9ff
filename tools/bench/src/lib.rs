//! What the benchmarks share.

pub mod population;
pub mod screen;
