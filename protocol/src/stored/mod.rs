//! What is written to disk: saved worlds and recordings.

mod fact;
pub mod index;
mod mail;
mod packed_facts;
pub mod recorded;
pub mod saved;
