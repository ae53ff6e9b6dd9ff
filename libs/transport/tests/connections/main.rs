//! Channels and tunnels, on a simulated clock and network.

mod channels;
mod interop;
mod network;
mod tunnels;
