//! What is written to disk: saved worlds and recordings.

pub mod recorded;
pub mod saved;
