//! One entity: what its zone holds of it, the state that its actor holds, and its player's side.

mod ability;
mod controller;
mod dispatch;
mod input;
mod live;
mod movement;
mod state;
mod triggers;

pub(crate) use self::controller::{CommandStatus, PlayerController, session_replaced};
pub(crate) use self::dispatch::{
    DecodeState, KindHandlers, Typed, handle_character, handle_common,
};
pub(crate) use self::input::{EntityInput, Hook};
pub(crate) use self::live::{LiveEntity, check_record};

pub(crate) use self::state::{
    EntityHost, EntityState, HandlerCall, HandlerFailure, HandlerOutput, HandlerResult,
};
pub(crate) use self::triggers::{Watcher, proximity_notice, watchers_near};
