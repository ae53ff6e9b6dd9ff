//! Matches, from a booking to its payout.

mod absence;
mod booking;
mod cluster;
mod cluster_chaos;
mod cluster_sim;
mod desyncs;
pub mod game;
pub mod match_sim;
mod offline;
mod pacing;
mod payouts;
mod rejoining;
mod turns;
