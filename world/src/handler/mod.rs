//! What a running handler reads and writes. `game::Context` is the public face of it.

mod other;
mod run;
mod view;

pub use self::other::Other;
pub(crate) use self::run::{HandlerEffect, HandlerRun, OUTSIDE, PlayerInfo};
pub(crate) use self::view::WorldView;
