//! Putting a game together.

use std::process::ExitCode;

use zonecast_client::Error;
use zonecast_world::Kinds;

use crate::bots::Scenarios;
use crate::{Bot, Character, Entity, Map, Page};

/// A game: its kinds of entity, its map, its page and its bots.
#[must_use = "a game does nothing until it is run"]
pub struct Game {
    pub(crate) name: String,
    pub(crate) kinds: Kinds,
    pub(crate) map: Option<Map>,
    pub(crate) page: Page,
    pub(crate) scenarios: Scenarios,
}

impl Game {
    /// Starts a game. Its saves carry `name`, and only a game of that name opens them.
    pub fn new(name: &str) -> Game {
        let (kinds, page, scenarios) = Default::default();
        Game { name: name.into(), kinds, map: None, page, scenarios }
    }

    /// Sets the kind that players play.
    pub fn player<C: Character>(mut self) -> Game {
        self.kinds.add_character::<C>();
        self
    }

    /// Adds another kind of entity.
    pub fn kind<E: Entity>(mut self) -> Game {
        self.kinds.add::<E>();
        self
    }

    /// Sets the map to run when `--map` names none. Without one, that is `blank:200`.
    pub fn map(mut self, map: Map) -> Game {
        self.map = Some(map);
        self
    }

    /// Sets the files to serve, such as `embed!("page")`.
    pub fn page(mut self, page: Page) -> Game {
        self.page = page;
        self
    }

    /// Adds a scenario for `bots --scenario NAME`. Each bot runs `play` once it has logged in, and is
    /// stopped when the time is up.
    pub fn bot(
        mut self,
        name: &str,
        play: impl AsyncFn(&mut Bot) -> Result<(), Error> + 'static,
    ) -> Game {
        self.scenarios.add(name, play);
        self
    }

    /// Does what the command line says: by default, serves the game until Ctrl-C.
    pub fn run(self) -> ExitCode {
        crate::cli::run(self)
    }
}
