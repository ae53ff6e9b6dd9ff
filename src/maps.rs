//! Which maps a game runs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use zonecast_protocol::map::Layout;
use zonecast_world::{Kinds, Rules, Tuning};

use crate::tiled::{Files, Loader, Plan};
use crate::{Game, IVec2, Map, metres};

/// A map as a game lists it. Files are read at start-up, when all of its kinds are known.
#[derive(Clone)]
pub(crate) enum Source {
    Built(Map),
    Tiled(Files<'static>, PathBuf),
}

/// The game's rules on the map that `--map` names, or else on its own maps.
pub(crate) fn rules(game: &Game, choice: Option<&str>, tuning: Tuning) -> Result<Rules> {
    let sources = match choice {
        None if !game.maps.is_empty() => game.maps.clone(),
        name => vec![named(name.unwrap_or("blank:200"))?],
    };
    let (maps, _) = read(game, sources)?;
    Ok(Rules::new(&game.name, game.kinds.clone(), maps, tuning)?)
}

/// Reads a file and checks it as start-up would, except that it may be private, and may lead to the
/// maps that the game builds in code.
pub(crate) fn check(game: &Game, file: &Path, tuning: Tuning) -> Result<Plan> {
    let stem = file.file_stem().unwrap_or_default();
    let is_other = |it: &&Source| matches!(it, Source::Built(map) if *map.layout().name != *stem);
    let mut sources = vec![
        Source::Built(Map::new("", IVec2::splat(metres(1)))),
        Source::Tiled(Files::Disk, file.into()),
    ];
    sources.extend(game.maps.iter().filter(is_other).cloned());
    let (maps, mut plans) = read(game, sources)?;
    Rules::new(&game.name, game.kinds.clone(), maps, tuning)?;
    Ok(plans.swap_remove(0))
}

/// What clients would be told of the map in `file`, for checks against other programs' readings.
pub fn layout_of(file: &Path, walls: Option<&str>) -> Result<Layout> {
    let kinds = Kinds::default();
    Ok(Loader::new(&kinds, Vec::new()).load(Files::Disk, file, walls)?[0].to_map().layout().clone())
}

fn read(game: &Game, sources: Vec<Source>) -> Result<(Vec<Map>, Vec<Plan>)> {
    let built = sources.iter().filter_map(|source| match source {
        Source::Built(map) if !map.layout().name.is_empty() => Some(map.layout().name.clone()),
        _ => None,
    });
    let mut loader = Loader::new(&game.kinds, built.collect());
    let (mut maps, mut walls) = (Vec::new(), game.walls.as_deref());
    for source in sources {
        match source {
            Source::Built(map) => maps.push(map),
            Source::Tiled(files, path) => {
                maps.extend(loader.load(files, &path, walls.take())?.iter().map(Plan::to_map));
            }
        }
    }
    ensure!(walls.is_none(), "--walls is for a Tiled map, and this is not one");
    for warning in loader.plans.iter().flat_map(|plan| &plan.report.warnings) {
        tracing::warn!("{warning}");
    }
    Ok((maps, loader.plans))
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
    Ok(Source::Built(Map::new("blank", IVec2::splat(metres(side.into())))))
}
