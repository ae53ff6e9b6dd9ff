//! Prepares the parts of a game's maps that browsers may download.

pub mod assets;
mod strip;
