//! A game, as the data that `zonecast::Game` gathers and a server runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use zonecast_bots::Scenarios;
use zonecast_rooms::RoomKind;
use zonecast_schema::Schema;
use zonecast_scripting::Script;
use zonecast_tiled::MapFiles;
use zonecast_world::Kinds;
use zonecast_world::game::Map;

use super::observers::GameObserver;
use super::services::Services;
use crate::routes::Routes;

/// Everything that a game has declared.
#[derive(Default)]
pub struct GameDefinition {
    /// Its saves carry this, and only a game of that name opens them.
    pub name: String,
    /// Its kinds of entity, and its migrations.
    pub kinds: Kinds,
    /// The folder of its rules in TypeScript, by path, until those have been loaded.
    pub script_files: Option<BTreeMap<String, Vec<u8>>>,
    /// Characters start on the first.
    pub maps: Vec<MapSource>,
    /// The command line's wall rule for the first Tiled map.
    pub walls: Option<String>,
    /// The outside services that its entities can ask.
    pub services: Services,
    /// Its own HTTP routes.
    pub routes: Routes,
    /// Its kinds of match.
    pub rooms: Vec<RoomKind>,
    /// Each is given what has reached the disk.
    pub observers: Vec<GameObserver>,
    /// Its page's files, by path.
    pub page: BTreeMap<String, Vec<u8>>,
    /// Whether the page is given its Tiled maps' pictures.
    pub serves_tiles: bool,
    /// The Cargo package that embedded its Tiled maps.
    pub package: Option<&'static str>,
    /// What its bots can do.
    pub scenarios: Scenarios,
    /// Its types, for TypeScript.
    pub schema: Schema,
    /// The lowest version of its client that may play.
    pub oldest_client: u32,
    /// The copy of Zonecast that it is built with.
    pub engine: Engine,
}

impl GameDefinition {
    /// Whether this is the engine's own program, which has the demo unless it is given another game.
    pub(crate) fn is_the_engines(&self) -> bool {
        self.package == Some("zonecast")
    }
}

/// Runs the test with this index of a script of tests, on a game. The error says how it failed.
pub type TestRunner = fn(&Script, usize, GameDefinition) -> Result<(), String>;

/// Where a map comes from.
#[derive(Clone)]
pub enum MapSource {
    /// The game's code made it.
    Built(Box<Map>),
    /// A Tiled file among these, and the maps that its portals lead to.
    Tiled(MapFiles<'static>, PathBuf),
}

/// What only the `zonecast` package has, or knows of itself.
#[derive(Clone, Default)]
pub struct Engine {
    /// The JavaScript SDK's files, which are served beside the page.
    pub sdk: BTreeMap<String, Vec<u8>>,
    /// The modules that rules in TypeScript import, by their paths in the npm package.
    pub library: BTreeMap<String, Vec<u8>>,
    /// Present if it has the test kit.
    pub run_test: Option<TestRunner>,
    /// Where Cargo got the package, as its build script noted it.
    pub origin: &'static str,
    /// The folder that it was built in.
    pub folder: &'static str,
}
