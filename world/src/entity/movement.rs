//! Moving an entity's body, and dead reckoning. One that walks straight on over open ground is not simulated:
//! its zone adds a step to its pose on each tick, and the rest of it catches up when next needed. The result
//! is that of moving it on every tick.

use std::sync::Arc;

use glam::{IVec2, IVec3};
use zonecast_maths::controller::ControllerState;
use zonecast_maths::terrain::Terrain;
use zonecast_protocol::changes::{Batch, Change, Private};
use zonecast_protocol::motion::Motion;
use zonecast_protocol::{Space, Tick, TickRate, ZoneKey};

use super::live::LiveEntity;
use crate::rules::{RuleTables, Visibility};
use crate::space::walls_at;

/// What becomes of an entity that is left alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct IdleMotion {
    /// When it next needs attention. It may be too early, but never too late.
    pub due: Tick,
    /// How far it moves on each tick before that.
    pub step: IVec2,
}

impl LiveEntity {
    /// Moves the body one tick, and publishes what observers could not have worked out.
    pub fn advance(&mut self, rules: &RuleTables, batch: &mut Batch) {
        let (now, before) = (batch.tick, self.body.position());
        self.body.kinetics = self.body.stepped(&rules.map(batch.zone.space).terrain);
        self.body.intent.jump = false;
        let (position, facing) = (self.body.position(), self.body.intent.facing);
        let snap = std::mem::replace(&mut self.published_snaps, self.body.snaps) != self.body.snaps;
        let motion = Motion { tick: now, position, velocity: position - before, facing, snap };
        if snap && self.controller.is_some() {
            let walls = walls_at(rules.map(batch.zone.space), position.truncate());
            (Arc::make_mut(&mut self.meta).walls, self.unsaved) = (Some(walls), true);
        }
        self.moved_since_save |= motion.velocity != IVec3::ZERO;
        self.unchecked |= self.moved_since_save || self.steered || self.unsaved;

        let predicted = self
            .published
            .filter(|last| !snap && last.velocity == motion.velocity && last.facing == facing);
        self.published = Some(predicted.unwrap_or(motion));
        if self.is_spawn_pending {
            return;
        }
        if std::mem::take(&mut self.needs_publishing) {
            let fields = rules.kind(self.kind).visible(&self.fields, Visibility::Public);
            let motion = predicted.unwrap_or(motion);
            batch.changes.push(Change::Present { id: self.id, kind: self.kind, motion, fields });
            let hidden = self.meta.visible_to.clone();
            batch.changes.extend(hidden.map(|groups| Change::VisibleTo(self.id, Some(groups))));
            let radius = self.own_radius(rules);
            batch.changes.extend(radius.map(|_| Change::Radius(self.id, radius)));
        } else if predicted.is_none() {
            batch.changes.push(Change::Moved(self.id, motion));
        }
        if let Some(own) =
            self.controller.as_mut().and_then(|it| it.own_state(&self.body, now, rules.rate))
        {
            self.send_private(Private::Own(own), batch);
        }
    }

    /// Makes up the ticks after `from` and up to `until`, which it spent between two worlds.
    pub fn simulate_missed_ticks(
        &mut self,
        terrain: &Terrain,
        rate: TickRate,
        from: Tick,
        until: Tick,
    ) {
        for tick in from.0 + 1..=until.0 {
            if let Some(controller) = &mut self.controller {
                controller.apply_inputs(&mut self.body, Tick(tick), rate);
            }
            self.body.kinetics = self.body.stepped(terrain);
            (self.body.intent.jump, self.moved_since_save) = (false, true);
        }
        self.reset_prediction();
    }

    /// Neither its observers nor its player can have foreseen where it is.
    pub fn reset_prediction(&mut self) {
        self.published = None;
        self.controller.iter_mut().for_each(|it| it.invalidate_prediction());
    }

    /// What becomes of it after the tick `now`, if it is left alone.
    pub fn forecast(&mut self, terrain: &Terrain, now: Tick, next_checkpoint: Tick) -> IdleMotion {
        let busy = IdleMotion { due: now + 1, step: IVec2::ZERO };
        if self.controller.is_some() || self.meta.goal.is_some() {
            return busy;
        }
        let timer = self.timers.first().map_or(Tick(u64::MAX), |timer| timer.due);
        let velocity = self.published.map(|motion| motion.velocity);
        if velocity == Some(IVec3::ZERO) && self.body.is_idle() {
            let is_clean = !self.moved_since_save && !self.unchecked;
            return IdleMotion {
                due: if is_clean { timer } else { timer.min(next_checkpoint) },
                ..busy
            };
        }
        let (kinetics, here) = (self.body.kinetics, self.body.ground());
        let (step, radius) = (kinetics.walk, self.body.movement.radius);
        if step == IVec2::ZERO || velocity != Some(step.extend(0)) {
            return busy;
        }
        let zone = |point| ZoneKey::at(terrain.layout(), Space::default(), point);
        let is_plain = |ticks: &u64| {
            let there = here + step * *ticks as i32;
            zone(there) == zone(here) && terrain.is_open(here, there, radius)
        };
        let most = timer.min(next_checkpoint).since(now + 1);
        let spans = std::iter::successors(Some(most), |ticks| Some(ticks / 2));
        let Some(ticks) = spans.take_while(|&ticks| ticks > 0).find(is_plain) else { return busy };
        let steady = ControllerState { position: (here + step).extend(0), ..kinetics };
        self.is_dead_reckoned = self.body.stepped(terrain) == steady;
        if self.is_dead_reckoned { IdleMotion { due: now + 1 + ticks, step } } else { busy }
    }

    /// Where it stands at the end of `tick`, which is the last that its zone has run.
    pub fn ground_at(&self, tick: Tick) -> IVec2 {
        let motion = self.published.filter(|_| self.is_dead_reckoned);
        motion.map_or(self.body.ground(), |motion| motion.at(tick).truncate())
    }

    /// Ends dead reckoning, at the start of the tick `now`.
    #[inline]
    pub fn catch_up(&mut self, now: Tick) {
        if self.is_dead_reckoned {
            let position = self.ground_at(now.back(1)).extend(0);
            let has_moved = position != self.body.position();
            (self.body.kinetics.position, self.is_dead_reckoned) = (position, false);
            self.moved_since_save |= has_moved;
            self.unchecked |= has_moved;
        }
    }
}
