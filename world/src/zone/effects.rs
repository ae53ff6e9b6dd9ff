//! What a zone does once a handler has ended: it takes the entity as the handler left it, carries out the
//! effects, charges for them, and answers whoever sent the input.

use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::Raw;
use zonecast_protocol::changes::{Change, Private};
use zonecast_protocol::downstream::REFUSAL_EVENT;
use zonecast_protocol::saved::{Envelope, MailStage, Timer, Topic};
use zonecast_protocol::upstream::Delivery;

use super::work::TickWork;
use crate::entity::{EntityInput, HandlerFailure, HandlerOutput, HandlerResult, Hook, LiveEntity};
use crate::handler::HandlerEffect;
use crate::limits::cost;
use crate::mail::bounce;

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
    let (verdict, effects, spent) = match result {
        Ok(HandlerOutput { run, fields }) => {
            work.quota = run.quota;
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
    match (input, verdict) {
        (EntityInput::Command(delivery, _), verdict) => {
            let saving = matches!(delivery, Delivery::Durable { .. }).then_some(cost::SAVE);
            entity.controller_mut().usage.charge(spent.saturating_add(saving.unwrap_or(0)));
            let verdict = verdict.map(|reply| reply.unwrap_or_else(Raw::nil));
            entity.finish_command(delivery, verdict, &mut work.batch);
        }
        (EntityInput::Mail(envelope), Err(reason)) => work.outbox.extend(bounce(envelope, &reason)),
        (EntityInput::Hook(Hook::Ability(index, _)), verdict) => {
            entity.controller_mut().usage.charge(spent);
            if let Err(reason) = verdict {
                refuse_ability(entity, index, &reason, work);
            }
        }
        // A timer that fails has nobody to return to.
        (EntityInput::Timer(Timer { topic, mail, .. }), Err(reason)) if topic != Topic::Spawn => {
            let envelope = Envelope { from: id, to: id, stage: MailStage::Returning, topic, mail };
            work.outbox.extend(bounce(envelope, &reason));
        }
        _ => {}
    }
    let (mut spawns, is_placed) = (Vec::new(), entity.meta.is_placed == Some(true));
    for effect in effects {
        match effect {
            HandlerEffect::Mail(envelope) => work.next_round.push(envelope),
            HandlerEffect::Timer(timer) => entity.set_timer(timer),
            HandlerEffect::Emit(event) => work.batch.changes.push(Change::Event(event)),
            HandlerEffect::Mark(marks) => {
                entity.controller_mut().marks.clone_from(&marks);
                entity.send_private(Private::Marks(marks), &mut work.batch);
            }
            HandlerEffect::Despawn => entity.despawned = true,
            HandlerEffect::Travel(space, at) => entity.destination = Some((space, at)),
            HandlerEffect::Spawn { id, kind, fields, at, due, is_successor } => {
                let (rules, space) = (&work.view.rules, work.batch.zone.space);
                let mut entity = LiveEntity::new(rules, space, id, kind, fields, at);
                Arc::make_mut(&mut entity.meta).is_placed = Some(is_placed && is_successor);
                if !rules.kind(kind).body.is_solid && space != rules.nowhere() {
                    entity.destination = Some((rules.nowhere(), IVec2::ZERO));
                }
                let is_due = due <= work.view.tick;
                if !is_due {
                    entity.delay_spawn(due);
                }
                spawns.push((entity, is_due));
            }
        }
    }
    spawns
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
        fields.is_none() && run.effects.iter().all(|it| matches!(it, HandlerEffect::Timer(_)))
    })
}
