//! PostgreSQL answers every call as the [`MemoryClusterStore`] does.
//!
//! Time passes here in whole hours, by moving every heartbeat into the past, and a tick is an hour long. The
//! real time that a run takes then changes no tick and ends no lease.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fmt::Debug;
use std::time::{Duration, Instant};

use zonecast_maths::Random;
use zonecast_persistence::{
    ClusterSession, Commit, Image, MemoryClusterStore, PostgresStore, Store, StoreError,
};
use zonecast_protocol::account::AccountId;
use zonecast_protocol::cluster::{
    Candidate, ClusterNodeId, ClusterState, HandoffState, Heartbeat, LeaseId, Load, Membership,
    Placement, Role, SavedInstance, StoreDelivery,
};
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Meta, Topic};
use zonecast_protocol::{EntityId, Raw, Tick};

use super::server::{Database, Session, until};
use crate::support::*;

const HOUR: Duration = Duration::from_secs(3_600);
const LEASES: [LeaseId; 6] = [
    LeaseId::GLOBAL_SHARD,
    LeaseId::ROOMS,
    SHARD,
    LeaseId(1 << 32),
    LeaseId(1 << 32 | 1),
    LeaseId(2 << 32),
];
const SHARD: LeaseId = LeaseId(0x200);
const UNLISTED: LeaseId = LeaseId(9 << 32);
const STEPS: usize = 300;

#[test]
fn postgres_answers_every_call_as_the_model_does() {
    let number = |name, default| env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, mut seen) = (number("FIRST_SEED", 0), BTreeSet::new());
    for seed in first..first + number("STORE_SEEDS", 3) {
        let mut stores = BothStores::new(seed);
        // The second cluster starts from whatever the first left on its way.
        for fingerprint in [u64::MAX, 1] {
            stores.set_up(fingerprint);
            (0..STEPS).for_each(|_| stores.step());
            stores.disband();
        }
        seen.append(&mut stores.seen);
    }
    let all =
        "arrival expelled global shard handoff ids instances mail not the owner orphan retired";
    assert_eq!(Vec::from_iter(seen).join(" "), all, "the runs are too tame");
}

/// A node, which may have been expelled, and what it believes to be its own.
struct Actor {
    session: ClusterSession,
    is_world: bool,
    leases: BTreeSet<LeaseId>,
    entities: BTreeMap<EntityId, LeaseId>,
}

struct BothStores {
    seed: u64,
    steps: u64,
    random: Random,
    model: MemoryClusterStore,
    store: PostgresStore,
    session: Session,
    fingerprint: u64,
    actors: BTreeMap<ClusterNodeId, Actor>,
    now: Duration,
    started: Instant,
    /// The kinds of outcome that there have been.
    seen: BTreeSet<&'static str>,
}

impl BothStores {
    fn new(seed: u64) -> BothStores {
        let (database, mut random) = (Database::create(), Random::new(&[seed]));
        let (store, mut image) = (database.store(), Image::default());
        let mut commit = random_commit(&mut random, 5, 20, 10);
        commit.meta.instances = (1..200).map(|it| ("crypt".into(), it, Tick(it))).collect();
        image.apply(commit.clone());
        block_on(store.commit(commit)).unwrap();
        BothStores {
            seed,
            steps: 0,
            random,
            model: MemoryClusterStore::new(image, LEASES),
            store,
            session: database.session(),
            fingerprint: 0,
            actors: BTreeMap::new(),
            now: Duration::ZERO,
            started: Instant::now(),
            seen: BTreeSet::new(),
        }
    }

    fn set_up(&mut self, fingerprint: u64) {
        let setup = block_on(self.store.lock_for_setup(fingerprint)).unwrap().unwrap();
        block_on(setup.finish(&LEASES)).unwrap();
        self.model = MemoryClusterStore::new(self.model.image().clone(), LEASES);
        self.fingerprint = fingerprint;
    }

    fn disband(&mut self) {
        self.compare_cuts();
        for (node, actor) in std::mem::take(&mut self.actors) {
            self.model.leave(node);
            block_on(actor.session.leave()).unwrap();
        }
        self.compare_rolls();
        self.compare_cuts();
    }

    fn step(&mut self) {
        self.steps += 1;
        let nodes: Vec<_> = self.actors.keys().copied().collect();
        if nodes.len() < 2 {
            return self.join(None);
        }
        let node = self.pick(&nodes);
        match self.below(100) {
            0..3 if nodes.len() < 5 => self.join(None),
            3 => self.join(Some(node)),
            4 => {
                self.model.leave(node);
                block_on(self.actors[&node].session.leave()).unwrap();
            }
            5..9 => {
                self.now += HOUR;
                self.session.run("update zonecast.nodes set beat_at = beat_at - interval '1 hour'");
            }
            9..11 => self.compare_rolls(),
            11 => self.compare_cuts(),
            12..15 => {
                let id = self.any_entity();
                let loaded = block_on(self.actors[&node].session.load(id)).unwrap();
                self.agree(id, loaded.as_ref(), self.model.image().entities.get(&id));
            }
            15..35 => self.heartbeat(node),
            _ if !self.actors[&node].is_world => self.heartbeat(node),
            35..55 => self.exchange(node, None),
            _ => {
                let commit = self.commit(node);
                self.exchange(node, Some(commit));
            }
        }
    }

    fn join(&mut self, former: Option<ClusterNodeId>) {
        let is_world = self.random.chance(85);
        let candidate = Candidate {
            role: if is_world { Role::World } else { Role::Gateway },
            address: format!("node-{}", self.steps),
            lease: HOUR / 2 + HOUR * self.below(4) as u32,
            former,
            period: if is_world { HOUR } else { Duration::ZERO },
            reached: Tick(self.below(60)),
            fingerprint: self.fingerprint,
        };
        let expected = self.model.join(candidate.clone(), self.now);
        let (found, session) = block_on(self.store.join(candidate.clone())).unwrap();
        let clock = self.without_real_time(found.clock, expected.clock);
        self.agree(candidate, &Membership { clock, ..found }, &expected);
        let (leases, entities) = Default::default();
        self.actors.insert(expected.node, Actor { session, is_world, leases, entities });
    }

    fn heartbeat(&mut self, node: ClusterNodeId) {
        let claims = if self.actors[&node].is_world { self.below(4) } else { 0 };
        let heartbeat = Heartbeat {
            clock: HOUR * self.below(50) as u32,
            is_draining: self.random.chance(15),
            load: Load { players: self.steps, ..Load::default() },
            claims: (0..claims).map(|_| self.any_lease()).collect(),
        };
        let expected = self.model.heartbeat(node, heartbeat.clone(), self.now);
        let mut found = block_on(self.actors[&node].session.heartbeat(heartbeat.clone()));
        if let (Ok(found), Ok(expected)) = (&mut found, &expected) {
            self.align(found, expected);
        }
        self.settle(node, heartbeat, found, expected);
    }

    fn exchange(&mut self, node: ClusterNodeId, commit: Option<Commit>) {
        let expected = self.model.exchange(node, commit.clone());
        let found = block_on(self.actors[&node].session.exchange(commit.clone()));
        let Some(delivery) = self.settle(node, &commit, found, expected) else { return };
        let StoreDelivery { granted, global_shard, arrivals, retired, envelopes, orphans, .. } =
            &delivery;
        let kinds = [
            ("arrival", !arrivals.is_empty()),
            ("handoff", arrivals.iter().any(|arrival| arrival.handoff.is_some())),
            ("global shard", global_shard.is_some()),
            ("instances", !delivery.instances.is_empty()),
            ("retired", !retired.is_empty()),
            ("mail", !envelopes.is_empty()),
            ("orphan", !orphans.is_empty()),
            ("ids", global_shard.is_none() && delivery.id_limit.is_some()),
        ];
        self.seen.extend(kinds.iter().filter(|(_, is_seen)| *is_seen).map(|(kind, _)| kind));

        let Actor { leases, entities, .. } = self.actors.get_mut(&node).unwrap();
        if let Some(commit) = commit {
            for (id, placement) in commit.transfers.placements {
                match placement {
                    Placement::Live(lease) => entities.insert(id, lease),
                    Placement::Offline => entities.insert(id, LeaseId::GLOBAL_SHARD),
                    Placement::Sent(..) | Placement::Retired => entities.remove(&id),
                };
            }
            leases.retain(|lease| !commit.transfers.releases.contains_key(lease));
        }
        let saved = &self.model.image().entities;
        entities.retain(|id, lease| saved.contains_key(id) && leases.contains(lease));
        leases.extend(granted);
        entities.extend(arrivals.iter().map(|arrival| (arrival.record.id, arrival.lease)));
        let is_offline = |id: &EntityId| {
            saved[id].character.is_some()
                && global_shard
                    .as_ref()
                    .is_some_and(|it| it.characters.iter().all(|it| it.id != *id))
        };
        let offline = saved.keys().copied().filter(is_offline).chain(retired.iter().copied());
        entities.extend(offline.map(|id| (id, LeaseId::GLOBAL_SHARD)));
    }

    /// Mostly what a world might commit, but now and then it takes a liberty.
    fn commit(&mut self, node: ClusterNodeId) -> Commit {
        let tick = self.steps / 8 + self.below(4);
        let mut commit = Commit::new(meta(tick));
        let leases: Vec<_> = self.actors[&node].leases.iter().copied().collect();
        let own: Vec<_> = self.actors[&node].entities.keys().copied().collect();
        let has_global_shard = leases.contains(&LeaseId::GLOBAL_SHARD);
        for _ in 0..self.below(5) {
            let id = match own.is_empty() || self.random.chance(35) {
                true => self.any_entity(),
                false => self.pick(&own),
            };
            let is_new = !self.model.image().entities.contains_key(&id);
            if !(is_new || own.contains(&id) || self.errs())
                || commit.deltas.iter().any(|it| it.0 == id)
            {
                continue;
            }
            if self.random.chance(20) {
                commit.entities.insert(id, None);
            } else if (is_new && !self.errs()) || self.random.chance(40) {
                commit.entities.insert(id, Some(record(id.0, self.steps)));
            }
            if commit.entities.get(&id) != Some(&None) && self.random.chance(40) {
                commit.deltas.push((id, delta(self.steps)));
            }
            if (is_new && !self.errs()) || self.random.chance(50) {
                let placement = match self.below(8) {
                    0..3 if self.errs() => Placement::Live(self.any_lease()),
                    0..3 if !leases.is_empty() => Placement::Live(self.pick(&leases)),
                    3 if has_global_shard || self.errs() => Placement::Offline,
                    4 => Placement::Retired,
                    _ => {
                        let handoff =
                            HandoffState { tick: Tick(tick), contents: Raw::of(&self.steps) };
                        Placement::Sent(self.pick(&LEASES), handoff)
                    }
                };
                commit.transfers.placements.insert(id, placement);
            }
        }
        for _ in 0..self.below(4) {
            let id = EnvelopeId(self.below(30));
            let envelope = Envelope {
                stage: self.pick(&[
                    MailStage::Outward,
                    MailStage::Outward,
                    MailStage::Returning,
                    MailStage::Undelivered,
                ]),
                topic: self.pick(&[Topic::Game, Topic::Game, Topic::Room, Topic::Service]),
                ..envelope(self.any_entity().0, self.steps)
            };
            commit.envelopes.insert(id, self.random.chance(70).then_some(envelope));
            commit.transfers.posted.extend(self.random.chance(50).then_some(id));
        }
        if (has_global_shard || self.errs()) && self.random.chance(40) {
            let (id, account) = (AccountId(self.any_entity().0), account(self.steps));
            commit.accounts.insert(id, self.random.chance(70).then_some(account));
        }
        if (has_global_shard || self.errs()) && self.random.chance(20) {
            commit.transfers.meta = Some(Meta { seed: self.steps, ..meta(tick + 99) });
        }
        if (leases.contains(&SHARD) || self.errs()) && self.random.chance(40) {
            let (count, made) = (self.below(3), Tick(tick));
            let copies = (self.steps..).filter(|&it| LeaseId::of_instance(it) == SHARD);
            let copy = |instance| SavedInstance {
                map: "cave".into(),
                instance,
                made,
                kept_since: Some(made),
            };
            commit
                .transfers
                .instances
                .insert(SHARD, copies.take(count as usize).map(copy).collect());
        }
        let heirs: Vec<_> = self.actors.keys().copied().chain([ClusterNodeId(1)]).collect();
        for lease in LEASES {
            if (leases.contains(&lease) || self.errs()) && self.random.chance(10) {
                commit.transfers.releases.insert(lease, self.pick(&heirs));
            }
        }
        commit.transfers.wants_ids = self.random.chance(10);
        commit
    }

    /// The store's own cluster state leaves out those that have lapsed, as a join would.
    fn compare_rolls(&mut self) {
        let mut model = self.model.clone();
        let visitor = model.join(candidate(Role::Gateway, 0), self.now).node;
        model.leave(visitor);
        let (mut found, expected) =
            (block_on(self.store.cluster_state()).unwrap(), model.cluster_state(self.now));
        self.align(&mut found, &expected);
        self.agree("cluster state", found, expected);
    }

    fn compare_cuts(&self) {
        self.agree("cut", whole(self.store.cut()), self.model.image().entries().collect());
    }

    /// Compares two outcomes. A node that hears of its expulsion may try again before it goes.
    fn settle<T: Debug + PartialEq>(
        &mut self,
        node: ClusterNodeId,
        call: impl Debug,
        found: Result<T, StoreError>,
        expected: Result<T, StoreError>,
    ) -> Option<T> {
        let [a, b] = [&found, &expected].map(|it| it.as_ref().map_err(ToString::to_string));
        self.agree((node, call), a, b);
        match expected {
            Ok(outcome) => return Some(outcome),
            Err(StoreError::NotLeaseOwner(_)) => _ = self.seen.insert("not the owner"),
            Err(_) if self.random.chance(50) => _ = self.actors.remove(&node),
            Err(_) => _ = self.seen.insert("expelled"),
        }
        // PostgreSQL sends an error before it rolls back. To expel the node in between would close its connection.
        let busy = "select pid from pg_stat_activity where datname = current_database()
            and application_name like 'zonecast node %' and xact_start is not null";
        until("the refused call has let go of its locks", || self.session.run(busy).is_empty());
        None
    }

    #[track_caller]
    fn agree<T: Debug + PartialEq>(&self, call: impl Debug, postgres: T, model: T) {
        assert_eq!(postgres, model, "FIRST_SEED={}, step {}: {call:?}", self.seed, self.steps);
    }

    fn align(&self, found: &mut ClusterState, expected: &ClusterState) {
        if let (Some(found), Some(expected)) = (&mut found.clock, expected.clock) {
            *found = self.without_real_time(*found, expected);
        }
    }

    fn without_real_time(&self, found: Duration, expected: Duration) -> Duration {
        let is_near = (expected..=expected + self.started.elapsed()).contains(&found);
        if is_near { expected } else { found }
    }

    fn errs(&mut self) -> bool {
        self.random.chance(6)
    }

    fn below(&mut self, limit: usize) -> u64 {
        below(&mut self.random, limit) as u64
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[below(&mut self.random, choices.len())]
    }

    fn any_lease(&mut self) -> LeaseId {
        if self.errs() { UNLISTED } else { self.pick(&LEASES) }
    }

    /// A few are negative as a `bigint`.
    fn any_entity(&mut self) -> EntityId {
        EntityId(self.below(30).wrapping_sub(4))
    }
}
