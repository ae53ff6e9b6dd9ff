//! An authoritative server for persistent browser MMOs.
//!
//! A game writes its rules as kinds of [`Entity`], and gets zones, replication, prediction, rewound
//! hits, saves and a command line.
//!
//! ```no_run
//! use zonecast::{Character, Context, Entity, Game, IVec2, Outcome, State, metres};
//!
//! #[derive(State, Default)]
//! struct Player {
//!     #[state(public)]
//!     bruises: u32,
//! }
//!
//! #[zonecast::data]
//! enum Command {
//!     Fire { at: IVec2 },
//! }
//!
//! #[zonecast::data]
//! enum Mail {
//!     Hit,
//! }
//!
//! impl Entity for Player {
//!     type Mail = Mail;
//!
//!     fn on_mail(&mut self, Mail::Hit: Mail, _: &mut Context<Mail>) -> Outcome {
//!         self.bruises += 1;
//!         Ok(())
//!     }
//! }
//!
//! impl Character for Player {
//!     type Command = Command;
//!
//!     fn new(_name: &str) -> Player {
//!         Player::default()
//!     }
//!
//!     fn on_command(&mut self, Command::Fire { at }: Command, ctx: &mut Context<Mail>) -> Outcome {
//!         if let Some(victim) = ctx.as_seen().ray(at, metres(40)).hit {
//!             ctx.signal(victim.id, Mail::Hit);
//!         }
//!         Ok(())
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Game::new("snowballs").player::<Player>().run()
//! }
//! ```

mod game;
mod page;

pub use game::Game;
pub use glam::{IVec2, IVec3};
pub use page::Page;
pub use zonecast_bots::Bot;
#[doc(inline)]
pub use zonecast_client as client;
pub use zonecast_macros::{State, data, embed};
pub use zonecast_protocol::changes::Audience;
pub use zonecast_server::observers::{EmittedEvent, Observed, SavedEntity};
pub use zonecast_server::{Server, ServerError, ServerOptions};
#[cfg(feature = "testing")]
pub use zonecast_testing::TestWorld;

pub use zonecast_maths::Random;
pub use zonecast_protocol::{EntityId, Group, Tick};
pub use zonecast_world::game::{
    Ability, Address, Area, Body, Channel, Character, Context, Entity, Found, Lag, Login, Map,
    Migration, Other, Outcome, Ranked, Ray, Refusal, Returned, Saved, Seen, State, Surface, Tile,
    Tracked, Trade, TradeStep, Trader, Walked, metres, refuse,
};

/// Maths that gives the same bits on every machine, and in the JavaScript SDK. `docs/guide/maths.md` describes it.
///
/// ```
/// # use zonecast::fixed::{Fixed, Vec2, checksum};
/// let position = Vec2::from_angle(Fixed::PI) * Fixed::from_ratio(5, 2);
/// assert_eq!(checksum(&position), 247_813_180); // As in JavaScript.
/// ```
pub mod fixed {
    pub use zonecast_maths::fixed::*;
    pub use zonecast_protocol::checksum::checksum;
}

/// Lockstep, rollback and turn-based matches, which players enter from the world.
/// `docs/guide/rooms.md` says which suits which game, and how to write one.
#[cfg(feature = "rooms")]
pub mod rooms {
    pub use zonecast_protocol::room::{Frame, Lockstep, Seat, Setup};
    pub use zonecast_rooms::{
        LockstepRoom, Played, Referee, RelayRoom, RoomKind, Seating, TurnRoom, Turns, Whistle,
    };
    pub use zonecast_world::game::Booking;
}

/// A game's own HTTP routes, which [`Game::route`] adds.
pub mod web {
    pub use zonecast_server::routes::{Request, Response, WorldClient};
}

/// What the macros expand to, and what the benchmarks borrow. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use serde;
    pub use zonecast_protocol::Raw;
    pub use zonecast_protocol::pack::{PackError, decode, decode_whole, put};
    pub use zonecast_world::game::{Field, FieldRef, Untracked, Visibility};

    pub use crate::page::files;
    pub use zonecast_bots::Walker;
    pub use zonecast_server::follow_world;
    pub use zonecast_server::maps::{layout_of, page_of};
}

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Compiles the examples in the README and the manual.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/trading.md")]
struct Trading;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/migrations.md")]
struct MigrationsGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/entities.md")]
struct Entities;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/building.md")]
struct Building;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/recipes.md")]
struct Recipes;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/web.md")]
struct Web;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/abilities.md")]
struct Abilities;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/embedding.md")]
struct Embedding;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/lockstep.md")]
struct LockstepRooms;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide/turns.md")]
struct TurnRooms;

#[cfg(doctest)]
#[doc = include_str!("../docs/operations/transports.md")]
struct Transports;

// Lets this crate use its own macros.
extern crate self as zonecast;
