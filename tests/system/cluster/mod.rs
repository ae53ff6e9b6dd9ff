//! A cluster of real processes on a real PostgreSQL.

mod faults;
mod handovers;
mod matches;
mod setup;
mod shares;
