//! One client's view: what it has been told, and what to tell it next.
//!
//! Entities are sent from the replica's current state rather than from a queue of changes, so a
//! client that cannot keep up gets less detail and never a backlog. Only replies and reliable
//! events queue.

mod budget;
mod entities;
mod handles;
mod interest;
mod lanes;
mod messages;
mod notices;
mod scheduler;
mod screen;
mod sight;

use glam::IVec2;
use zonecast_maths::geometry::distance_squared;
use zonecast_maths::prefetch;
use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::{MAX_QUIET_TICKS, Own};
use zonecast_protocol::{EntityId, Group, Raw, Space, Tick};

use self::budget::Budget;
use self::handles::Handles;
use self::interest::Capacity;
use self::lanes::Stream;
use self::messages::Messages;
pub(crate) use self::notices::Notices;
pub(crate) use self::scheduler::Scratch;
use self::screen::Screen;
use crate::events::Events;
use crate::grid::Places;
use crate::policy::Policy;
use crate::replica::{Entity, Replica};

/// What all views are made from on one tick.
#[derive(Clone, Copy)]
pub(crate) struct Stage<'a> {
    pub tick: Tick,
    pub replica: &'a Replica,
    pub places: &'a Places,
    pub policy: &'a Policy,
}

#[derive(Debug)]
pub(crate) struct View {
    me: EntityId,
    space: Space,
    centre: IVec2,
    last_frame: Tick,
    next_frame: Tick,
    /// When to look again for who belongs on screen, and how soon if someone appears nearby.
    next_survey: Tick,
    soonest_survey: Tick,
    takes_patches: bool,
    budget: Budget,
    capacity: Capacity,
    /// Those to treat as if they stood beside the player.
    marks: Vec<EntityId>,
    groups: Vec<Group>,
    handles: Handles,
    screen: Screen,
    /// Since when someone has been missing from the screen and nobody has arrived.
    arrival_owed: Option<Tick>,
    /// The lane that introduces other entities and changes their fields.
    stream: Stream,
    /// The body's latest state, if the client has not had it.
    own: Option<Own>,
    /// Whether the character has public fields that the client lacks.
    own_fields_changed: bool,
    snapped_at: Tick,
    pub messages: Messages,
}

impl View {
    /// The view of a client that has just been told `me` and its `owner_fields` as of `tick`.
    pub fn new(
        me: &Entity,
        owner_fields: &[Raw],
        takes_patches: bool,
        tick: Tick,
        policy: &Policy,
    ) -> View {
        View {
            me: me.id,
            space: me.space,
            centre: me.motion.at(tick).truncate(),
            last_frame: tick,
            // Those who log in together take turns.
            next_frame: tick + 1 + me.id.0 % policy.frame_ticks,
            next_survey: tick,
            soonest_survey: tick,
            takes_patches,
            budget: Budget::new(tick, policy),
            capacity: Capacity::new(policy),
            marks: Vec::new(),
            groups: Vec::new(),
            handles: Handles::default(),
            screen: Screen::new(tick),
            arrival_owed: None,
            stream: Stream::default(),
            own: None,
            own_fields_changed: false,
            snapped_at: me.snapped_at,
            messages: Messages::new(me, owner_fields),
        }
    }

    pub fn set_own(&mut self, own: Own) {
        self.own = Some(own);
    }

    pub fn set_marks(&mut self, marks: Vec<EntityId>) {
        (self.marks, self.next_survey) = (marks, Tick(0));
    }

    pub fn set_groups(&mut self, groups: Vec<Group>) {
        (self.groups, self.next_survey) = (groups, Tick(0));
    }

    /// Whether it is time for a frame, if there is anything to say.
    pub fn is_due(&self, now: Tick) -> bool {
        now >= self.next_frame
    }

    /// How many entities are on screen.
    pub fn shown(&self) -> usize {
        self.screen.visible.len()
    }

    /// Orders views so that those which show the same entities come together.
    pub fn whereabouts(&self, places: &Places) -> (Space, i32, i32) {
        let cell = places.grid.cell(self.centre);
        (self.space, cell.y, cell.x)
    }

    /// Starts to fetch what a frame will read beyond the view itself.
    pub fn prefetch(&self) {
        self.screen.prefetch();
        let (older, newer) = self.messages.passing.as_slices();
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

    /// Follows the character, and queues this tick's events for it. Call it on every tick. Returns
    /// false if the character has gone to another map, for which its client needs a new welcome.
    pub fn follow(&mut self, stage: Stage<'_>, events: &Events, scratch: &mut Scratch) -> bool {
        let Some(me) = stage.replica.get(self.me) else { return true };
        if me.space != self.space {
            return false;
        }
        self.centre = me.motion.at(stage.tick).truncate();
        self.own_fields_changed = me.fields_changed_at > self.messages.public_fields_at;
        if std::mem::replace(&mut self.snapped_at, me.snapped_at) != me.snapped_at {
            self.budget.grant_burst(stage.tick, stage.policy);
            self.next_survey = stage.tick;
        }
        if stage.places.is_stirred(self.space, self.centre) {
            self.next_survey = self.next_survey.min(self.soonest_survey);
        }
        let is_hidden = |id| {
            let slot = stage.replica.slot(id).filter(|_| id != self.me);
            slot.is_some_and(|slot| stage.replica.is_hidden_from(slot, &self.groups))
        };
        let here = Some((self.space, self.centre));
        for occurrence in events.find(self.me, &self.groups, here, &mut scratch.events) {
            let radius = match occurrence.event.audience {
                Audience::Viewers if is_hidden(occurrence.event.from) => continue,
                Audience::Viewers => stage.policy.reach,
                _ => stage.policy.netcode.view_radius,
            };
            let reaches = |at| distance_squared(at, self.centre) <= i64::from(radius).pow(2);
            if occurrence.place.is_none_or(reaches) {
                // Whether it is told depends on whether its sender should be on screen by now.
                if occurrence.event.reliable
                    && occurrence.event.audience == Audience::Viewers
                    && !self.handles.is_shown(occurrence.event.from)
                {
                    self.next_survey = stage.tick;
                }
                self.messages.queue_event(occurrence.clone());
            }
        }
        true
    }
}
