//! A character is alive once, and belongs to whoever logged in last.

use zonecast::client::{Close, Event, Options, Session, Status};

use crate::game::Act;
use crate::harness::{Setup, Sim, at, ms, seconds};

#[test]
fn two_logins_at_once_leave_one_session_one_character_and_one_purse() {
    for seed in 0..100 {
        let mut sim = Sim::new(Setup {
            seed,
            gateways: 2,
            disk_delay: ms(seed % 4 * 40),
            ..Setup::lagging(20, 100)
        });
        let (first, bank) = (sim.log_in(Options::guest("Ada")), sim.log_in(Options::guest("Bank")));
        let (id, bank_id) = (sim.id(first), sim.id(bank));
        sim.log_out(first);
        if seed % 2 == 0 {
            sim.until(|sim| !sim.truth.bodies.contains_key(&id));
        }
        let twins = [sim.twin(first), sim.twin(first)];
        twins.iter().for_each(|&twin| _ = sim[twin].call(&Act::Give(bank_id, 100)));
        sim.run(seconds(2));

        let (winners, losers): (Vec<_>, Vec<_>) =
            twins.into_iter().partition(|&twin| sim[twin].status() == Status::Playing);
        assert_eq!(winners.len(), 1);
        assert_eq!(sim.players[losers[0].0].closed_with.as_ref().unwrap().code, Close::REPLACED);
        assert_eq!((sim.id(winners[0]), sim.gold(winners[0]), sim.gold(bank)), (id, 0, 200));
        assert_eq!(sim.truth.bodies.len(), 2);
    }
}

#[test]
fn resuming_before_the_old_socket_closes_keeps_the_character() {
    let mut sim = Sim::new(Setup::default());
    let (ada, watcher) = (sim.join(at(30, 30)), sim.join(at(35, 30)));
    let id = sim.id(ada);
    let old = sim.abandon_connection(ada);
    sim.run(seconds(1));
    sim.tell_gateway_closed(0, old);
    sim.players[watcher.0].events.clear();
    sim.run(seconds(10));

    assert_eq!(
        (sim[ada].status(), sim.id(ada), sim.players[ada.0].connections),
        (Status::Playing, id, 2)
    );
    assert_eq!((sim.shown(watcher), sim.count(watcher, &Event::Left(id))), (vec![id], 0));
}

#[test]
fn a_forgotten_tab_cannot_take_the_character_back() {
    let mut sim = Sim::new(Setup::default());
    let old = sim.join(at(30, 30));
    sim.drop_connection(old);
    sim.players[old.0].up.stalled_until = sim.now + seconds(2);
    let new = sim.twin(old);
    sim.run(seconds(3));
    assert_eq!(sim.players[old.0].closed_with.as_ref().unwrap().code, Close::REPLACED);
    assert_eq!((sim[new].status(), sim[new].stats().welcomes), (Status::Playing, 1));
}

#[test]
fn a_token_that_was_never_issued_opens_nothing() {
    let mut sim = Sim::new(Setup::default());
    let stranger = sim.arrive(Session::new(Options::token("0".repeat(32))));
    sim.run(seconds(1));
    assert_eq!(sim.players[stranger.0].closed_with.as_ref().unwrap().code, Close::UNKNOWN_TOKEN);
    assert!(sim.disk.entities.is_empty());
}

#[test]
fn a_character_lingers_after_its_player_leaves_then_goes_offline() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let id = sim.id(ada);
    sim.log_out(ada);
    let lingered = sim.until(|sim| !sim.truth.bodies.contains_key(&id));
    assert!((ms(5000)..=ms(5100)).contains(&lingered), "{lingered:?}");
}

#[test]
fn a_guest_who_arrives_as_the_world_dies_gets_one_character() {
    for seed in 0..40 {
        let mut sim = Sim::new(Setup { seed, disk_delay: ms(60), ..Setup::default() });
        let ada = sim.arrive(Session::new(Options::guest("Ada")));
        sim.run(ms(seed * 5));
        sim.restart_world();
        sim.run(seconds(1));
        assert_eq!(sim.disk.entities.keys().collect::<Vec<_>>(), [&sim.id(ada)]);
        let again = sim.twin(ada);
        sim.until_playing(again);
    }
}
