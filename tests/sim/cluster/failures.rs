//! What each failure costs, on a clock that makes the figures exact.

use std::time::Duration;

use zonecast::client::Status;
use zonecast::{IVec2, Map};

use super::two_worlds;
use crate::game::{Act, Dummy};
use crate::harness::{LEASE, Setup, Sim, Who, at, distance, ms, seconds};
use crate::trading::half_confirmed_trade;

/// Three worlds, and a player in each of the sixteen zones.
fn populated_cluster(seed: u64) -> (Sim, Vec<Who>) {
    let mut map = Map::new("field", at(256, 256));
    let middles = (0..16).map(|zone| at(zone % 4 * 64 + 32, zone / 4 * 64 + 32));
    middles
        .clone()
        .for_each(|it| (0..40).for_each(|_| _ = map.place(Dummy::default(), it + 9_000)));
    let mut sim = Sim::new(Setup { seed, map, worlds: 3, gateways: 2, ..Setup::default() });
    let players = middles.map(|middle| sim.join(middle)).collect();
    (sim, players)
}

/// Has everyone make one call after another for a while. Returns the longest wait for a reply.
fn longest_wait(sim: &mut Sim, players: &[Who], span: Duration) -> Duration {
    let gold: Vec<_> = players.iter().map(|&who| sim.gold(who)).collect();
    let mut calls: Vec<_> =
        players.iter().map(|&who| (sim[who].call(&Act::Gain(1)), sim.now, 1)).collect();
    let mut longest = Duration::ZERO;
    sim.watch(span, |sim| {
        for (&who, (ticket, since, count)) in players.iter().zip(&mut calls) {
            longest = longest.max(sim.now - *since);
            if sim.reply_to(who, *ticket).is_some_and(|reply| reply.is_ok()) {
                sim.players[who.0].events.clear();
                (*ticket, *since, *count) = (sim[who].call(&Act::Gain(1)), sim.now, *count + 1);
            }
        }
    });
    sim.run(seconds(1));
    for ((&who, gold), (.., count)) in players.iter().zip(gold).zip(calls) {
        assert_eq!((sim.gold(who), sim.players[who.0].connections), (gold + count, 1));
    }
    longest
}

#[test]
fn a_dead_worlds_zones_are_playing_within_five_seconds_on_the_same_connections() {
    for victim in 0..3 {
        let (mut sim, players) = populated_cluster(victim as u64);
        sim.machine(victim).kill();
        let longest = longest_wait(&mut sim, &players, seconds(7));
        assert!((LEASE - ms(250)..seconds(4)).contains(&longest), "{longest:?}");
        assert_eq!(sim.truth.bodies.len(), 16 * 41);
    }
}

#[test]
fn draining_a_world_and_adding_one_hold_nobody_up_for_long() {
    let (mut sim, players) = populated_cluster(1);
    let welcomes = |sim: &Sim| players.iter().map(|&who| sim[who].stats().welcomes).sum::<u64>();
    for index in 0..3 {
        for is_draining in [true, false] {
            (sim.machine(index).is_draining, sim.machine(index).is_up) = (is_draining, true);
            let longest = longest_wait(&mut sim, &players, seconds(3));
            assert!(longest <= ms(250), "{longest:?}");
            let has_any =
                sim.cluster_state().leases.keys().any(|&it| sim.holder(it) == Some(index));
            assert_eq!((sim.machine(index).is_up, has_any), (!is_draining, !is_draining));
        }
    }
    assert_eq!(welcomes(&sim), 16);
}

#[test]
fn a_world_that_wakes_after_its_lease_can_neither_write_nor_acknowledge() {
    let mut sim = two_worlds(Setup { disk_delay: ms(200), ..Setup::default() });
    let ada = sim.join(at(200, 30));
    let (id, ticket) = (sim.id(ada), sim[ada].call(&Act::Gain(5)));
    sim.until(|sim| sim.is_committing(1, id));
    sim.machine(1).paused_until = sim.now + seconds(8);
    assert!(sim.await_reply(ada, ticket).is_ok());
    sim.order(ada, Act::Gain(1));
    assert_eq!(sim.cluster().fenced, 0);

    sim.run(seconds(8));
    sim.settle();
    assert_eq!((sim.cluster().fenced, sim.gold(ada), sim.disk.gold(id)), (1, 106, 106));
    assert_eq!(sim.hosts_of(id), [1]);
}

#[test]
fn while_the_store_is_away_nothing_is_acknowledged_and_then_play_resumes() {
    let mut sim = two_worlds(Setup::default());
    let (ada, bo) = (sim.join(at(120, 30)), sim.join(at(140, 30)));
    sim.cluster().store_away_until = sim.now + seconds(30);
    let gift = Act::Give(sim.id(bo), 10);
    let ticket = sim[ada].call(&gift);
    sim.run(seconds(29));
    assert_eq!((sim.reply_to(ada, ticket), sim[ada].status()), (None, Status::Waiting));

    assert!(sim.await_reply(ada, ticket).is_ok());
    sim.run(seconds(3));
    assert_eq!(
        [ada, bo].map(|who| (sim.gold(who), sim.players[who.0].connections)),
        [(90, 1), (110, 1)]
    );
}

#[test]
fn worlds_that_cannot_reach_each_other_still_pass_mail_and_walkers_but_not_shots() {
    let mut sim = two_worlds(Setup::default());
    let (ada, bo) = (sim.join(at(126, 30)), sim.join(at(140, 30)));
    sim.machine(0).cut_from_peers_until = sim.now + seconds(8);
    sim.run(seconds(2));
    assert_eq!(sim.ask::<Option<u64>>(ada, Act::Ray(at(140, 30))), None);
    sim.order(ada, Act::Give(sim.id(bo), 10));
    sim[bo].steer(IVec2::new(-1000, 0));
    sim.until(|sim| sim.hosts_of(sim.id(bo)) == [0]);
    sim[bo].steer(IVec2::new(1000, 0));
    sim.run(seconds(2));
    sim[bo].steer(IVec2::ZERO);

    sim.run(seconds(3));
    assert_eq!(sim.ask::<Option<u64>>(ada, Act::Ray(sim.position(bo))), Some(sim.id(bo).0));
    assert_eq!((sim.gold(bo), sim.hosts_of(sim.id(bo))), (110, vec![1]));
}

#[test]
fn a_cluster_that_is_stopped_whole_starts_again_with_everything() {
    let mut sim = two_worlds(Setup::default());
    let ada = sim.join(at(140, 30));
    let dummy = sim.spawn(ada, at(120, 30), Act::Note("rung".into()).after(6_000));
    (0..2).for_each(|index| sim.machine(index).is_draining = true);
    sim.until(|sim| sim.cluster_state().nodes.is_empty());
    sim.run(seconds(60));
    sim.start_world().unwrap();

    sim.until_back(ada);
    sim.settle();
    assert_eq!(
        (distance(sim.position(ada), at(140, 30)), sim.note(ada, dummy).unwrap()),
        (0, "".into())
    );
    sim.until(|sim| sim.note(ada, dummy).unwrap() == "rung");
}

#[test]
fn an_open_trade_outlasts_the_death_of_every_world_at_any_moment() {
    for tick in 0..45 {
        let (mut sim, buyer, seller) =
            half_confirmed_trade(Setup { worlds: 2, ..Setup::default() }, true);
        sim.run(ms(50 * tick));
        sim.order(buyer, Act::Gain(0));
        (0..2).for_each(|index| sim.machine(index).kill());
        sim.run(2 * LEASE);
        sim.start_world().unwrap();
        sim.until_back(buyer);
        sim.run(seconds(3));
        assert!([buyer, seller].iter().all(|&who| sim.window(who).table.is_some()), "tick {tick}");
    }
}

#[test]
fn a_world_that_is_restarted_at_once_holds_up_only_its_own_zones() {
    for (victim, address) in
        [(0, "world0"), (2, "world2"), (0, "world9"), (1, "world"), (2, "world0a")]
    {
        let (mut sim, mut players) = populated_cluster(1);
        players.retain(|&who| sim.holder_at(sim.position(who)) != Some(victim));
        sim.machine(victim).kill();
        (sim.machine(victim).is_up, sim.machine(victim).address) = (true, address.into());
        let longest = longest_wait(&mut sim, &players, seconds(6));
        assert!(longest <= ms(250), "{longest:?} with {address}");
    }
}
