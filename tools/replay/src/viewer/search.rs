//! Finding entities by id or name, across all the recordings being served.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use zonecast_protocol::EntityId;
use zonecast_text::name::fold;

use super::entities::Identity;
use super::index::Span;

const MAX_MATCHES: usize = 20;

/// An entity as it appears nearest to `near_file`.
pub(crate) fn identify(spans: &[Arc<Span>], id: EntityId, near_file: u64) -> Option<&Identity> {
    let found =
        spans.iter().filter_map(|it| Some((it.file.abs_diff(near_file), it.entities.get(id)?)));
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
        for (&who, (it, tick)) in &span.entities.by_id {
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
