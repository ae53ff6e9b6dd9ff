//! [`TestWorld`]: a whole server on a simulated clock, for a game's own tests.

#[doc(hidden)]
pub mod inline;
mod network;
mod scripts;
mod server;
mod test_world;

#[doc(hidden)]
pub use crate::scripts::run_script_test;
pub use test_world::TestWorld;
