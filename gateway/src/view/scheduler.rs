//! Shares a client's budget between everything that it could be sent.
//!
//! The player's own body, fields and replies go first, and so do departures. Everything else
//! competes by urgency. Urgency grows while a thing waits, so nothing that is shown starves.

use zonecast_maths::geometry::distance_squared;
use zonecast_protocol::downstream::MAX_QUIET_TICKS;
use zonecast_protocol::motion_record::Packed;

use super::entities::error;
use super::interest::Survey;
use super::lanes::Lanes;
use super::messages::Passed;
use super::notices::Queue;
use super::screen::{Standing, Visible};
use super::{Stage, View};
use crate::replica::Slot;

/// With less room than this, a frame waits for more: its headers would be most of it.
const WORTH_A_FRAME: usize = 32;

// Urgencies, before nearness and waiting. Motion's is its error, from 1 up to this.
const MOTION: f32 = 4.0;
const ARRIVAL: f32 = 4.0;
/// An arrival gains this much more as it comes in from the edge: a gap among the near is worse than
/// a late turn among the far.
const ARRIVAL_DEPTH: f32 = 80.0;
const FIELDS: f32 = 2.0;
/// This counts nearness twice, so that a distant fight loses its muzzle flashes before the view loses
/// any neighbours.
const PASSING: f32 = 0.25;
/// Reliable events, by [`Queue`].
const NOTICES: [f32; 4] = [500.0, 100.0, 20.0, 2.0];

/// Something that could be sent.
#[derive(Clone, Copy, Debug)]
enum Item {
    /// The motion of the entity with this index on the screen.
    Motion(usize),
    /// Its changed fields.
    Fields(usize),
    /// An entity that is not on screen yet.
    Arrival(Slot),
    /// `passing[index]`.
    Passing(usize),
    /// Reliable events.
    Notices,
}

/// Working memory that all views share.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    survey: Survey,
    lanes: Lanes,
    /// The indices on the screen for which something may be owed.
    due: Vec<u16>,
    agenda: Vec<(f32, Item)>,
    passed: Vec<usize>,
    pub events: Vec<usize>,
}

/// How much a thing matters for being near: 8 beside the player, 4 at 5 m, and towards 1 far away.
fn nearness(distance_squared: i64) -> f32 {
    1.0 + 7.0 / (1.0 + distance_squared as f32 / 19e6)
}

/// How much more a thing matters for having waited.
fn patience(ticks: u64) -> f32 {
    (1.0 + ticks as f32 / 3.0).powi(2)
}

/// How far inside what is shown a thing is: 1 beside the player, and 0 at the edge.
fn depth(distance_squared: i64, edge_squared: i64) -> f32 {
    (1.0 - distance_squared as f32 / edge_squared as f32).max(0.0)
}

/// How much news of a thing matters for where it is.
fn prominence(distance_squared: i64, edge_squared: i64) -> f32 {
    nearness(distance_squared) * (1.0 + 16.0 * depth(distance_squared, edge_squared).powi(2))
}

impl View {
    /// The frame that is due, unless there is no need for one on this tick.
    pub fn frame<'a>(&mut self, stage: Stage<'_>, scratch: &'a mut Scratch) -> Option<&'a [u8]> {
        let (now, policy) = (stage.tick, stage.policy);
        let advance = now.since(self.last_frame);
        scratch.lanes.begin(now, self.budget.refill(now, policy));
        if scratch.lanes.room < WORTH_A_FRAME && advance < MAX_QUIET_TICKS {
            return None;
        }
        self.screen.prefetch_before(now.back(policy.memory));
        // Motion records are read against the body's position, so nothing may overtake that.
        if self.own.is_none_or(|own| scratch.lanes.put_own(&own)) {
            self.own = None;
            let wait = self.fill(stage, scratch);
            self.capacity.review(stage, self.screen.visible.len(), wait, self.budget.level(policy));
        }
        self.screen.forget_before(now.back(policy.memory));

        let streams = [&mut self.stream, &mut self.messages.stream];
        let frame = scratch.lanes.finish(advance, streams, advance >= MAX_QUIET_TICKS)?;
        self.budget.spend(frame.len());
        // A late frame keeps the client's turn, or a busy moment would leave many with the same one.
        let late = now.since(self.next_frame) % policy.frame_ticks;
        (self.last_frame, self.next_frame) = (now, now + (policy.frame_ticks - late));
        Some(frame)
    }

    /// Takes off screen those who no longer belong, and finds who is missing and who has changed.
    fn look_around(&mut self, stage: Stage<'_>, scratch: &mut Scratch) {
        let Scratch { survey, lanes, due, .. } = scratch;
        survey.marked.clear();
        survey.marked.extend(self.marks.iter().filter_map(|&id| stage.replica.slot(id)));
        survey.missing.clear();
        let must_survey = stage.tick >= self.next_survey || {
            self.screen.find_due(stage.tick, stage.replica, due);
            due.iter().any(|&index| self.is_upset(index.into(), stage))
        };
        if must_survey {
            self.survey(stage, survey);
            self.put_departures(stage.tick, lanes);
            self.screen.find_due(stage.tick, stage.replica, due);
        }
    }

    /// Returns how many ticks the scene's oldest news will have waited by the next; 0 if none is left.
    fn fill(&mut self, stage: Stage<'_>, scratch: &mut Scratch) -> u64 {
        self.look_around(stage, scratch);
        let Scratch { survey, lanes, due, agenda, passed, .. } = scratch;
        self.put_personal(stage);
        // A long message takes turns with the rest instead of freezing the scene.
        lanes.carry(&mut self.messages.stream, lanes.room.div_ceil(2));
        lanes.carry(&mut self.stream, lanes.room.div_ceil(2));
        // If that finished an event, replies go before the next one starts.
        self.put_personal(stage);
        agenda.clear();
        self.plan_changes(stage, survey, due, lanes, agenda);
        self.plan(stage, survey, agenda);

        let shown = self.screen.visible.len();
        passed.clear();
        let stopped_at = agenda.iter().position(|&(_, item)| !match item {
            Item::Motion(index) => self.put_motion(index, stage, lanes),
            Item::Fields(index) => {
                let entity = stage.replica.at(self.screen.slot(index));
                let handle = self.screen.visible[index].handle;
                let had_room = self.put_fields(handle, entity, lanes);
                self.screen.visible[index]
                    .fields_owed
                    .take_if(|_| self.handles.get(handle).fields_at >= entity.fields_changed_at);
                had_room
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
        if self.screen.visible.len() < shown + survey.missing.len() {
            self.next_survey = stage.tick;
        }
        passed.sort_unstable();
        passed.iter().rev().for_each(|&index| _ = self.messages.passing.remove(index));

        // What did not fit has first call on the budget as it refills. Otherwise, what is over goes
        // to the long messages.
        let Some(stopped_at) = stopped_at else {
            lanes.carry(&mut self.stream, usize::MAX);
            lanes.carry(&mut self.messages.stream, usize::MAX);
            return 0;
        };
        let waits = agenda[stopped_at..].iter().map(|&(_, item)| match item {
            Item::Motion(index) => 1 + self.screen.visible[index].motion_owed.map_or(0, u64::from),
            Item::Arrival(_) => 1,
            _ => 0,
        });
        waits.max().unwrap_or(0)
    }

    /// The distance, squared, at which what is shown ends.
    fn edge(&self, stage: Stage<'_>) -> i64 {
        self.capacity.horizon.unwrap_or(i64::from(stage.policy.netcode.view_radius).pow(2)).max(1)
    }

    /// Lists what is owed of the entities on screen. Motion that is sure to fit with room to spare
    /// has nothing to compete for, and is sent at once.
    fn plan_changes(
        &mut self,
        stage: Stage<'_>,
        survey: &Survey,
        due: &[u16],
        lanes: &mut Lanes,
        agenda: &mut Vec<(f32, Item)>,
    ) {
        let (edge, crowded) = (self.edge(stage), self.capacity.horizon.is_some());
        let is_ample = 2 * due.len() * Packed::MAX_BYTES <= lanes.room;
        for index in due.iter().map(|&index| usize::from(index)) {
            let (slot, visible) = (self.screen.slot(index), &self.screen.visible[index]);
            if visible.standing != Standing::Wanted {
                continue;
            }
            let fit = visible.sent.fit(stage.replica.at(slot), stage.tick, stage.policy);
            let distance = distance_squared(fit.place, self.centre);
            // It has walked out of view since the last survey, and nothing more is told of it.
            if distance > i64::from(stage.policy.reach).pow(2) {
                self.screen.visible[index].standing = Standing::Unwanted;
                self.next_survey = stage.tick;
                continue;
            }
            let distance = if survey.marked.contains(&slot) { 0 } else { distance };
            let depth = depth(distance, edge);
            // The edge of a crowd is only a few steps away, so the tolerance grows late there.
            let far = if crowded { (1.0 - depth).powi(2) } else { 1.0 - depth };
            let error = error(&fit, far, stage.policy);
            self.check(index, &fit, error, stage);
            if is_ample && error >= 1.0 {
                self.put_motion(index, stage, lanes);
            }
            let Visible { motion_owed, fields_owed, .. } = self.screen.visible[index];
            let urgency = |ticks: u8| prominence(distance, edge) * patience(ticks.into());
            if let Some(ticks) = motion_owed {
                agenda.push((urgency(ticks) * error.min(MOTION), Item::Motion(index)));
            }
            if let Some(ticks) = fields_owed {
                agenda.push((urgency(ticks) * FIELDS, Item::Fields(index)));
            }
        }
        self.screen.checked = (stage.tick, stage.replica.revision());
    }

    /// Adds all else that is worth sending, and puts the most urgent first.
    fn plan(&mut self, stage: Stage<'_>, survey: &Survey, agenda: &mut Vec<(f32, Item)>) {
        let (now, edge) = (stage.tick, self.edge(stage));
        self.arrival_owed = survey.missing.first().map(|_| self.arrival_owed.unwrap_or(now));
        let waited = patience(now.since(self.arrival_owed.unwrap_or(now)));
        for missing in &survey.missing {
            let weight = nearness(missing.rank) * (1.0 + ARRIVAL_DEPTH * depth(missing.rank, edge));
            agenda.push((weight * waited * ARRIVAL, Item::Arrival(missing.slot)));
        }

        self.messages.expire(stage);
        for (index, event) in self.messages.passing.iter().enumerate() {
            let distance = event.place.map_or(0, |place| distance_squared(place, self.centre));
            agenda.push((
                prominence(distance, edge) * nearness(distance) * PASSING,
                Item::Passing(index),
            ));
        }
        let urgencies = Queue::ALL.into_iter().zip(NOTICES).filter_map(|(queue, urgency)| {
            Some(patience(now.since(self.messages.notices.oldest(queue)?)) * urgency)
        });
        agenda.extend(urgencies.reduce(f32::max).map(|urgency| (urgency, Item::Notices)));
        agenda.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    }
}
