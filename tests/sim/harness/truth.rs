//! Where everything really is, straight from the zones' batches.

use std::collections::{BTreeMap, BTreeSet};

use zonecast::{EntityId, IVec2, Tick};
use zonecast_protocol::changes::{Change, Feed};
use zonecast_protocol::motion::Track;
use zonecast_protocol::{Moment, ZoneKey};

#[derive(Default)]
pub struct Truth {
    pub tick: Tick,
    pub ticks_run: u64,
    /// Who has been saved on the tick in progress.
    saved_now: BTreeSet<EntityId>,
    pub bodies: BTreeMap<EntityId, (ZoneKey, Track)>,
}

impl Truth {
    pub fn observe(&mut self, feed: &Feed) {
        match feed {
            Feed::Zone(batch) => {
                let deltas = batch.deltas.iter().map(|(id, _)| id);
                for id in batch.saves.iter().map(|(id, _)| id).chain(deltas) {
                    assert!(self.saved_now.insert(*id), "entity {id} is alive in two zones");
                }
                for change in &batch.changes {
                    match *change {
                        Change::Present { id, motion, .. } | Change::Moved(id, motion) => {
                            let (zone, track) =
                                self.bodies.entry(id).or_insert((batch.zone, Track::default()));
                            *zone = batch.zone;
                            track.push(motion);
                            track.forget_before(batch.tick.back(200));
                        }
                        Change::Gone(id) => _ = self.bodies.remove(&id),
                        _ => {}
                    }
                }
            }
            Feed::End(end) => {
                (self.tick, self.ticks_run) = (end.meta.tick, self.ticks_run + 1);
                self.saved_now.clear();
            }
            Feed::Durable(_) => {}
        }
    }

    pub fn at(&self, id: EntityId, time: Moment) -> Option<IVec2> {
        Some(self.bodies.get(&id)?.1.position_at(time)?.truncate())
    }

    pub fn position(&self, id: EntityId) -> IVec2 {
        self.at(id, self.tick.into()).expect("it is in the world")
    }
}
