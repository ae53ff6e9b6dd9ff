//! A session against a scripted server, on a simulated clock and network.

mod commands;
mod connection;
mod others;
mod prediction;
mod server;
mod sim;
mod time;
