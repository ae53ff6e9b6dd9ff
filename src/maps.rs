//! Which maps a game runs.

use anyhow::{Context, Result};
use zonecast_world::{Rules, Tuning};

use crate::{Game, IVec2, Map, metres};

/// The game's rules on the map that `--map` names, or else on its own maps.
pub(crate) fn rules(game: &Game, choice: Option<&str>, tuning: Tuning) -> Result<Rules> {
    let maps = match choice {
        None if !game.maps.is_empty() => game.maps.clone(),
        name => vec![named(name.unwrap_or("blank:200"))?],
    };
    Ok(Rules::new(&game.name, game.kinds.clone(), maps, tuning)?)
}

fn named(name: &str) -> Result<Map> {
    let side = name.strip_prefix("blank:").and_then(|side| side.parse::<u16>().ok());
    let side = side.with_context(|| {
        format!("--map takes blank:SIDE, with a side in whole metres, not {name:?}")
    })?;
    Ok(Map::new("blank", IVec2::splat(metres(side.into()))))
}
