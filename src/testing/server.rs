//! A world, its journal and a disk in memory, which commits at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use zonecast_persistence::{Commit, Job, Journal};
use zonecast_protocol::changes::{Feed, Timing};
use zonecast_protocol::link::{Briefing, Netcode};
use zonecast_protocol::saved::{Entry, Letter, LetterId, Meta, Record};
use zonecast_world::{Inbound, InlineWorld, Opening, Rules};

use crate::EntityId;

/// Tests get the same random numbers on every run.
const SEED: u64 = 1;

#[derive(Default)]
struct Disk {
    meta: Option<Meta>,
    letters: BTreeMap<LetterId, Option<Letter>>,
    entities: BTreeMap<EntityId, Option<Record>>,
}

pub(super) struct Server {
    rules: Arc<Rules>,
    disk: Disk,
    journal: Journal,
    pub world: InlineWorld,
    pub briefing: Briefing,
    pub inbound: Vec<Inbound>,
}

impl Server {
    pub fn new(rules: Rules) -> Server {
        Server::open(Arc::new(rules), Disk::default())
    }

    /// Starts again from the last commit.
    pub fn crash(&mut self) {
        *self = Server::open(self.rules.clone(), std::mem::take(&mut self.disk));
    }

    fn open(rules: Arc<Rules>, mut disk: Disk) -> Server {
        disk.letters.retain(|_, letter| letter.is_some());
        let letters =
            disk.letters.iter().filter_map(|(&id, it)| Some(Entry::Letter(id, it.clone()?)));
        let entities = disk.entities.values().flatten().cloned().map(Entry::Entity);
        let mut opening = Opening::new(rules.clone(), SEED);
        for entry in disk.meta.clone().map(Entry::Meta).into_iter().chain(letters).chain(entities) {
            opening.add(entry).unwrap_or_else(|error| panic!("{error}"));
        }
        let realm = opening.finish();
        disk.meta = Some(realm.meta().clone());
        Server {
            briefing: rules.briefing(realm.meta().epoch, Netcode::default(), Arc::default()),
            journal: Journal::new(disk.letters.keys().copied().collect()),
            world: InlineWorld::new(realm),
            inbound: vec![Inbound::Announce],
            rules,
            disk,
        }
    }

    pub fn tick(&mut self) -> Vec<Feed> {
        let mut feed = self.world.tick(self.inbound.drain(..), Timing::default());
        let pending = feed.iter().map(|item| self.journal.observe(item.clone()));
        let mut loaded: Vec<_> =
            pending.flat_map(|it| it.expect("it asks only for what it saved")).collect();
        if let Some(Job { loads, commit }) = self.journal.start_job() {
            loaded.extend(loads.iter().filter_map(|id| self.disk.entities[id].clone()));
            if let Some(Commit { meta, entities, letters }) = commit {
                feed.push(Feed::Durable(meta.tick));
                self.disk.meta = Some(meta);
                self.disk.entities.extend(entities);
                self.disk.letters.extend(letters);
            }
            self.journal.finish_job();
        }
        self.inbound.extend(loaded.into_iter().map(|record| Inbound::Loaded(Box::new(record))));
        feed
    }
}
