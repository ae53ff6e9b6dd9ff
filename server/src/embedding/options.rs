//! How an embedded server is set up: in code, and never from arguments or the environment.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;

use crate::game::{GameDefinition, PreparedGame};
use crate::settings::{Scope, Settings};
use crate::startup::{Process, ServeConfig, WorldConfig};

/// Where a game that `Game::start` runs saves and listens, and its settings.
///
/// ```
/// # use zonecast::ServerOptions;
/// let options = ServerOptions::new("saves/meadow")
///     .listen("0.0.0.0:7777")
///     .set("view.radius_m", 80)
///     .set("accounts.guests", false);
/// ```
#[derive(Clone)]
#[must_use]
pub struct ServerOptions {
    data: PathBuf,
    listen: String,
    admin: Option<String>,
    map: Option<String>,
    assignments: Vec<String>,
}

impl ServerOptions {
    /// The world is kept in the directory `data`, and is made there if there is none.
    pub fn new(data: impl Into<PathBuf>) -> ServerOptions {
        let (data, listen) = (data.into(), "127.0.0.1:0".into());
        ServerOptions { data, listen, admin: None, map: None, assignments: Vec::new() }
    }

    /// Where to listen for players, as `HOST:PORT`. The default is a free port on loopback.
    pub fn listen(self, address: impl Display) -> ServerOptions {
        ServerOptions { listen: address.to_string(), ..self }
    }

    /// Where to listen for the console, metrics and live snapshots. By default nothing does.
    pub fn admin(self, address: impl Display) -> ServerOptions {
        ServerOptions { admin: Some(address.to_string()), ..self }
    }

    /// A Tiled file or `blank:SIDE`, to run in place of the game's own maps.
    pub fn map(self, map: impl Display) -> ServerOptions {
        ServerOptions { map: Some(map.to_string()), ..self }
    }

    /// Changes a setting by its key, as `--set` does. An unknown key or a bad value makes the start fail.
    pub fn set(mut self, key: &str, value: impl Display) -> ServerOptions {
        self.assignments.push(format!("{key}={value}"));
        self
    }

    pub(super) fn resolve(
        self,
        game: GameDefinition,
    ) -> Result<(PreparedGame, ServeConfig, Process)> {
        let ServerOptions { data, listen, admin, map, assignments } = self;
        let mut settings = Settings::default();
        for assignment in assignments {
            let refusal = "is for links between processes, and an embedded server has none";
            settings.assign(&assignment, |scope| scope != Scope::Link, refusal)?;
        }
        let game = PreparedGame::new(crate::scripts::load(game)?, map.as_deref(), settings.tuning)?;
        let world = WorldConfig { data, admin, store: None, advertise: None };
        Ok((game, ServeConfig { listen, link: None, world }, Process::new(settings, true)))
    }
}
