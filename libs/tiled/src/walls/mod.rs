//! Decides which tiles and objects are solid, and turns them into walls.

pub mod builder;
pub mod rule;
