//! Measures the server's CPU and bandwidth for each player, beside other servers as baselines.
//! `tools/bench/speed` builds and runs it, and `docs/internals/performance.md` explains the figures.

mod accuracy;
mod capacity;
mod chart;
mod decoding_client;
mod drive;
mod figures;
mod light_client;
mod long;
mod runner;
mod scenario;
mod scenery;
mod sdk;
mod server;
mod shots;
mod start;
mod trials;
mod truth;
mod turns;

use clap::Parser;

#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    trials: trials::Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run one scenario once, and print its figures as JSON
    Once(drive::Options),
    /// Run `field` for a long time while players come and go, and print what grows
    Long(long::Options),
    /// Time starts of a world with many offline characters, until players are in
    Start(start::Options),
}

fn main() -> anyhow::Result<()> {
    match Cli::parse() {
        Cli { command: Some(Command::Once(options)), .. } => drive::run(options),
        Cli { command: Some(Command::Long(options)), .. } => long::run(&options),
        Cli { command: Some(Command::Start(options)), .. } => start::run(&options),
        Cli { trials, .. } => trials::run(&trials),
    }
}
