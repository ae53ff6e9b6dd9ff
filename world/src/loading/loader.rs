//! Builds a world from its saved entries. Start-up refuses rather than drop or misread anything that was saved.

use std::collections::BTreeMap;
use std::sync::Arc;

use zonecast_protocol::saved::{Entry, Meta, Record, Topic};
use zonecast_protocol::{EntityId, Space};

use super::error::OpenError;
use super::upgrade::{check_envelope, check_world};
use crate::accounts::{AccountPolicy, Accounts};
use crate::characters::{NameIndex, Roster};
use crate::entity::{LiveEntity, check_record};
use crate::mail::{MailQueue, refund_mail};
use crate::rules::Mismatch;
use crate::setup::Rules;
use crate::simulation::{Maps, Simulation};
use crate::world::{ID_RESERVE, World};

/// A world being read, one entry at a time.
#[derive(Debug)]
pub struct WorldLoader {
    rules: Arc<Rules>,
    meta: Meta,
    roster: Roster,
    names: NameIndex,
    accounts: Accounts,
    mail: MailQueue,
    entities: Vec<(Space, LiveEntity)>,
    offline_in_instances: Vec<(EntityId, Space)>,
    /// How many entities each map that is not running has.
    dormant: BTreeMap<Arc<str>, u64>,
}

impl WorldLoader {
    /// Starts with an empty world. `seed` is used if no saved one is added.
    pub fn new(rules: Arc<Rules>, seed: u64) -> WorldLoader {
        WorldLoader {
            meta: Meta::new(&rules.game, seed, rules.migrations.version()),
            rules,
            names: NameIndex::default(),
            accounts: Accounts::default(),
            roster: Roster::default(),
            mail: MailQueue::default(),
            entities: Vec::new(),
            offline_in_instances: Vec::new(),
            dormant: BTreeMap::new(),
        }
    }

    /// Sets who may log in or register.
    #[must_use]
    pub fn with_policy(mut self, policy: AccountPolicy) -> WorldLoader {
        self.accounts.policy = policy;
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
            Entry::Envelope(id, envelope) if envelope.topic == Topic::Room => {
                match refund_mail(&envelope) {
                    Some(mail) => self.add(Entry::Envelope(id, mail))?,
                    None => self.mail.discard(id),
                }
            }
            Entry::Envelope(id, envelope) => {
                check_envelope(&self.rules, &envelope)?;
                self.mail.load(id, envelope);
            }
            Entry::Account(id, account) => self.accounts.load(id, account),
            Entry::Entity(record) => {
                let (id, kind) = (record.id, record.kind.clone());
                let added = self.add_entity(record);
                added.map_err(|mismatches| OpenError::Entity { id, kind, mismatches })?;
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
            Entry::Entity(record) => check_record(rules, record).map(drop).map_err(|mismatches| {
                OpenError::Entity { id: record.id, kind: record.kind.clone(), mismatches }
            }),
        }
    }

    fn add_entity(&mut self, record: Record) -> Result<(), Vec<Mismatch>> {
        match (&record.character, self.rules.space_of(&record)) {
            (Some(character), space) => {
                let copy = space.filter(|space| space.instance != 0);
                self.offline_in_instances.extend(copy.map(|space| (record.id, space)));
                // Checked now, so that a login months later cannot be the one to find a problem.
                check_record(&self.rules, &record)?;
                self.roster.insert(record.id, Some((character.token, character.name.clone())));
                self.names.insert(&character.name, record.id, false);
            }
            (None, Some(space)) => {
                self.entities.push((space, LiveEntity::load(&self.rules, space, record)?));
            }
            (None, None) => {
                check_record(&self.rules, &record)?;
                self.roster.insert(record.id, None);
                *self.dormant.entry(record.map).or_default() += 1;
            }
        }
        Ok(())
    }

    /// The world, in its next epoch. Commit its [`World::meta`] before its first tick.
    pub fn finish(mut self) -> World {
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
        let (next_id, epoch) = (self.meta.id_limit, self.meta.epoch + 1);
        let meta = Meta { epoch, id_limit: next_id + ID_RESERVE, ..self.meta };
        self.accounts.begin_epoch(meta.account_base());
        let maps = Maps::from_meta(&self.rules, &meta);
        let mut sim =
            Simulation { maps, mail: self.mail, ..Simulation::new(self.rules, meta, next_id) };
        (sim.directory.roster, sim.directory.names) = (self.roster, Arc::new(self.names));
        for (id, space) in self.offline_in_instances {
            sim.maps.keep_instance_for(id, space, sim.commits.meta.tick);
        }
        for (space, entity) in self.entities {
            sim.directory.note_singleton(&sim.rules, &entity);
            let zone = sim.rules.zone_at(space, entity.body.ground());
            sim.register(zone, &entity).arrivals.push(entity);
        }
        World::new(sim, self.accounts)
    }
}
