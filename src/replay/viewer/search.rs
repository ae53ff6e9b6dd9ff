//! Finding players' characters anywhere in the stretch. The page finds other entities by itself, among
//! those that it has loaded.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use zonecast_protocol::recorded::{Header, Portrait};
use zonecast_protocol::{EntityId, Tick};

use super::catalogue::Span;
use crate::replay::story::value;

const MAX_MATCHES: usize = 20;

/// The characters that appear in one file.
#[derive(Default)]
pub(super) struct Cast(BTreeMap<EntityId, Appearance>);

struct Appearance {
    kind: Arc<str>,
    name: Box<str>,
    tick: Tick,
}

impl Cast {
    pub fn add(&mut self, header: &Header, id: EntityId, portrait: &Portrait, tick: Tick) {
        let kind = header.kinds.get(usize::from(portrait.kind));
        let Some(kind) = kind.filter(|_| portrait.character) else { return };
        let name = kind.fields.iter().zip(&*portrait.fields).find(|(field, _)| *field == "name");
        let name = name.map(|(_, raw)| value(raw)).unwrap_or_default();
        let name = name.as_str().unwrap_or_default().into();
        self.0.entry(id).or_insert(Appearance { kind: kind.name.clone(), name, tick });
    }

    pub fn remove(&mut self, id: EntityId) {
        self.0.remove(&id);
    }
}

/// Those with `text` as their id or in their name, exact matches first, each where it appears nearest
/// to `near_file`.
pub(super) fn find(spans: &[Arc<Span>], text: &str, near_file: u64) -> Value {
    let (text, id) = (text.to_lowercase(), text.parse().ok().map(EntityId));
    let mut spans: Vec<_> = spans.iter().collect();
    spans.sort_by_key(|span| span.file.abs_diff(near_file));
    let mut best = BTreeMap::new();
    for span in spans {
        for (&who, it) in &span.cast.0 {
            let name = it.name.to_lowercase();
            let is_exact = id == Some(who) || name == text;
            if is_exact || name.contains(&text) {
                best.entry((!is_exact, who)).or_insert((span, it));
            }
            if best.len() > MAX_MATCHES {
                best.pop_last();
            }
        }
    }
    let matches = best.into_iter().map(|((_, id), (span, it))| {
        let tick = it.tick.max(span.first);
        json!({ "id": id, "kind": it.kind, "name": it.name, "file": span.file, "tick": tick })
    });
    matches.collect()
}
