//! The world's side of its zones: what enters each on the next tick, and which have to run at all.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_maths::controller::MAX_RADIUS;
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::Solid;
use zonecast_protocol::{EntityId, Space, Tick, TickRate, ZoneKey};

use super::messages::{TickOptions, TickRequest, ZoneInbox, ZoneReport};
use crate::entity::{KindHandlers, LiveEntity};
use crate::handler::WorldView;
use crate::limits::{CommandLoad, Quota, Throttle};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ZoneScheduler {
    #[serde(skip)]
    inboxes: BTreeMap<ZoneKey, Box<ZoneInbox>>,
    /// The zones that have entities, and when each has to run even if nothing enters it.
    due: BTreeMap<ZoneKey, Tick>,
    /// What the last tick's messages have cost beyond their price, by sender.
    charges: Vec<(EntityId, u32)>,
    pub throttle: Throttle,
    /// Whether the last tick took too long.
    pub was_slow: bool,
    /// Whether every zone is to publish every entity in full on this tick.
    pub publish_all: bool,
    /// How many zones share out this tick's new ids.
    id_stride: u64,
}

impl ZoneScheduler {
    /// A copy of what lasts from one tick to the next, apart from those who are [arriving](Self::arriving).
    pub fn for_keyframe(&self) -> ZoneScheduler {
        let (due, charges) = (self.due.clone(), self.charges.clone());
        ZoneScheduler { due, charges, throttle: self.throttle, ..ZoneScheduler::default() }
    }

    /// A zone's inbox. Asking for it makes the zone run on the next tick.
    pub fn inbox(&mut self, zone: ZoneKey) -> &mut ZoneInbox {
        self.inboxes.entry(zone).or_default()
    }

    /// The entities that are between two zones.
    pub fn arriving(&self) -> impl Iterator<Item = (ZoneKey, &[LiveEntity])> {
        self.inboxes.iter().map(|(&zone, inbox)| (zone, &inbox.arrivals[..]))
    }

    /// Some of the zones that have entities, or are about to.
    pub fn active_where(&self, is_wanted: impl Fn(&ZoneKey) -> bool) -> Vec<ZoneKey> {
        self.due.keys().chain(self.inboxes.keys()).copied().filter(is_wanted).collect()
    }

    /// Has these zones publish every entity in full.
    pub fn publish(&mut self, zones: Vec<ZoneKey>) {
        for zone in zones.into_iter().filter(|zone| self.due.contains_key(zone)) {
            self.inboxes.entry(zone).or_default().publish_all = true;
        }
    }

    /// Tells the zones near a new solid or tile of it, since a body there may be about to meet it.
    pub fn note_obstacle(&mut self, layout: &Layout, space: Space, solid: Solid) {
        let (min, max) = solid.bounds();
        for zone in ZoneKey::within(layout, space, min - MAX_RADIUS, max + MAX_RADIUS) {
            if self.due.contains_key(&zone) {
                self.inbox(zone).new_obstacles.push(solid);
            }
        }
    }

    /// Sets this tick's limit on usage, and charges senders for what their mail cost on the last.
    pub fn throttle_players(
        &mut self,
        now: Tick,
        rate: TickRate,
        zone_of: &FxHashMap<EntityId, ZoneKey>,
    ) {
        self.throttle.adjust(mem::take(&mut self.was_slow), rate);
        for (id, cost) in mem::take(&mut self.charges) {
            // A zone that has a character runs on every tick. Any other need not run for this.
            let is_busy = |zone: &&ZoneKey| self.due.get(zone).is_some_and(|&due| due <= now);
            if let Some(&zone) = zone_of.get(&id).filter(is_busy) {
                self.inbox(zone).charges.push((id, cost));
            }
        }
    }

    /// A zone in which nothing would happen is not run, unless it is for a keyframe. It then has no
    /// share in the ids, which would otherwise depend on when keyframes are taken.
    pub fn make_requests(
        &mut self,
        view: &Arc<WorldView>,
        handlers: &Arc<[KindHandlers]>,
        options: TickOptions,
        first_id: u64,
    ) -> Vec<TickRequest> {
        let mut inboxes = mem::take(&mut self.inboxes).into_iter().peekable();
        let (mut busy, mut idle) = (Vec::new(), Vec::new());
        for (&zone, &due) in &self.due {
            let earlier = std::iter::from_fn(|| inboxes.next_if(|&(other, _)| other < zone));
            busy.extend(earlier.map(|(zone, inbox)| (zone, Some(inbox))));
            let inbox = inboxes.next_if(|&(other, _)| other == zone).map(|(_, inbox)| inbox);
            if inbox.is_some() || due <= view.tick || options.publish_all {
                busy.push((zone, inbox));
            } else if options.keyframe {
                idle.push((zone, None));
            }
        }
        busy.extend(inboxes.map(|(zone, inbox)| (zone, Some(inbox))));
        self.id_stride = busy.len() as u64;
        let request = |((zone, inbox), first_id)| {
            let quota = Quota::new(first_id, self.id_stride);
            TickRequest {
                zone,
                view: view.clone(),
                handlers: handlers.clone(),
                inbox,
                quota,
                options,
            }
        };
        busy.into_iter().chain(idle).zip(first_id..).map(request).collect()
    }

    /// Notes when each zone is next due and how busy it was. Returns how many ids the tick has used up.
    pub fn apply_reports(&mut self, reports: &[ZoneReport]) -> u64 {
        self.throttle.demand =
            reports.iter().map(|it| it.demand).fold(CommandLoad::default(), CommandLoad::and);
        for report in reports {
            self.charges.extend(&report.charges);
            match report.due {
                Some(due) => self.due.insert(report.zone, due),
                None => self.due.remove(&report.zone),
            };
        }
        reports.iter().map(|report| report.ids_used).max().unwrap_or(0) * self.id_stride
    }
}
