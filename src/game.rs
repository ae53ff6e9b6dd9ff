//! Putting a game together.

use std::process::ExitCode;

use zonecast_client::Error;
use zonecast_world::Kinds;

use crate::bots::Scenarios;
use crate::{Bot, Character, Entity, Map, Migration, Page, Trader};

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

    /// Lets a kind that is already listed trade.
    pub fn trader<T: Trader>(mut self) -> Game {
        self.kinds.add_trader::<T>();
        self
    }

    /// Adds a migration. Number them from 1, in order. A saved world goes through each once, when
    /// it next starts, after a snapshot has been taken of it. The earliest can be removed once no
    /// world or snapshot that matters still needs them; keep the last.
    ///
    /// ```
    /// # use zonecast::{Game, Migration};
    /// # let game = Game::new("meadow");
    /// let game = game
    ///     .migration(1, Migration::new().rename_field("player", "coins", "gold").drop_kind("ghost"))
    ///     .migration(2, Migration::new().convert("player", "gold", |gold: u32| gold * 100));
    /// ```
    pub fn migration(mut self, number: u32, migration: Migration) -> Game {
        self.kinds.add_migration(number, migration);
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
