//! The flags that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::game::GameDefinition;
use crate::settings::{Scope, Settings};

#[derive(Args)]
pub(super) struct StoreUrl {
    /// The PostgreSQL database of a cluster, as `postgres://USER:PASSWORD@HOST/NAME`
    #[arg(long, value_name = "URL", env = "ZONECAST_STORE", hide_env_values = true)]
    pub store: Option<String>,
}

#[derive(Args)]
pub(super) struct WallRuleArg {
    /// What is solid on the Tiled map, such as `layer:Trees, shapes` [default: the map's own rule]
    #[arg(long, value_name = "RULE")]
    walls: Option<String>,
}

impl WallRuleArg {
    pub fn apply_to(self, game: GameDefinition) -> GameDefinition {
        GameDefinition { walls: self.walls, ..game }
    }
}

#[derive(Args)]
pub(super) struct SettingsArgs {
    /// Read settings from this TOML file
    #[arg(long, value_name = "FILE", env = "ZONECAST_CONFIG")]
    config: Option<PathBuf>,
    /// Change one setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl SettingsArgs {
    /// A file or the environment may be shared by processes of every role, so only `--set` is held to
    /// what this one obeys.
    pub fn load(&self, obeys: fn(Scope) -> bool, refusal: &str) -> Result<Settings> {
        let mut settings = Settings::default();
        if let Some(path) = &self.config {
            settings.read_file(path)?;
        }
        let text = |text: OsString| text.to_string_lossy().into_owned();
        settings
            .read_variables(std::env::vars_os().map(|(name, value)| (text(name), text(value))))?;
        for assignment in &self.set {
            settings.assign(assignment, obeys, refusal).context("--set")?;
        }
        Ok(settings)
    }
}
