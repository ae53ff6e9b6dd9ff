//! Taking in an entity that has crossed from another world's zone. It left in a commit
//! (`Simulation::hand_off`), which brought its record up to date and stored all the rest of it as a
//! handoff state. This world simulates the ticks that it has missed on the way.

use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::cluster::{Arrival, HandoffState};
use zonecast_protocol::saved::{Envelope, EnvelopeId, Record, Topic};
use zonecast_protocol::{EntityId, Space, Tick, pack};

use crate::entity::LiveEntity;
use crate::rules::list_mismatches;
use crate::sessions::{SessionCommand, SessionTable, character_deleted, restore_character};
use crate::simulation::{SessionProgress, Simulation};

/// The most missed time that is simulated. After a longer wait, a body goes on from where it was.
const MAX_MISSED: Duration = Duration::from_millis(500);

/// If the entity enters one of this world's zones, returns the last tick that it had in another world.
pub(super) fn receive_entity(
    arrival: Arrival,
    sessions: &mut SessionTable,
    sim: &mut Simulation,
) -> Option<Tick> {
    // It was fetched as its lease was being given up, so the next owner gets it.
    if !sim.directory.has_lease(arrival.lease) {
        return None;
    }
    let (id, last) = (arrival.record.id, sim.now().back(1));
    let decoded = arrival.handoff.and_then(|HandoffState { tick, contents }| {
        let contents =
            pack::decode::<(Space, LiveEntity, Option<SessionProgress>)>(contents.bytes());
        Some((contents.ok()?, tick))
    });
    let ((space, mut entity, progress), reached) = decoded.or_else(|| {
        restore_entity(arrival.record, sim).map(|(space, entity)| ((space, entity, None), last))
    })?;
    sim.directory.note_singleton(&sim.rules, &entity);
    let zone = entity.zone_in(space, &sim.rules, true);
    if sim.is_remote(zone) {
        // Its saved position lags behind its lease. That is not so of one with a handoff state, or a session.
        sessions.hand_off(zone, entity, last, sim);
        return None;
    }
    let from = reached.max(last.back(sim.rules.rate.ticks(MAX_MISSED)));
    let terrain = sim.public.terrain(&sim.rules.map(space).terrain, space, last);
    entity.simulate_missed_ticks(terrain, sim.rules.rate, from, last);
    if sim.maps.request_instance(space) {
        // The instance is opened only now, and must not look like a later one than the entity came to.
        Arc::make_mut(&mut entity.meta).arrived = sim.now();
        entity.unsaved = true;
    }
    let session = entity.session();
    sim.register(zone, &mut entity).arrivals.push(entity);
    if let Some(session) = session {
        sessions.adopt(session, id, progress.unwrap_or_default(), sim);
    }
    Some(reached)
}

/// Loads an entity whose world has died, that has not been in one since the cluster was founded, or that has
/// logged in to an instance.
fn restore_entity(record: Record, sim: &mut Simulation) -> Option<(Space, LiveEntity)> {
    let id = record.id;
    let restored = match (&record.character, sim.rules.space_of(&record)) {
        (Some(_), _) => Some(restore_character(record, sim)),
        (None, Some(space)) => {
            let entity = LiveEntity::load(&sim.rules, space, record);
            Some(entity.map(|it| (space, it)).map_err(|it| list_mismatches(&it)))
        }
        (None, None) => None,
    };
    if let Some(Err(cause)) = &restored {
        tracing::error!(id = id.0, cause, "an entity cannot be loaded, and stays saved");
    }
    let Some(Ok((space, mut entity))) = restored else {
        sim.directory.roster.add_other(id);
        return None;
    };
    sim.wait_for_session(&mut entity);
    Some((space, entity))
}

/// A character has gone offline in another world, and so belongs to the one that has the global shard.
pub(super) fn receive_offline_character(id: EntityId, sim: &mut Simulation) {
    let directory = &mut sim.directory;
    directory.remote_characters.remove(&id);
    if !directory.roster.set_offline(id, sim.commits.meta.tick) {
        // It has been deleted, and the command that says so is among its mail.
        directory.roster.add_other(id);
    }
}

/// Returns a message whose recipient no world has.
pub(super) fn return_orphan(id: EnvelopeId, envelope: Envelope, sim: &mut Simulation) {
    if let (Topic::SessionCommand, Ok(SessionCommand::Join { session, .. })) =
        (envelope.topic, envelope.mail.decode())
    {
        sim.commits.close_session(session, character_deleted());
    }
    sim.mail.return_to_sender(id, envelope);
}
