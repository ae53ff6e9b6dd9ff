//! The delta log. sled takes microseconds over each key, so the entities that have only moved are not
//! written to their own: a commit adds them all as one part of a log, which readers lay over the records.
//! Once the log is mostly out of date, it is written afresh.

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use zonecast_maths::prefetch;
use zonecast_protocol::saved::{Record, TransformDelta};
use zonecast_protocol::{EntityId, pack};

use super::fault::Fault;
use super::table::{KeyChange, SledTable};
use crate::encoding::item::Key;

/// The log may have this many entries beyond twice those that count, so a small one is left alone.
const SPARE_ENTRIES: usize = 256;

/// One entry. `None` ends an entity's delta, since its record has been written or deleted.
type LogEntry = (EntityId, Option<TransformDelta>);

#[derive(Default)]
pub struct DeltaLog {
    latest: FxHashMap<EntityId, TransformDelta>,
    parts: u64,
    entries: usize,
}

/// A table's entries, as [`LogEntry`]s.
struct LogEntries<'a>(&'a FxHashMap<EntityId, TransformDelta>, &'a [EntityId]);

impl Serialize for LogEntries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ended = self.1.iter().map(|id| (id, None));
        let mut ahead = self.0.values().skip(16);
        let deltas = self.0.iter().map(|(id, delta)| {
            ahead.next().inspect(|delta| prefetch(&*delta.timers));
            (id, Some(delta))
        });
        serializer.collect_seq(ended.chain(deltas))
    }
}

impl DeltaLog {
    pub fn open(table: &SledTable) -> Result<DeltaLog, Fault> {
        let mut deltas = DeltaLog::default();
        while let Some(part) = table.get(Key::deltas(deltas.parts))? {
            deltas.read(&part).map_err(Fault::Damaged)?;
        }
        Ok(deltas)
    }

    /// Takes in the next part.
    pub fn read(&mut self, part: &[u8]) -> Result<(), String> {
        let entries: Vec<LogEntry> = pack::decode(part)
            .map_err(|error| format!("{} cannot be read: {error}", Key::deltas(self.parts)))?;
        (self.parts, self.entries) = (self.parts + 1, self.entries + entries.len());
        for (id, delta) in entries {
            match delta {
                Some(delta) => self.latest.insert(id, delta),
                None => self.latest.remove(&id),
            };
        }
        Ok(())
    }

    pub fn apply(&self, record: &mut Record) {
        self.latest.get(&record.id).inspect(|delta| delta.apply(record));
    }

    /// Takes in a commit's deltas and the ids of the records that it writes or deletes. Returns what
    /// has to be written with it.
    pub fn commit(
        &mut self,
        deltas: FxHashMap<EntityId, TransformDelta>,
        replaced: impl Iterator<Item = EntityId>,
    ) -> Vec<KeyChange> {
        let ended: Vec<_> = replaced.filter(|id| self.latest.remove(id).is_some()).collect();
        let added = ended.len() + deltas.len();
        if added == 0 {
            return Vec::new();
        }
        if self.entries + added <= 2 * self.latest.len().max(deltas.len()) + SPARE_ENTRIES {
            let part = pack::encode_compact(&LogEntries(&deltas, &ended));
            self.latest.extend(deltas);
            (self.parts, self.entries) = (self.parts + 1, self.entries + added);
            return vec![(Key::deltas(self.parts - 1), Some(part))];
        }
        self.latest.extend(deltas);
        let whole = (Key::deltas(0), Some(pack::encode_compact(&LogEntries(&self.latest, &[]))));
        let others = (1..self.parts).map(|part| (Key::deltas(part), None));
        (self.parts, self.entries) = (1, self.latest.len());
        others.chain([whole]).collect()
    }
}
