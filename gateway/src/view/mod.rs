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
mod scheduler;
mod sight;

use std::collections::VecDeque;
use std::time::Duration;

use glam::IVec2;
use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::Own;
use zonecast_protocol::link::Netcode;
use zonecast_protocol::maths::distance_squared;
use zonecast_protocol::motion_record::unit_for;
use zonecast_protocol::{EntityId, Group, Moment, Raw, Space, Tick, TickRate};

use self::budget::Budget;
use self::entities::Visible;
use self::handles::Handles;
use self::interest::Capacity;
use self::lanes::Stream;
use self::messages::Messages;
pub(crate) use self::scheduler::Scratch;
use self::sight::Step;
use crate::events::Events;
use crate::grid::Grid;
use crate::replica::{Entity, Replica, Slot};

/// An entity leaves the view this much farther out than it entered, so that someone pacing along
/// the edge is not sent again and again.
const LEAVE_MARGIN: i32 = 4_000;
/// How far a player can be from the position that its client reads motion records against.
const ANCHOR_SLACK: i32 = 64_000;

/// The settings, in the units that views use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    pub netcode: Netcode,
    pub rate: TickRate,
    /// The distance at which an entity leaves the view.
    pub reach: i32,
    pub unit: i32,
    pub frame_ticks: u64,
    pub longest_interval: u64,
    /// How far back a shot may be judged, in 256ths of a tick.
    pub max_rewind: u64,
    /// How many ticks back a client's claim to have seen something can be checked.
    pub memory: u64,
}

impl Policy {
    pub fn new(netcode: Netcode, rate: TickRate) -> Policy {
        let ticks = |ms: u32| rate.ticks(Duration::from_millis(ms.into()));
        let reach = netcode.view_radius + LEAVE_MARGIN;
        let frame_ticks = ticks(1000 / netcode.frames_per_second.max(1)).max(1);
        // Clients draw two frames behind. A lower frame rate is the server's doing, and not held
        // against them.
        let slower = (2 * (frame_ticks - 1)).min(Netcode::MAX_EXTRA_REWIND_TICKS);
        let limit = rate.moments(Duration::from_millis(netcode.max_rewind_ms.into()));
        Policy {
            max_rewind: limit + slower * Moment::PER_TICK,
            netcode,
            rate,
            reach,
            unit: unit_for(reach + ANCHOR_SLACK),
            frame_ticks,
            longest_interval: ticks(netcode.longest_interval_ms),
            memory: ticks(netcode.max_rewind_ms) + Netcode::MAX_EXTRA_REWIND_TICKS + 2,
        }
    }
}

/// What all views are made from on one tick.
#[derive(Clone, Copy)]
pub(crate) struct Stage<'a> {
    pub tick: Tick,
    pub replica: &'a Replica,
    pub grid: &'a Grid<Slot>,
    pub policy: &'a Policy,
}

#[derive(Debug)]
pub(crate) struct View {
    me: EntityId,
    space: Space,
    centre: IVec2,
    last_frame: Tick,
    takes_patches: bool,
    budget: Budget,
    capacity: Capacity,
    /// Those to treat as if they stood beside the player.
    marks: Vec<EntityId>,
    groups: Vec<Group>,
    handles: Handles,
    visible: Vec<Visible>,
    /// Since when someone has been missing from the screen and nobody has arrived.
    arrival_owed: Option<Tick>,
    /// Recent changes to what is on screen, oldest first.
    steps: VecDeque<Step>,
    /// The lane that introduces other entities and changes their fields.
    stream: Stream,
    /// The body's latest state, if the client has not had it.
    own: Option<Own>,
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
            takes_patches,
            budget: Budget::new(tick, policy),
            capacity: Capacity::new(policy),
            marks: Vec::new(),
            groups: Vec::new(),
            handles: Handles::default(),
            visible: Vec::new(),
            arrival_owed: None,
            steps: VecDeque::new(),
            stream: Stream::default(),
            own: None,
            snapped_at: me.snapped_at,
            messages: Messages::new(me, owner_fields),
        }
    }

    pub fn set_own(&mut self, own: Own) {
        self.own = Some(own);
    }

    pub fn set_marks(&mut self, marks: Vec<EntityId>) {
        self.marks = marks;
    }

    pub fn set_groups(&mut self, groups: Vec<Group>) {
        self.groups = groups;
    }

    /// Counts a message sent outside a frame against the budget.
    pub fn charge(&mut self, payload_bytes: usize) {
        self.budget.spend(payload_bytes);
    }

    /// Follows the character, and queues this tick's events for it. Call it on every tick. Returns
    /// false if the character has gone to another map, for which its client needs a new welcome.
    pub fn follow(&mut self, stage: Stage<'_>, events: &Events) -> bool {
        let Some(me) = stage.replica.get(self.me) else { return true };
        if me.space != self.space {
            return false;
        }
        self.centre = me.motion.at(stage.tick).truncate();
        if std::mem::replace(&mut self.snapped_at, me.snapped_at) != me.snapped_at {
            self.budget.grant_burst(stage.tick, stage.policy);
        }
        let is_hidden = |id| {
            let slot = stage.replica.slot(id).filter(|_| id != self.me);
            slot.is_some_and(|slot| stage.replica.is_hidden_from(slot, &self.groups))
        };
        for occurrence in events.near(self.me, &self.groups, self.space, self.centre) {
            let radius = match occurrence.event.audience {
                Audience::Viewers if is_hidden(occurrence.event.from) => continue,
                Audience::Viewers => stage.policy.reach,
                _ => stage.policy.netcode.view_radius,
            };
            let reaches = |at| distance_squared(at, self.centre) <= i64::from(radius).pow(2);
            if occurrence.place.is_none_or(reaches) {
                self.messages.queue_event(occurrence.clone());
            }
        }
        true
    }
}
