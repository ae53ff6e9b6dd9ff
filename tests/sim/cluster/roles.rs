//! Accounts are in one world, and serve characters in all.

use std::collections::BTreeMap;

use zonecast::Map;
use zonecast::client::{Close, Options, Session, Status};
use zonecast_protocol::Raw;
use zonecast_protocol::account::Secret;
use zonecast_protocol::cluster::LeaseId;
use zonecast_world::{AccountInput, AccountTarget, MailInput, Moderation, WorldInput};

use super::two_worlds;

use crate::game::{Act, Dummy, kinds_with_a_bank_and_an_oracle};
use crate::harness::{Setup, Sim, at, ms, seconds};

#[test]
fn a_second_login_replaces_the_first_even_as_its_character_changes_worlds() {
    for wait in 0..30 {
        let mut sim = two_worlds(Setup { seed: wait, disk_delay: ms(40), ..Setup::default() });
        let ada = sim.join(at(30, 30));
        let id = sim.id(ada);
        sim.order(ada, Act::Teleport(at(200, 30)).after(100));
        sim.run(ms(wait * 10));
        let again = sim.twin(ada);
        sim.watch(seconds(2), |sim| assert!(sim.hosts_of(id).len() <= 1));
        assert_eq!(sim.players[ada.0].closed_with.as_ref().unwrap().code, Close::REPLACED);
        assert_eq!(
            (sim[again].status(), sim.id(again), sim.hosts_of(id)),
            (Status::Playing, id, vec![1])
        );
    }
}

#[test]
fn a_kick_and_a_deletion_reach_a_character_in_a_world_without_the_accounts() {
    for action in [Moderation::Kick("go".into()), Moderation::Delete] {
        let mut sim = two_worlds(Setup::default());
        let (ada, is_deleted) = (sim.join(at(200, 30)), matches!(action, Moderation::Delete));
        let (id, key) = (sim.id(ada), Secret::from(sim[ada].token().unwrap()).hash());
        assert_ne!(sim.holder(LeaseId::GLOBAL_SHARD), sim.holder_at(at(200, 30)));
        sim.inputs().push(WorldInput::Account(AccountInput::Moderate(
            AccountTarget::Character(key),
            Box::new(action),
        )));
        sim.until(|sim| sim[ada].status() == Status::Closed && sim.hosts_of(id).is_empty());
        sim.run(seconds(2));
        assert_eq!(
            (sim.disk.entities.contains_key(&id), sim.disk.envelopes.len()),
            (!is_deleted, 0)
        );
    }
}

#[test]
fn mail_waits_for_an_offline_character_through_the_death_of_the_world_with_the_accounts() {
    let mut sim = two_worlds(Setup::default());
    let (ada, bo) = (sim.join(at(200, 30)), sim.join(at(200, 200)));
    let id = sim.id(bo);
    sim.log_out(bo);
    sim.until(|sim| sim.hosts_of(id).is_empty());
    sim.order(ada, Act::Give(id, 30));
    sim.machine(0).kill();
    let bo = sim.twin(bo);
    sim.until_playing(bo);
    sim.run(seconds(1));
    assert_eq!((sim.gold(ada), sim.gold(bo), sim.disk.envelopes.len()), (70, 130, 0));
}

#[test]
fn no_world_runs_a_handler_before_it_knows_the_singletons() {
    for is_cut_off in [false, true] {
        let mut sim =
            two_worlds(Setup { kinds: kinds_with_a_bank_and_an_oracle, ..Setup::default() });
        let ada = sim.join(at(30, 30));
        let deposits = Act::All(
            (1..=100).map(|it| Act::Bank(Box::new(Act::Gain(1))).after(it * 100)).collect(),
        );
        [30, 200].into_iter().for_each(|x| _ = sim.spawn(ada, at(x, 30), deposits.clone()));
        sim.machine(0).kill();
        sim.machine(0).cut_from_peers_until = sim.now + seconds(if is_cut_off { 6 } else { 0 });
        sim.start_world().unwrap();
        sim.run(seconds(12));
        let banks = sim.disk.entities.values().filter(|it| &*it.kind == "bank");
        assert_eq!(Vec::from_iter(banks.map(|it| sim.disk.gold(it.id))), [200]);
        assert_eq!((sim.disk.envelopes.len(), sim.holder_at(at(30, 30))), (0, Some(0)));
    }
}

#[test]
fn requests_outlast_the_world_with_the_global_shard_and_their_limit_holds_in_every_world() {
    let mut sim = two_worlds(Setup { kinds: kinds_with_a_bank_and_an_oracle, ..Setup::default() });
    let ada = sim.join(at(200, 30));
    let accepted =
        (0..40).take_while(|_| sim.call(ada, Act::All(vec![Act::Ask; 500])).is_ok()).count();
    assert!((20..25).contains(&accepted), "{accepted}");

    sim.machine(0).kill();
    sim.settle();
    let ids: Vec<_> = sim.disk.envelopes.keys().copied().collect();
    sim.inputs().extend(
        ids.iter().map(|&id| WorldInput::Mail(MailInput::Answer(id, Raw::of(&Act::Gain(1))))),
    );
    sim.until(|sim| sim.disk.envelopes.is_empty());
    sim.order(ada, Act::Ask);
    assert_eq!(sim.gold(ada) as usize, 100 + 500 * accepted);
}

#[test]
fn a_player_in_a_private_map_keeps_it_through_a_drain_and_a_death_and_comes_out_again() {
    let mut crypt = Map::new("crypt", at(40, 40));
    crypt.private().start(at(5, 5)).place(Dummy::default(), at(9, 9));
    let mut sim = Sim::new(Setup {
        worlds: 3,
        other_maps: vec![crypt],
        keyframe_ticks: Some(40),
        ..Setup::default()
    });
    let ada = sim.join(at(200, 200));
    sim.order(ada, Act::Travel("crypt".into()));
    sim.run(seconds(1));
    let [npc] = sim.shown(ada)[..] else { panic!("{:?}", sim.shown(ada)) };
    for is_killed in [false, true] {
        let [host] = sim.hosts_of(npc)[..] else { panic!("it is in one world") };
        sim.machine(host).is_draining = true;
        is_killed.then(|| sim.machine(host).kill());
        sim.settle();
        assert_ne!(sim.hosts_of(npc), [host]);
        assert_eq!(
            (&*sim[ada].terrain().unwrap().layout().name, sim.shown(ada)),
            ("crypt", vec![npc])
        );
    }
    sim.order(ada, Act::Travel("field".into()));
    sim.run(seconds(65));
    assert_eq!(
        (&*sim[ada].terrain().unwrap().layout().name, sim.disk.entities.len()),
        ("field", 1)
    );
    sim.verify_recordings().unwrap();
}

#[test]
fn a_character_that_cannot_be_read_costs_only_its_own_login() {
    let mut alone = Sim::new(Setup::default());
    let ada = alone.join(at(30, 30));
    let (id, token) = (alone.id(ada), alone[ada].token().unwrap().to_owned());
    let (mut sim, mut image) = (two_worlds(Setup::default()), alone.disk.0.clone());
    image.entities.get_mut(&id).unwrap().state = Raw::of(&BTreeMap::from([("gold", "plenty")]));
    sim.replace_store(image);

    let ada = sim.arrive(Session::new(Options::token(token)));
    sim.until(|sim| sim.players[ada.0].closed_with.is_some());
    assert!(sim.players[ada.0].closed_with.as_ref().unwrap().reason.contains("cannot be loaded"));
    sim.join(at(30, 30));
}
