//! Reading a saved world. Start-up refuses rather than drop or misread anything that was saved.

use std::collections::BTreeMap;
use std::sync::Arc;

use zonecast_protocol::saved::{Entry, Envelope, Meta, Record, Topic};
use zonecast_protocol::{EntityId, Space};

use crate::accounts::{AccountPolicy, Accounts};
use crate::misfits::{Mismatch, Mismatches, list};
use crate::names::Names;
use crate::post::{Post, void};
use crate::realm::World;
use crate::resident::{Resident, check};
use crate::roster::Roster;
use crate::rules::Rules;
use crate::upgrade::{check_envelope, check_world};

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
    #[error("saved entity {id} of kind `{kind}` cannot be loaded: {}", list(misfits))]
    Entity {
        /// Which.
        id: EntityId,
        /// Its kind.
        kind: Arc<str>,
        /// What does not fit.
        misfits: Vec<Mismatch>,
    },
    /// The game cannot read a message.
    #[error(
        "saved mail from {from} to {to} cannot be loaded: {}",
        list(std::slice::from_ref(misfit))
    )]
    Envelope {
        /// Its sender.
        from: EntityId,
        /// Its recipient.
        to: EntityId,
        /// What does not fit.
        misfit: Mismatch,
    },
    /// All the errors of those two sorts.
    #[error(
        "the saved world cannot be loaded, and has not been changed. \
         Say what becomes of each of these with `Game::migration`:{0}"
    )]
    Mismatches(Mismatches),
    /// The game's migrations do not lead from the saved world to the game.
    #[error("the saved world cannot be loaded: {0}")]
    Version(String),
}

impl OpenError {
    pub(crate) fn envelope(envelope: &Envelope, misfit: Mismatch) -> OpenError {
        OpenError::Envelope { from: envelope.from, to: envelope.to, misfit }
    }
}

/// A world being read, one entry at a time.
#[derive(Debug)]
pub struct WorldLoader {
    rules: Arc<Rules>,
    meta: Meta,
    roster: Roster,
    names: Names,
    accounts: Accounts,
    post: Post,
    residents: Vec<(Space, Resident)>,
    offline_in_copies: Vec<(EntityId, Space)>,
    /// How many entities each map that is not running has.
    dormant: BTreeMap<Arc<str>, u64>,
}

impl WorldLoader {
    /// Starts with an empty world. `seed` is used if no saved one is added.
    pub fn new(rules: Arc<Rules>, seed: u64) -> WorldLoader {
        WorldLoader {
            meta: Meta::new(&rules.game, seed, rules.migrations.version()),
            rules,
            names: Names::default(),
            accounts: Accounts::default(),
            roster: Roster::default(),
            post: Post::default(),
            residents: Vec::new(),
            offline_in_copies: Vec::new(),
            dormant: BTreeMap::new(),
        }
    }

    /// Says who is let in.
    #[must_use]
    pub fn with_policy(mut self, admissions: AccountPolicy) -> WorldLoader {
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
            Entry::Envelope(id, envelope) if envelope.topic == Topic::Room => match void(&envelope)
            {
                Some(mail) => self.add(Entry::Envelope(id, mail))?,
                None => self.post.discard(id),
            },
            Entry::Envelope(id, envelope) => {
                check_envelope(&self.rules, &envelope)?;
                self.post.load(id, envelope);
            }
            Entry::Account(id, account) => self.accounts.load(id, account),
            Entry::Entity(record) => {
                let (id, kind) = (record.id, record.kind.clone());
                self.add_entity(record).map_err(|misfits| OpenError::Entity {
                    id,
                    kind,
                    misfits,
                })?;
            }
        }
        Ok(())
    }

    /// Checks that the game could load an entry, without keeping it.
    pub fn check_entry(rules: &Rules, entry: &Entry) -> Result<(), OpenError> {
        match entry {
            Entry::Meta(meta) => check_world(rules, meta),
            Entry::Envelope(_, envelope) => check_envelope(rules, envelope),
            Entry::Account(..) => Ok(()),
            Entry::Entity(record) => check(rules, record).map(drop).map_err(|misfits| {
                OpenError::Entity { id: record.id, kind: record.kind.clone(), misfits }
            }),
        }
    }

    fn add_entity(&mut self, record: Record) -> Result<(), Vec<Mismatch>> {
        match (&record.character, self.rules.space_of(&record)) {
            (Some(character), space) => {
                let copy = space.filter(|space| space.instance != 0);
                self.offline_in_copies.extend(copy.map(|space| (record.id, space)));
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

    /// The world, in its next epoch. Commit its [`World::meta`] before its first tick.
    pub fn finish(self) -> World {
        for (map, entities) in &self.dormant {
            tracing::warn!(
                map = &**map,
                entities,
                "this saved map is not running; its entities stay saved"
            );
        }
        for (name, hash) in &*self.meta.populated {
            let map = self.rules.maps.iter().find(|map| *map.name == **name);
            if map.is_some_and(|map| !self.rules.has_placements(map, *hash)) {
                tracing::warn!(
                    map = name,
                    "this map's entities have been edited, but the saved world keeps the old ones: \
                     `Migration::refill_map` replaces them, and leaves all that the map did not place"
                );
            }
        }
        World::new(
            self.rules,
            self.meta,
            (self.roster, self.names, self.accounts),
            self.post,
            self.residents,
            self.offline_in_copies,
        )
    }
}
