//! Moving an entity's body, and dead reckoning. One that walks straight on over open ground is not simulated:
//! history has the segment that it is on, and the entity catches up when it is next needed. The result is
//! that of moving it on every tick.

use std::sync::Arc;

use glam::{IVec2, IVec3};
use zonecast_maths::controller::ControllerState;
use zonecast_maths::effects::NO_EFFECTS;
use zonecast_maths::geometry::length;
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::TerrainView;
use zonecast_protocol::changes::{Batch, Change, Private};

use zonecast_protocol::motion::Motion;
use zonecast_protocol::{Space, Tick, TickRate, ZoneKey};

use super::live::LiveEntity;
use crate::handler::WorldView;
use crate::rules::{RuleTables, Visibility};
use crate::space::{Neighbour, Segment, slide_round, step_apart, walls_at};

/// A body that cannot walk still gets out of another at this many millimetres a tick.
const LEAST_STEP_APART: i32 = 50;

impl LiveEntity {
    /// Moves the body one tick, and publishes what observers could not have worked out.
    pub fn advance(&mut self, view: &WorldView, batch: &mut Batch) {
        let (rules, now, space) = (&*view.rules, batch.tick, batch.zone.space);
        let terrain = view.terrain(space);
        if let Some(paused_at) = self.controller.as_mut().and_then(|it| it.paused_at.take()) {
            for tick in (paused_at.0..now.0).map(Tick) {
                self.take_step(terrain, rules.rate, tick);
                self.controller
                    .iter_mut()
                    .for_each(|it| it.apply_inputs(&mut self.body, tick + 1, rules.rate));
            }
        }
        let has_new_footprint = self.is_restated && self.update_footprint(rules, now + 1);
        let before = self.body.position();
        self.take_step(terrain, rules.rate, now);
        if self.keeps_apart(rules) {
            self.keep_apart(before.truncate(), view, space);
        }
        self.simulated_to = now;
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
        let is_published_whole = std::mem::take(&mut self.needs_publishing);
        if is_published_whole {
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
        if let Some(footprint) =
            self.footprint.as_ref().filter(|_| has_new_footprint || is_published_whole)
        {
            batch.changes.push(Change::Footprint(self.id, **footprint));
        }
        let cooldowns = || {
            let cooling = self.meta.cooldowns.iter().filter(|(_, ready)| *ready > now);
            cooling.filter_map(|(name, ready)| Some((rules.ability_named(name)?, *ready))).collect()
        };
        if let Some(own) = self
            .controller
            .as_mut()
            .and_then(|it| it.own_state(&self.body, now, rules.rate, cooldowns))
        {
            self.send_private(Private::Own(own.into()), batch);
        }
    }

    #[inline]
    fn take_step(&mut self, terrain: TerrainView<'_>, rate: TickRate, tick: Tick) {
        self.body.step(rate.step_to(tick, terrain.for_walker(self.id.0, &*self.meta)));
    }

    pub fn keeps_apart(&self, rules: &RuleTables) -> bool {
        rules.kind(self.kind).body.keeps_apart
            && !(self.body.is_fixed || self.is_spawn_pending || self.meta.visible_to.is_some())
    }

    /// Takes back as much of the step from `from` as led into other bodies, and steps out of any that it is in.
    fn keep_apart(&mut self, from: IVec2, view: &WorldView, space: Space) {
        let (wanted, movement) = (self.body.ground() - from, self.body.movement);
        let gap = 2 * length(wanted.as_i64vec2()) as i32 + LEAST_STEP_APART;
        let neighbours = view.neighbours(space, self.id, (from, movement.radius), gap);
        let apart = step_apart(self.id, movement.speed.max(LEAST_STEP_APART), &neighbours);
        let travel = slide_round(wanted, &neighbours) + apart;
        self.is_jostled = travel != wanted;
        if self.is_jostled {
            let terrain = view.terrain(space).for_walker(self.id.0, &*self.meta);
            let to = terrain.slide(from, travel, movement.radius);
            // A doorpost can push it back into whoever it slid round.
            let is_squeezed = |it: &Neighbour| it.is_entered_by(to - from);
            let to =
                if apart == IVec2::ZERO && neighbours.iter().any(is_squeezed) { from } else { to };
            self.body.kinetics.position = to.extend(self.body.position().z);
            self.controller.iter_mut().for_each(|it| it.invalidate_prediction());
        }
    }

    /// Moves it out of any solid or wall tile that it has been put in. One that is loaded has to walk out of what players
    /// have built on it, or logging in would be a way through walls.
    pub fn find_spot(&mut self, terrain: TerrainView<'_>) {
        let may_move = !self.is_loaded || terrain.is_in_map_tile(self.body.ground());
        if std::mem::take(&mut self.needs_spot) && terrain.is_edited() && may_move {
            let spot = self
                .body
                .place_for(self.body.ground(), &terrain.for_walker(self.id.0, &*self.meta));
            self.unsaved |= spot != self.body.ground();
            self.body.kinetics.position = spot.extend(self.body.position().z);
        }
    }

    /// Makes up the ticks after `from` and up to `until`, which it spent between two worlds. It stops short at an
    /// ability, whose handler has to run first, and [`LiveEntity::advance`] does the rest.
    pub fn simulate_missed_ticks(
        &mut self,
        terrain: TerrainView<'_>,
        rate: TickRate,
        from: Tick,
        until: Tick,
    ) {
        for tick in from.0 + 1..=until.0 {
            if let Some(controller) = &mut self.controller {
                controller.apply_inputs(&mut self.body, Tick(tick), rate);
                controller.paused_at = controller.ability.map(|_| Tick(tick));
                if controller.paused_at.is_some() {
                    break;
                }
            }
            self.take_step(terrain, rate, Tick(tick));
            self.moved_since_save = true;
        }
        self.reset_prediction();
    }

    /// Neither its observers nor its player can have foreseen where it is.
    pub fn reset_prediction(&mut self) {
        (self.published, self.segment) = (None, None);
        self.controller.iter_mut().for_each(|it| it.invalidate_prediction());
    }

    /// Begins a segment at the end of the tick `now`.
    pub fn begin_segment(&mut self, rules: &RuleTables, now: Tick) -> Segment {
        *self.segment.insert(Segment {
            start: now,
            pose: self.pose(),
            velocity: self.velocity(),
            is_watcher: rules.kind(self.kind).trigger_radius > 0,
            is_ghost: false,
        })
    }

    /// Whether its segment no longer describes it at the end of the tick `now`.
    pub fn has_left_segment(&self, now: Tick) -> bool {
        self.segment
            .is_none_or(|it| it.velocity != self.velocity() || it.pose_at(now) != self.pose())
    }

    fn velocity(&self) -> IVec3 {
        self.published.map_or(IVec3::ZERO, |motion| motion.velocity)
    }

    /// How far it moves on each tick until it is due.
    pub fn step(&self) -> IVec2 {
        self.velocity().truncate()
    }

    /// Works out when it is next due, at the end of the tick `now`.
    pub fn schedule(&mut self, view: &WorldView, space: Space) {
        let (rate, now) = (view.rules.rate, view.tick);
        let mut due = self.timers.first().map_or(Tick(u64::MAX), |timer| timer.due);
        if let Some(controller) = &self.controller {
            due = due.min(controller.next_due(&self.body, self.step(), now, rate));
        }
        self.due = now + 1 + self.steady_ticks(view, space, due.since(now + 1));
    }

    /// For how many of the next ticks, up to `most`, it is sure only to keep its velocity.
    fn steady_ticks(&self, view: &WorldView, space: Space, most: u64) -> u64 {
        let (map, rate, now) = (view.rules.map(space), view.rules.rate, view.tick);
        let (Some(motion), Some(segment)) = (self.published, self.segment) else { return 0 };
        let triggers = self.controller.as_ref().map(|controller| &controller.triggers);
        // Areas are checked before a tick's move, and so on the tick after a teleport.
        let has_landed = triggers.is_some() && motion.snap && motion.tick == now;
        if most == 0 || self.meta.goal.is_some() || has_landed || self.body.effects.is_some() {
            return 0;
        }
        // One that has only just stopped, or come, has yet to see who else has.
        if self.keeps_apart(&view.rules)
            && (self.is_jostled || segment.start == now || motion.velocity != IVec3::ZERO)
        {
            return 0;
        }
        let terrain = view.terrain(space).for_walker(self.id.0, &*self.meta);
        if motion.velocity == IVec3::ZERO {
            return if self.body.is_idle(&terrain) { most } else { 0 };
        }
        let (kinetics, here) = (self.body.kinetics, self.body.ground());
        let (step, radius) = (kinetics.walk, self.body.movement.radius);
        let steady = ControllerState { position: (here + step).extend(0), ..kinetics };
        // A gentle acceleration can leave one tick's velocity as it is, and still change the next one's.
        let instant = self.body.movement.with_fine([0, 0]);
        if motion.velocity != step.extend(0)
            || triggers.is_some_and(|triggers| !triggers.is_outside_all_areas())
            || kinetics.step(
                self.body.intent,
                &instant,
                &NO_EFFECTS,
                rate.step_to(now + 1, terrain),
            ) != steady
        {
            return 0;
        }
        let is_plain = |ticks: &u64| {
            let there = here + step * *ticks as i32;
            terrain.is_open(here, there, radius)
                && terrain.is_plain(here, there)
                && (triggers.is_none() || !map.may_enter_area(here, there))
        };
        let most =
            most.min(segment.end().since(now)).min(ticks_in_zone(terrain.layout(), here, step));
        let spans = std::iter::successors(Some(most), |ticks| Some(ticks / 2));
        spans.take_while(|&ticks| ticks > 0).find(is_plain).unwrap_or(0)
    }

    /// Where it stands at the end of `tick`, before which it is not due.
    pub fn ground_at(&self, tick: Tick) -> IVec2 {
        self.body.ground() + self.step() * tick.since(self.simulated_to) as i32
    }

    /// Brings it to the end of `tick`, before which it is not due.
    #[inline]
    pub fn catch_up(&mut self, tick: Tick) {
        if tick <= self.simulated_to {
            return;
        }
        if self.step() != IVec2::ZERO {
            self.body.kinetics.position = self.ground_at(tick).extend(0);
            (self.moved_since_save, self.unchecked) = (true, true);
        }
        if let Some(controller) = &mut self.controller {
            controller.usage.fade(tick.since(self.simulated_to), self.meta.rate);
        }
        self.simulated_to = tick;
    }
}

/// How many steps can be taken from `here` without leaving its zone.
fn ticks_in_zone(layout: &Layout, here: IVec2, step: IVec2) -> u64 {
    let behind = here - ZoneKey::at(layout, Space::default(), here).corner(layout);
    let room = IVec2::select(step.cmplt(IVec2::ZERO), behind, layout.zone_size - 1 - behind);
    let ticks = |axis: usize| room[axis].checked_div(step[axis].abs()).unwrap_or(i32::MAX);
    ticks(0).min(ticks(1)).max(0) as u64
}
