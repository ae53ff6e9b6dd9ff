//! The flags of the `bots` command.

use clap::Args;
use zonecast_client::Transport;

/// The flags of `bots`.
#[derive(Args)]
pub struct Options {
    /// The URL that the server printed, or that of its WebSocket
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7777/")]
    pub(crate) url: String,
    /// What they connect over: websocket, webtransport or kcp
    #[arg(long, value_name = "NAME", default_value_t)]
    pub(crate) transport: Transport,
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=50_000))]
    pub(crate) count: u32,
    /// How long to measure, once all have logged in and warmed up
    #[arg(long, value_name = "S", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) seconds: u32,
    /// How many seconds to play before measuring
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub(crate) warmup: u32,
    /// What they do: `walk`, or one of the game's
    #[arg(long, value_name = "NAME", default_value = "walk")]
    pub(crate) scenario: String,
    /// Be sent whole crowds, as players are. Drawing them all takes the bots much more CPU
    #[arg(long)]
    pub(crate) crowds: bool,
    /// The seed of their choices
    #[arg(long, default_value_t = 1)]
    pub(crate) seed: u64,
}
