//! Finding entities by id or name, across all the recordings being served.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use zonecast_protocol::EntityId;
use zonecast_text::name::fold;

use super::index::Listing;

const MAX_MATCHES: usize = 20;

/// Those with `text` as their id or in their name, exact matches first, each where it appears nearest
/// to `near_file`.
pub(crate) fn find(listing: &Listing, text: &str, near_file: u64) -> Value {
    let (text, id) = (fold(text), text.parse().ok().map(EntityId));
    let mut spans: Vec<_> = listing.spans.iter().collect();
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
