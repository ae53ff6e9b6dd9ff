//! A character's life cycle: creating one, restoring one from its record, deleting one, and an operator's
//! move of one, whether it is live or offline.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::account::TokenHash;
use zonecast_protocol::cluster::LeaseId;
use zonecast_protocol::diagnostics::panic_message;
use zonecast_protocol::saved::{Record, SavedCharacter};
use zonecast_protocol::{Close, EntityId, Space, Tick, ZoneKey};

use super::command::SessionCommand;
use super::table::SessionTable;
use crate::entity::{LiveEntity, PlayerController};
use crate::input::{Admission, Destination};
use crate::rules::list_mismatches;
use crate::simulation::Simulation;

pub(crate) fn character_deleted() -> Close {
    Close::new(Close::UNKNOWN_TOKEN, "this character has been deleted")
}

/// The character that a login leads to, which is created if it is new.
pub(super) fn find_or_create(
    admission: &Admission,
    sim: &mut Simulation,
) -> Result<EntityId, Close> {
    if let Some(id) = sim.directory.roster.character_of(&admission.key) {
        return Ok(id);
    }
    let name = admission.new_name.as_deref().ok_or_else(character_deleted)?;
    let (kind, space, token) = (sim.rules.character.0, Space::default(), admission.key);
    let fields =
        catch_unwind(AssertUnwindSafe(|| sim.rules.new_character(name))).map_err(|panic| {
            tracing::error!(name, cause = panic_message(&*panic), "making a character panicked");
            Close::new(Close::BAD_NAME, "the game could not make a character of this name")
        })?;
    let id = sim.directory.new_id();
    let at = sim.start_point(space, id, sim.rules.movement(kind).radius);
    let mut entity = LiveEntity::new(&sim.rules, space, id, kind, fields, at);
    let character = SavedCharacter::new(token, name);
    sim.directory.roster.set_online(id, token, character.name.clone());
    entity.controller = Some(Box::new(PlayerController::new(character)));
    sim.add_entity(space, entity, true);
    Ok(id)
}

/// Brings a saved character back: where it was, or at a start if that place has gone.
pub(crate) fn restore_character(
    mut record: Record,
    sim: &Simulation,
) -> Result<(Space, LiveEntity), String> {
    let is_its_instance = |(map, instance, made): &(Arc<str>, u64, Tick)| {
        (map, *instance) == (&record.map, record.instance)
            && *made <= record.entity_meta.arrived + 1
    };
    // Only the world that has an instance's shard knows for sure, and it checks when the character gets there.
    let still_exists = record.instance == 0
        || !sim.directory.has_lease(LeaseId::of_instance(record.instance))
        || sim.commits.meta.instances.iter().any(is_its_instance);
    let space = sim.rules.space_of(&record).filter(|_| still_exists).unwrap_or_else(|| {
        record.position = sim.start_point(Space::default(), record.id, 0).extend(0);
        Space::default()
    });
    let entity = LiveEntity::load(&sim.rules, space, record).map_err(|it| list_mismatches(&it))?;
    Ok((space, entity))
}

/// Deletes a character on this very tick, whether it is live, offline or being read.
pub(super) fn delete_character(
    id: EntityId,
    key: &TokenHash,
    table: &mut SessionTable,
    sim: &mut Simulation,
) {
    table.disconnect(id, &character_deleted(), sim);
    sim.directory.roster.delete(key, sim.commits.meta.tick);
    sim.directory.roster.remove_other(id);
    table.loading.remove(&id);
    sim.commits.loads.retain(|wanted| *wanted != id);
    sim.mail.release_mailbox(id);
    match sim.directory.live.remove(&id) {
        Some(zone) => sim.zones.inbox(zone).deleted.push(id),
        None => sim.nowhere().deleted.push(id),
    }
}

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
fn log_failed_move(id: EntityId, cause: &str) {
    tracing::error!(id = id.0, cause, "a character was not moved");
}

pub(super) fn move_live(id: EntityId, zone: ZoneKey, to: &Destination, sim: &mut Simulation) {
    match resolve_destination(id, zone.space, to, sim) {
        Ok((space, at)) => sim.zones.inbox(zone).moves.push((id, space, at)),
        Err(cause) => log_failed_move(id, &cause),
    }
}

/// Changes and saves a record that was read only to be moved. The character does not enter the world.
pub(super) fn move_offline(mut record: Record, sim: &mut Simulation) {
    for (envelope, command) in SessionCommand::pending_for(record.id, &sim.mail) {
        let SessionCommand::Move { to } = command else { continue };
        sim.mail.remove_session_command(envelope);
        let here = sim.rules.space_of(&record).unwrap_or_default();
        let resolved = resolve_destination(record.id, here, &to, sim);
        let Ok((space, at)) = resolved.inspect_err(|it| log_failed_move(record.id, it)) else {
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
