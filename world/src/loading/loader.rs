//! Builds a world from its saved entries. Start-up refuses rather than drop or misread anything that was saved.

use std::collections::BTreeMap;
use std::sync::Arc;

use zonecast_protocol::index::SavedIndex;
use zonecast_protocol::saved::{Meta, Record, SavedEntry, Topic};
use zonecast_protocol::{EntityId, Space};

use super::error::OpenError;
use super::upgrade::{check_envelope, check_world};
use crate::accounts::{AccountPolicy, Accounts};
use crate::characters::{CharacterRoster, Lookups};
use crate::entity::{LiveEntity, check_record};
use crate::mail::refund_mail;
use crate::rules::Mismatch;
use crate::setup::Rules;
use crate::simulation::{Maps, Simulation};
use crate::world::{ID_RESERVE, World};

/// A world being read, one entry at a time.
#[derive(Debug)]
pub struct WorldLoader {
    sim: Simulation,
    accounts: Accounts,
    offline_in_instances: Vec<(EntityId, Space)>,
    /// The entities of each map that is not running.
    dormant: BTreeMap<Arc<str>, Vec<EntityId>>,
}

impl WorldLoader {
    /// Starts with an empty world. `seed` is used if no saved one is added.
    pub fn new(rules: Arc<Rules>, seed: u64) -> WorldLoader {
        let meta = Meta {
            rate: rules.rate,
            rankings: rules.ranked_fields(),
            ..Meta::new(&rules.game, seed, rules.migrations.version())
        };
        WorldLoader {
            sim: Simulation::new(rules, meta, 0),
            accounts: Accounts::default(),
            offline_in_instances: Vec::new(),
            dormant: BTreeMap::new(),
        }
    }

    /// Sets who may log in or register, and where the world looks up the characters and accounts that it does not hold.
    #[must_use]
    pub fn with_accounts(
        mut self,
        policy: AccountPolicy,
        saved: Arc<dyn SavedIndex>,
    ) -> WorldLoader {
        let saved = Arc::new(Lookups::new(saved));
        self.accounts.connect(policy, saved.clone());
        self.sim.directory.roster = CharacterRoster::new(saved);
        self
    }

    /// Adds the next entry of a saved world that needs no [`Upgrade`](crate::Upgrade).
    pub fn add(&mut self, entry: SavedEntry) -> Result<(), OpenError> {
        let Simulation { rules, commits, mail, .. } = &mut self.sim;
        match entry {
            SavedEntry::Meta(meta) => {
                check_world(rules, &meta)?;
                assert_eq!(
                    (meta.version, meta.rate),
                    (commits.meta.version, rules.rate),
                    "the world has been upgraded"
                );
                commits.meta = meta;
            }
            // Its room ended with the process that ran it.
            SavedEntry::Envelope(id, envelope) if envelope.topic == Topic::Room => {
                match refund_mail(&envelope) {
                    Some(refund) => self.add(SavedEntry::Envelope(id, refund))?,
                    None => mail.discard(id),
                }
            }
            SavedEntry::Envelope(id, envelope) => {
                check_envelope(rules, &envelope)?;
                mail.load(id, envelope);
            }
            SavedEntry::Account(id, account) => self.accounts.load(id, account),
            SavedEntry::Entity(record) => {
                let (id, kind) = (record.id, record.kind.clone());
                self.add_entity(record).map_err(|it| OpenError::entity(id, &kind, it))?;
            }
        }
        Ok(())
    }

    /// Checks that the game could load an entry, without keeping it.
    pub fn check_entry(rules: &Rules, entry: &SavedEntry) -> Result<(), OpenError> {
        match entry {
            SavedEntry::Meta(meta) => check_world(rules, meta),
            SavedEntry::Envelope(_, envelope) => check_envelope(rules, envelope),
            SavedEntry::Account(..) => Ok(()),
            SavedEntry::Entity(record) => check_record(rules, record)
                .map(drop)
                .map_err(|it| OpenError::entity(record.id, &record.kind, it)),
        }
    }

    fn add_entity(&mut self, record: Record) -> Result<(), Vec<Mismatch>> {
        let sim = &mut self.sim;
        match (&record.character, sim.rules.space_of(&record)) {
            (Some(_), space) => {
                let copy = space.filter(|space| space.instance != 0);
                self.offline_in_instances.extend(copy.map(|space| (record.id, space)));
                check_record(&sim.rules, &record)?;
            }
            (None, Some(space)) => {
                let mut entity = LiveEntity::load(&sim.rules, space, record)?;
                sim.directory.note_singleton(&sim.rules, &entity);
                let zone = sim.rules.zone_at(space, entity.body.ground());
                sim.register(zone, &mut entity).arrivals.push(entity);
            }
            (None, None) => {
                check_record(&sim.rules, &record)?;
                self.dormant.entry(record.map).or_default().push(record.id);
            }
        }
        Ok(())
    }

    /// The world, in its next epoch. Commit its [`World::meta`] before its first tick.
    pub fn finish(mut self) -> World {
        let Simulation { rules, directory, maps, commits, .. } = &mut self.sim;
        let meta = &mut commits.meta;
        for (map, entities) in &self.dormant {
            entities.iter().for_each(|&id| directory.roster.add_other(id));
            tracing::warn!(
                map = &**map,
                entities = entities.len(),
                "this saved map is not running; its entities stay saved"
            );
        }
        for (name, hash) in &*meta.populated {
            let map = rules.maps.iter().find(|map| *map.name == **name);
            if map.is_some_and(|map| !rules.has_placements(map, *hash)) {
                tracing::warn!(
                    map = name,
                    "this map's entities have been edited, but the saved world keeps the old ones: \
                     `Migration::refill_map` replaces them, and leaves all that the map did not place. \
                     After that, edits in Tiled are brought in by themselves"
                );
            }
        }
        directory.next_id = meta.id_limit;
        meta.id_limit += ID_RESERVE;
        meta.epoch += 1;
        meta.seen_since.get_or_insert(meta.tick);
        self.accounts.begin_epoch(meta.account_base());
        *maps = Maps::from_meta(rules, meta);
        for (id, space) in self.offline_in_instances {
            maps.keep_instance_for(id, space, meta.tick);
        }
        World::new(self.sim, self.accounts)
    }
}
