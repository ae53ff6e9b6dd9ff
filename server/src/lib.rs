//! Wires a world, its store, its rooms and its gateways into a running server, and has the links between
//! processes, the settings, the admin listener and the command line. A game uses it through `zonecast`.

mod admin;
pub mod cli;
mod cluster;
mod definition;
mod host;
mod link;
pub mod maps;
mod metrics;
pub mod observers;
mod progress;
mod services;
mod settings;

pub use definition::{Engine, GameDefinition, MapSource};
pub use link::follow_world;
pub use services::Services;
