//! What a zone does for a resident before any handler runs.

use glam::IVec2;
use zonecast_maths::geometry::distance_squared;
use zonecast_protocol::changes::{Audience, Change, Event, Private};
use zonecast_protocol::downstream::PATH_EVENT;
use zonecast_protocol::pack::Named;
use zonecast_protocol::recorded::Fact;
use zonecast_protocol::saved::{Goal, Topic};
use zonecast_protocol::{Raw, Session};

use super::work::{Cause, Work};
use crate::cell::Hook;
use crate::errand::Plan;
use crate::game::{Visibility, Walked};
use crate::history::Presence;
use crate::pilot::replaced;
use crate::resident::Resident;
use crate::senses::{notice, watchers};
use zonecast_protocol::link::SessionMessage;

/// The most corners that a client is sent, which keeps it within a few seconds of a client's budget.
const MAX_CORNERS: usize = 256;
/// Each character is looked for by those who notice players on one tick in this many.
const NOTICE_TICKS: u64 = 2;

/// Applies what is due for a resident, and queues its handlers.
pub(super) fn attend(resident: &mut Resident, work: &mut Work) {
    let (id, now, zone) = (resident.id, work.scene.tick, work.batch.zone);
    resident.ring(now, |timer| match timer.topic {
        // A spawn hook runs before any mail.
        Topic::Birth => work.queue.push_front((id, Cause::Timer(timer))),
        _ => work.queue.push_back((id, Cause::Timer(timer))),
    });
    if std::mem::take(&mut resident.is_loaded) {
        let gone = resident.entity_meta.near.iter().map(|&player| notice(player, id, false));
        work.queue.extend(gone.map(|envelope| (id, Cause::Envelope(envelope))));
    }
    if let Some(goal) = resident.entity_meta.goal
        && let Some(how) = pursue(resident, goal, work)
    {
        resident.drop_goal();
        if resident.pilot.is_none() {
            resident.body.intent.direction = IVec2::ZERO;
        }
        work.queue.push_back((id, Cause::Hook(Hook::Walked(how))));
    }

    let Some(pilot) = &mut resident.pilot else { return };
    pilot.steer(&mut resident.body, now, work.scene.rules.rate);
    pilot.usage.fade();
    work.queue.extend(pilot.has_command_due(now).then_some((id, Cause::Commands)));

    let at = resident.body.ground();
    let crossed =
        pilot.traces.cross(work.scene.rules.map(zone.space), at, &resident.entity_meta.areas);
    work.queue.extend(crossed.into_iter().map(|hook| (id, Cause::Hook(hook))));
    if pilot.session.is_none() {
        work.queue.extend([(id, Cause::Hook(Hook::Leave)), (id, Cause::ExitAreas)]);
    }
    if (now.0 + id.0).is_multiple_of(NOTICE_TICKS) {
        let all = work.watchers.get_or_insert_with(|| watchers(&work.scene, zone));
        let able = if resident.entity_meta.visible_to.is_none() { &all[..] } else { &[] };
        pilot.traces.pass(id, at, able, &mut work.next_round);
    }
}

/// Takes a resident towards its goal, and says how that ended if it has.
fn pursue(resident: &mut Resident, goal: Goal, work: &mut Work) -> Option<Walked> {
    let (scene, space, here) = (&work.scene, work.batch.zone.space, resident.body.ground());
    let map = scene.rules.map(space);
    let point = match goal {
        Goal::Point(point) => point,
        // Nobody can be found on the tick after a start.
        Goal::Entity(..) if scene.past.is_empty() => return None,
        Goal::Entity(other, distance) => {
            let pose = scene.find(scene.latest(), space, other, here);
            let Some(pose) = pose.filter(|pose| pose.presence == Presence::Shown) else {
                return Some(Walked::Lost);
            };
            let there = pose.position.truncate();
            let is_close = distance_squared(here, there) <= i64::from(distance.max(50)).pow(2);
            if is_close && map.terrain.ray(here, there).is_none() {
                (resident.body.intent.direction, resident.errand) = (IVec2::ZERO, None);
                return None;
            }
            there
        }
    };
    let budget = match &resident.pilot {
        Some(pilot) if pilot.usage.is_heavy() => &mut work.heavy_budget,
        pilot => {
            pilot.iter().for_each(|_| work.budget.guarantee());
            &mut work.budget
        }
    };
    let (errand, is_character) =
        (resident.errand.get_or_insert_default(), resident.pilot.is_some());
    match errand.plan(&resident.body, point, is_character, &map.terrain, budget) {
        plan @ (Plan::Way(corners) | Plan::Blocked(corners)) if is_character => {
            let ending = matches!(plan, Plan::Blocked(_)).then_some(Walked::Blocked);
            let corners: Vec<_> = corners.iter().take(MAX_CORNERS).collect();
            // A handler may yet teleport the body on this very tick, so the tick would not do.
            let data = Raw::of(&(resident.body.snaps, corners));
            let event = Named { name: PATH_EVENT.into(), data };
            let (from, audience) = (resident.id, Audience::Player(resident.id));
            work.batch.changes.push(Change::Event(Event { from, audience, reliable: true, event }));
            resident.drop_goal();
            ending
        }
        Plan::Blocked(_) => Some(Walked::Blocked),
        Plan::Way(_) => {
            let has_ended = errand.steer(&mut resident.body);
            (has_ended && matches!(goal, Goal::Point(_))).then_some(Walked::Arrived)
        }
        Plan::Pending if resident.pilot.is_some() => None,
        Plan::Pending => {
            resident.body.intent.direction = IVec2::ZERO;
            None
        }
    }
}

/// Carries out one request from a login. Only the login that holds the character is obeyed.
pub(super) fn act(
    character: &mut Resident,
    session: Session,
    action: SessionMessage,
    work: &mut Work,
) {
    let (rules, now, batch) = (&work.scene.rules, work.scene.tick, &mut work.batch);
    let pilot = character.pilot.as_mut().expect("logins lead to characters");
    match action {
        SessionMessage::Admitted { stream } => match pilot.attach(session, stream) {
            Ok(previous) => {
                batch
                    .private
                    .extend(previous.map(|previous| (previous, Private::Closed(replaced()))));
                let fields =
                    rules.kind(character.kind).visible(&character.fields, Visibility::Owner);
                let attached =
                    Private::Attached { id: character.id, stream: pilot.character.stream, fields };
                let marks = Private::Marks(pilot.marks.clone());
                if !std::mem::replace(&mut pilot.has_joined, true) {
                    work.queue.push_back((character.id, Cause::Hook(Hook::Join)));
                }
                character.body.intent.direction = IVec2::ZERO;
                character.unsaved = true;
                work.log.note(character.id, || Fact::Played(true));
                character.tell(attached, batch);
                character.tell(marks, batch);
                character.tell(Private::Groups(character.groups()), batch);
            }
            Err(close) => batch.private.push((session, Private::Closed(close))),
        },
        _ if pilot.session != Some(session) => {}
        SessionMessage::Input(input) => pilot.queue_input(input, now, rules.rate),
        SessionMessage::Command(command) => pilot.queue_command(command),
        SessionMessage::Join(_) | SessionMessage::Account(_) | SessionMessage::Room(_) => {
            unreachable!("these never reach a zone")
        }
        SessionMessage::Leave => {
            pilot.detach(now + rules.rate.ticks(rules.tuning.linger));
            work.log.note(character.id, || Fact::Played(false));
            character.body.intent.direction = IVec2::ZERO;
        }
    }
}
