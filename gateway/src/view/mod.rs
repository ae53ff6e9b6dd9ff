//! One client's view: what it has been sent, and what to send it next.
//!
//! Entities are sent from the replica's current state rather than from a queue of changes, so a
//! client that cannot keep up gets less detail and never a backlog. Only replies and reliable
//! events queue. `interest` chooses the entities, `budget_spending` fills each frame, and `rewind`
//! reconstructs a past screen for a shot. Where there are too many entities for that, `crowd` shows them.
//! What does not move is left to `chunks`.

mod budget;
mod budget_spending;
mod capacity;
mod chunks;
mod crowd;
mod entities;
mod handles;
mod history;
mod interest;
mod lanes;
mod messages;
mod reliable_events;
mod rewind;
mod screen;

use std::rc::Rc;

use zonecast_maths::prefetch;

use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::{MAX_QUIET_TICKS, Own};
use zonecast_protocol::{EntityId, Group, Raw, Space, Tick};

use self::budget::{Budget, Rate};
pub(crate) use self::budget_spending::FrameBuilder;
use self::capacity::Capacity;
use self::chunks::ChunkView;
use self::crowd::{CommandCount, CrowdView, RewindAllowance};
use self::entities::EntitySync;
use self::history::ScreenHistory;
use self::interest::Interest;
use self::messages::Messages;
pub(crate) use self::reliable_events::ReliableEvents;
pub(crate) use self::rewind::reconstruct_screen;
use self::screen::Screen;
use crate::replica::{EntityGrid, Replica, Slot, TickSummary, may_see};
use crate::tuning::pacing::Pacing;

/// What the views of one worker have in common.
#[derive(Debug, Default)]
pub(crate) struct ViewContext {
    pub pacing: Pacing,
    pub history: ScreenHistory,
    rewinding: RewindAllowance,
}

/// What a client has said that it can read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Capabilities {
    pub patches: bool,
    pub chunks: bool,
    pub crowds: bool,
    pub rooms: bool,
    /// Whether it says when it has read a welcome.
    pub ready: bool,
}

#[derive(Debug)]
pub(crate) struct View {
    interest: Interest,
    entities: EntitySync,
    pub messages: Messages,
    budget: Budget,
    /// `None` if the client cannot read the crowd lane.
    crowd: Option<CrowdView>,
    /// `None` if it cannot read the chunk lane.
    chunks: Option<ChunkView>,
    /// The body's latest state, if the client has not had it.
    pub own: Option<Box<Own>>,
    commands: CommandCount,
    last_frame: Tick,
    next_frame: Tick,
    /// When a frame was last made, or found to be empty.
    built_at: Tick,
    /// Whether something that should not wait has happened since then.
    is_urgent: bool,
    /// The replica's tick when the character was last looked at, and its last teleport by then.
    followed_at: Tick,
    snapped_at: Tick,
}

impl View {
    /// The view of a client that has just been sent the character in `slot`, and its `owner_fields`.
    pub fn new(
        slot: Slot,
        owner_fields: &[Raw],
        takes: Capabilities,
        replica: &Replica,
        pacing: &Pacing,
    ) -> View {
        let (me, tick, config) = (replica.entities.at(slot), replica.tick, &replica.config);
        let takes_patches = takes.patches;
        View {
            interest: Interest {
                me: me.id,
                slot,
                space: me.zone.space,
                centre: me.motion.at(tick).truncate(),
                marks: Rc::default(),
                groups: Rc::default(),
                capacity: Capacity::new(config),
                next_survey: tick,
                soonest_survey: tick,
                is_leaving_crowd: false,
                arrived_at: tick,
                takes_chunks: takes.chunks,
            },
            entities: EntitySync { screen: Screen::new(tick), takes_patches, ..Default::default() },
            messages: Messages::new(me, owner_fields, takes_patches),
            budget: Budget::new(tick, Rate::own(config), config),
            crowd: takes.crowds.then(|| CrowdView::new(tick, config)),
            chunks: takes.chunks.then(|| ChunkView::new(tick, config)),
            own: None,
            commands: CommandCount::default(),
            last_frame: tick,
            built_at: tick,
            is_urgent: true,
            // Those who log in together take turns.
            next_frame: tick + 1 + me.id.0 % pacing.frame_ticks,
            followed_at: Tick(0),
            snapped_at: me.snapped_at,
        }
    }

    pub fn set_marks(&mut self, marks: Vec<EntityId>) {
        (self.interest.marks, self.interest.next_survey) = (marks.into(), Tick(0));
    }

    pub fn set_groups(&mut self, groups: Vec<Group>) {
        (self.interest.groups, self.interest.next_survey) = (groups.into(), Tick(0));
        self.chunks.iter_mut().for_each(ChunkView::note_new_groups);
    }

    /// Whether it is time for a frame, if there is anything to say. Writing to a socket costs far more than
    /// what is written, so far changes wait to share a frame.
    pub fn is_due(&self, now: Tick, pacing: &Pacing) -> bool {
        let cannot_wait = self.is_urgent
            || self.own.is_some()
            || now.since(self.built_at) > pacing.far_wait
            || now.since(self.last_frame) >= MAX_QUIET_TICKS;
        now >= self.next_frame && (cannot_wait || self.messages.has_any())
    }

    /// Its view of the crowd, while it is in one.
    fn crowd(&self) -> Option<&CrowdView> {
        self.crowd.as_ref().filter(|it| it.is_in_crowd())
    }

    /// Goes back to the client's own budget, if that will do now. Everyone on screen has to be introduced
    /// again in the same frame, which a burst pays for.
    fn try_to_leave_crowd(&mut self, replica: &Replica) -> bool {
        let config = &replica.config;
        let own_limit = self.interest.capacity.limit;
        let leaves = self.crowd.as_mut().is_some_and(|it| it.try_to_leave(own_limit, replica));
        if leaves {
            self.budget.grant_burst(replica.tick, Rate::own(config), config);
            (self.interest.next_survey, self.interest.is_leaving_crowd) = (replica.tick, true);
        }
        leaves
    }

    /// A frame was due, and the connection had no room for it.
    pub fn note_stall(&mut self, replica: &Replica) {
        self.crowd.iter_mut().for_each(|crowd| crowd.note_stall(replica));
    }

    /// How many entities are on screen.
    pub fn shown(&self) -> usize {
        self.entities.screen.visible.len() + self.crowd.as_ref().map_or(0, CrowdView::shown)
    }

    /// Orders views so that those which show the same entities come together.
    pub fn sort_key(&self, positions: &EntityGrid) -> (Space, i32, i32) {
        let cell = positions.grid.cell(self.interest.centre);
        (self.interest.space, cell.y, cell.x)
    }

    /// Starts to fetch what a frame will read beyond the view itself.
    pub fn prefetch(&self) {
        self.entities.screen.prefetch();
        self.crowd().into_iter().for_each(CrowdView::prefetch);
        let (older, newer) = self.messages.expiring.as_slices();
        [older, newer].into_iter().for_each(prefetch);
    }

    /// Moves the next frame to a tick, or as near as the longest silence allows.
    pub fn reschedule(&mut self, tick: Tick) {
        self.next_frame = tick.min(self.last_frame + MAX_QUIET_TICKS);
    }

    /// Counts a message sent outside a frame against the budget.
    pub fn charge(&mut self, payload_bytes: usize) {
        self.budget.spend(payload_bytes);
    }

    /// Follows the character, and queues a tick's events for it. Call it for every tick. Returns false if the
    /// character has gone to another map, for which its client needs a new welcome. `indices` is working memory.
    pub fn follow(
        &mut self,
        summary: &TickSummary,
        replica: &Replica,
        indices: &mut Vec<usize>,
    ) -> bool {
        self.chunks.iter_mut().for_each(|it| it.follow(summary, &self.interest, &replica.config));
        let state = replica.entities.state(self.interest.slot);
        if state.id != self.interest.me || state.changed_at > self.followed_at {
            let Some(slot) = replica.entities.slot(self.interest.me) else { return true };
            if replica.entities.at(slot).zone.space != self.interest.space {
                return false;
            }
            self.follow_character(slot, replica);
        }
        let interest = &mut self.interest;
        let state = replica.entities.state(interest.slot);
        (interest.centre, self.followed_at) = (state.place, replica.tick);
        // A worker that is behind must not take a tick's events from where the character has since teleported to.
        if state.discontinuity_at > summary.tick {
            let then = replica.entities.at(interest.slot).track.position_at(summary.tick.into());
            interest.centre = then.map_or(state.place, |it| it.truncate());
        }
        let place = || (interest.space, replica.positions.grid.cell(interest.centre));
        if !summary.appearances.is_empty() && summary.appearances.contains(&place()) {
            interest.next_survey = interest.next_survey.min(interest.soonest_survey);
        }
        if let Some(crowd) = &mut self.crowd
            && (crowd.is_in_crowd() || CrowdView::wants_to_enter(interest, replica))
        {
            crowd.request_table(interest.me, replica);
        }
        self.is_urgent = self.is_urgent || self.has_urgent_change(summary, replica);
        self.queue_events(summary, replica, indices);
        true
    }

    /// Takes a change to the character.
    fn follow_character(&mut self, slot: Slot, replica: &Replica) {
        let (me, now, config) = (replica.entities.at(slot), replica.tick, &replica.config);
        self.interest.slot = slot;
        self.messages.own_fields_changed = me.fields_changed_at > self.messages.public_fields_at;
        if std::mem::replace(&mut self.snapped_at, me.snapped_at) != me.snapped_at {
            self.budget.grant_burst(now, Rate::own(config), config);
            self.chunks
                .iter_mut()
                .for_each(|it| it.budget.grant_burst(now, Rate::chunks(config), config));
            if let Some(crowd) = &mut self.crowd {
                crowd.budget.grant_burst(now, Rate::crowd(config), config);
            }
            (self.interest.next_survey, self.interest.arrived_at) = (now, now);
        }
    }

    /// Whether someone who is near, or marked, has changed.
    fn has_urgent_change(&self, summary: &TickSummary, replica: &Replica) -> bool {
        let (interest, entities) = (&self.interest, &replica.entities);
        let is_hidden =
            |id| entities.slot(id).is_some_and(|it| entities.is_hidden_from(it, &interest.groups));
        // Frames that left for someone hidden would give that one away.
        let matters = |&(at, id): &_| {
            interest.is_within(at, summary.near_radius)
                && id != interest.me
                && (!is_hidden(id) || self.entities.handles.is_shown(id))
        };
        let has_changed = |id: &_| {
            entities.slot(*id).is_some_and(|it| entities.state(it).changed_at > self.built_at)
        };
        let mut near = summary.changes.within(interest.space, interest.centre, summary.near_radius);
        near.any(|cell| cell.iter().any(matters)) || interest.marks.iter().any(has_changed)
    }

    fn queue_events(&mut self, summary: &TickSummary, replica: &Replica, indices: &mut Vec<usize>) {
        let (interest, config) = (&mut self.interest, &replica.config);
        let here = Some((interest.space, interest.centre));
        for event in summary.events.find(interest.me, &interest.groups, here, indices) {
            let (from, is_for_viewers) =
                (event.event.from, event.event.audience == Audience::Viewers);
            let radius = if is_for_viewers { config.reach } else { config.netcode.view_radius };

            if event.place.is_none_or(|at| interest.is_within(at, radius))
                && (from == interest.me || may_see(&interest.groups, event.visible_to.as_deref()))
            {
                // Whether it is told depends on whether its sender should be on screen by now.
                if event.event.reliable && is_for_viewers && !self.entities.handles.is_shown(from) {
                    interest.next_survey = replica.tick;
                }
                self.is_urgent |=
                    event.place.is_none_or(|at| interest.is_within(at, summary.near_radius));
                self.messages.queue_event(event.clone());
            }
        }
    }
}
