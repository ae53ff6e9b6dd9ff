//! Start-up: turns the kinds and maps that a game lists into checked [`Rules`].

mod maps;
mod rules;
mod tiles;

pub use self::rules::{Kinds, Rules};
