//! Putting a game together.

use std::process::ExitCode;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_bots::Bot;
use zonecast_client::Error;
use zonecast_server::observers::Observed;
use zonecast_server::routes::{Request, Response, WorldClient};
use zonecast_server::{Engine, GameDefinition, MapSource, Server, ServerError, ServerOptions};
use zonecast_tiled::MapFiles;
use zonecast_world::game::{Character, Entity, Login, Map, Migration, Outcome, Tile, Trader};

use crate::page::{self, Page};

/// A game: its kinds of entity, its maps, its page and its bots.
///
/// ```
/// # use zonecast::*;
/// # fn run<Player: Character + Trader, Wolf: Entity, Bank: Entity>() -> std::process::ExitCode {
/// Game::new("meadow")
///     .player::<Player>()
///     .trader::<Player>()
///     .kind::<Wolf>()
///     .singleton::<Bank>()
///     .map(Map::new("field", IVec2::splat(metres(200))))
///     .page(embed!("demo/page"))
///     .run()
/// # }
/// ```
#[must_use = "a game does nothing until it is run"]
pub struct Game(GameDefinition);

impl From<Game> for GameDefinition {
    fn from(game: Game) -> GameDefinition {
        game.0
    }
}

impl Game {
    /// Begins to describe a game. Its saves carry `name`, and only a game of that name opens them.
    ///
    /// ```
    /// # use zonecast::Game;
    /// let game = Game::new("meadow");
    /// ```
    pub fn new(name: &str) -> Game {
        let (origin, folder) = (env!("ENGINE_ORIGIN"), env!("CARGO_MANIFEST_DIR"));
        #[cfg(feature = "testing")]
        let run_test = Some(zonecast_testing::run_script_test as _);
        #[cfg(not(feature = "testing"))]
        let run_test = None;
        let engine =
            Engine { sdk: page::sdk(), library: page::rules_library(), run_test, origin, folder };
        Game(GameDefinition { name: name.into(), engine, ..GameDefinition::default() })
    }

    /// Sets the kind that players play.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player {}
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Character for Player { type Command = (); fn new(_: &str) -> Self { Self::default() }
    /// # fn on_command(&mut self, _: (), _: &mut Context<()>) -> Outcome { Ok(()) }
    /// # }
    /// let game = Game::new("meadow").player::<Player>();
    /// ```
    pub fn player<C: Character>(mut self) -> Game {
        self.0.kinds.add_character::<C>();
        self.0.schema.add_player::<C>();
        self
    }

    /// Adds another kind of entity.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn game<Player: Character, Wolf: Entity, Chest: Entity>() -> Game {
    /// Game::new("meadow").player::<Player>().kind::<Wolf>().kind::<Chest>()
    /// # }
    /// ```
    pub fn kind<E: Entity>(mut self) -> Game {
        self.0.kinds.add::<E>();
        self.0.schema.add_kind::<E>();
        self
    }

    /// Adds the kinds, and whatever else, that the folder's `main.ts` declares in TypeScript. It needs the `scripts`
    /// feature. `docs/guide/rules.md` says how the two languages reach each other.
    ///
    /// ```
    /// # use zonecast::{Game, embed};
    /// let game = Game::new("castaway").scripts(embed!("examples/survival/rules"));
    /// ```
    pub fn scripts(mut self, folder: Page) -> Game {
        self.0.script_files = Some(folder.served());
        self
    }

    /// Chooses how many ticks the world runs in a second, from 10 to 60, in place of 20. More answer sooner and
    /// cost more CPU. The setting `world.tick_rate` overrules it. A saved world follows a change by itself.
    ///
    /// ```
    /// # use zonecast::Game;
    /// let game = Game::new("arena").tick_rate(60);
    /// ```
    pub fn tick_rate(mut self, ticks_per_second: u32) -> Game {
        self.0.kinds.tick_rate = Some(ticks_per_second);
        self
    }

    /// Names an enum of events, for the `schema` command to write types for. Events are sent
    /// without it.
    ///
    /// ```
    /// # use zonecast::{Game, IVec2};
    /// #[zonecast::data]
    /// enum Event {
    ///     Exploded { at: IVec2 },
    /// }
    /// let game = Game::new("meadow").events::<Event>();
    /// ```
    pub fn events<E: DeserializeOwned>(mut self) -> Game {
        self.0.schema.add_events::<E>();
        self
    }

    /// Names the type that a command replies with, for the `schema` command to write. A
    /// [`TestWorld`](crate::TestWorld) fails a test in which it replies with another.
    ///
    /// ```
    /// # use zonecast::{EntityId, Game};
    /// let game = Game::new("meadow").reply::<EntityId>("build");
    /// ```
    pub fn reply<T: DeserializeOwned>(mut self, command: &str) -> Game {
        self.0.schema.add_reply::<T>(command);
        self
    }

    /// Adds a kind of tile, which handlers can [set](crate::Context::set_tile) in play. In a Tiled map, the tiles
    /// of this class are of this kind.
    ///
    /// ```
    /// # use zonecast::*;
    /// let game = Game::new("mine")
    ///     .tile("rock", Tile::WALL)
    ///     .tile("dirt", Tile::FLOOR)
    ///     .tile("water", Tile::surface(Surface::new().speed(50)));
    /// ```
    pub fn tile(mut self, name: &str, tile: Tile) -> Game {
        self.0.kinds.add_tile(name, tile);
        self
    }

    /// Tells pages of the maps' areas that have this tag. Any other area stays on the server, since it may be a
    /// trap or a secret.
    ///
    /// ```
    /// # use zonecast::Game;
    /// let game = Game::new("meadow").show_areas("region").show_areas("portal");
    /// ```
    pub fn show_areas(mut self, tag: &str) -> Game {
        self.0.kinds.shown_areas.push(tag.into());
        self
    }

    /// Ranks all characters, online or not, by a saved field of theirs that is a whole number, highest first.
    /// Handlers read it with [`Context::ranking`](crate::Context::ranking), and routes with
    /// [`WorldClient::ranking`].
    ///
    /// ```
    /// # use zonecast::Game;
    /// let game = Game::new("meadow").ranking("gold");
    /// ```
    pub fn ranking(mut self, field: &str) -> Game {
        self.0.kinds.add_ranking(field);
        self
    }

    /// Has `check` admit or refuse each login, before any character is made for it. A refused player is told the
    /// reason. It runs on the world's thread, so it must not block.
    ///
    /// ```
    /// # use zonecast::*;
    /// let game = Game::new("meadow").on_login(|login| {
    ///     if login.name.to_lowercase().contains("admin") { refuse("choose another name") } else { Ok(()) }
    /// });
    /// ```
    pub fn on_login(
        mut self,
        check: impl Fn(&Login<'_>) -> Outcome + Send + Sync + 'static,
    ) -> Game {
        self.0.kinds.set_login_hook(check);
        self
    }

    /// Adds an HTTP route beside the page, for requests of any method to exactly this path. They count against
    /// `limits.requests_per_minute` like any other, and have 64 KiB for a body and 10 s for an answer. Up to 256
    /// run at once on a tokio runtime, on one thread that they must not block.
    ///
    /// ```
    /// # use zonecast::{Game, web::*};
    /// let game = Game::new("meadow").ranking("gold").route("/richest", async |_, world: WorldClient| {
    ///     Ok(Response::json(&world.ranking("gold", 0, 10).await?))
    /// });
    /// ```
    pub fn route<Answer: Future<Output = Result<Response, Response>> + 'static>(
        mut self,
        path: &str,
        handle: impl Fn(Request, WorldClient) -> Answer + Send + Sync + 'static,
    ) -> Game {
        self.0.routes.add(path, handle);
        self
    }

    /// Lets a kind that is already listed trade.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn game<Player: Character + Trader, Merchant: Trader>() -> Game {
    /// Game::new("bazaar")
    ///     .player::<Player>()
    ///     .trader::<Player>()
    ///     .kind::<Merchant>()
    ///     .trader::<Merchant>()
    /// # }
    /// ```
    pub fn trader<T: Trader>(mut self) -> Game {
        self.0.kinds.add_trader::<T>();
        self
    }

    /// Adds a migration. Number them from 1, in order. A saved world goes through each once, when
    /// it next starts, after a snapshot has been taken of it. The earliest can be removed once no
    /// world or snapshot that matters still needs them; keep the last.
    ///
    /// ```
    /// # use zonecast::{Game, Migration};
    /// let game = Game::new("meadow")
    ///     .migration(1, Migration::new().rename_field("player", "coins", "gold"))
    ///     .migration(2, Migration::new().convert("player", "gold", |gold: u32| gold * 100));
    /// ```
    pub fn migration(mut self, number: u32, migration: Migration) -> Game {
        self.0.kinds.add_migration(number, migration);
        self
    }

    /// Adds a kind without a body of which the world always has exactly one, such as an auction
    /// house. It starts with its `Default`, and [`Context::the`](crate::Context::the) finds it.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct AuctionHouse {}
    /// impl Entity for AuctionHouse {
    ///     type Mail = ();
    ///     const BODY: Body = Body::NONE;
    /// }
    /// let game = Game::new("meadow").singleton::<AuctionHouse>();
    /// ```
    pub fn singleton<E: Entity>(mut self) -> Game {
        self.0.kinds.add_singleton::<E>();
        self
    }

    /// Adds a map. Players start on the first. Without any, the game runs `blank:200`.
    ///
    /// ```
    /// # use zonecast::*;
    /// let town = Map::new("town", IVec2::splat(metres(100)));
    /// let cave = Map::new("cave", IVec2::splat(metres(40)));
    /// let game = Game::new("meadow").map(town).map(cave);
    /// ```
    pub fn map(mut self, map: Map) -> Game {
        self.0.maps.push(MapSource::Built(map.into()));
        self
    }

    /// Adds the map that the Tiled editor saved as `file` in `folder`, and every map that portals
    /// lead to from there. Each is named after its file, without the extension. Players start on
    /// the first map that a game adds.
    ///
    /// The folder has to hold their tilesets and templates too, and their pictures only for
    /// [`Game::serve_tiles`]. A mistake in a map stops the game from starting, with the file and
    /// the line; `map check` finds it sooner.
    ///
    /// ```
    /// # use zonecast::{Game, embed};
    /// let game = Game::new("meadow").tiled(embed!("demo/maps"), "meadow.tmx");
    /// ```
    pub fn tiled(mut self, folder: Page, file: &str) -> Game {
        let files = MapFiles::Embedded(folder.files().collect());
        self.0.maps.push(MapSource::Tiled(files, file.into()));
        self.0.package = Some(folder.package);
        self
    }

    /// Serves each Tiled map as `maps/NAME.json`, with its pictures, for the page to draw. That
    /// copy has the visible tile and image layers, and no objects, classes or properties.
    ///
    /// ```
    /// # use zonecast::{Game, embed};
    /// let game = Game::new("meadow").tiled(embed!("demo/maps"), "meadow.tmx").serve_tiles();
    /// ```
    pub fn serve_tiles(mut self) -> Game {
        self.0.serves_tiles = true;
        self
    }

    /// Adds an outside service for [`Context::ask`](crate::Context::ask). What `call` returns is
    /// mailed to the entity that asked, so make failure one of the answers, and give it a timeout.
    ///
    /// A request is made again if the world stops before it is answered, and 30 s after `call` has
    /// panicked. It then has the same key, which is `call`'s second argument, for the service to
    /// know it by. Up to 256 of its calls run at once on a tokio runtime, on one thread that they
    /// must not block.
    ///
    /// ```
    /// # use zonecast::Game;
    /// #[zonecast::data]
    /// enum Mail {
    ///     Redeemed { gold: u32 },
    /// }
    /// # async fn redeem(code: &str, key: &str) -> u32 { 0 }
    /// let game = Game::new("meadow").service("coupons", async |code: String, key: String| {
    ///     Mail::Redeemed { gold: redeem(&code, &key).await }
    /// });
    /// ```
    pub fn service<
        Request: DeserializeOwned,
        Mail: Serialize,
        Answer: Future<Output = Mail> + 'static,
    >(
        mut self,
        name: &str,
        call: impl Fn(Request, String) -> Answer + Send + Sync + 'static,
    ) -> Game {
        self.0.kinds.add_service(name);
        self.0.services.add(name, call);
        self
    }

    /// Adds a kind of room, for [`Context::book`](crate::Context::book). It needs the `rooms` feature.
    ///
    /// ```
    /// # use zonecast::{Game, rooms::*};
    /// #[zonecast::data]
    /// enum Mail {
    ///     Raced(Played<String, Seat>),
    /// }
    /// let game = Game::new("meadow").room(RelayRoom::new("race", Mail::Raced).players(2..=8));
    /// ```
    #[cfg(feature = "rooms")]
    pub fn room(mut self, room: impl Into<crate::rooms::RoomKind>) -> Game {
        let room = room.into();
        self.0.kinds.add_room(room.name(), room.mail_types());
        self.0.rooms.push(room);
        self
    }

    /// Adds an observer, for such things as a leaderboard or a chat log. It runs on a thread of its
    /// own, may block, and is told only what is already on disk.
    ///
    /// ```
    /// # use zonecast::{Game, Observed};
    /// let game = Game::new("meadow").observe(|observed| {
    ///     if let Observed::Saved(entity) = observed {
    ///         println!("{} has {:?} gold", entity.id(), entity.get::<u32>("gold"));
    ///     }
    /// });
    /// ```
    pub fn observe(mut self, observer: impl FnMut(Observed<'_>) + Send + 'static) -> Game {
        self.0.observers.push(Box::new(observer));
        self
    }

    /// Sets the files to serve, such as `embed!("page")`. Tiled maps and tilesets among them are
    /// served without their objects, classes, properties and hidden layers.
    ///
    /// ```
    /// # use zonecast::{Game, embed};
    /// let game = Game::new("meadow").page(embed!("examples/tutorial/page"));
    /// ```
    pub fn page(mut self, page: Page) -> Game {
        self.0.page = page.served();
        self
    }

    /// Turns away clients older than `version`, and tells them to reload. A page gives its own with
    /// `connect(url, { client })`, and is 0 if it gives none. Raise both when new rules would not
    /// work with a page that is already open.
    ///
    /// ```
    /// # use zonecast::Game;
    /// let game = Game::new("meadow").oldest_client(3);
    /// ```
    pub fn oldest_client(mut self, version: u32) -> Game {
        self.0.oldest_client = version;
        self
    }

    /// Adds a scenario for `bots --scenario NAME`. Each bot runs `play` once it has logged in, and
    /// is stopped when the time is up.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use zonecast::{Bot, Game};
    /// # #[zonecast::data] enum Command { Dig }
    /// let game = Game::new("mine").bot("dig", async |bot: &mut Bot| loop {
    ///     bot.wander(Duration::from_secs(2)).await?;
    ///     bot.request(&Command::Dig).await?;
    /// });
    /// ```
    pub fn bot(
        mut self,
        name: &str,
        play: impl AsyncFn(&mut Bot) -> Result<(), Error> + 'static,
    ) -> Game {
        self.0.scenarios.add(name, play);
        self
    }

    /// Does what the command line says: by default, serves the game until Ctrl-C.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn main_of<Player: Character>() -> std::process::ExitCode {
    /// // All there is to `fn main() -> ExitCode`:
    /// Game::new("meadow").player::<Player>().run()
    /// # }
    /// ```
    pub fn run(self) -> ExitCode {
        zonecast_server::cli::run(self.0)
    }

    /// Starts the game inside your own program, on threads of its own, and returns once players can
    /// connect. Unlike [`Game::run`], it reads no arguments or environment, prints nothing, and leaves
    /// signals and the log to you. `docs/guide/embedding.md` has the details.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn host<Player: Character>() -> Result<(), ServerError> {
    /// let options = ServerOptions::new("data").listen("127.0.0.1:7777").set("view.radius_m", 80);
    /// let server = Game::new("meadow").player::<Player>().start(options)?;
    /// println!("Play at {}", server.url());
    /// server.stop()
    /// # }
    /// ```
    pub fn start(self, options: ServerOptions) -> Result<Server, ServerError> {
        Server::start(self.0, options)
    }
}

/// Runs the examples of the macros, whose own crate does not depend on this one.
#[cfg(doctest)]
#[doc = include_str!("../libs/macros/src/examples/state.md")]
#[doc = include_str!("../libs/macros/src/examples/data.md")]
#[doc = include_str!("../libs/macros/src/examples/embed.md")]
struct MacroExamples;
