//! The tables make themselves, and an older release leaves a newer one's alone.

use zonecast_persistence::{Store, StoreError};
use zonecast_protocol::saved::FORMAT;

use super::cluster::*;
use super::server::{Database, connect};
use crate::support::*;

#[test]
fn processes_that_start_together_make_one_schema() {
    let database = Database::create();
    let stores = at_once(8, |_| database.store());
    assert_eq!(database.session().run("select count(*) from zonecast.version"), ["1"]);
    set_up(&stores[0]);
    World::join(&stores[7]).take_over(100);
}

#[test]
fn a_newer_schema_or_format_is_refused_and_left_as_it_is() {
    let database = Database::create();
    let (store, session) = (database.store(), database.session());
    for column in ["schema", "format"] {
        session.run(&format!("update zonecast.version set {column} = {column} + 1"));
        for error in [connect(&database.url).err(), store.cut().next().unwrap().err()] {
            let Some(StoreError::NewerSchema { what, found, known, .. }) = error else {
                panic!("{error:?}")
            };
            assert_eq!((what, found), (column, known + 1));
        }
        session.run(&format!("update zonecast.version set {column} = {column} - 1"));
    }
    assert_eq!(session.run("select format from zonecast.version"), [FORMAT.to_string()]);
    assert_eq!(whole(database.store().cut()), []);
}

#[test]
fn a_role_needs_nothing_but_a_schema_of_its_own() {
    let database = Database::create();
    let (session, url) = (database.session(), database.url.replace("postgres@", "modest@"));
    session.run("create role modest login");
    let refusal = connect(&url).unwrap_err();
    assert!(refusal.to_string().contains("permission denied") && !refusal.is_transient());

    session.run("create schema zonecast authorization modest");
    let store = connect(&url).unwrap();
    set_up(&store);
    let world = World::join(&store);
    world.take_over(100);
    world.save(5).unwrap();
    world.rejoin(&store).unwrap().take_over(5);
}

#[test]
fn an_older_schema_is_left_as_it_is_while_worlds_run_on_it() {
    let database = Database::create();
    let (store, session) = (database.store(), database.session());
    set_up(&store);
    let _world = World::join(&store);
    session
        .run("update zonecast.nodes set lease = '1 hour'; update zonecast.version set schema = 4");
    assert!(connect(&database.url).unwrap_err().to_string().contains("stop them first"));
    assert_eq!(session.run("select schema from zonecast.version"), ["4"]);
}
