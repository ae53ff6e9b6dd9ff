//! Client-side prediction and reconciliation: the player's own body runs ahead of the server, with
//! the server's controller. While inputs arrive in time and nothing else moves the body, the server
//! never disagrees.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use glam::{IVec2, IVec3};
use zonecast_maths::ability::Move;
use zonecast_maths::controller::{ControllerState, Intent, Movement};
use zonecast_maths::effects::Effects;
use zonecast_maths::geometry::{bearing, between};
use zonecast_maths::terrain::{Solid, TerrainView};
use zonecast_protocol::downstream::Own;
use zonecast_protocol::schema::AbilitySchema;
use zonecast_protocol::upstream::Input;
use zonecast_protocol::{Moment, Tick, TickRate};

use crate::Entity;
use crate::types::blend::Blend;
use crate::world::path_follower::PathFollower;

/// A held direction lapses on the server after 2.5 s.
const RENEW_AFTER: Duration = Duration::from_millis(1500);
/// Aiming changes the facing all the time, and that alone is sent no more often than this.
const FACING_INTERVAL: Duration = Duration::from_millis(50);
/// The most that is simulated in one go. A moving body gets an `own` every 2 s, so the newest one
/// is always replayed in full.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(4);
/// A body strays no farther than this from its newest `own` before it gets another.
const NEAR_THE_WAY: i32 = 20_000;
/// Beyond this the oldest input is forgotten, which at worst costs a correction.
const MAX_UNACKNOWLEDGED: usize = 256;

/// What the player is asking for. It outlives connections.
#[derive(Debug, Default)]
pub(crate) struct Controls {
    pub direction: IVec2,
    pub facing: Option<u8>,
    pub jump: bool,
    pub ability: Option<u8>,
}

#[derive(Debug)]
pub(crate) struct Prediction {
    /// The newest, from which inputs are replayed.
    own: Own,
    rate: TickRate,
    abilities: Arc<[AbilitySchema]>,
    movement: Movement,
    /// These two are as of `tick`.
    effects: Effects,
    cooldowns: Vec<(u8, Tick)>,
    blend: Blend,
    drawn_at: Moment,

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
    pub fn new(own: &Own, rate: TickRate, abilities: Arc<[AbilitySchema]>) -> Prediction {
        let held = held_in(own);
        Prediction {
            own: own.clone(),
            rate,
            abilities,
            movement: own.movement,
            effects: own.effects.clone(),
            cooldowns: own.cooldowns.clone(),
            blend: Blend::default(),
            drawn_at: own.tick.into(),

            tick: own.tick,
            previous: own.kinetics,
            current: own.kinetics,
            held,
            last_sent: Input { seq: 0, tick: Tick(0), intent: held, ability: None },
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

    /// For how many ticks after the next an ability is still cooling down.
    pub fn cooldown(&self, index: u8) -> u64 {
        let cooling = self.cooldowns.iter().find(|it| it.0 == index);
        cooling.map_or(0, |(_, ready)| ready.since(self.tick + 1))
    }

    /// The body and its effects, once an ability has started on the next tick. `None` if it cannot.
    pub fn try_ability(
        &self,
        index: u8,
        intent: Intent,
        terrain: TerrainView<'_>,
    ) -> Option<(ControllerState, Effects)> {
        let ability =
            self.abilities.get(usize::from(index)).filter(|_| self.cooldown(index) == 0)?;
        let (mut body, mut effects) = (self.current, self.effects.clone());
        let context = self.rate.step_to(self.tick + 1, terrain);
        ability.motion.start((&mut body, &mut effects), intent, &self.movement, context).ok()?;
        Some((body, effects))
    }

    /// Predicts as far as the first tick after `time`, and returns that tick's input if it has to be sent.
    pub fn advance(
        &mut self,
        time: Moment,
        controls: &mut Controls,
        may_send: bool,
        terrain: TerrainView<'_>,
    ) -> Option<Input> {
        let tick = time.floor() + 1;
        if tick <= self.tick {
            return None;
        }
        // Ticks that passed between updates keep the old input: a new one would reach them late.
        self.run_to(tick.back(1), terrain);
        let input = may_send.then(|| self.next_input(tick, controls, terrain)).flatten();
        self.unacknowledged.extend(input);
        self.run_to(tick, terrain);
        if self.unacknowledged.len() > MAX_UNACKNOWLEDGED {
            self.unacknowledged.pop_front();
            self.applied -= 1;
        }
        input
    }

    fn next_input(
        &mut self,
        tick: Tick,
        controls: &mut Controls,
        terrain: TerrainView<'_>,
    ) -> Option<Input> {
        let (mut direction, jump) = (controls.direction, std::mem::take(&mut controls.jump));
        if direction == IVec2::ZERO {
            let gait =
                self.current.gait(&self.movement, &self.effects, self.rate.step_to(tick, terrain));
            direction = self.path_follower.steer(tick, &self.current, gait, self.rate);
        } else {
            self.path_follower = PathFollower::default();
        }
        let walking = direction != IVec2::ZERO;
        let facing = controls.facing.or_else(|| walking.then(|| bearing(direction)));
        let last = self.last_sent;
        let intent = Intent { direction, facing: facing.unwrap_or(self.held.facing), jump };
        let ability =
            controls.ability.take().filter(|&it| self.try_ability(it, intent, terrain).is_some());
        let has_turned = facing.is_some_and(|facing| facing != last.intent.facing)
            && tick.since(last.tick) >= self.rate.ticks(FACING_INTERVAL);
        let changed = jump || ability.is_some() || direction != last.intent.direction || has_turned;
        let lapsing = walking && tick.since(last.tick) >= self.rate.ticks(RENEW_AFTER);
        (changed || lapsing).then(|| {
            self.last_sent = Input { seq: last.seq + 1, tick, intent, ability };
            self.last_sent
        })
    }

    /// Returns the oldest tick that a replay can start from. A body at rest gets no `own`, so an old one is first
    /// run on to where the server must agree with it, as of the frame of tick `frame`.
    pub fn settle(&mut self, frame: Tick, terrain: TerrainView<'_>) -> Tick {
        let interval = self.rate.ticks(LONGEST_CATCH_UP) / 2;
        let (now, settled) = (self.tick, frame.back(interval).min(self.tick));
        if settled > self.own.tick {
            self.rewind();
            self.run_to(settled.min(self.own.tick + 2 * interval), terrain);
            self.run_to(settled, terrain);
            self.unacknowledged.drain(..std::mem::take(&mut self.applied));
            let own = &mut self.own;
            (own.tick, own.kinetics, own.direction, own.facing) =
                (settled, self.current, self.held.direction, self.held.facing);
            (own.effects, own.cooldowns) = (self.effects.clone(), self.cooldowns.clone());
            self.run_to(now, terrain);
        }
        self.own.tick
    }

    fn rewind(&mut self) {
        let own = &self.own;
        (self.tick, self.current) = (own.tick, own.kinetics);
        (self.held, self.movement) = (held_in(own), own.movement);
        (self.effects, self.cooldowns) = (own.effects.clone(), own.cooldowns.clone());
        self.applied = 0;
    }

    /// Replays the inputs if any of these solids or tiles, which have changed, is near the way that the body has
    /// come. Returns whether that moved the predicted position.
    pub fn revise(&mut self, changed: &[Solid], terrain: TerrainView<'_>) -> bool {
        let is_near = |solid: &Solid| {
            solid.is_beside(
                self.own.kinetics.position.truncate(),
                self.current.position.truncate(),
                NEAR_THE_WAY,
            )
        };
        changed.iter().any(is_near) && self.reconcile(&self.own.clone(), terrain)
    }

    /// Rewinds to the server's state and replays the inputs. Returns whether that moved the predicted position.
    pub fn reconcile(&mut self, own: &Own, terrain: TerrainView<'_>) -> bool {
        self.own.clone_from(own);
        let has_snapped = own.snaps != self.snaps;
        if has_snapped {
            (self.snaps, self.path_follower) = (own.snaps, PathFollower::default());
        }
        self.run_to(own.tick, terrain);
        let (tick, predicted, drawn) =
            (self.tick, self.current.position, self.position_at(self.drawn_at));
        self.unacknowledged.retain(|input| input.seq > own.ack);
        if own.ack > self.last_sent.seq {
            // An input from before the welcome crossed it on the wire, and is what the server holds.
            self.last_sent =
                Input { seq: own.ack, tick: own.tick, intent: held_in(own), ability: None };
        }
        if own.kinetics.position != predicted {
            self.previous = own.kinetics;
        }
        self.rewind();
        self.run_to(tick, terrain);
        match has_snapped {
            true => self.blend = Blend::default(),
            false => self.blend.absorb(drawn, self.position_at(self.drawn_at)),
        }
        self.current.position != predicted
    }

    /// Steps to `end`, applying inputs as the server does: a late one on the next tick, and of
    /// several the last or the first with an ability, jumping if any did.
    fn run_to(&mut self, end: Tick, terrain: TerrainView<'_>) {
        self.tick = self.tick.max(end.back(self.rate.ticks(LONGEST_CATCH_UP)));
        while self.tick < end {
            let (tick, mut jump, mut ability) = (self.tick + 1, false, None);
            while let Some(input) = self.unacknowledged.get(self.applied)
                && input.tick <= tick
                && ability.is_none()
            {
                (self.held, ability) = (input.intent, input.ability);
                self.applied += 1;
                jump |= input.intent.jump;
            }
            let intent = Intent { jump, ..self.held };
            self.previous = self.current;
            if let Some(index) = ability
                && let Some(started) = self.try_ability(index, intent, terrain)
            {
                let AbilitySchema { motion, cooldown, .. } = self.abilities[usize::from(index)];
                (self.current, self.effects) = started;
                self.cooldowns.retain(|it| it.0 != index);
                self.cooldowns.push((index, tick + cooldown));
                if let Move::Blink { .. } = motion {
                    self.previous = self.current;
                }
            }
            let context = self.rate.step_to(tick, terrain);
            (self.tick, self.current) =
                (tick, self.current.step(intent, &self.movement, &self.effects, context));
        }
    }

    fn position_at(&self, time: Moment) -> IVec3 {
        let fraction = time.0.saturating_sub(Moment::from(self.tick.back(1)).0);
        between(self.previous.position, self.current.position, fraction.min(Moment::PER_TICK))
    }

    /// Puts `me` where the body is at `time`.
    pub fn draw(&mut self, time: Moment, me: &mut Entity) {
        let moments = time.0.saturating_sub(std::mem::replace(&mut self.drawn_at, time).0);
        self.blend
            .fade(moments as f64 / Moment::PER_TICK as f64 * self.rate.period().as_secs_f64());
        me.position = self.blend.apply(self.position_at(time));
        me.velocity = self.current.position - self.previous.position;
        me.facing = self.held.facing;
        me.radius = self.movement.radius;
    }
}

fn held_in(own: &Own) -> Intent {
    Intent { direction: own.direction, facing: own.facing, jump: false }
}
