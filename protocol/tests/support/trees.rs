//! Random nested values, and random changes to them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use zonecast_maths::Random;

/// Among them, the names that a JavaScript object has without being given them.
const WORDS: [&str; 8] = ["__proto__", "constructor", "length", "toString", "", "é", "12", "gold"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Tree {
    Nil,
    Number(i64),
    Text(String),
    List(Vec<Tree>),
    Map(BTreeMap<Tree, Tree>),
}

impl Tree {
    pub fn container(random: &mut Random, depth: u32) -> Tree {
        let (items, is_numbered) = (0..random.range(0..=2 << depth), random.chance(40));
        if random.chance(50) {
            return Tree::List(items.map(|_| Tree::any(random, depth - 1)).collect());
        }
        let pair = |_| (Tree::key(random, is_numbered), Tree::any(random, depth - 1));
        Tree::Map(items.map(pair).collect())
    }

    fn any(random: &mut Random, depth: u32) -> Tree {
        match random.range(0..=9) {
            0 => Tree::Nil,
            1..=4 if depth > 0 => Tree::container(random, depth),
            roll => Tree::key(random, roll % 2 == 0),
        }
    }

    fn key(random: &mut Random, is_number: bool) -> Tree {
        match is_number {
            true => Tree::Number(i64::from(random.range(-3..=3)) << (12 * random.range(0..=5))),
            false => Tree::Text(WORDS[random.range(0..=7) as usize].into()),
        }
    }

    /// Adds, removes, moves or replaces something, at any depth.
    pub fn change(&mut self, random: &mut Random) {
        let (roll, place) = (random.range(0..=5), random.range(0..=999) as usize);
        match self {
            Tree::List(items) => match (roll, items.len()) {
                (0, count) | (_, count @ 0) => {
                    items.insert(place % (count + 1), Tree::any(random, 1))
                }
                (1, count) => _ = items.remove(place % count),
                (2, count) => items.swap(0, place % count),
                (_, count) => items[place % count].change(random),
            },
            Tree::Map(pairs) => match (roll, pairs.keys().nth(place % pairs.len().max(1)).cloned())
            {
                (1, Some(key)) => _ = pairs.remove(&key),
                (2.., Some(key)) => _ = pairs.entry(key).and_modify(|value| value.change(random)),
                (_, key) => {
                    let key = Tree::key(random, matches!(key, Some(Tree::Number(_))));
                    pairs.insert(key, Tree::any(random, 1));
                }
            },
            leaf => *leaf = Tree::any(random, 1),
        }
    }
}
