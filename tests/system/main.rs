//! What the real binary promises, checked with real processes, sockets and files. Every process
//! listens on a loopback port of its own and keeps its world in a temporary directory.

// Stopping a process cleanly takes a signal.
#![cfg(unix)]

mod abuse;
mod accounts;
mod bad_messages;
mod cluster;
mod command_line;
mod console;
mod deploys;
mod embedding;
mod fences;
mod flood;
mod formats;
mod harness;
mod items;
mod jwts;
mod kills;
mod limits;
mod link;
mod login_storms;
mod monitoring;
mod new_games;
mod power_cuts;
mod proxies;
mod recovery;
mod replay;
mod restarts;
mod rewind;
mod rooms;
mod routes;
mod scripts;
mod serving;
mod snapshots;
mod tls;
mod transports;
mod tune;
mod udp_port;
