//! The admin listener: the operator's console, its JSON API, metrics and snapshots.
//!
//! `server` checks who is calling, `routes` lists the API, and `queries` and `actions` are its handlers. In a
//! cluster, `peers` forwards a request to the world that can answer it. `client` is the command line's side.

mod actions;
mod client;
pub(crate) mod credentials;
mod peers;
mod queries;
mod request;
mod routes;
mod server;
mod snapshot_stream;

pub(crate) use client::{request, swap_rules};
pub(crate) use routes::answer_peer;
pub(crate) use server::{Admin, AdminConfig};
