//! The native Zonecast client: clock sync, prediction, interpolation, commands with replies, and
//! coming back to the same character after a lost connection.
//!
//! [`Session`] is the whole client as a state machine with no I/O. [`Client`] connects one to a
//! server. Lengths are millimetres, with x and y on the ground and z up.
//!
//! ```no_run
//! # mod zonecast { pub use glam::IVec2; pub mod client { pub use zonecast_client::*; } }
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

mod net;
mod outgoing;
mod rooms;
mod session;
mod time;
mod types;
mod world;

pub use net::{Account, Client};
pub use rooms::{LocalMatch, Match, MatchOptions, MatchStats, TurnEvent, TurnMatch};
pub use session::Session;
pub use session::room_client::{Ending, Room};
pub use types::entity::Entity;
pub use types::error::Error;
pub use types::event::{Event, GameEvent, Status, Ticket, Value};
pub use types::options::Options;
pub use types::stats::Stats;
pub use zonecast_maths::terrain::{Terrain, TerrainView};
pub use zonecast_protocol::account::{Listed, Profile};
pub use zonecast_protocol::close::Close;
pub use zonecast_protocol::room::{Cause, Invitation, Presence, Reason};
pub use zonecast_protocol::transport::Transport;
pub use zonecast_protocol::{EntityId, Moment, Tick, TickRate};
