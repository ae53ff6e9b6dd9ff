//! What a zone does for an entity before any handler runs: it takes in its session's messages, applies the
//! inputs that are due, steers it along its path, and queues its timers, commands and triggers.

use glam::IVec2;

use zonecast_protocol::changes::{Private, THROTTLED};

use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::recorded::Fact;
use zonecast_protocol::saved::Topic;
use zonecast_protocol::{EntityId, SessionKey, Tick};

use super::effects::refuse_ability;
use super::steering::steer_to_goal;
use super::work::{Queued, TickWork};
use crate::entity::{EntityInput, Hook, LiveEntity, Watcher, proximity_notice, session_replaced};

use crate::rules::Visibility;

/// A character's proximity triggers are checked on one tick in this many.
const NOTICE_TICKS: u64 = 2;

fn checks_proximity(id: EntityId, now: Tick) -> bool {
    (now.0 + id.0).is_multiple_of(NOTICE_TICKS)
}

/// Whether a character who has been left alone may be noticed on the tick `now`.
pub(super) fn may_be_noticed(character: &LiveEntity, watchers: &[Watcher], now: Tick) -> bool {
    let at = character.ground_at(now.back(1));
    checks_proximity(character.id, now) && watchers.iter().any(|watcher| watcher.reaches(at))
}

/// Applies what is due for an entity, and queues its handlers.
pub(super) fn prepare_entity(entity: &mut LiveEntity, work: &mut TickWork) {
    let (id, now, zone) = (entity.id, work.view.tick, work.batch.zone);
    let was_pending = entity.is_spawn_pending;
    entity.take_due_timers(now, |timer| match timer.topic {
        // A spawn hook runs before any mail.
        Topic::Spawn => work.queue.push_front((id, Queued::Input(EntityInput::Timer(timer)))),
        _ => work.queue.push_back((id, Queued::Input(EntityInput::Timer(timer)))),
    });
    if std::mem::take(&mut entity.is_loaded) {
        let gone = entity.meta.near.iter().map(|&player| proximity_notice(player, id, false));
        work.queue.extend(gone.map(Queued::mail));
    }
    if was_pending && !entity.is_spawn_pending {
        // Something may have been built there while it waited.
        entity.needs_spot = true;
        entity.find_spot(work.view.terrain(zone.space));
    }
    if let Some(goal) = entity.meta.goal
        && let Some(how) = steer_to_goal(entity, goal, work)
    {
        entity.drop_goal();
        if entity.controller.is_none() {
            entity.body.intent.direction = IVec2::ZERO;
        }
        work.queue.push_back((id, Queued::hook(Hook::Walked(how))));
    }

    let Some(controller) = &mut entity.controller else { return };
    if controller.paused_at.is_none() {
        controller.apply_inputs(&mut entity.body, now, work.view.rules.rate);
    }
    controller.usage.fade(1, work.view.rules.rate);
    let mut ability =
        controller.ability.take().filter(|&it| usize::from(it) < work.view.rules.abilities.len());
    let refused = ability.take_if(|_| !work.view.throttle.allows(controller.usage));
    let starts_at = controller.paused_at.unwrap_or(now);
    work.queue.extend(ability.map(|index| (id, Queued::hook(Hook::Ability(index, starts_at)))));
    work.demand.commands += u32::from(ability.is_some());
    work.demand.has_waiting |= refused.is_some();
    work.queue.extend(controller.has_command_due(now).then_some((id, Queued::Commands)));

    let at = entity.body.ground();
    let crossed =
        controller.triggers.update_areas(work.view.rules.map(zone.space), at, &entity.meta.areas);
    work.queue.extend(crossed.into_iter().map(|hook| (id, Queued::hook(hook))));
    if controller.session.is_none() {
        work.queue.extend([(id, Queued::hook(Hook::Leave)), (id, Queued::ExitAreas)]);
    }
    if checks_proximity(id, now) {
        let able = if entity.meta.visible_to.is_none() { &work.watchers[..] } else { &[] };
        controller.triggers.update_proximity(id, at, able, &mut work.next_round);
    }
    if let Some(index) = refused {
        refuse_ability(entity, index, THROTTLED, work);
    }
}

/// Carries out one message from a session. Only the session that holds the character is obeyed.
pub(super) fn apply_message(
    character: &mut LiveEntity,
    session: SessionKey,
    message: SessionMessage,
    work: &mut TickWork,
) {
    let (rules, now, batch) = (&work.view.rules, work.view.tick, &mut work.batch);
    let controller = character.controller.as_mut().expect("sessions lead to characters");
    match message {
        SessionMessage::Admitted { stream } => match controller.attach(session, stream) {
            Ok(previous) => {
                batch.private.extend(previous.map(|it| (it, Private::Closed(session_replaced()))));
                let fields =
                    rules.kind(character.kind).visible(&character.fields, Visibility::Owner);
                let (id, stream) = (character.id, controller.character.stream);
                let marks = Private::Marks(controller.marks.clone());
                if !std::mem::replace(&mut controller.has_joined, true) {
                    work.queue.push_back((id, Queued::hook(Hook::Join)));
                }
                character.body.intent.direction = IVec2::ZERO;
                character.unsaved = true;
                // Its new gateway may not have its zone.
                character.needs_publishing = true;
                work.log.note(character.id, || Fact::Played(true));
                character.send_private(Private::Attached { id, stream, fields }, batch);
                character.send_private(marks, batch);
                character.send_private(Private::Groups(character.groups()), batch);
            }
            Err(close) => batch.private.push((session, Private::Closed(close))),
        },
        _ if controller.session != Some(session) => {}
        SessionMessage::Input(input) => controller.queue_input(input, now, rules.rate),
        SessionMessage::Command(command) => controller.queue_command(command),
        SessionMessage::Join(_) | SessionMessage::Account(_) | SessionMessage::Room(_) => {
            unreachable!("these never reach a zone")
        }
        SessionMessage::Leave => {
            controller.detach(now + rules.rate.ticks(rules.tuning.linger));
            work.log.note(character.id, || Fact::Played(false));
            character.body.intent.direction = IVec2::ZERO;
        }
    }
}
