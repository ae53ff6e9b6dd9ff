//! Which maps a game runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use zonecast_protocol::map::Layout;
use zonecast_world::{Kinds, Rules, Tuning};

use crate::tiled::{Files, Loader, Plan, strip_page_file, tiles_of};
use crate::{Game, IVec2, Map, metres};

/// A map as a game lists it. Files are read at start-up, when all of its kinds are known.
#[derive(Clone)]
pub(crate) enum Source {
    Built(Box<Map>),
    Tiled(Files<'static>, PathBuf),
}

/// A game's maps, as they were read.
#[derive(Default)]
struct Loaded {
    maps: Vec<Map>,
    plans: Vec<Plan>,
    /// What [`Game::serve_tiles`] adds to the page.
    tiles: BTreeMap<String, Vec<u8>>,
}

/// The game's rules on the map that `--map` names, or else on its own maps.
pub(crate) fn rules(game: &Game, choice: Option<&str>, tuning: Tuning) -> Result<Rules> {
    let Loaded { maps, .. } = read(game, Some(&game.kinds), chosen(game, choice)?)?;
    Ok(Rules::new(&game.name, game.kinds.clone(), maps, tuning)?)
}

/// As [`rules`], for a game that is about to be served. Its page is left with what players may
/// have of the maps, and no more.
pub(crate) fn prepare(game: &mut Game, choice: Option<&str>, tuning: Tuning) -> Result<Rules> {
    let Loaded { maps, tiles, .. } = read(game, Some(&game.kinds), chosen(game, choice)?)?;
    let page = &mut game.page.0;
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
pub fn page_of(mut game: Game, choice: Option<&str>) -> Result<BTreeMap<String, Vec<u8>>> {
    prepare(&mut game, choice, Tuning::default())?;
    Ok(game.page.0)
}

fn chosen(game: &Game, choice: Option<&str>) -> Result<Vec<Source>> {
    match choice {
        None if !game.maps.is_empty() => Ok(game.maps.clone()),
        name => Ok(vec![named(name.unwrap_or("blank:200"))?]),
    }
}

/// Whether this is the engine's own program, and `file` is in the folder of a game that is built
/// on the engine. Only that game's program knows its kinds.
pub(crate) fn is_of_another_game(game: &Game, file: &Path) -> bool {
    const ENGINE: &str = env!("CARGO_PKG_NAME");
    let depends_on_engine = || {
        let file = file.canonicalize().ok()?;
        let manifest = |folder: &Path| std::fs::read_to_string(folder.join("Cargo.toml")).ok();
        let manifest: toml::Table = file.ancestors().find_map(manifest)?.parse().ok()?;
        manifest.get("dependencies")?.get(ENGINE).map(drop)
    };
    game.package == Some(ENGINE) && depends_on_engine().is_some()
}

/// Reads a file and checks it as start-up would, except that it may be private, and may lead to the
/// maps that the game builds in code. Without `kinds`, it has no entities to check.
pub(crate) fn check(
    game: &Game,
    kinds: Option<&Kinds>,
    file: &Path,
    tuning: Tuning,
) -> Result<Plan> {
    let stem = file.file_stem().unwrap_or_default();
    let is_other = |it: &&Source| matches!(it, Source::Built(map) if *map.layout().name != *stem);
    let mut sources = vec![
        Source::Built(Map::new("", IVec2::splat(metres(1))).into()),
        Source::Tiled(Files::Disk, file.into()),
    ];
    sources.extend(game.maps.iter().filter(is_other).cloned());
    let Loaded { maps, mut plans, .. } = read(game, kinds, sources)?;
    Rules::new(&game.name, game.kinds.clone(), maps, tuning)?;
    Ok(plans.swap_remove(0))
}

/// What clients would be told of the map in `file`, for checks against other programs' readings.
pub fn layout_of(file: &Path, walls: Option<&str>) -> Result<Layout> {
    let kinds = Kinds::default();
    Ok(Loader::new(Some(&kinds), Vec::new()).load(Files::Disk, file, walls)?[0]
        .to_map()
        .layout()
        .clone())
}

fn read(game: &Game, kinds: Option<&Kinds>, sources: Vec<Source>) -> Result<Loaded> {
    let built = sources.iter().filter_map(|source| match source {
        Source::Built(map) if !map.layout().name.is_empty() => Some(map.layout().name.clone()),
        _ => None,
    });
    let mut loader = Loader::new(kinds, built.collect());
    let (mut loaded, mut walls) = (Loaded::default(), game.walls.as_deref());
    for source in sources {
        match source {
            Source::Built(map) => loaded.maps.push(*map),
            Source::Tiled(files, path) => {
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
    Ok(Loaded { plans: loader.plans, ..loaded })
}

fn named(name: &str) -> Result<Source> {
    let Some(side) = name.strip_prefix("blank:") else {
        ensure!(
            Path::new(name).exists(),
            "--map takes a Tiled file or blank:SIDE, and there is no file {name:?}"
        );
        return Ok(Source::Tiled(Files::Disk, name.into()));
    };
    let side = side.parse::<u16>().ok().with_context(|| {
        format!("--map takes blank:SIDE, with a side in whole metres, not {name:?}")
    })?;
    Ok(Source::Built(Map::new("blank", IVec2::splat(metres(side.into()))).into()))
}
