//! A resident's movement. One that walks straight on over open ground glides: its zone adds to its pose,
//! and the rest of it catches up when next needed. The result is that of moving it on every tick.

use std::sync::Arc;

use glam::{IVec2, IVec3};
use zonecast_maths::controller::Kinetics;
use zonecast_maths::terrain::Terrain;
use zonecast_protocol::ZoneKey;
use zonecast_protocol::changes::{Batch, Change, Private};
use zonecast_protocol::motion::Motion;
use zonecast_protocol::{Space, Tick, TickRate};

use super::Resident;
use crate::game::Visibility;
use crate::residents::Outlook;
use crate::rules::Rules;
use crate::shut_in;

impl Resident {
    /// Moves the body one tick, and publishes what observers could not have worked out.
    pub fn advance(&mut self, rules: &Rules, batch: &mut Batch) {
        let (now, before) = (batch.tick, self.body.position());
        self.body.kinetics = self.body.stepped(&rules.map(batch.zone.space).terrain);
        self.body.intent.jump = false;
        let (position, facing) = (self.body.position(), self.body.intent.facing);
        let snap = std::mem::replace(&mut self.published_snaps, self.body.snaps) != self.body.snaps;
        let motion = Motion { tick: now, position, velocity: position - before, facing, snap };
        if snap && self.pilot.is_some() {
            let walls = shut_in::walls_at(rules.map(batch.zone.space), position.truncate());
            (Arc::make_mut(&mut self.entity_meta).walls, self.unsaved) = (Some(walls), true);
        }
        self.drifted |= motion.velocity != IVec3::ZERO;
        self.unchecked |= self.drifted || self.steered || self.unsaved;

        let foreseen = self
            .published
            .filter(|last| !snap && last.velocity == motion.velocity && last.facing == facing);
        self.published = Some(foreseen.unwrap_or(motion));
        if self.unborn {
            return;
        }
        if std::mem::take(&mut self.unannounced) {
            let fields = rules.kind(self.kind).visible(&self.fields, Visibility::Public);
            let motion = foreseen.unwrap_or(motion);
            batch.changes.push(Change::Present { id: self.id, kind: self.kind, motion, fields });
            let hidden = self.entity_meta.visible_to.clone();
            batch.changes.extend(hidden.map(|groups| Change::VisibleTo(self.id, Some(groups))));
            let radius = self.own_radius(rules);
            batch.changes.extend(radius.map(|_| Change::Radius(self.id, radius)));
        } else if foreseen.is_none() {
            batch.changes.push(Change::Moved(self.id, motion));
        }
        if let Some(own) =
            self.pilot.as_mut().and_then(|pilot| pilot.own(&self.body, now, rules.rate))
        {
            self.tell(Private::Own(own), batch);
        }
    }

    /// Makes up the ticks after `from` and up to `until`, which it spent between two worlds.
    pub fn coast(&mut self, terrain: &Terrain, rate: TickRate, from: Tick, until: Tick) {
        for tick in from.0 + 1..=until.0 {
            if let Some(pilot) = &mut self.pilot {
                pilot.steer(&mut self.body, Tick(tick), rate);
            }
            self.body.kinetics = self.body.stepped(terrain);
            (self.body.intent.jump, self.drifted) = (false, true);
        }
        self.lose_track();
    }

    /// Neither its observers nor its player can have foreseen where it is.
    pub fn lose_track(&mut self) {
        self.published = None;
        self.pilot.iter_mut().for_each(|pilot| pilot.surprise());
    }

    /// What becomes of it after the tick `now`, if it is left alone.
    pub fn look_ahead(&mut self, terrain: &Terrain, now: Tick, next_checkpoint: Tick) -> Outlook {
        let busy = Outlook { due: now + 1, glide: IVec2::ZERO };
        if self.pilot.is_some() || self.entity_meta.goal.is_some() {
            return busy;
        }
        let timer = self.timers.first().map_or(Tick(u64::MAX), |timer| timer.due);
        let velocity = self.published.map(|motion| motion.velocity);
        if velocity == Some(IVec3::ZERO) && self.body.is_idle() {
            let is_clean = !self.drifted && !self.unchecked;
            return Outlook {
                due: if is_clean { timer } else { timer.min(next_checkpoint) },
                ..busy
            };
        }
        let (kinetics, here) = (self.body.kinetics, self.body.ground());
        let (glide, radius) = (kinetics.walk, self.body.movement.radius);
        if glide == IVec2::ZERO || velocity != Some(glide.extend(0)) {
            return busy;
        }
        let zone = |point| ZoneKey::at(terrain.layout(), Space::default(), point);
        let is_plain = |ticks: &u64| {
            let there = here + glide * *ticks as i32;
            zone(there) == zone(here) && terrain.is_open(here, there, radius)
        };
        let most = timer.min(next_checkpoint).since(now + 1);
        let spans = std::iter::successors(Some(most), |ticks| Some(ticks / 2));
        let Some(ticks) = spans.take_while(|&ticks| ticks > 0).find(is_plain) else { return busy };
        let steady = Kinetics { position: (here + glide).extend(0), ..kinetics };
        self.gliding = self.body.stepped(terrain) == steady;
        if self.gliding { Outlook { due: now + 1 + ticks, glide } } else { busy }
    }

    /// Where it stands at the end of `tick`, which is the last that its zone has run.
    pub fn ground_at(&self, tick: Tick) -> IVec2 {
        let motion = self.published.filter(|_| self.gliding);
        motion.map_or(self.body.ground(), |motion| motion.at(tick).truncate())
    }

    /// Ends any glide, at the start of the tick `now`.
    #[inline]
    pub fn catch_up(&mut self, now: Tick) {
        if self.gliding {
            let position = self.ground_at(now.back(1)).extend(0);
            let has_moved = position != self.body.position();
            (self.body.kinetics.position, self.gliding) = (position, false);
            self.drifted |= has_moved;
            self.unchecked |= has_moved;
        }
    }
}
