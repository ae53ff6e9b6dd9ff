//! Shares a client's budget between everything that it could be sent.
//!
//! The player's own body, fields and replies go first, and so do departures. Everything else
//! competes by urgency. Urgency grows while a thing waits, so nothing that is shown starves.

use zonecast_protocol::Tick;
use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::MAX_QUIET_TICKS;
use zonecast_protocol::maths::distance_squared;

use super::entities::Visible;
use super::interest::Survey;
use super::lanes::Lanes;
use super::messages::Passed;
use super::{Stage, View};
use crate::replica::Slot;

// Urgencies, before nearness and waiting. Motion's is its error, from 1 up to this.
const MOTION: f32 = 4.0;
const ARRIVAL: f32 = 4.0;
const FIELDS: f32 = 2.0;
const PASSING: f32 = 2.0;
/// A reliable event for this player alone, and one for many, such as chat or an announcement.
const NOTICE: (f32, f32) = (16.0, 2.0);

/// Something that could be sent.
#[derive(Clone, Copy, Debug)]
enum Item {
    /// The motion of `visible[index]`.
    Motion(usize),
    /// Its changed fields.
    Fields(usize),
    /// An entity that is not on screen yet.
    Arrival(Slot),
    /// `passing[index]`.
    Passing(usize),
    /// The reliable events, in order.
    Notices,
}

/// Working memory that all views share.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    survey: Survey,
    lanes: Lanes,
    agenda: Vec<(f32, Item)>,
    passed: Vec<usize>,
}

/// How much a thing matters for being near: 8 beside the player, 4 at 5 m, and towards 1 far away.
fn nearness(distance_squared: i64) -> f32 {
    1.0 + 7.0 / (1.0 + distance_squared as f32 / 19e6)
}

/// How much more a thing matters for having waited.
fn patience(since: Tick, now: Tick) -> f32 {
    1.0 + now.since(since) as f32 / 4.0
}

impl View {
    /// The next frame, unless there is no need for one on this tick.
    pub fn frame(&mut self, stage: Stage<'_>, scratch: &mut Scratch) -> Option<Vec<u8>> {
        let (now, policy) = (stage.tick, stage.policy);
        let advance = now.since(self.last_frame);
        if advance < policy.frame_ticks {
            return None;
        }
        scratch.lanes.begin(now, self.budget.refill(now, policy));
        // Motion records are read against the body's position, so nothing may overtake that.
        if self.own.is_none_or(|own| scratch.lanes.put_own(&own)) {
            self.own = None;
            let behind = self.fill(stage, scratch);
            self.capacity.review(now, self.visible.len(), behind, self.budget.level(policy));
        }
        while self.steps.pop_front_if(|step| now.since(step.frame) > policy.memory).is_some() {}

        let streams = [&mut self.stream, &mut self.messages.stream];
        let frame = scratch.lanes.finish(advance, streams, advance >= MAX_QUIET_TICKS)?;
        self.budget.spend(frame.len());
        self.last_frame = now;
        Some(frame)
    }

    /// Returns whether any entity's motion or arrival was left waiting.
    fn fill(&mut self, stage: Stage<'_>, scratch: &mut Scratch) -> bool {
        let Scratch { survey, lanes, agenda, passed } = scratch;
        self.survey(stage, survey);
        self.put_departures(stage.tick, lanes);
        self.put_personal(stage);
        // A long message takes turns with the rest instead of freezing the scene.
        lanes.carry(&mut self.messages.stream, lanes.room.div_ceil(2));
        lanes.carry(&mut self.stream, lanes.room.div_ceil(2));
        self.plan(stage, survey, agenda);

        passed.clear();
        let stopped_at = agenda.iter().position(|&(_, item)| !match item {
            Item::Motion(index) => self.put_motion(index, stage, lanes),
            Item::Fields(index) => {
                let Visible { slot, handle, .. } = self.visible[index];
                self.put_fields(handle, stage.replica.at(slot), stage.tick, lanes)
            }
            Item::Arrival(slot) => self.put_arrival(slot, stage, lanes),
            Item::Passing(index) => {
                let outcome = self.put_passing(index, stage, survey, lanes);
                passed.extend((outcome == Passed::Done).then_some(index));
                outcome != Passed::NoRoom
            }
            Item::Notices => {
                self.put_notices(stage, survey, lanes);
                true
            }
        });
        passed.sort_unstable();
        passed.iter().rev().for_each(|&index| _ = self.messages.passing.remove(index));

        // What did not fit has first call on the budget as it refills. Otherwise, what is over goes
        // to the long messages.
        let Some(stopped_at) = stopped_at else {
            lanes.carry(&mut self.stream, usize::MAX);
            lanes.carry(&mut self.messages.stream, usize::MAX);
            return false;
        };
        agenda[stopped_at..]
            .iter()
            .any(|(_, item)| matches!(item, Item::Motion(_) | Item::Arrival(_)))
    }

    /// Lists what is worth sending, most urgent first.
    fn plan(&mut self, stage: Stage<'_>, survey: &Survey, agenda: &mut Vec<(f32, Item)>) {
        let now = stage.tick;
        agenda.clear();
        for (index, visible) in self.visible.iter_mut().enumerate() {
            let Some(owed) = visible.check(stage, |handle| self.handles.get(handle).fields_at)
            else {
                continue;
            };
            let weight = nearness(visible.distance_squared) * patience(owed.since, now);
            agenda.extend(
                owed.motion.map(|error| (weight * error.clamp(1.0, MOTION), Item::Motion(index))),
            );
            agenda.extend(owed.fields.then_some((weight * FIELDS, Item::Fields(index))));
        }
        agenda.extend(
            survey
                .missing
                .iter()
                .map(|missing| (nearness(missing.rank) * ARRIVAL, Item::Arrival(missing.slot))),
        );

        self.messages.expire(stage);
        for (index, event) in self.messages.passing.iter().enumerate() {
            let distance = event.place.map_or(0, |place| distance_squared(place, self.centre));
            agenda.push((nearness(distance) * PASSING, Item::Passing(index)));
        }
        if let Some(oldest) = self.messages.notices.front() {
            let urgency = if matches!(oldest.event.audience, Audience::Player(_)) {
                NOTICE.0
            } else {
                NOTICE.1
            };
            agenda.push((patience(oldest.tick, now) * urgency, Item::Notices));
        }
        agenda.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    }
}
