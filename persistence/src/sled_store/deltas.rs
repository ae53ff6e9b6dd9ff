//! The delta log. sled takes microseconds over each key, so the entities that have only moved are not
//! written to their own: a commit adds them all as one part of a log, which readers lay over the records.
//! Once the log is mostly out of date, it is written afresh.

use rustc_hash::FxHashMap;
use zonecast_protocol::pack::{Elements, PackError};
use zonecast_protocol::saved::{Record, TransformDelta};
use zonecast_protocol::{EntityId, pack};

use super::fault::Fault;
use super::table::{KeyChange, SledTable};
use crate::encoding::item::Key;

/// The log may have this many entries beyond twice those that count, so a small one is left alone.
const SPARE_ENTRIES: usize = 256;

const WHOLE: &str = "each entry has been encoded or decoded here";

/// One entry. `None` ends an entity's delta, since its record has been written or deleted.
type LogEntry = (EntityId, Option<TransformDelta>);

#[derive(Default)]
pub struct DeltaLog {
    /// The entries of all the parts, as they are stored. So writing the log afresh encodes nothing again.
    bytes: Vec<u8>,
    /// Where the entry that counts for each entity starts.
    latest: FxHashMap<EntityId, usize>,
    parts: u64,
    entries: usize,
}

/// A part that holds so many encoded entries.
fn make_part(count: usize, entries: &[u8]) -> Option<Vec<u8>> {
    let mut part = Vec::with_capacity(entries.len() + 5);
    pack::put_array(&mut part, count);
    part.extend_from_slice(entries);
    Some(part)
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
        self.read_entries(part)
            .map_err(|error| format!("{} cannot be read: {error}", Key::deltas(self.parts)))?;
        self.parts += 1;
        Ok(())
    }

    fn read_entries(&mut self, part: &[u8]) -> Result<(), PackError> {
        let mut entries = Elements::of_array(part)?;
        while !entries.is_empty() {
            let entry = entries.raw()?;
            match pack::decode::<LogEntry>(entry)? {
                (id, Some(_)) => self.latest.insert(id, self.bytes.len()),
                (id, None) => self.latest.remove(&id),
            };
            self.bytes.extend_from_slice(entry);
            self.entries += 1;
        }
        Ok(())
    }

    pub fn apply(&self, record: &mut Record) {
        if let Some(&start) = self.latest.get(&record.id) {
            let (_, delta): LogEntry = pack::decode(&self.bytes[start..]).expect(WHOLE);
            delta.inspect(|delta| delta.apply(record));
        }
    }

    /// Takes in a commit's deltas and the ids of the records that it writes or deletes. Returns what
    /// has to be written with it.
    pub fn commit(
        &mut self,
        deltas: Vec<(EntityId, TransformDelta)>,
        replaced: impl Iterator<Item = EntityId>,
    ) -> Vec<KeyChange> {
        let (part_start, mut added) = (self.bytes.len(), deltas.len());
        for id in replaced.filter(|id| self.latest.remove(id).is_some()) {
            pack::put_compact::<LogEntry>(&mut self.bytes, &(id, None));
            added += 1;
        }
        if added == 0 {
            return Vec::new();
        }
        let deltas_start = self.bytes.len();
        let encode = |(id, delta)| {
            let start = self.bytes.len();
            pack::put_compact::<LogEntry>(&mut self.bytes, &(id, Some(delta)));
            (id, start)
        };
        // In a loop of their own, the waits for the table's memory overlap.
        for (id, start) in Vec::from_iter(deltas.into_iter().map(encode)) {
            self.latest.insert(id, start);
        }
        (self.parts, self.entries) = (self.parts + 1, self.entries + added);
        if self.entries <= 2 * self.latest.len() + SPARE_ENTRIES {
            return vec![(
                Key::deltas(self.parts - 1),
                make_part(added, &self.bytes[part_start..]),
            )];
        }
        let others = (1..self.parts - 1).map(|part| (Key::deltas(part), None));
        self.compact(deltas_start);
        others.chain([(Key::deltas(0), make_part(self.entries, &self.bytes))]).collect()
    }

    /// Leaves one part, of the entries that count. All those from `newest` on do.
    fn compact(&mut self, newest: usize) {
        let (mut older, newest_length) = (Vec::new(), self.bytes.len() - newest);
        for start in self.latest.values_mut() {
            *start = start.checked_sub(newest).unwrap_or_else(|| {
                let (entry, moved_to) = (&self.bytes[*start..], newest_length + older.len());
                older.extend_from_slice(&entry[..pack::value_length(entry).expect(WHOLE)]);
                moved_to
            });
        }
        self.bytes.drain(..newest);
        self.bytes.append(&mut older);
        (self.parts, self.entries) = (1, self.latest.len());
    }
}
