//! What the real binary promises, checked with real processes, sockets and files. Every process
//! listens on a loopback port of its own and keeps its world in a temporary directory.

// Stopping a process cleanly takes a signal.
#![cfg(unix)]

mod bad_messages;
mod command_line;
mod formats;
mod harness;
mod items;
mod kills;
mod link;
mod logins;
mod new_games;
mod operations;
mod recovery;
mod replay;
mod restarts;
mod rewind;
mod serving;
mod snapshots;
mod storm;
