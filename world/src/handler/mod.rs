//! What a running handler reads and writes. `game::Context` is the public face of it.

mod claims;
mod other;
mod run;
mod view;

pub(crate) use self::claims::Claims;
pub use self::other::Other;
pub(crate) use self::run::{HandlerEffect, HandlerRun, OUTSIDE, PlayerInfo, encode_mail};
pub(crate) use self::view::WorldView;
