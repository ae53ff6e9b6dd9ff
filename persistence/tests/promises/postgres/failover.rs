//! A database that comes back without commits that it acknowledged.

use zonecast_persistence::{Store, StoreError};
use zonecast_protocol::cluster::Role;

use super::cluster::*;
use super::server::{Database, Server, connect};
use crate::support::*;

#[test]
fn a_standby_that_was_behind_takes_no_world_until_the_loss_is_accepted() {
    let primary = Server::start();
    let standby = primary.standby();
    let url = format!("postgres://postgres@{},{}/postgres", primary.address, standby.address);
    let store = connect(&url).unwrap();
    set_up(&store);
    let world = World::join(&store);
    world.take_over(100);
    world.save(5).unwrap();
    assert!(!block_on(store.accept_loss()).unwrap());

    primary.configure(&["synchronous_standby_names = ''"]);
    standby.order("stop");
    world.exchange(Some(saving(3, [record(1, 6)]))).unwrap();
    primary.order("kill");
    standby.order("start");
    standby.order("promote");

    // A process that has no receipt gets in first, and commits a later tick.
    let unaware_store = connect(&url).unwrap();
    let unaware = world.rejoin(&unaware_store).unwrap();
    unaware.take_over(5);
    unaware.exchange(Some(saving(9, [record(1, 4)]))).unwrap();

    let is_lost = |it| matches!(it, Err(StoreError::LostCommits { tick: 3, .. }));
    assert!(is_lost(world.rejoin(&store)));
    assert!(matches!(unaware.save(0), Err(StoreError::Expelled(_))));
    assert!(is_lost(unaware.rejoin(&unaware_store)));
    block_on(store.join(candidate(Role::Gateway, 0)))
        .expect("gateways go on holding their players");

    assert!(block_on(store.accept_loss()).unwrap());
    let setup = block_on(store.lock_for_setup(FINGERPRINT)).unwrap().unwrap();
    block_on(setup.finish(&LEASES)).unwrap();
    let again = world.rejoin(&store).unwrap();
    again.take_over(4);
    assert!(again.node.0 > unaware.node.0 + 1_000);
}

#[test]
fn a_receipt_holds_long_after_its_node_has_gone_and_means_nothing_to_another_store() {
    let (ours, theirs) = (Database::create(), Database::create());
    let store = ours.store();
    set_up(&store);
    let world = World::join(&store);
    world.take_over(100);
    world.save(5).unwrap();
    block_on(world.session.leave()).unwrap();
    block_on(store.commit(saving(3, []))).unwrap();

    for database in [ours, theirs] {
        let later = database.store();
        later.set_receipt(store.receipt().unwrap());
        set_up(&later);
        World::join(&later).take_over(100);
    }
}
