//! An operator's move of a character, whether it is live or offline.

use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Space, ZoneKey};

use super::command::SessionCommand;
use crate::input::Destination;
use crate::simulation::Simulation;

/// The point that `to` means for a character who is in `here`.
pub(crate) fn resolve_destination(
    id: EntityId,
    here: Space,
    to: &Destination,
    sim: &Simulation,
) -> Result<(Space, IVec2), String> {
    let space = match &to.map {
        Some(name) => Space { map: sim.rules.destination(name, "")?.0, instance: 0 },
        None if to.position.is_some() => here,
        None => Space::default(),
    };
    if to.map.is_some() && sim.rules.map(space).features.is_private {
        return Err("that map is private; leave `map` out to move a player within it".into());
    }
    Ok((space, to.position.unwrap_or_else(|| sim.start_point(space, id, 0))))
}

/// It was checked when it was ordered, but the maps may have changed at a restart since.
fn log_failure(id: EntityId, cause: &str) {
    tracing::error!(id = id.0, cause, "a character was not moved");
}

pub(super) fn move_live(id: EntityId, zone: ZoneKey, to: &Destination, sim: &mut Simulation) {
    match resolve_destination(id, zone.space, to, sim) {
        Ok((space, at)) => sim.zones.inbox(zone).moves.push((id, space, at)),
        Err(cause) => log_failure(id, &cause),
    }
}

/// Changes and saves a record that was read only to be moved. The character does not enter the world.
pub(super) fn move_offline(mut record: Record, sim: &mut Simulation) {
    for (envelope, command) in SessionCommand::pending_for(record.id, &sim.mail) {
        let SessionCommand::Move { to } = command else { continue };
        sim.mail.remove_session_command(envelope);
        let here = sim.rules.space_of(&record).unwrap_or_default();
        let resolved = resolve_destination(record.id, here, &to, sim);
        let Ok((space, at)) = resolved.inspect_err(|it| log_failure(record.id, it)) else {
            continue;
        };
        let usual = sim.rules.movement(sim.rules.character.0);
        let (map, radius) = (sim.rules.map(space), record.movement.unwrap_or(usual).radius);
        (record.map, record.instance) = (map.name.clone(), space.instance);
        record.position = map.spot(at, radius).extend(0);
        Arc::make_mut(&mut record.entity_meta).goal = None;
    }
    sim.nowhere().saves.push(record);
    sim.commits.is_awaited = true;
}
