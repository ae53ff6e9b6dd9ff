//! Every character in order of a score, offline ones too. Scores are saved with characters, and the store keeps the order.
//! Handlers are given only the first places, as a recorded input.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use zonecast_protocol::EntityId;
use zonecast_protocol::index::{Index, IndexQuery, SavedIndex, Unreadable, score_term};
use zonecast_protocol::saved::SavedEntry;

/// One character's place in a ranking.
///
/// ```
/// # use zonecast::*;
/// # fn handler(ctx: &mut Context<()>, podium: &mut Vec<String>) {
/// *podium = ctx.ranking("gold").iter().take(3).map(|it| it.name.clone()).collect();
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ranked {
    /// From 1. Of two with the same score, the one with the lower id is first.
    pub rank: u32,
    /// The character.
    pub id: EntityId,
    /// Its name.
    pub name: String,
    /// The value of its field.
    pub score: i64,
}

/// The first places of each ranking.
pub(crate) type Leaders = Arc<[Vec<Ranked>]>;

/// One ranking, as of the last commit. Its methods wait for the store.
#[derive(Clone, Debug)]
pub struct Ranking {
    pub(crate) store: Arc<dyn SavedIndex>,
    pub(crate) number: usize,
}

impl Ranking {
    /// `count` places, after the first `skip`.
    pub fn places(&self, skip: usize, count: usize) -> Result<Vec<Ranked>, Unreadable> {
        let found =
            self.store.find(&[IndexQuery { skip, ..Index::ranking(self.number).first(count) }])?;
        Ok(found
            .iter()
            .flatten()
            .enumerate()
            .filter_map(|(at, it)| self.ranked(it, skip + at))
            .collect())
    }

    /// One character's place.
    pub fn place_of(&self, id: EntityId) -> Result<Option<Ranked>, Unreadable> {
        let found = self.store.find(&[Index::CHARACTER.with_term(id.0, 1)])?;
        let Some(ranked) = found.iter().flatten().find_map(|it| self.ranked(it, 0)) else {
            return Ok(None);
        };
        let up_to_it =
            Index::ranking(self.number).between((0, 0)..=(score_term(ranked.score), id.0), 0);
        Ok(Some(Ranked { rank: self.store.count(up_to_it.keys)?.max(1) as u32, ..ranked }))
    }

    fn ranked(&self, entry: &SavedEntry, ahead: usize) -> Option<Ranked> {
        let SavedEntry::Entity(record) = entry else { return None };
        let character = record.character.as_ref()?;
        let (name, score) = (character.name.to_string(), *character.scores.get(self.number)?);
        Some(Ranked { rank: ahead as u32 + 1, id: record.id, name, score })
    }
}
