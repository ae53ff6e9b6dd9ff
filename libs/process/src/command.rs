//! What every command has in common: its data directory, its runtime and its result.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::Value;

/// The `--data` flag.
#[derive(Args)]
pub struct DataDir {
    /// The directory that holds the world
    #[arg(long = "data", value_name = "DIR", env = "ZONECAST_DATA", default_value = "data")]
    pub path: PathBuf,
}

/// What a command has to say when it ends, for people and for `--json`.
pub struct CliOutput {
    /// For a person.
    pub text: String,
    /// For `--json`.
    pub json: Value,
}

/// Runs a command that needs actors and sockets.
pub fn block_on(command: impl Future<Output = Result<CliOutput>>) -> Result<CliOutput> {
    let system = actix::System::new();
    let result = system.block_on(command);
    // The process is about to end. Dropping the runtime would wait for a disk that has hung.
    std::mem::forget(system);
    result
}
