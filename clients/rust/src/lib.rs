//! The native Zonecast client: clock sync, prediction, interpolation, commands with replies, and
//! coming back to the same character after a lost connection.
//!
//! [`Session`] is the whole client as a state machine with no I/O. [`Client`] connects one to a
//! server. Lengths are millimetres, with x and y on the ground and z up.
//!
//! ```no_run
//! # mod zonecast { pub use {glam::IVec2, zonecast_client as client}; }
//! use std::time::Duration;
//! use zonecast::IVec2;
//! use zonecast::client::{Client, Error, Options};
//!
//! # async fn play() -> Result<(), Error> {
//! let mut client = Client::connect("http://127.0.0.1:7777/", Options::guest("Ada")).await?;
//! client.steer(IVec2::new(1000, 0));
//! client.pump(Duration::from_secs(1)).await?;
//! for entity in client.entities() {
//!     println!("a {} at {}", entity.kind(), entity.position());
//! }
//! client.close().await;
//! # Ok(())
//! # }
//! ```

mod account;
mod arrivals;
mod client;
mod clock;
mod commands;
mod connection;
mod entity;
mod error;
mod event;
mod link;
mod options;
mod outbox;
mod play;
mod prediction;
mod rooms;
mod route;
mod scene;
mod session;
mod stats;
mod timeline;

pub use account::Account;
pub use client::Client;
pub use commands::Ticket;
pub use entity::Entity;
pub use error::Error;
pub use event::{Event, GameEvent, Value};
pub use options::Options;
pub use rooms::{Ending, LocalMatch, Match, MatchOptions, MatchStats, Room, TurnEvent, TurnMatch};
pub use session::{Session, Status};
pub use stats::Stats;
pub use zonecast_maths::terrain::Terrain;
pub use zonecast_protocol::account::{Listed, Profile};
pub use zonecast_protocol::close::Close;
pub use zonecast_protocol::room::{Cause, Invitation, Presence, Reason};
pub use zonecast_protocol::transport::Transport;
pub use zonecast_protocol::{EntityId, Moment, Tick, TickRate};
