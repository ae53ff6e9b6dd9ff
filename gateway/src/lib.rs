//! Connections, logins, zone replicas and each client's view. Knows no game rule.
//!
//! [`Gateway`] is the state machine, and [`net`] gives it sockets and an actor. A [`ClusterRouter`] makes
//! a cluster look like one world to it. This crate is a part of `zonecast`, which is the one a game
//! should import.

mod client;
mod clock;
mod dispatch;
mod events;
mod field;
mod gateway;
mod governor;
mod grid;
mod limits;
mod logins;
mod mirror;
pub mod net;
mod policy;
mod replica;
mod round;
mod router;
mod view;

pub use gateway::{ClientCounts, ConnectionId, Gateway, Output, TokenPurpose};
pub use limits::{Limits, RateLimiter};
pub use router::{ClusterRouter, RouterOutput, Subscription};
