//! A lease has one owner, whatever the other nodes do or fail to do.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use zonecast_persistence::{Store, StoreError};
use zonecast_protocol::cluster::{Candidate, ClusterNodeId, LeaseId, Role};

use super::cluster::*;
use super::server::{Database, connect, until};
use crate::support::*;

fn founded() -> Database {
    let database = Database::create();
    set_up(&database.store());
    database
}

/// Makes it a day since the node last sent a heartbeat.
fn time_out(database: &Database, node: ClusterNodeId) {
    let sql = "update zonecast.nodes set beat_at = beat_at - interval '1 day' where id";
    database.session().run(&format!("{sql} = {node}"));
}

#[test]
fn nodes_that_join_at_once_share_an_era_and_nothing_else() {
    let database = founded();
    let join = |_| block_on(database.store().join(candidate(Role::World, FINGERPRINT))).unwrap().0;
    let members = at_once(6, join);
    let distinct = |of: fn(&_) -> u64| members.iter().map(of).collect::<BTreeSet<_>>().len();
    assert_eq!(distinct(|it| it.node.0), 6);
    assert_eq!(distinct(|it| it.slot), 6);
    assert_eq!(distinct(|it| it.meta.id_limit), 6);
    assert_eq!(distinct(|it| it.era.0), 1);
}

#[test]
fn nodes_that_race_for_a_lease_have_one_winner() {
    let database = founded();
    let store = database.store();
    let mut worlds = at_once(6, |_| World::join(&database.store()));
    let mut vacant = LEASES.to_vec();
    // In each round after the first, they also race to expel the last winner.
    while worlds.len() > 1 {
        let mut granted: Vec<_> = worlds.iter().map(|_| Vec::new()).collect();
        until("every lease is taken", || {
            let outcomes = at_once(worlds.len(), |index| {
                worlds[index].claim(&LEASES).unwrap();
                worlds[index].exchange(None).unwrap().granted
            });
            granted.iter_mut().zip(outcomes).for_each(|(all, new)| all.extend(new));
            granted.concat().len() >= vacant.len()
        });
        let (cluster_state, mut all) = (block_on(store.cluster_state()).unwrap(), granted.concat());
        all.sort();
        assert_eq!(all, vacant);
        for (world, leases) in worlds.iter().zip(&granted) {
            assert!(
                leases.iter().all(|lease| cluster_state.leases[lease].owner == Some(world.node))
            );
        }
        let winner = worlds.remove(granted.iter().position(|it| !it.is_empty()).unwrap()).node;
        vacant = LEASES
            .into_iter()
            .filter(|it| cluster_state.leases[it].owner == Some(winner))
            .collect();
        time_out(&database, winner);
    }
}

#[test]
fn a_node_that_stops_beating_is_expelled_and_its_commit_refused() {
    let store = founded().store();
    let lease = Duration::from_secs(1);
    let brief = Candidate { lease, ..candidate(Role::World, FINGERPRINT) };
    let (heir, paused) = (World::join(&store), World::join_as(&store, brief).unwrap());
    let last_heartbeat = Instant::now();
    paused.take_over(100);
    until("it is expelled", || heir.claim(&[]).unwrap().nodes.len() == 1);
    assert!(last_heartbeat.elapsed() >= lease);

    for error in [paused.save(0).err(), paused.exchange(None).err(), paused.claim(&[]).err()] {
        assert!(matches!(error, Some(StoreError::Expelled(node)) if node == paused.node));
    }
    heir.take_over(100);
}

#[test]
fn a_dead_node_is_expelled_although_the_clock_has_been_set_back() {
    let database = founded();
    let store = database.store();
    let brief = Candidate { lease: Duration::from_secs(1), ..candidate(Role::World, FINGERPRINT) };
    let (heir, _dead) = (World::join(&store), World::join_as(&store, brief).unwrap());
    database.session().run("update zonecast.nodes set beat_at = beat_at + interval '1 day'");
    until("it is expelled", || heir.claim(&[]).unwrap().nodes.len() == 1);
}

#[test]
fn a_node_that_leaves_expels_nobody() {
    let database = founded();
    let (late, leaver) = (World::join(&database.store()), World::join(&database.store()));
    time_out(&database, late.node);
    block_on(leaver.session.leave()).unwrap();
    assert_eq!(late.claim(&[]).unwrap().nodes.len(), 1);
}

/// Relays `count` connections to `address`. Once the flag is set it stops short of the end of the next call,
/// so the server does the work and then waits, with its locks, as it would for a frozen client.
fn relay(address: &'static str, count: usize) -> (String, Arc<AtomicBool>) {
    const SYNC: &[u8] = b"S\0\0\0\x04";
    let (listener, stall) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::default());
    let handles = (listener.local_addr().unwrap().to_string(), Arc::<AtomicBool>::clone(&stall));
    thread::spawn(move || {
        for near in listener.incoming().take(count) {
            let (mut near, mut far) = (near.unwrap(), TcpStream::connect(address).unwrap());
            [&near, &far].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
            let (mut from, mut to) = (far.try_clone().unwrap(), near.try_clone().unwrap());
            thread::spawn(move || {
                _ = io::copy(&mut from, &mut to);
                _ = to.shutdown(Shutdown::Both);
            });
            let (stall, mut buffer) = (stall.clone(), vec![0; 1 << 16]);
            thread::spawn(move || {
                let mut end = None;
                while let Ok(length @ 1..) = near.read(&mut buffer) {
                    let bytes = &buffer[..length];
                    if end.is_none() {
                        let first = bytes.windows(SYNC.len()).position(|it| it == SYNC);
                        end = first.filter(|_| stall.load(Ordering::SeqCst));
                        _ = far.write_all(&bytes[..end.unwrap_or(length)]);
                    }
                }
                _ = far.shutdown(Shutdown::Both);
            });
        }
    });
    handles
}

/// Has a world with the global shard stall within `call`, and then `succeed` find another to take them.
fn stall_within(
    call: impl Fn(&World) -> Option<StoreError> + Sync,
    succeed: impl FnOnce(&Database, &World) -> World,
) {
    let database = founded();
    // Two for the store as it connects, and three for the session.
    let (address, stall) = relay(database.address, 5);
    let frozen = World::join(&connect(&database.url.replace(database.address, &address)).unwrap());
    frozen.take_over(100);
    stall.store(true, Ordering::SeqCst);
    thread::scope(|scope| {
        let (stalled, session) = (scope.spawn(|| call(&frozen)), database.session());
        let sql = "select 1 from pg_stat_activity
            where datname = current_database() and backend_xid is not null and wait_event = 'ClientRead'";
        until("it has stalled", || !session.run(sql).is_empty());
        let since = Instant::now();
        succeed(&database, &frozen).take_over(100);
        // The server's own limit on an idle transaction is 10 s.
        assert!(since.elapsed() < Duration::from_secs(8));
        assert!(stalled.join().unwrap().unwrap().is_transient());
    });
}

#[test]
fn a_node_that_stalls_within_a_commit_does_not_hold_up_its_expulsion() {
    let succeed = |database: &Database, frozen: &World| {
        let heir = World::join(&database.store());
        time_out(database, frozen.node);
        until("it is expelled", || heir.claim(&[]).unwrap().nodes.len() == 1);
        heir
    };
    stall_within(|world| world.save(0).err(), succeed);
}

#[test]
fn a_node_that_stalls_while_it_takes_ids_does_not_keep_others_from_joining() {
    let mut commit = saving(2, [record(1, 0)]);
    commit.transfers.wants_ids = true;
    let succeed = |database: &Database, frozen: &World| {
        time_out(database, frozen.node);
        World::join(&database.store())
    };
    stall_within(|world| world.exchange(Some(commit.clone())).err(), succeed);
}

#[test]
fn a_node_that_stalls_within_a_heartbeat_can_join_again() {
    let succeed = |database: &Database, frozen: &World| frozen.rejoin(&database.store()).unwrap();
    stall_within(|world| world.claim(&[LeaseId::ROOMS]).err(), succeed);
}

#[test]
fn of_worlds_that_start_together_one_prepares_the_store() {
    let database = Database::create();
    let start = |_| {
        let store = database.store();
        let setup = block_on(store.lock_for_setup(FINGERPRINT)).unwrap();
        let is_setup_holder = setup.is_some();
        if let Some(setup) = setup {
            block_on(store.commit(saving(1, []))).unwrap();
            block_on(setup.finish(&LEASES)).unwrap();
        }
        World::join(&store);
        usize::from(is_setup_holder)
    };
    assert_eq!(at_once(4, start).iter().sum::<usize>(), 1);
}

#[test]
fn another_fingerprint_and_plain_commits_are_refused_while_worlds_run() {
    let database = founded();
    let (store, other) = (database.store(), FINGERPRINT + 1);
    let join = |role, fingerprint| World::join_as(&store, candidate(role, fingerprint));
    let (world, _gateway) = (World::join(&store), join(Role::Gateway, other).unwrap());
    for error in
        [block_on(store.lock_for_setup(other)).unwrap_err(), join(Role::World, other).unwrap_err()]
    {
        assert!(matches!(error, StoreError::OtherFingerprint { .. }) && !error.is_transient());
    }
    let refusal = block_on(store.commit(saving(2, [record(1, 0)])));
    assert!(matches!(refusal, Err(StoreError::ClusterRunning { .. })));

    time_out(&database, world.node);
    assert!(matches!(join(Role::World, other), Err(StoreError::NotSetUp { .. })));
    block_on(block_on(store.lock_for_setup(other)).unwrap().unwrap().finish(&LEASES)).unwrap();
    join(Role::World, other).unwrap().take_over(100);
    assert!(matches!(join(Role::World, FINGERPRINT), Err(StoreError::OtherFingerprint { .. })));
}
