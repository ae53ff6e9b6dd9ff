//! Starts, runs and stops each kind of process. `world` and `gateway` are the two halves of a server, and
//! `serve` is both together. This is the only place that chooses between links, a cluster and neither.

pub(crate) mod client_port;
mod gateway;
mod process;
mod serve;
mod world;

pub(crate) use gateway::{GatewayConfig, run_gateway};
pub(crate) use process::Process;
pub(crate) use serve::{Addresses, ServeConfig, serve};
pub(crate) use world::{WorldConfig, run_world};
