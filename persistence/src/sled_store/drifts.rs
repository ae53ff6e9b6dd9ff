//! The drift log. sled takes microseconds over each key, so the entities that have only moved are not
//! written to their own: a commit adds them all as one part of a log, which readers lay over the records.
//! Once the log is mostly out of date, it is written afresh.

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use zonecast_protocol::cache::warm;
use zonecast_protocol::saved::{Drift, Record};
use zonecast_protocol::{EntityId, pack};

use super::fault::Fault;
use super::table::{Change, Table};
use crate::item::Key;

/// The log may have this many entries beyond twice those that count, so a small one is left alone.
const SLACK: usize = 256;

/// One entry. `None` ends an entity's drift, since its record has been written or deleted.
type Line = (EntityId, Option<Drift>);

#[derive(Default)]
pub struct Drifts {
    latest: FxHashMap<EntityId, Drift>,
    parts: u64,
    lines: usize,
}

/// A table's entries, as [`Line`]s.
struct Lines<'a>(&'a FxHashMap<EntityId, Drift>, &'a [EntityId]);

impl Serialize for Lines<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ended = self.1.iter().map(|id| (id, None));
        let mut ahead = self.0.values().skip(16);
        let drifts = self.0.iter().map(|(id, drift)| {
            ahead.next().inspect(|drift| warm(&*drift.timers));
            (id, Some(drift))
        });
        serializer.collect_seq(ended.chain(drifts))
    }
}

impl Drifts {
    pub fn open(table: &Table) -> Result<Drifts, Fault> {
        let mut drifts = Drifts::default();
        while let Some(part) = table.get(Key::drifts(drifts.parts))? {
            drifts.read(&part).map_err(Fault::Damaged)?;
        }
        Ok(drifts)
    }

    /// Takes in the next part.
    pub fn read(&mut self, part: &[u8]) -> Result<(), String> {
        let lines: Vec<Line> = pack::decode(part)
            .map_err(|error| format!("{} cannot be read: {error}", Key::drifts(self.parts)))?;
        (self.parts, self.lines) = (self.parts + 1, self.lines + lines.len());
        for (id, drift) in lines {
            match drift {
                Some(drift) => self.latest.insert(id, drift),
                None => self.latest.remove(&id),
            };
        }
        Ok(())
    }

    pub fn apply(&self, record: &mut Record) {
        self.latest.get(&record.id).inspect(|drift| drift.apply(record));
    }

    /// Takes in a commit's drifts and the ids of the records that it writes or deletes. Returns what
    /// has to be written with it.
    pub fn commit(
        &mut self,
        drifts: FxHashMap<EntityId, Drift>,
        replaced: impl Iterator<Item = EntityId>,
    ) -> Vec<Change> {
        let ended: Vec<_> = replaced.filter(|id| self.latest.remove(id).is_some()).collect();
        let added = ended.len() + drifts.len();
        if added == 0 {
            return Vec::new();
        }
        if self.lines + added <= 2 * self.latest.len().max(drifts.len()) + SLACK {
            let part = pack::encode_compact(&Lines(&drifts, &ended));
            self.latest.extend(drifts);
            (self.parts, self.lines) = (self.parts + 1, self.lines + added);
            return vec![(Key::drifts(self.parts - 1), Some(part))];
        }
        self.latest.extend(drifts);
        let whole = (Key::drifts(0), Some(pack::encode_compact(&Lines(&self.latest, &[]))));
        let others = (1..self.parts).map(|part| (Key::drifts(part), None));
        (self.parts, self.lines) = (1, self.latest.len());
        others.chain([whole]).collect()
    }
}
