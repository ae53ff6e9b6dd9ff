//! The client's copy of the world: its own character, predicted, and the others, interpolated.

pub mod chunks;
pub(crate) mod path_follower;
pub(crate) mod prediction;
pub(crate) mod scene;
pub(crate) mod state;
