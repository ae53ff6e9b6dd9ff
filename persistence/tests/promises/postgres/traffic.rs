//! Worlds that all commit at once lose nothing between them.

use std::collections::{BTreeMap, BTreeSet};

use zonecast_maths::Random;
use zonecast_persistence::{Commit, Store};
use zonecast_protocol::cluster::{ClusterNodeId, HandoffState, LeaseId, Placement};
use zonecast_protocol::saved::{EnvelopeId, Record, SavedEntry};
use zonecast_protocol::{EntityId, Raw, Tick};

use super::cluster::*;
use super::server::{Database, until};
use crate::support::*;

const WORLDS: usize = 4;
const ENTITIES: usize = 12;

fn gold(record: &Record) -> u64 {
    record.state.decode::<BTreeMap<String, u64>>().unwrap()["gold"]
}

/// None is a character.
fn any_entity(random: &mut Random) -> EntityId {
    EntityId(below(random, ENTITIES) as u64 * 2 + 1)
}

struct Trader {
    world: World,
    leases: BTreeSet<LeaseId>,
    purses: BTreeMap<EntityId, (LeaseId, u64)>,
    /// Each is worth one gold.
    mail: Vec<(EnvelopeId, EntityId)>,
}

impl Trader {
    /// Opens its mail. With `random`, it also pays somebody, and gives away an entity or a lease.
    fn turn(&mut self, tick: u64, random: Option<(&mut Random, &[ClusterNodeId])>) {
        let mut commit = Commit::new(meta(tick));
        for (id, to) in self.mail.drain(..) {
            self.purses.get_mut(&to).expect("mail comes to its recipient's world").1 += 1;
            commit.envelopes.insert(id, None);
        }
        if let Some((random, nodes)) = random {
            let (payer, id) = (any_entity(random), EnvelopeId(tick << 10 | self.world.node.0));
            if let Some((_, gold)) = self.purses.get_mut(&payer) {
                *gold -= 1;
                commit.envelopes.insert(id, Some(envelope(any_entity(random).0, 1)));
                commit.transfers.posted.insert(id);
            }
            let (leaver, lease) = (any_entity(random), LEASES[below(random, LEASES.len())]);
            if self.purses.contains_key(&leaver) {
                let handoff = HandoffState { tick: Tick(tick), contents: Raw::of(&()) };
                commit.transfers.placements.insert(leaver, Placement::Sent(lease, handoff));
            } else if self.leases.remove(&lease) {
                commit.transfers.releases.insert(lease, nodes[below(random, nodes.len())]);
            }
        }
        commit.entities =
            self.purses.iter().map(|(&id, it)| (id, Some(record(id.0, it.1)))).collect();
        let sent = &commit.transfers.placements;
        self.purses.retain(|id, (lease, _)| self.leases.contains(lease) && !sent.contains_key(id));

        let delivery = self.world.exchange(Some(commit)).unwrap();
        assert_eq!(delivery.orphans, []);
        self.leases.extend(delivery.granted);
        for arrival in delivery.arrivals {
            let purse = (arrival.lease, gold(&arrival.record));
            assert_eq!(self.purses.insert(arrival.record.id, purse), None);
        }
        self.mail.extend(delivery.envelopes.iter().map(|(id, envelope)| (*id, envelope.to)));
    }
}

#[test]
fn gold_is_conserved_while_envelopes_entities_and_leases_cross() {
    let database = Database::create();
    let store = database.store();
    let records = (0..ENTITIES as u64).map(|index| record(index * 2 + 1, 1_000));
    block_on(store.commit(saving(0, records))).unwrap();
    block_on(block_on(store.lock_for_setup(FINGERPRINT)).unwrap().unwrap().finish(&LEASES))
        .unwrap();

    let mut traders = at_once(WORLDS, |index| {
        let (leases, purses, mail) = Default::default();
        let mut trader = Trader { world: World::join(&database.store()), leases, purses, mail };
        until("all have joined", || trader.world.claim(&[]).unwrap().nodes.len() == WORLDS);
        let mut random = Random::new(&[index as u64]);
        for tick in 1..=120 {
            let cluster_state = trader.world.claim(&LEASES).unwrap();
            let nodes: Vec<_> = cluster_state.nodes.iter().map(|node| node.id).collect();
            trader.turn(tick, Some((&mut random, &nodes)));
        }
        trader
    });
    // One turn to fetch what is on its way, and one to open it.
    for tick in [200, 201] {
        traders.iter_mut().for_each(|trader| trader.turn(tick, None));
    }
    assert_eq!(traders.iter().map(|trader| trader.purses.len()).sum::<usize>(), ENTITIES);
    let purses = whole(store.cut()).into_iter().skip(1).map(|entry| match entry {
        SavedEntry::Entity(record) => gold(&record),
        entry => panic!("never delivered: {entry:?}"),
    });
    assert_eq!(purses.sum::<u64>(), ENTITIES as u64 * 1_000);
}
