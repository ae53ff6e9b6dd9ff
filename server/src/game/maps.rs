//! Loads the maps that a game runs: those built in code, Tiled files, or the one that `--map` names.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use glam::IVec2;
use zonecast_maths::map::Layout;
use zonecast_tiled::{Loader, MapFiles, MapPlan, strip_page_file, tiles_of};
use zonecast_world::game::{Map, metres};
use zonecast_world::{Kinds, Rules, Tuning};

use super::definition::{GameDefinition, MapSource};

/// A game's maps, as they were read.
#[derive(Default)]
struct LoadedMaps {
    maps: Vec<Map>,
    plans: Vec<MapPlan>,
    /// What `Game::serve_tiles` adds to the page.
    tiles: BTreeMap<String, Vec<u8>>,
}

/// The game's rules on the map that `--map` names, or else on its own maps.
pub fn rules(game: &GameDefinition, choice: Option<&str>, tuning: Tuning) -> Result<Rules> {
    let LoadedMaps { maps, .. } = load_chosen(game, choice)?;
    Ok(Rules::new(&game.name, game.kinds.clone(), maps, tuning)?)
}

/// As [`rules`], for a game that is about to be served. Its page is left with what players may
/// have of the maps, and no more.
pub(crate) fn prepare(
    game: &mut GameDefinition,
    choice: Option<&str>,
    tuning: Tuning,
) -> Result<Rules> {
    let LoadedMaps { maps, tiles, .. } = load_chosen(game, choice)?;
    let page = &mut game.page;
    for (path, body) in std::mem::take(page) {
        page.extend(strip_page_file(&path, body)?.map(|body| (path, body)));
    }
    for (name, body) in tiles {
        let is_new = page.insert(format!("maps/{name}"), body).is_none();
        ensure!(is_new, "the page has a file maps/{name}, where `serve_tiles` puts one: delete it");
    }
    Ok(Rules::new(&game.name, game.kinds.clone(), maps, tuning)?)
}

/// What a game would serve beside the SDK, for tests.
pub fn page_of(
    game: impl Into<GameDefinition>,
    choice: Option<&str>,
) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut game = game.into();
    prepare(&mut game, choice, Tuning::default())?;
    Ok(game.page)
}

fn load_chosen(game: &GameDefinition, choice: Option<&str>) -> Result<LoadedMaps> {
    let sources = match choice {
        None if !game.maps.is_empty() => game.maps.clone(),
        name => vec![source_named(name.unwrap_or("blank:200"))?],
    };
    load_maps(game, Some(&game.kinds), sources)
}

/// Whether this is the engine's own program, and `file` is in the folder of a game that is built
/// on the engine. Only that game's program knows its kinds.
pub(crate) fn is_of_another_game(game: &GameDefinition, file: &Path) -> bool {
    const ENGINE: &str = "zonecast";
    let depends_on_engine = || {
        let file = file.canonicalize().ok()?;
        let manifest = |folder: &Path| std::fs::read_to_string(folder.join("Cargo.toml")).ok();
        let manifest: toml::Table = file.ancestors().find_map(manifest)?.parse().ok()?;
        manifest.get("dependencies")?.get(ENGINE).map(drop)
    };
    game.is_the_engines() && depends_on_engine().is_some()
}

/// Reads a file and checks it as start-up would, except that it may be private, and may lead to the
/// maps that the game builds in code. Without `kinds`, it has no entities to check.
pub(crate) fn check(
    game: &GameDefinition,
    kinds: Option<&Kinds>,
    file: &Path,
    tuning: Tuning,
) -> Result<MapPlan> {
    let stem = file.file_stem().unwrap_or_default();
    let is_other =
        |it: &&MapSource| matches!(it, MapSource::Built(map) if *map.layout().name != *stem);
    let mut sources = vec![
        MapSource::Built(Map::new("", IVec2::splat(metres(1))).into()),
        MapSource::Tiled(MapFiles::Disk, file.into()),
    ];
    sources.extend(game.maps.iter().filter(is_other).cloned());
    let LoadedMaps { maps, mut plans, .. } = load_maps(game, kinds, sources)?;
    Rules::new(&game.name, game.kinds.clone(), maps, tuning)?;
    Ok(plans.swap_remove(0))
}

/// What clients would be told of the map in `file`, for checks against other programs' readings.
pub fn layout_of(file: &Path, walls: Option<&str>) -> Result<Layout> {
    let kinds = Kinds::default();
    let mut loader = Loader::new(Some(&kinds), Vec::new());
    Ok(loader.load(MapFiles::Disk, file, walls)?[0].to_map().layout().clone())
}

fn load_maps(
    game: &GameDefinition,
    kinds: Option<&Kinds>,
    sources: Vec<MapSource>,
) -> Result<LoadedMaps> {
    let built = sources.iter().filter_map(|source| match source {
        MapSource::Built(map) if !map.layout().name.is_empty() => Some(map.layout().name.clone()),
        _ => None,
    });
    let mut loader = Loader::new(kinds, built.collect());
    let (mut loaded, mut walls) = (LoadedMaps::default(), game.walls.as_deref());
    for source in sources {
        match source {
            MapSource::Built(map) => loaded.maps.push(*map),
            MapSource::Tiled(files, path) => {
                for plan in loader.load(files.clone(), &path, walls.take())? {
                    loaded.maps.push(plan.to_map());
                    if game.serves_tiles {
                        loaded.tiles.extend(tiles_of(plan, &files)?);
                    }
                }
            }
        }
    }
    ensure!(walls.is_none(), "--walls is for a Tiled map, and this is not one");
    for warning in loader.plans.iter().flat_map(|plan| &plan.report.warnings) {
        tracing::warn!("{warning}");
    }
    Ok(LoadedMaps { plans: loader.plans, ..loaded })
}

fn source_named(name: &str) -> Result<MapSource> {
    let Some(side) = name.strip_prefix("blank:") else {
        ensure!(
            Path::new(name).exists(),
            "--map takes a Tiled file or blank:SIDE, and there is no file {name:?}"
        );
        return Ok(MapSource::Tiled(MapFiles::Disk, name.into()));
    };
    let side = side.parse::<u16>().ok().with_context(|| {
        format!("--map takes blank:SIDE, with a side in whole metres, not {name:?}")
    })?;
    Ok(MapSource::Built(Map::new("blank", IVec2::splat(metres(side.into()))).into()))
}
