//! A world's process with no threads, clock or files. [`TestWorld`](crate::TestWorld) and the engine's own
//! simulators are built on it. It is not part of a game's API.

mod node;
mod recordings;

pub use node::{InlineNode, NodeOutbox, OpenedWorld, open_world};
pub use recordings::Recordings;
