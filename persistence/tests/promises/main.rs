//! What players and operators rely on, tested through the public API.

mod actor;
mod damage;
mod index;
mod journal;
mod postgres;
mod recording;
mod sled;
mod snapshot;
mod snapshot_dir;
mod store;
mod support;
