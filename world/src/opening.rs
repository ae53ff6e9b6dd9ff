//! Reading a saved world. Start-up refuses rather than drop or misread anything that was saved.

use std::collections::BTreeMap;
use std::sync::Arc;

use zonecast_protocol::saved::{Entry, Letter, Meta, Record, Topic};
use zonecast_protocol::{EntityId, Space};

use crate::accounts::{Accounts, Admissions};
use crate::names::Names;
use crate::post::{Post, void};
use crate::realm::Realm;
use crate::resident::{Resident, check};
use crate::roster::Roster;
use crate::rules::Rules;
use crate::upgrade::{check_letter, check_world};

/// Why a saved world cannot be run by this game.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The save is another game's.
    #[error("the saved world belongs to the game `{saved}`, not `{running}`")]
    OtherGame {
        /// The game that saved it.
        saved: Arc<str>,
        /// This one.
        running: Arc<str>,
    },
    /// An entity has data that the game would lose.
    #[error("saved entity {id} of kind `{kind}` cannot be loaded: {cause}. {ADVICE}")]
    Entity {
        /// Which.
        id: EntityId,
        /// Its kind.
        kind: Arc<str>,
        /// What does not fit.
        cause: String,
    },
    /// The game cannot read a letter.
    #[error("saved mail from {from} to {to} cannot be loaded: {cause}. {ADVICE}")]
    Letter {
        /// Its sender.
        from: EntityId,
        /// Its recipient.
        to: EntityId,
        /// What does not fit.
        cause: String,
    },
    /// The game's migrations do not lead from the saved world to the game.
    #[error("the saved world cannot be loaded: {0}")]
    Version(String),
}

const ADVICE: &str = "Nothing has been changed; say what becomes of it with `Game::migration`";

impl OpenError {
    pub(crate) fn letter(letter: &Letter, cause: String) -> OpenError {
        OpenError::Letter { from: letter.from, to: letter.to, cause }
    }
}

/// A world being read, one entry at a time.
#[derive(Debug)]
pub struct Opening {
    rules: Arc<Rules>,
    meta: Meta,
    roster: Roster,
    names: Names,
    accounts: Accounts,
    post: Post,
    residents: Vec<(Space, Resident)>,
    /// How many entities each map that is not running has.
    dormant: BTreeMap<Arc<str>, u64>,
}

impl Opening {
    /// Starts with an empty world. `seed` is used if no saved one is added.
    pub fn new(rules: Arc<Rules>, seed: u64) -> Opening {
        Opening {
            meta: Meta::new(&rules.game, seed, rules.migrations.version()),
            rules,
            names: Names::default(),
            accounts: Accounts::default(),
            roster: Roster::default(),
            post: Post::default(),
            residents: Vec::new(),
            dormant: BTreeMap::new(),
        }
    }

    /// Says who is let in.
    #[must_use]
    pub fn admitting(mut self, admissions: Admissions) -> Opening {
        self.accounts.admissions = admissions;
        self
    }

    /// Adds the next entry of a saved world that needs no [`Upgrade`](crate::Upgrade).
    pub fn add(&mut self, entry: Entry) -> Result<(), OpenError> {
        match entry {
            Entry::Meta(meta) => {
                check_world(&self.rules, &meta)?;
                assert_eq!(meta.version, self.meta.version, "the world has been upgraded");
                self.meta = meta;
            }
            // Its room ended with the process that ran it.
            Entry::Letter(id, letter) if letter.topic == Topic::Room => match void(&letter) {
                Some(mail) => self.add(Entry::Letter(id, mail))?,
                None => self.post.discard(id),
            },
            Entry::Letter(id, letter) => {
                check_letter(&self.rules, &letter)?;
                self.post.load(id, letter);
            }
            Entry::Account(id, account) => self.accounts.load(id, account),
            Entry::Entity(record) => {
                let (id, kind) = (record.id, record.kind.clone());
                self.add_entity(record).map_err(|cause| OpenError::Entity { id, kind, cause })?;
            }
        }
        Ok(())
    }

    /// Checks that the game could load an entry, without keeping it.
    pub fn vet(rules: &Rules, entry: &Entry) -> Result<(), OpenError> {
        match entry {
            Entry::Meta(meta) => check_world(rules, meta),
            Entry::Letter(_, letter) => check_letter(rules, letter),
            Entry::Account(..) => Ok(()),
            Entry::Entity(record) => {
                let reach = rules.migrations.check_reach(record.version);
                reach.and_then(|()| check(rules, record)).map(drop).map_err(|cause| {
                    OpenError::Entity { id: record.id, kind: record.kind.clone(), cause }
                })
            }
        }
    }

    fn add_entity(&mut self, record: Record) -> Result<(), String> {
        // It is ahead of the world if a later game was stopped in the middle of a migration.
        self.rules.migrations.check_reach(record.version)?;
        match (&record.character, self.rules.space_of(&record)) {
            (Some(character), _) => {
                // Checked now, so that a login months later cannot be the one to find a problem.
                check(&self.rules, &record)?;
                self.roster.enrol(record.id, Some((character.token, character.name.clone())));
                self.names.note(&character.name, record.id, false);
            }
            (None, Some(space)) => {
                self.residents.push((space, Resident::load(&self.rules, space, record)?));
            }
            (None, None) => {
                check(&self.rules, &record)?;
                self.roster.enrol(record.id, None);
                *self.dormant.entry(record.map).or_default() += 1;
            }
        }
        Ok(())
    }

    /// The world, in its next epoch. Commit its [`Realm::meta`] before its first tick.
    pub fn finish(self) -> Realm {
        for (map, entities) in &self.dormant {
            tracing::warn!(
                map = &**map,
                entities,
                "this saved map is not running; its entities stay saved"
            );
        }
        for (name, hash) in &*self.meta.populated {
            let map = self.rules.maps.iter().find(|map| *map.name == **name);
            if map.is_some_and(|map| self.rules.placements_hash(map) != *hash) {
                tracing::warn!(
                    map = name,
                    "this map's entities have been edited, but the saved world keeps the old ones: \
                     start on another data directory, or use `Migration::refill_map`"
                );
            }
        }
        Realm::new(
            self.rules,
            self.meta,
            (self.roster, self.names, self.accounts),
            self.post,
            self.residents,
        )
    }
}
