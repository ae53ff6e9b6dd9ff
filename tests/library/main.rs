//! The entity API, as a game and its tests use it: through `zonecast` and its `TestWorld` alone.

mod bodiless;
mod chat;
mod game;
mod hooks;
mod path_finding;
mod scripts;
mod services;
mod tracked_fields;
mod travelling;
mod visibility;
