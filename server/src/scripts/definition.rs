//! Adds what a script declares to a game, apart from what the world reads of it itself.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use zonecast_scripting::Script;
use zonecast_scripting::declaration::MapSource as Declared;
use zonecast_tiled::MapFiles;

use super::{compiler, routes};
use crate::game::{GameDefinition, MapSource};

/// Compiles the script that a Rust game has embedded, if it has one, and adds that to the game.
pub fn load(mut game: GameDefinition) -> Result<GameDefinition> {
    let Some(files) = game.script_files.take() else { return Ok(game) };
    let read = |path: &str| Some((path.into(), files.get(path.strip_prefix("rules/")?)?.clone()));
    let script = compiler::rules(&read, &game.engine)?;
    let name = script.declaration().shape.name.as_ref();
    ensure!(
        name.is_none_or(|it| *it == game.name),
        "the script has another `name` than its game, `{}`",
        game.name
    );
    add_script(game, script, None)
}

/// `folder` is the game's, if it is not embedded.
pub(super) fn add_script(
    mut game: GameDefinition,
    script: Script,
    folder: Option<&Path>,
) -> Result<GameDefinition> {
    let shape = &script.declaration().shape;
    for map in &shape.maps {
        game.maps.push(match map {
            Declared::Built { name, min, max, parts } => {
                MapSource::Built(zonecast_world::map_of(name, *min, *max, parts).into())
            }
            Declared::Tiled(file) => {
                let folder = folder.with_context(|| {
                    format!("a Rust game lists {file} itself, with `Game::tiled`")
                })?;
                MapSource::Tiled(MapFiles::Disk, folder.join("maps").join(file))
            }
        });
    }
    for path in &shape.routes {
        game.routes.add(path, routes::respond);
    }
    for service in &shape.services {
        let (name, answer) = (&service.name, &service.answer);
        ensure!(
            shape.mail.member(answer).is_some(),
            "the service `{name}` answers with `{answer}`, which is no mail"
        );
    }
    #[cfg(feature = "rooms")]
    for room in &shape.rooms {
        let made = super::rooms::room_of(room, &shape.mail);
        game.rooms.push(made.with_context(|| format!("the room `{}`", room.name))?);
    }
    if !shape.rooms.is_empty() {
        crate::features::ROOMS.require("a script's room")?;
    }
    game.serves_tiles |= shape.serve_tiles;
    game.oldest_client = game.oldest_client.max(shape.oldest_client.unwrap_or(0));
    game.kinds.script = Some(script);
    Ok(game)
}
