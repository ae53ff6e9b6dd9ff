//! A character's life cycle: creating one, restoring one from its record, and deleting one.

use std::panic::catch_unwind;
use std::sync::Arc;

use zonecast_protocol::account::TokenHash;
use zonecast_protocol::diagnostics::panic_message;
use zonecast_protocol::saved::{Character, Record};
use zonecast_protocol::{Close, EntityId, Space, Tick};

use super::table::SessionTable;
use crate::entity::{LiveEntity, PlayerController};
use crate::input::Admission;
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
    let ((kind, create), space, token) = (sim.rules.character, Space::default(), admission.key);
    let fields = catch_unwind(|| create(name)).map_err(|panic| {
        tracing::error!(name, cause = panic_message(&*panic), "making a character panicked");
        Close::new(Close::BAD_NAME, "the game could not make a character of this name")
    })?;
    let id = sim.directory.new_id();
    let at = sim.start_point(space, id, sim.rules.movement(kind).radius);
    let mut entity = LiveEntity::new(&sim.rules, space, id, kind, fields, at);
    let character =
        Character { token, name: name.into(), stream: 0, last_call: 0, replies: Vec::new() };
    sim.directory.roster.insert(id, Some((token, character.name.clone())));
    sim.directory.names.insert(name, id, true);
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
    let still_exists =
        record.instance == 0 || sim.commits.meta.instances.iter().any(is_its_instance);
    let space = sim.rules.space_of(&record).filter(|_| still_exists).unwrap_or_else(|| {
        record.position = sim.start_point(Space::default(), record.id, 0).extend(0);
        Space::default()
    });
    let entity = LiveEntity::load(&sim.rules, space, record).map_err(|it| list_mismatches(&it))?;
    Ok((space, entity))
}

/// Frees a character's key and name.
pub(super) fn unlist_character(key: &TokenHash, sim: &mut Simulation) {
    if let Some((id, name)) = sim.directory.roster.remove_character(key) {
        sim.directory.names.remove(&name, id);
    }
}

/// Deletes a character on this very tick, whether it is live, offline or being read.
pub(super) fn delete_character(
    id: EntityId,
    key: &TokenHash,
    table: &mut SessionTable,
    sim: &mut Simulation,
) {
    table.disconnect(id, &character_deleted(), sim);
    unlist_character(key, sim);
    sim.directory.roster.remove(id);
    table.loading.remove(&id);
    sim.commits.loads.retain(|wanted| *wanted != id);
    sim.mail.release_mailbox(id);
    match sim.directory.live.remove(&id) {
        Some(zone) => sim.zones.inbox(zone).deleted.push(id),
        None => sim.nowhere().deleted.push(id),
    }
}
