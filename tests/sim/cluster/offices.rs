//! Accounts and rooms are each in one world, and serve characters in all.

use zonecast::client::{Close, MatchOptions, Reason, Status};
use zonecast_protocol::account::Secret;
use zonecast_protocol::cluster::LeaseId;
use zonecast_world::{Inbound, Target, Verdict};

use super::halves;
use crate::game::Act;
use crate::harness::{Setup, at, ms, seconds};
use crate::rooms::game::{PURSE, STAKE, refereed};
use crate::rooms::table::Table;

#[test]
fn a_second_login_replaces_the_first_even_as_its_character_changes_worlds() {
    for wait in 0..30 {
        let mut sim = halves(Setup { seed: wait, disk_delay: ms(40), ..Setup::default() });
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
    for verdict in [Verdict::Kick("go".into()), Verdict::Delete] {
        let mut sim = halves(Setup::default());
        let (ada, is_deleted) = (sim.join(at(200, 30)), matches!(verdict, Verdict::Delete));
        let (id, key) = (sim.id(ada), Secret::from(sim[ada].token().unwrap()).hash());
        assert_ne!(sim.holder(LeaseId::COMMONS), sim.holder_at(at(200, 30)));
        sim.inbound().push(Inbound::Verdict(Target::Character(key), Box::new(verdict)));
        sim.until(|sim| sim[ada].status() == Status::Closed && sim.hosts_of(id).is_empty());
        sim.run(seconds(2));
        assert_eq!((sim.disk.entities.contains_key(&id), sim.disk.letters.len()), (!is_deleted, 0));
    }
}

#[test]
fn mail_waits_for_an_offline_character_through_the_death_of_the_world_with_the_accounts() {
    let mut sim = halves(Setup::default());
    let (ada, bo) = (sim.join(at(200, 30)), sim.join(at(200, 200)));
    let id = sim.id(bo);
    sim.log_out(bo);
    sim.until(|sim| sim.hosts_of(id).is_empty());
    sim.order(ada, Act::Give(id, 30));
    sim.machine(0).kill();
    let bo = sim.twin(bo);
    sim.until_playing(bo);
    sim.run(seconds(1));
    assert_eq!((sim.gold(ada), sim.gold(bo), sim.disk.letters.len()), (70, 130, 0));
}

#[test]
fn a_match_outlasts_the_other_worlds_and_is_refunded_if_its_own_dies() {
    for loses_rooms in [false, true] {
        let setup = Setup { worlds: 3, gateways: 2, ..Setup::lagging(60, 10) };
        let mut table = Table::new(refereed(), setup, 300, &[MatchOptions::default(); 2]);
        table.until_frame(20);
        let rooms = table.sim.holder(LeaseId::ROOMS).unwrap();
        (0..3)
            .filter(|&it| (it == rooms) == loses_rooms)
            .for_each(|it| table.sim.machine(it).kill());
        if loses_rooms {
            table.run(seconds(6));
            let reasons = table.hands.iter().map(|hand| table.sim.reason(hand.who));
            assert!(reasons.eq([Some(Reason::Interrupted); 2]));
            assert_eq!(table.gold(), [PURSE; 2]);
        } else {
            table.finish();
            let mut gold = table.gold();
            gold.sort();
            assert_eq!(
                (gold, table.hands[0].game.confirmed_frame()),
                (vec![PURSE - STAKE, PURSE + STAKE], 300)
            );
        }
    }
}
