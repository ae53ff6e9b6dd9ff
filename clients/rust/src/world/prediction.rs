//! Client-side prediction and reconciliation: the player's own body runs ahead of the server, with
//! the server's controller. While inputs arrive in time and nothing else moves the body, the server
//! never disagrees.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use zonecast_maths::controller::{ControllerState, Intent, Movement};
use zonecast_maths::geometry::{bearing, between};
use zonecast_maths::terrain::Terrain;
use zonecast_protocol::downstream::Own;
use zonecast_protocol::upstream::Input;
use zonecast_protocol::{Moment, Tick, TickRate};

use crate::Entity;
use crate::world::path_follower::PathFollower;

/// A held direction lapses on the server after 2.5 s.
const RENEW_AFTER: Duration = Duration::from_millis(1500);
/// The most that is simulated in one go. A moving body gets an `own` every 2 s, so the newest one
/// is always replayed in full.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(4);
/// Beyond this the oldest input is forgotten, which at worst costs a correction.
const MAX_UNACKNOWLEDGED: usize = 256;

/// What the player is asking for. It outlives connections.
#[derive(Debug, Default)]
pub(crate) struct Controls {
    pub direction: IVec2,
    pub facing: Option<u8>,
    pub jump: bool,
}

#[derive(Debug)]
pub(crate) struct Prediction {
    terrain: Arc<Terrain>,
    rate: TickRate,
    movement: Movement,
    /// The newest tick whose input is fixed.
    tick: Tick,
    /// The states at `tick - 1` and at `tick`.
    previous: ControllerState,
    current: ControllerState,
    /// What the server will be holding at `tick`.
    held: Intent,
    last_sent: Input,
    unacknowledged: VecDeque<Input>,
    /// How many of those have been applied on the way to `tick`.
    applied: usize,
    /// Steers while the player does not.
    pub path_follower: PathFollower,
    /// The count of teleports in the newest `own`.
    snaps: u8,
}

impl Prediction {
    pub fn new(own: &Own, terrain: Arc<Terrain>, rate: TickRate) -> Prediction {
        let held = held_in(own);
        Prediction {
            terrain,
            rate,
            movement: own.movement,
            tick: own.tick,
            previous: own.kinetics,
            current: own.kinetics,
            held,
            last_sent: Input { seq: 0, tick: Tick(0), intent: held },
            unacknowledged: VecDeque::new(),
            applied: 0,
            path_follower: PathFollower::default(),
            snaps: own.snaps,
        }
    }

    /// Walks the way that the server found after `snaps` teleports, unless there has been another.
    pub fn follow(&mut self, corners: Vec<IVec2>, snaps: u8) {
        if snaps == self.snaps {
            self.path_follower = PathFollower::new(corners);
        }
    }

    /// Predicts as far as the first tick after `time`, and returns that tick's input if it has to be sent.
    pub fn advance(
        &mut self,
        time: Moment,
        controls: &mut Controls,
        may_send: bool,
    ) -> Option<Input> {
        let tick = time.floor() + 1;
        if tick <= self.tick {
            return None;
        }
        // Ticks that passed between updates keep the old input: a new one would reach them late.
        self.run_to(tick.back(1));
        let input = may_send.then(|| self.next_input(tick, controls)).flatten();
        self.unacknowledged.extend(input);
        self.run_to(tick);
        if self.unacknowledged.len() > MAX_UNACKNOWLEDGED {
            self.unacknowledged.pop_front();
            self.applied -= 1;
        }
        input
    }

    fn next_input(&mut self, tick: Tick, controls: &mut Controls) -> Option<Input> {
        let (mut direction, jump) = (controls.direction, std::mem::take(&mut controls.jump));
        if direction == IVec2::ZERO {
            direction = self.path_follower.steer(tick, &self.current, &self.movement, self.rate);
        } else {
            self.path_follower = PathFollower::default();
        }
        let walking = direction != IVec2::ZERO;
        let facing = controls.facing.or_else(|| walking.then(|| bearing(direction)));
        let last = self.last_sent;
        let changed = jump
            || direction != last.intent.direction
            || facing.is_some_and(|facing| facing != last.intent.facing);
        let lapsing = walking && tick.since(last.tick) >= self.rate.ticks(RENEW_AFTER);
        (changed || lapsing).then(|| {
            let intent = Intent { direction, facing: facing.unwrap_or(self.held.facing), jump };
            self.last_sent = Input { seq: last.seq + 1, tick, intent };
            self.last_sent
        })
    }

    /// Rewinds to the server's state and replays the inputs. Returns whether that moved the predicted position.
    pub fn reconcile(&mut self, own: &Own) -> bool {
        if own.snaps != self.snaps {
            (self.snaps, self.path_follower) = (own.snaps, PathFollower::default());
        }
        self.run_to(own.tick);
        let (tick, predicted) = (self.tick, self.current.position);
        self.unacknowledged.retain(|input| input.seq > own.ack);
        if own.ack > self.last_sent.seq {
            // An input from before the welcome crossed it on the wire, and is what the server holds.
            self.last_sent = Input { seq: own.ack, tick: own.tick, intent: held_in(own) };
        }
        if own.kinetics.position != predicted {
            self.previous = own.kinetics;
        }
        (self.tick, self.current) = (own.tick, own.kinetics);
        (self.held, self.movement) = (held_in(own), own.movement);
        self.applied = 0;
        self.run_to(tick);
        self.current.position != predicted
    }

    /// Steps to `end`, applying inputs as the server does: a late one on the next tick, and of
    /// several the last, jumping if any did.
    fn run_to(&mut self, end: Tick) {
        self.tick = self.tick.max(end.back(self.rate.ticks(LONGEST_CATCH_UP)));
        while self.tick < end {
            self.tick = self.tick + 1;
            let mut jump = false;
            while let Some(input) = self.unacknowledged.get(self.applied)
                && input.tick <= self.tick
            {
                self.held = input.intent;
                self.applied += 1;
                jump |= input.intent.jump;
            }
            self.previous = self.current;
            let intent = Intent { jump, ..self.held };
            self.current = self.current.step(intent, &self.movement, &self.terrain);
        }
    }

    /// Puts `me` where the body is at `time`.
    pub fn draw(&self, time: Moment, me: &mut Entity) {
        let (from, to) = (self.previous.position, self.current.position);
        let fraction = time.0.saturating_sub(Moment::from(self.tick.back(1)).0);
        me.position = between(from, to, fraction.min(Moment::PER_TICK));
        me.velocity = to - from;
        me.facing = self.held.facing;
        me.radius = self.movement.radius;
    }
}

fn held_in(own: &Own) -> Intent {
    Intent { direction: own.direction, facing: own.facing, jump: false }
}
