//! The latest movement of the entities that have only moved since their records were written. sled takes microseconds
//! over each key, so these never reach it: they are in the journal and in memory, and readers lay them over the records.

use std::ops::Range;

use rustc_hash::FxHashMap;
use zonecast_protocol::pack::{Elements, PackError};
use zonecast_protocol::saved::{Record, TransformDelta};
use zonecast_protocol::{EntityId, pack};

use super::fault::Fault;

/// Only format 1 has `None`, which ends an entity's delta.
type Entry = (EntityId, Option<TransformDelta>);

#[derive(Clone, Default)]
pub struct Deltas {
    /// Entries as they are stored, so that a checkpoint encodes nothing again.
    bytes: Vec<u8>,
    /// Where each entity's is.
    latest: FxHashMap<EntityId, Range<usize>>,
    /// The length of all those.
    live_bytes: usize,
}

/// A commit's deltas, as a list of entries.
pub fn encode(deltas: Vec<(EntityId, TransformDelta)>) -> Vec<u8> {
    let mut list = Vec::new();
    pack::put_array(&mut list, deltas.len());
    deltas.into_iter().for_each(|(id, it)| pack::put_compact::<Entry>(&mut list, &(id, Some(it))));
    list
}

impl Deltas {
    /// Takes in a list of entries.
    pub fn add(&mut self, list: &[u8]) -> Result<(), Fault> {
        self.try_add(list)
            .map_err(|error| Fault::Damaged(format!("a delta cannot be read: {error}")))
    }

    fn try_add(&mut self, list: &[u8]) -> Result<(), PackError> {
        let (mut entries, mut added) = (Elements::of_array(list)?, Vec::new());
        while !entries.is_empty() {
            let (entry, start) = (entries.raw()?, self.bytes.len());
            let id = pack::decode(Elements::of_array(entry)?.raw()?)?;
            let is_end = entry.len() <= 11 && pack::decode::<Entry>(entry)?.1.is_none();
            self.bytes.extend_from_slice(entry);
            added.push((id, (!is_end).then_some(start..self.bytes.len())));
        }
        // In a loop of their own, the waits for the table's memory overlap.
        added.into_iter().for_each(|(id, place)| self.set(id, place));
        if self.bytes.len() > 3 * self.live_bytes {
            let old = std::mem::take(&mut self.bytes);
            for place in self.latest.values_mut() {
                let start = self.bytes.len();
                self.bytes.extend_from_slice(&old[place.clone()]);
                *place = start..self.bytes.len();
            }
        }
        Ok(())
    }

    /// An entity's record has been written or deleted.
    pub fn remove(&mut self, id: EntityId) {
        self.set(id, None);
    }

    fn set(&mut self, id: EntityId, place: Option<Range<usize>>) {
        self.live_bytes += place.as_ref().map_or(0, Range::len);
        let old = match place {
            Some(place) => self.latest.insert(id, place),
            None => self.latest.remove(&id),
        };
        self.live_bytes -= old.map_or(0, |it| it.len());
    }

    pub fn apply(&self, record: &mut Record) {
        if let Some(place) = self.latest.get(&record.id) {
            let entry = pack::decode::<Entry>(&self.bytes[place.clone()]);
            entry.expect("it has passed a checksum").1.inspect(|delta| delta.apply(record));
        }
    }

    /// All of them, as a list of entries.
    pub fn to_list(&self) -> Vec<u8> {
        let mut list = Vec::with_capacity(self.live_bytes + 5);
        pack::put_array(&mut list, self.latest.len());
        self.latest.values().for_each(|place| list.extend_from_slice(&self.bytes[place.clone()]));
        list
    }
}
