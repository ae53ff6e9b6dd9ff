//! One entity: what its zone holds of it, the state that its actor holds, and its player's side.

mod ability;
mod controller;
mod dispatch;
mod footprint;
mod input;
mod live;
mod movement;
mod record;
mod state;
mod timers;
mod triggers;
mod typed;

pub(crate) use self::ability::after_paying;
pub(crate) use self::controller::{CommandStatus, PlayerController, session_replaced};
pub(crate) use self::dispatch::{
    Behaviour, DecodeState, GameHandler, Inert, KindHandlers, bad_command, foreign_mail,
};
pub(crate) use self::input::{EntityInput, Hook};
pub(crate) use self::live::LiveEntity;
pub(crate) use self::record::check_record;
pub(crate) use self::typed::{Typed, handle_character, handle_common};

pub(crate) use self::state::{
    EntityHost, EntityState, HandlerCall, HandlerFailure, HandlerOutput, HandlerResult,
};
pub(crate) use self::triggers::{Watcher, proximity_notice, watchers_near};
