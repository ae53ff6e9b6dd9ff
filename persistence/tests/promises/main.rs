//! What players and operators rely on, tested through the public API.

mod actor;
mod damage;
mod journal;
mod postgres;
mod recording;
mod shelf;
mod sled;
mod snapshot;
mod store;
mod support;
