//! Matches, from a booking to its payout.

mod booking;
mod checking;
mod game;
mod offline;
mod pacing;
mod paying;
mod rejoining;
mod table;
mod turns;
