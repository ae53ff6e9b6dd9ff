//! Made-up worlds, and a model of what a store should hold.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec3;
use zonecast_maths::Random;
use zonecast_persistence::{Commit, Cut, SledStore, Store};
use zonecast_protocol::account::{AccountId, SavedAccount, TokenHash};
use zonecast_protocol::changes::{Batch, Feed, TickEnd};
use zonecast_protocol::cluster::{Candidate, Role};
use zonecast_protocol::saved::{
    Envelope, EnvelopeId, MailStage, Meta, Record, SavedCharacter, SavedEntry, Timer, Topic,
    TransformDelta,
};
use zonecast_protocol::{EntityId, Raw, Space, Tick, ZoneKey, pack};

pub fn meta(tick: u64) -> Meta {
    let populated = [("glade".into(), 0)].into();
    Meta { epoch: 3, tick: Tick(tick), id_limit: 1 << 20, populated, ..Meta::new("meadow", 7, 0) }
}

/// Those with even ids are characters.
pub fn record(id: u64, gold: u64) -> Record {
    let token = TokenHash([0xab; 32]);
    let character = SavedCharacter::new(token, "");
    Record {
        id: EntityId(id),
        kind: "player".into(),
        version: 0,
        map: "glade".into(),
        instance: 0,
        position: IVec3::new(1_000, -2_000, 0),
        facing: 0,
        movement: None,
        direction: Default::default(),
        hittable: true,
        entity_meta: Default::default(),
        state: Raw::of(&BTreeMap::from([("gold", gold)])),
        timers: Vec::new(),
        character: id.is_multiple_of(2).then_some(character),
    }
}

/// A record that takes exactly `bytes` when encoded.
pub fn record_of_size(id: u64, bytes: usize) -> Record {
    let with = |padding| Record { state: Raw::of(&"x".repeat(padding)), ..record(id, 0) };
    let overhead = pack::encode(&with(bytes)).len() - bytes;
    with(bytes - overhead)
}

pub fn envelope(to: u64, gold: u64) -> Envelope {
    Envelope::new(EntityId(1), EntityId(to), MailStage::Outward, Topic::Game, Raw::of(&gold))
}

pub fn account(key: u64) -> SavedAccount {
    SavedAccount { characters: vec![TokenHash([key as u8; 32])], ..SavedAccount::default() }
}

/// Its lease outlasts any test.
pub fn candidate(role: Role, fingerprint: u64) -> Candidate {
    let (lease, period) = (Duration::from_secs(60), Duration::from_millis(50));
    let address = String::new();
    Candidate { role, address, lease, former: None, period, reached: Tick(0), fingerprint }
}

pub fn below(random: &mut Random, limit: usize) -> usize {
    random.range(0..=limit as i32 - 1) as usize
}

pub fn saving(tick: u64, records: impl IntoIterator<Item = Record>) -> Commit {
    let entities = records.into_iter().map(|record| (record.id, Some(record))).collect();
    Commit { entities, ..Commit::new(meta(tick)) }
}

/// Saves and deletes up to `changes` entities, and as many messages, with ids below `ids`.
pub fn random_commit(random: &mut Random, tick: u64, ids: usize, changes: usize) -> Commit {
    let mut commit = Commit::new(meta(tick));
    for _ in 0..changes {
        let id = below(random, ids) as u64;
        commit.entities.insert(EntityId(id), random.chance(70).then(|| record(id, tick)));
        let id = below(random, ids) as u64;
        commit.envelopes.insert(EnvelopeId(id), random.chance(50).then(|| envelope(id, tick)));
    }
    commit
}

pub fn delta(tick: u64) -> TransformDelta {
    let timer = Timer::new(Tick(tick + 9), Topic::Game, Raw::of(&tick));
    let (position, direction) = ([tick as i32, 5, 0].into(), [0, tick as i32].into());
    TransformDelta { position, facing: tick as u8, direction, timers: [timer].into() }
}

pub fn batch(tick: u64, saves: Vec<(EntityId, Option<Record>)>, urgent: bool) -> Feed {
    let zone = ZoneKey { space: Space::default(), x: 0, y: 0 };
    let (changes, private) = Default::default();
    Feed::Zone(Arc::new(Batch {
        zone,
        tick: Tick(tick),
        changes,
        private,
        saves,
        deltas: Vec::new(),
        urgent,
    }))
}

pub fn save(tick: u64, record: Record, urgent: bool) -> Feed {
    batch(tick, vec![(record.id, Some(record))], urgent)
}

pub fn end(tick: u64, adjust: impl FnOnce(&mut TickEnd)) -> Feed {
    let (private, accounts, envelopes, loads) = Default::default();
    let mut end = TickEnd {
        meta: meta(tick),
        timing: Default::default(),
        answers: Vec::new(),
        private,
        accounts,
        envelopes,
        loads,
        checkpoint: false,
        cluster_changes: None,
    };
    adjust(&mut end);
    Feed::End(Arc::new(end))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    pub meta: Option<Meta>,
    pub envelopes: BTreeMap<EnvelopeId, Envelope>,
    pub entities: BTreeMap<EntityId, Record>,
    pub accounts: BTreeMap<AccountId, SavedAccount>,
}

impl Model {
    pub fn apply(&mut self, commit: &Commit) {
        fn update<K: Ord + Copy, V: Clone>(map: &mut BTreeMap<K, V>, new: &BTreeMap<K, Option<V>>) {
            for (key, value) in new {
                match value {
                    Some(value) => map.insert(*key, value.clone()),
                    None => map.remove(key),
                };
            }
        }
        self.meta = Some(commit.meta.clone());
        update(&mut self.envelopes, &commit.envelopes);
        update(&mut self.entities, &commit.entities);
        update(&mut self.accounts, &commit.accounts);
        for (id, delta) in &commit.deltas {
            delta.apply(self.entities.get_mut(id).unwrap());
        }
    }

    /// Has about this share of the saved entities that `commit` leaves alone delta in it.
    pub fn stir(&self, mut commit: Commit, percent: u8, random: &mut Random) -> Commit {
        let others = self.entities.keys().filter(|id| !commit.entities.contains_key(id));
        let moving = others.filter(|_| random.chance(percent));
        commit.deltas = moving.map(|&id| (id, delta(commit.meta.tick.0 + id.0))).collect();
        commit
    }

    /// Applies `commit` to both the model and `store`.
    pub fn commit(&mut self, store: &SledStore, commit: Commit) {
        self.apply(&commit);
        block_on(store.commit(commit)).unwrap();
    }

    pub fn entries(&self) -> Vec<SavedEntry> {
        let envelopes =
            self.envelopes.iter().map(|(id, envelope)| SavedEntry::Envelope(*id, envelope.clone()));
        let entities = self.entities.values().cloned().map(SavedEntry::Entity);
        let accounts = self.accounts.iter().map(|(id, it)| SavedEntry::Account(*id, it.clone()));
        let meta = self.meta.clone().map(SavedEntry::Meta);
        meta.into_iter().chain(envelopes).chain(entities).chain(accounts).collect()
    }
}

/// Opens the store in `dir`, makes a few commits, and closes it.
pub fn play(dir: &Path, model: &mut Model, seed: u64) {
    let store = SledStore::open(dir).unwrap();
    let mut random = Random::new(&[seed]);
    for tick in 0..4 {
        let commit = random_commit(&mut random, seed * 4 + tick, 40, 15);
        model.commit(&store, model.stir(commit, 50, &mut random));
    }
}

pub fn contents(store: &SledStore) -> Vec<SavedEntry> {
    whole(store.cut())
}

pub fn whole(cut: Cut) -> Vec<SavedEntry> {
    cut.collect::<Result<_, _>>().unwrap()
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

pub fn copy_dir(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(from).unwrap() {
        let file = file.unwrap();
        if file.path().is_dir() {
            copy_dir(&file.path(), &to.join(file.file_name()));
        } else {
            fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
}

pub fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

/// Asserts that a restored world is the saved one, with a later epoch and ids.
#[track_caller]
pub fn assert_restored(found: &[SavedEntry], saved: &[SavedEntry]) {
    let ([SavedEntry::Meta(new), found @ ..], [SavedEntry::Meta(old), saved @ ..]) = (found, saved)
    else {
        panic!("a world starts with its meta");
    };
    assert!(found == saved && new.epoch > old.epoch && new.id_limit > old.id_limit);
    let Meta { epoch, id_limit, account_offset, .. } = *old;
    assert_eq!(&Meta { epoch, id_limit, account_offset, ..new.clone() }, old);
}
