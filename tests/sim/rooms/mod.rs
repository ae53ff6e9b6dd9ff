//! Matches, from a booking to its payout.

mod absence;
mod booking;
mod checking;
pub mod game;
mod offline;
mod pacing;
mod paying;
mod rejoining;
pub mod table;
mod turns;
