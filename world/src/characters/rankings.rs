//! Every character in order of a score, offline ones too. It stands in front of the simulation, as the accounts do:
//! handlers are given only its first places, as a recorded input, so a replay needs none of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use zonecast_protocol::{EntityId, Tick};

use super::roster::CharacterRoster;

/// How many of the first places handlers can read.
const LEADERS: usize = 100;
/// A ranking is kept in pieces of at most this many, so that neither a change nor finding a place is slow.
const PIECE: usize = 1_024;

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

/// A character's score in each ranking, as of a tick.
pub(crate) type Scores = (Tick, Box<[i64]>);

type Entry = (Reverse<i64>, EntityId);

#[derive(Debug, Default)]
struct Ranking {
    /// In order, and none is empty.
    pieces: Vec<Vec<Entry>>,
}

impl Ranking {
    /// The piece that has an entry or would, and its index there.
    fn locate(&self, entry: Entry) -> (usize, usize) {
        let piece = self.pieces.partition_point(|it| it[0] <= entry).saturating_sub(1);
        (piece, self.pieces.get(piece).map_or(0, |it| it.partition_point(|&other| other < entry)))
    }

    fn insert(&mut self, entry: Entry) {
        let (piece, index) = self.locate(entry);
        let Some(entries) = self.pieces.get_mut(piece) else {
            return self.pieces.push(vec![entry]);
        };
        entries.insert(index, entry);
        if entries.len() > PIECE {
            let second = entries.split_off(PIECE / 2);
            self.pieces.insert(piece + 1, second);
        }
    }

    fn remove(&mut self, entry: Entry) {
        let (piece, index) = self.locate(entry);
        self.pieces[piece].remove(index);
        self.pieces[piece].is_empty().then(|| self.pieces.remove(piece));
    }
}

#[derive(Debug, Default)]
pub(crate) struct Rankings {
    all: Vec<Ranking>,
    scores: FxHashMap<EntityId, Scores>,
    has_changed: bool,
    /// In a cluster, the epoch in which it was given all the saved scores.
    pub completed_in: Option<u64>,
    /// The latest scores of this world's own characters, until they are sure to have been ranked.
    pub recent: BTreeMap<EntityId, Scores>,
}

impl Rankings {
    /// Takes a character's scores, unless it has later ones or has been deleted.
    pub fn set(&mut self, id: EntityId, scores: &Scores, roster: &CharacterRoster) {
        if roster.name_of(id).is_none()
            || self.scores.get(&id).is_some_and(|known| known.0 >= scores.0)
        {
            return;
        }
        self.remove(id);
        self.all.resize_with(scores.1.len(), Ranking::default);
        self.all.iter_mut().zip(&scores.1).for_each(|(it, &score)| it.insert((Reverse(score), id)));
        self.scores.insert(id, scores.clone());
    }

    pub fn remove(&mut self, id: EntityId) {
        let old = self.scores.remove(&id).unwrap_or_default().1;
        self.all.iter_mut().zip(old).for_each(|(it, score)| it.remove((Reverse(score), id)));
        self.has_changed = true;
    }

    /// `count` places, after the first `skip`.
    pub fn places(
        &self,
        ranking: usize,
        skip: usize,
        count: usize,
        roster: &CharacterRoster,
    ) -> Vec<Ranked> {
        let entries = self.all.get(ranking).into_iter().flat_map(|it| &it.pieces).flatten();
        let ranked =
            entries.enumerate().skip(skip).take(count).map(|(index, &(Reverse(score), id))| {
                let name = roster.name_of(id).unwrap_or_default().to_string();
                Ranked { rank: index as u32 + 1, id, name, score }
            });
        ranked.collect()
    }

    /// How many are ahead of a character.
    pub fn count_ahead(&self, ranking: usize, id: EntityId) -> Option<usize> {
        let (ranking, score) = (&self.all[..].get(ranking)?, self.scores.get(&id)?.1[ranking]);
        let (piece, index) = ranking.locate((Reverse(score), id));
        Some(ranking.pieces[..piece].iter().map(Vec::len).sum::<usize>() + index)
    }

    /// The first places, if they are not the `known` ones.
    pub fn take_leaders(&mut self, known: &Leaders, roster: &CharacterRoster) -> Option<Leaders> {
        let has_changed = std::mem::take(&mut self.has_changed) && !self.all.is_empty();
        let leaders =
            || (0..self.all.len()).map(|it| self.places(it, 0, LEADERS, roster)).collect();
        has_changed.then(leaders).filter(|leaders| leaders != known)
    }
}

#[cfg(test)]
mod tests {
    use zonecast_maths::Random;
    use zonecast_protocol::account::TokenHash;

    use super::*;

    #[test]
    fn places_are_those_of_a_plain_sort_however_scores_rise_and_fall() {
        let (mut random, mut rankings, mut roster) =
            (Random::new(&[1]), Rankings::default(), CharacterRoster::default());
        let mut expected = BTreeMap::new();
        for tick in 1..20_000 {
            let (id, score) =
                (EntityId(random.range(1..=5_000) as u64), i64::from(random.range(-50..=50)));
            roster.insert(id, Some((TokenHash([0; 32]), "Ada".into())));
            if random.chance(10) {
                rankings.remove(id);
                expected.remove(&id);
            } else {
                rankings.set(id, &(Tick(tick), [score].into()), &roster);
                rankings.set(id, &(Tick(0), [99].into()), &roster);
                expected.insert(id, score);
            }
        }
        let mut expected = Vec::from_iter(expected);
        expected.sort_by_key(|&(id, score)| (-score, id));
        let places = rankings.places(0, 0, usize::MAX, &roster);
        assert_eq!(Vec::from_iter(places.iter().map(|it| (it.id, it.score))), expected);
        assert!(
            places.iter().all(|it| rankings.count_ahead(0, it.id) == Some(it.rank as usize - 1))
        );
    }
}
