//! Builds a game that is in Rust.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio::process::Command;

/// Returns its program. Cargo shows its progress in the terminal, and the error has the compiler's.
pub(super) async fn build(root: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    // The link between this process and the world needs the feature.
    cargo.args(["build", "--bins", "--features", "zonecast/tls", "--message-format", "json"]);
    cargo.current_dir(root).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    let output = cargo.spawn().context("cannot run cargo")?.wait_with_output().await?;
    let messages = Vec::<Value>::from_iter(
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten(),
    );
    let errors = messages.iter().map(|it| &it["message"]).filter(|it| it["level"] == "error");
    let errors = String::from_iter(errors.filter_map(|it| it["rendered"].as_str()));
    ensure!(output.status.success(), "the game does not build\n{}", errors.trim_end());
    match Vec::from_iter(messages.iter().filter_map(|it| it["executable"].as_str()))[..] {
        [program] => Ok(program.into()),
        ref programs => {
            bail!("`dev` needs a package with one program, and this has {}", programs.len())
        }
    }
}
