//! Running as one of several processes that share a PostgreSQL database. Each world and gateway joins
//! through the database, learns there where the worlds are, and links to them.

mod data_dir;
mod gateway_links;
mod gateway_member;
mod membership;
mod setup;
pub(crate) mod status;
mod world_links;
mod world_member;

pub(crate) use gateway_member::GatewayMember;
pub(crate) use membership::connect;
pub(crate) use world_links::{ask_peer, serve_links};
pub(crate) use world_member::start_world;
