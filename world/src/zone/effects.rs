//! What a zone does once a handler has ended: it takes the entity as the handler left it, carries out the
//! effects, charges for them, and answers whoever sent the input.

use std::sync::Arc;

use glam::IVec2;
use zonecast_maths::tiles::{SquareTiles, tile_in_square};
use zonecast_protocol::changes::{Change, Private};
use zonecast_protocol::downstream::REFUSAL_EVENT;
use zonecast_protocol::saved::{Envelope, MailStage, Returned, Topic};
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{EntityId, Raw};

use super::work::TickWork;
use crate::entity::{EntityInput, HandlerFailure, HandlerOutput, HandlerResult, Hook, LiveEntity};
use crate::handler::HandlerEffect;
use crate::limits::{cost, log_limited};
use crate::mail::{answer, bounce};
use crate::rules::{TileEdit, square_fields};

/// Returns the entities that the handler has spawned, each with whether its spawn hook is due.
pub(super) fn apply_result(
    entity: &mut LiveEntity,
    input: EntityInput,
    result: HandlerResult,
    work: &mut TickWork,
) -> Vec<(LiveEntity, bool)> {
    let (id, payer) = (entity.id, input.payer());
    entity.has_acted |= !matches!(input, EntityInput::Timer(_)) || !only_steers(&result);
    work.log.note_result(entity, &result);
    entity.unchecked = true;
    if let (EntityInput::Timer(timer), Err(HandlerFailure { is_runaway: true, .. })) =
        (&input, &result)
    {
        work.runaway_kinds.push(entity.kind);
        timer
            .name()
            .into_iter()
            .for_each(|it| entity.rest_timer(it, work.view.tick, work.view.rules.rate));
    }
    let (verdict, effects, spent) = match result {
        Ok(HandlerOutput { run, fields }) => {
            (work.quota, work.claims) = (run.quota, run.claims);
            let extra_envelopes = run.quota.handler.extra_envelopes.filter(|&count| count > 0);
            work.extra_envelopes.extend(payer.zip(extra_envelopes));
            entity.set_body(run.body, &work.view.rules, &mut work.batch);
            entity.set_meta(run.meta, &mut work.batch);
            if let Some((controller, player_info)) = entity.controller.as_mut().zip(run.player_info)
            {
                controller.player_info = player_info;
            }
            if let Some(fields) = fields {
                entity.set_fields(fields, &work.view.rules, &mut work.batch);
            }
            (Ok(run.reply), run.effects, run.cost.get())
        }
        Err(HandlerFailure { reason, cost, .. }) => (Err(reason), Vec::new(), cost),
    };
    let spent = effects.iter().map(HandlerEffect::cost).fold(spent, u32::saturating_add);
    let excess = Some(spent.saturating_sub(cost::ENVELOPE)).filter(|&it| it > cost::ENVELOPE);
    work.charges.extend(payer.zip(excess));
    let is_forwarded =
        |it: &HandlerEffect| matches!(it, HandlerEffect::Mail(it) if it.reply_to().is_some());
    let (is_forwarded, mut reply) = (effects.iter().any(is_forwarded), None);
    match (input, verdict) {
        (EntityInput::Command(delivery, _), verdict) => {
            let saving = matches!(delivery, Delivery::Durable { .. }).then_some(cost::SAVE);
            entity.controller_mut().usage.charge(spent.saturating_add(saving.unwrap_or(0)));
            if is_forwarded {
                entity.controller_mut().note_run(delivery);
                entity.unsaved = true;
            } else {
                entity.finish_command(
                    delivery,
                    verdict.map(|it| it.unwrap_or_else(Raw::nil)),
                    &mut work.batch,
                );
            }
        }
        (EntityInput::Mail(envelope), Err(reason)) => {
            work.outbox.extend(bounce(envelope, Returned::Refused(reason)))
        }
        (EntityInput::Mail(envelope), Ok(value)) if !is_forwarded => {
            reply =
                envelope.reply_to().map(|to| answer(id, to, Ok(value.unwrap_or_else(Raw::nil))));
        }
        (EntityInput::Hook(Hook::Ability(index, _)), verdict) => {
            entity.controller_mut().usage.charge(spent);
            if let Err(reason) = verdict {
                refuse_ability(entity, index, &reason, work);
            }
        }
        (EntityInput::Timer(timer), Err(reason))
            if timer.named.as_ref().is_some_and(|it| it.every_ms.is_some()) =>
        {
            let (id, timer, reason) = (id.0, timer.name(), &reason);
            log_limited!(warn, ("timer", reason), id, timer, reason; "a repeating timer was refused, and goes on");
        }
        // A timer that fails has nobody to return to.
        (EntityInput::Timer(timer), Err(reason)) if timer.topic != Topic::Spawn => {
            let envelope = Envelope::new(id, id, MailStage::Returning, timer.topic, timer.mail);
            work.outbox.extend(bounce(envelope, Returned::Refused(reason)));
        }
        _ => {}
    }
    let mut spawns = Vec::new();
    for effect in effects {
        match effect {
            HandlerEffect::Mail(envelope) => work.next_round.push(envelope),
            HandlerEffect::Timer(timer) => entity.set_timer(timer),
            HandlerEffect::CancelTimer(name) => entity.cancel_timer(&name),
            HandlerEffect::EditTiles { id, square, edit } => {
                spawns.push((carry_edit(id, square, &edit, work), false))
            }
            HandlerEffect::Emit(event) => work.batch.changes.push(Change::Event(event)),
            HandlerEffect::Mark(marks) => {
                entity.controller_mut().marks.clone_from(&marks);
                entity.send_private(Private::Marks(marks), &mut work.batch);
            }
            HandlerEffect::Despawn => entity.despawned = true,
            HandlerEffect::Travel(space, at) => entity.destination = Some((space, at)),
            HandlerEffect::Spawn { id, kind, fields, space, at, due, is_successor } => {
                let (rules, here) = (&work.view.rules, work.batch.zone.space);
                let mut spawned = LiveEntity::new(rules, space, id, kind, fields, at);
                if is_successor {
                    let meta = Arc::make_mut(&mut spawned.meta);
                    (meta.is_placed, meta.object) =
                        (entity.meta.is_placed, entity.meta.object.clone());
                }
                let has_body = rules.kind(kind).body.is_on_map();
                let destination = if has_body {
                    (space, spawned.body.ground())
                } else {
                    (rules.nowhere(), IVec2::ZERO)
                };
                spawned.destination = Some(destination).filter(|it| it.0 != here);
                // Its spawn hook has to run on its own map.
                let is_due = due <= work.view.tick && (space == here || !has_body);
                if !is_due {
                    spawned.delay_spawn(due);
                }
                spawns.push((spawned, is_due));
            }
        }
    }
    // After its other mail, so that what was bought is there when the call returns.
    work.next_round.extend(reply);
    spawns
}

/// The entity that takes an edit of tiles to their square's zone.
fn carry_edit(id: EntityId, square: IVec2, edit: &TileEdit, work: &mut TickWork) -> LiveEntity {
    let (rules, zone) = (&work.view.rules, work.batch.zone);
    let (grid, kind) =
        rules.grid(zone.space).zip(rules.tiles_kind).expect("the handler has found both");
    let fields = square_fields(square, &SquareTiles::new(), Some(edit)).into();
    let carrier =
        LiveEntity::new(rules, zone.space, id, kind, fields, grid.centre_of_square(square));
    // Until it gets there, this world's handlers would go on finding the old tiles.
    if edit.condition.is_none() && rules.zone_at(zone.space, carrier.body.ground()) != zone {
        let tiles = edit.tiles.iter().filter_map(|(index, kind)| {
            Some((tile_in_square(square, *index), grid.kind_named(kind)?))
        });
        work.remote_tiles.extend(tiles);
    }
    carrier
}

pub(super) fn refuse_ability(
    entity: &mut LiveEntity,
    index: u8,
    reason: &str,
    work: &mut TickWork,
) {
    let data = Raw::of(&(&work.view.rules.abilities[usize::from(index)].name, reason));
    entity.emit_to_player(REFUSAL_EVENT, data, &mut work.batch);
}

/// Whether a handler has left no trace outside the entity's body and timers.
fn only_steers(result: &HandlerResult) -> bool {
    result.as_ref().is_ok_and(|HandlerOutput { run, fields }| {
        fields.is_none()
            && run
                .effects
                .iter()
                .all(|it| matches!(it, HandlerEffect::Timer(_) | HandlerEffect::CancelTimer(_)))
    })
}
