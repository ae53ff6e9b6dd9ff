//! What players and operators rely on, tested through the public API.

mod actor;
mod commit_queue;
mod damage;
mod index;
mod postgres;
mod recording;
mod sled;
mod snapshot;
mod snapshot_dir;
mod store;
mod support;
