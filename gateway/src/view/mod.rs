//! One client's view: what it has been sent, and what to send it next.
//!
//! Entities are sent from the replica's current state rather than from a queue of changes, so a
//! client that cannot keep up gets less detail and never a backlog. Only replies and reliable
//! events queue. `interest` chooses the entities, `budget_spending` fills each frame, and `rewind`
//! reconstructs a past screen for a shot. Where there are too many entities for that, `crowd` shows them.

mod budget;
mod budget_spending;
mod crowd;
mod entities;
mod handles;
mod interest;
mod lanes;
mod messages;
mod reliable_events;
mod rewind;
mod screen;

use glam::IVec2;
use zonecast_maths::geometry::distance_squared;
use zonecast_maths::prefetch;
use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::{MAX_QUIET_TICKS, Own};
use zonecast_protocol::{EntityId, Group, Raw, Space, Tick};

use self::budget::{Budget, Rate};
pub(crate) use self::budget_spending::FrameBuilder;
pub(crate) use self::crowd::RewindAllowance;
use self::crowd::{CommandCount, CrowdView};
use self::entities::EntitySync;
use self::interest::{Capacity, Interest};
use self::messages::Messages;
pub(crate) use self::reliable_events::ReliableEvents;
pub(crate) use self::rewind::reconstruct_screen;
use self::screen::Screen;
use crate::replica::{EntityGrid, Replica, ReplicaEntity};
use crate::tuning::view_config::ViewConfig;

#[derive(Debug)]
pub(crate) struct View {
    interest: Interest,
    entities: EntitySync,
    pub messages: Messages,
    budget: Budget,
    /// `None` if the client cannot read the crowd lane.
    crowd: Option<CrowdView>,
    /// The body's latest state, if the client has not had it.
    pub own: Option<Own>,
    commands: CommandCount,
    last_frame: Tick,
    next_frame: Tick,
    /// When a frame was last made, or found to be empty.
    built_at: Tick,
    /// Whether something that should not wait has happened since then.
    is_urgent: bool,
    /// The character's last teleport.
    snapped_at: Tick,
}

impl View {
    /// The view of a client that has just been sent `me` and its `owner_fields`.
    pub fn new(
        me: &ReplicaEntity,
        owner_fields: &[Raw],
        takes_patches: bool,
        takes_crowds: bool,
        replica: &Replica,
    ) -> View {
        let (tick, config) = (replica.tick, &replica.config);
        View {
            interest: Interest {
                me: me.id,
                space: me.space,
                centre: me.motion.at(tick).truncate(),
                marks: Vec::new(),
                groups: Vec::new(),
                capacity: Capacity::new(config),
                next_survey: tick,
                soonest_survey: tick,
                is_leaving_crowd: false,
            },
            entities: EntitySync { screen: Screen::new(tick), takes_patches, ..Default::default() },
            messages: Messages::new(me, owner_fields, takes_patches),
            budget: Budget::new(tick, Rate::own(config), config),
            crowd: takes_crowds.then(|| CrowdView::new(tick, config)),
            own: None,
            commands: CommandCount::default(),
            last_frame: tick,
            built_at: tick,
            is_urgent: true,
            // Those who log in together take turns.
            next_frame: tick + 1 + me.id.0 % config.frame_ticks,
            snapped_at: me.snapped_at,
        }
    }

    pub fn set_marks(&mut self, marks: Vec<EntityId>) {
        (self.interest.marks, self.interest.next_survey) = (marks, Tick(0));
    }

    pub fn set_groups(&mut self, groups: Vec<Group>) {
        (self.interest.groups, self.interest.next_survey) = (groups, Tick(0));
    }

    /// Whether it is time for a frame, if there is anything to say. Writing to a socket costs far more than
    /// what is written, so far changes wait to share a frame.
    pub fn is_due(&self, now: Tick, config: &ViewConfig) -> bool {
        let cannot_wait = self.is_urgent
            || self.own.is_some()
            || now.since(self.built_at) > config.far_wait
            || now.since(self.last_frame) >= MAX_QUIET_TICKS;
        now >= self.next_frame && (cannot_wait || self.messages.has_any())
    }

    /// Where it stands, if its next frame may need the entities around it in the replica's crowd table.
    pub fn place_in_crowd(&self, replica: &Replica) -> Option<(Space, IVec2)> {
        let (crowd, interest) = (self.crowd.as_ref()?, &self.interest);
        (crowd.is_in_crowd() || CrowdView::wants_to_enter(interest, replica))
            .then_some((interest.space, interest.centre))
    }

    /// Its view of the crowd, while it is in one.
    fn crowd(&self) -> Option<&CrowdView> {
        self.crowd.as_ref().filter(|it| it.is_in_crowd())
    }

    /// Goes back to the client's own budget, if that will do now. Everyone on screen has to be introduced
    /// again in the same frame, which a burst pays for.
    fn try_to_leave_crowd(&mut self, replica: &Replica) -> bool {
        let config = &replica.config;
        let own_limit = self.interest.capacity.limit(config);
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

    /// Follows the character, and queues this tick's events for it. Call it on every tick. Returns
    /// false if the character has gone to another map, for which its client needs a new welcome.
    pub fn follow(&mut self, replica: &Replica, indices: &mut Vec<usize>) -> bool {
        let interest = &mut self.interest;
        let Some(me) = replica.entities.get(interest.me) else { return true };
        if me.space != interest.space {
            return false;
        }
        interest.centre = me.motion.at(replica.tick).truncate();
        self.messages.own_fields_changed = me.fields_changed_at > self.messages.public_fields_at;
        if std::mem::replace(&mut self.snapped_at, me.snapped_at) != me.snapped_at {
            let (now, config) = (replica.tick, &replica.config);
            self.budget.grant_burst(now, Rate::own(config), config);
            self.crowd
                .iter_mut()
                .for_each(|it| it.budget.grant_burst(now, Rate::crowd(config), config));
            interest.next_survey = replica.tick;
        }
        if replica.positions.has_appearance_near(interest.space, interest.centre) {
            interest.next_survey = interest.next_survey.min(interest.soonest_survey);
        }
        let is_hidden = |id| {
            let slot = replica.entities.slot(id).filter(|_| id != interest.me);
            slot.is_some_and(|slot| replica.entities.is_hidden_from(slot, &interest.groups))
        };
        let is_near = |at| {
            distance_squared(at, interest.centre)
                <= i64::from(replica.config.netcode.near_radius).pow(2)
        };
        // Frames that left for someone hidden would give that one away.
        let matters = |&(at, id): &_| {
            is_near(at)
                && id != interest.me
                && (!is_hidden(id) || self.entities.handles.is_shown(id))
        };
        let has_changed = |id: &_| {
            replica
                .entities
                .slot(*id)
                .is_some_and(|it| replica.entities.changed_at(it) > self.built_at)
        };
        self.is_urgent = self.is_urgent
            || replica
                .positions
                .changes
                .around(interest.space, interest.centre)
                .flatten()
                .any(matters)
            || interest.marks.iter().any(has_changed);
        let here = Some((interest.space, interest.centre));
        for event in replica.events.find(interest.me, &interest.groups, here, indices) {
            let radius = match event.event.audience {
                Audience::Viewers if is_hidden(event.event.from) => continue,
                Audience::Viewers => replica.config.reach,
                _ => replica.config.netcode.view_radius,
            };
            let reaches = |at| distance_squared(at, interest.centre) <= i64::from(radius).pow(2);
            if event.place.is_none_or(reaches) {
                // Whether it is told depends on whether its sender should be on screen by now.
                if event.event.reliable
                    && event.event.audience == Audience::Viewers
                    && !self.entities.handles.is_shown(event.event.from)
                {
                    interest.next_survey = replica.tick;
                }
                self.is_urgent |= event.place.is_none_or(is_near);
                self.messages.queue_event(event.clone());
            }
        }
        true
    }
}
