//! The flags that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use zonecast_process::DataDir;

use crate::game::{GameDefinition, PreparedGame};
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

/// What a world is started with, apart from its ports.
#[derive(Args)]
pub(super) struct GameArgs {
    #[command(flatten)]
    pub data: DataDir,
    /// A Tiled file, or `blank:SIDE` for an empty square of that many metres [default: the game's own maps]
    #[arg(long, env = "ZONECAST_MAP")]
    map: Option<String>,
    #[command(flatten)]
    pub url: StoreUrl,
    #[command(flatten)]
    pub settings: SettingsArgs,
    #[command(flatten)]
    walls: WallRuleArg,
}

impl GameArgs {
    pub fn prepare(&self, game: GameDefinition, settings: &Settings) -> Result<PreparedGame> {
        PreparedGame::new(self.walls.apply_to(game), self.map.as_deref(), settings.tuning)
    }

    /// The same flags again, for a world in another process.
    #[cfg(feature = "dev")]
    pub fn for_world(&self) -> Vec<OsString> {
        let GameArgs { data, map, settings: SettingsArgs { config, set }, walls, .. } = self;
        let set = set.iter().filter(|it| Settings::scope_of(it) != Some(Scope::Gateway));
        let flags = [
            ("--data", Some(data.path.clone().into())),
            ("--map", map.clone().map(OsString::from)),
            ("--config", config.clone().map(OsString::from)),
            ("--walls", walls.walls.clone().map(OsString::from)),
        ];
        let flags = flags.into_iter().chain(set.map(|it| ("--set", Some(it.into()))));
        flags.filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect()
    }
}

impl WallRuleArg {
    pub fn apply_to(&self, game: GameDefinition) -> GameDefinition {
        GameDefinition { walls: self.walls.clone(), ..game }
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
