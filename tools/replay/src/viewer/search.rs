//! Finding and naming entities anywhere in the stretch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};
use zonecast_protocol::recorded::{EntitySnapshot, Header};
use zonecast_protocol::{EntityId, Tick};
use zonecast_text::name::fold;

use super::catalogue::Span;
use crate::story::name_of;

const MAX_MATCHES: usize = 20;

/// The entities that appear in one file, each with the tick from which it does.
#[derive(Default)]
pub(crate) struct Cast {
    entities: BTreeMap<EntityId, (Arc<Identity>, Tick)>,
    /// A large world's entities share a few.
    identities: BTreeSet<Arc<Identity>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity {
    pub kind: Arc<str>,
    /// Empty if it has none.
    name: String,
    folded: String,
}

impl Identity {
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

impl Cast {
    pub fn add(&mut self, header: &Header, id: EntityId, portrait: &EntitySnapshot, tick: Tick) {
        let Some(kind) = header.kinds.get(usize::from(portrait.kind)) else { return };
        let name = name_of(kind, portrait).unwrap_or_default();
        let identity = Identity { kind: kind.name.clone(), folded: fold(&name), name };
        let identity = self.identities.get(&identity).cloned().unwrap_or_else(|| identity.into());
        self.identities.insert(identity.clone());
        self.entities.entry(id).or_insert((identity, tick));
    }

    pub fn remove(&mut self, id: EntityId) {
        self.entities.remove(&id);
    }

    pub fn get(&self, id: EntityId) -> Option<&Identity> {
        self.entities.get(&id).map(|(identity, _)| &**identity)
    }
}

/// An entity as it appears nearest to `near_file`.
pub(crate) fn identify(spans: &[Arc<Span>], id: EntityId, near_file: u64) -> Option<&Identity> {
    let found = spans.iter().filter_map(|it| Some((it.file.abs_diff(near_file), it.cast.get(id)?)));
    found.min_by_key(|(distance, _)| *distance).map(|(_, identity)| identity)
}

/// Those with `text` as their id or in their name, exact matches first, each where it appears nearest
/// to `near_file`.
pub(crate) fn find(spans: &[Arc<Span>], text: &str, near_file: u64) -> Value {
    let (text, id) = (fold(text), text.parse().ok().map(EntityId));
    let mut spans: Vec<_> = spans.iter().collect();
    spans.sort_by_key(|span| span.file.abs_diff(near_file));
    let mut best = BTreeMap::new();
    for span in spans {
        for (&who, (it, tick)) in &span.cast.entities {
            let is_exact = id == Some(who) || it.folded == text;
            if is_exact || it.folded.contains(&text) {
                best.entry((!is_exact, who)).or_insert((span, it, *tick));
            }
            if best.len() > MAX_MATCHES {
                best.pop_last();
            }
        }
    }
    let matches = best.into_iter().map(|((_, id), (span, it, tick))| {
        let mut found = it.json(id);
        (found["file"], found["tick"]) = (json!(span.file), json!(tick.max(span.first)));
        found
    });
    matches.collect()
}
