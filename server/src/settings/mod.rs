//! Settings, from a file, the environment and the command line, each overriding the one before.
//! `table.rs` lists them all by key.

mod parse;
mod sources;
mod table;
mod udp;
mod values;

pub(crate) use table::Scope;
pub(crate) use values::Settings;
