//! The native Zonecast client: clock sync, prediction, interpolation, commands with replies, and
//! coming back to the same character after a lost connection.
//!
//! [`Session`] is the whole client as a state machine with no I/O. [`Client`] connects one to a
//! WebSocket. Lengths are millimetres, with x and y on the ground and z up.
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

mod arrivals;
mod client;
mod clock;
mod commands;
mod entity;
mod error;
mod event;
mod link;
mod options;
mod outbox;
mod play;
mod prediction;
mod route;
mod scene;
mod session;
mod stats;
mod timeline;

pub use client::Client;
pub use commands::Ticket;
pub use entity::Entity;
pub use error::Error;
pub use event::{Event, GameEvent, Value};
pub use options::Options;
pub use session::{Session, Status};
pub use stats::Stats;
/// A time between two ticks, such as [`Session::view_time`] gives.
///
/// ```
/// # use zonecast_client::*;
/// let time = Moment(10 * Moment::PER_TICK + 64);
/// assert_eq!((time.floor(), time.fraction(), time.ceil()), (Tick(10), 64, Tick(11)));
/// ```
pub use zonecast_protocol::Moment;
/// What [`Session::rate`] gives, to convert between ticks and real time.
///
/// ```
/// # use std::time::Duration;
/// # use zonecast_client::*;
/// let rate = TickRate::default();
/// assert_eq!(rate.period(), Duration::from_millis(50));
/// assert_eq!(rate.ticks(Duration::from_millis(120)), 3);
/// assert_eq!(rate.moments(Duration::from_millis(25)), Moment::PER_TICK / 2);
/// ```
pub use zonecast_protocol::TickRate;
/// What [`Error::Closed`] holds, and what a transport gives to [`Session::closed`].
///
/// ```
/// # use zonecast_client::*;
/// assert!(Close::new(Close::REPLACED, "logged in elsewhere").is_final());
/// assert!(!Close::new(Close::STOPPING, "back soon").is_final());
/// ```
pub use zonecast_protocol::close::Close;
/// The map, as [`Session::terrain`] gives it.
///
/// ```
/// # use glam::IVec2;
/// # use zonecast_client::*;
/// # fn plan(session: &Session, goal: IVec2) -> Option<()> {
/// let (terrain, me) = (session.terrain()?, session.me()?);
/// let is_in_sight = terrain.ray(me.position().truncate(), goal).is_none();
/// let can_stand_there = terrain.is_free(goal, me.radius());
/// let nearest_place = terrain.free_spot(goal, me.radius())?;
/// # Some(()) }
/// ```
pub use zonecast_protocol::terrain::Terrain;
pub use zonecast_protocol::{EntityId, Tick};
