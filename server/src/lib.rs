//! Puts a world, its store, its rooms and its gateways together as a running server. A game uses this
//! crate through `zonecast`.
//!
//! Each module imports only those above it in this list.
//!
//! - `features`: refuses what needs a Cargo feature that is off.
//! - [`node`]: where every message between the parts goes. It has no I/O, so tests run it too.
//! - `game`: what a game declares, with its maps, observers and outside services.
//! - `endpoint`: a request to an outside HTTP server.
//! - `auth`: checks a login's password or JWT.
//! - `settings`, `metrics`: what an operator sets and measures.
//! - [`scripts`]: reads a game, or a part of one, that is in TypeScript.
//! - `storage`: opens, migrates and backs up the saved world.
//! - `host`: runs a [`node::Node`] and its parts as actors, on real threads.
//! - `link`: the TCP links between a world and gateways in other processes.
//! - `cluster`: several worlds that share one PostgreSQL database.
//! - `admin`: the operator's HTTP listener and console.
//! - `startup`: starts and stops a `serve`, `world` or `gateway` process.
//! - `embedding`: [`Server`], which runs `serve` on a thread of its own.
//! - `dev`: runs a game while it is being edited.
//! - [`cli`]: the command line.

mod admin;
mod auth;
pub mod cli;
mod cluster;
#[cfg(feature = "dev")]
mod dev;
mod embedding;
#[cfg(any(feature = "jwt", feature = "scripts"))]
mod endpoint;
mod features;
mod game;
mod host;
mod link;
mod metrics;
pub mod node;
pub mod routes;
pub mod scripts;
mod settings;
mod startup;
mod storage;

pub use embedding::{Server, ServerError, ServerOptions};
pub use game::{Engine, GameDefinition, MapSource, Services, TestRunner, maps, observers};
pub use link::follow_world;
