//! A cluster of real processes on a real PostgreSQL.

mod faults;
mod handovers;
mod setup;
mod shares;
