//! How an entity leaves a zone at the end of a tick: by walking over its border, by travelling to another
//! map, or by despawning or going offline. One that crosses goes whole into the zone's report, and
//! `world/border_crossing.rs` gives it to its next zone.

use std::mem;
use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::changes::{Change, Private};
use zonecast_protocol::recorded::Fact;
use zonecast_protocol::{Tick, ZoneKey};

use super::work::TickWork;
use crate::entity::LiveEntity;

/// Whether it leaves the world on this tick.
pub(super) fn is_leaving_world(entity: &LiveEntity, now: Tick) -> bool {
    entity.despawned || entity.is_going_offline(now)
}

/// Moves and saves an entity. Returns whether it stays in the zone, and if so, schedules it.
pub(super) fn move_or_leave(entity: &mut LiveEntity, work: &mut TickWork) -> bool {
    let TickWork { view, batch, log, outbox, .. } = work;
    let (id, rules, zone, now) = (entity.id, &*view.rules, batch.zone, batch.tick);
    entity.controller.iter_mut().for_each(|it| it.character.last_seen = now);
    let is_its_login = |(_, it): &_| matches!(it, Private::Attached { id: it, .. } if *it == id);
    // A session is welcomed only with its character's place, even if that travels at once.
    if entity.destination.is_some() && batch.private.iter().any(is_its_login) {
        entity.advance(view, batch);
    }
    let space = entity.destination.map_or(zone.space, |(space, at)| {
        entity.travel_to(at, now);
        if let Some(controller) = entity.controller.as_mut().filter(|_| space != zone.space) {
            controller.leave_map(zone.space, space);
        }
        if space != zone.space && entity.meta.object.is_some() {
            Arc::make_mut(&mut entity.meta).object = None;
        }
        space
    });
    if is_leaving_world(entity, now) {
        batch.saves.push((id, (!entity.despawned).then(|| entity.record(rules, space))));
        batch.changes.push(Change::Gone(id));
        log.note(id, || Fact::Gone);
        if let Some(controller) = &mut entity.controller {
            controller.triggers.update_proximity(id, IVec2::ZERO, &[], outbox);
        }
        return false;
    }
    if entity.destination.is_some() {
        batch.saves.push((id, Some(entity.record(rules, space))));
        return false;
    }
    entity.advance(view, batch);
    log.note_move(entity, now);
    work.save(entity);
    let rules = &*work.view.rules;
    // This is where a crossing is noticed. Everyone leaves a zone that is passing to another world.
    if entity.zone_in(space, rules, work.options.is_clustered) != zone || work.evacuate {
        return false;
    }
    if entity.has_left_segment(now) {
        work.segments.push(entity.begin_segment(rules, now));
    }
    if mem::take(&mut entity.is_restated) {
        work.states.extend(entity.public_state(rules).map(|state| (id, state)));
    }
    entity.schedule(&work.view, space);
    true
}

/// Pairs an entity that has left the zone with the zone that it goes to.
pub(super) fn cross_border(mut entity: LiveEntity, work: &mut TickWork) -> (ZoneKey, LiveEntity) {
    let space = entity.destination.take().map_or(work.batch.zone.space, |(space, _)| space);
    let to = entity.zone_in(space, &work.view.rules, work.options.is_clustered);
    work.batch.changes.extend(work.options.is_clustered.then_some(Change::Left(entity.id, to)));
    (to, entity)
}
