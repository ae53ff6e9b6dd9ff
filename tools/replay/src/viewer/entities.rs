//! Which entities appear in a recording, and what they are called.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};
use zonecast_protocol::recorded::{EntitySnapshot, Header};
use zonecast_protocol::{EntityId, Tick};
use zonecast_text::name::fold;

use crate::format::name_of;

/// The entities that appear in one file, each with the tick from which it does.
#[derive(Default)]
pub(crate) struct EntityIndex {
    pub by_id: BTreeMap<EntityId, (Arc<EntityIdentity>, Tick)>,
    /// Interned, since a large world's entities share a few.
    identities: BTreeSet<Arc<EntityIdentity>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EntityIdentity {
    pub kind: Arc<str>,
    /// Empty if it has none.
    name: String,
    /// The name as searches compare it.
    pub folded: String,
}

impl EntityIdentity {
    /// As the page writes it.
    pub fn title(&self, id: EntityId) -> String {
        match self.name.is_empty() {
            true => format!("{} {id}", self.kind),
            false => format!("{} ({} {id})", self.name, self.kind),
        }
    }

    pub fn json(&self, id: EntityId) -> Value {
        json!({ "id": id, "kind": self.kind, "name": self.name })
    }
}

impl EntityIndex {
    pub fn add(&mut self, header: &Header, id: EntityId, snapshot: &EntitySnapshot, tick: Tick) {
        let Some(kind) = header.kinds.get(usize::from(snapshot.kind)) else { return };
        let name = name_of(kind, snapshot).unwrap_or_default();
        let identity = EntityIdentity { kind: kind.name.clone(), folded: fold(&name), name };
        let identity = self.identities.get(&identity).cloned().unwrap_or_else(|| identity.into());
        self.identities.insert(identity.clone());
        self.by_id.entry(id).or_insert((identity, tick));
    }

    pub fn get(&self, id: EntityId) -> Option<&EntityIdentity> {
        self.by_id.get(&id).map(|(identity, _)| &**identity)
    }
}
