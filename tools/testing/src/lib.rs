//! [`TestWorld`]: a whole server on a simulated clock, for a game's own tests.

#[doc(hidden)]
pub mod inline;
mod network;
mod server;
mod test_world;

pub use test_world::TestWorld;
