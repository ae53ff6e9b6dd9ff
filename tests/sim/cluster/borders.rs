//! A zone border between two processes behaves like one inside a process.

use std::collections::BTreeSet;

use zonecast::client::Event;
use zonecast::{Audience, IVec2, Map, metres};

use super::two_worlds;
use crate::game::Act;
use crate::harness::{Network, Setup, Sim, at, ms, seconds};
use crate::trading::{SWORD, has_happened};

#[test]
fn a_walker_crosses_back_and_forth_unnoticed_by_itself_and_by_those_who_watch() {
    for seed in 0..6 {
        let mut sim = two_worlds(Setup { seed, ..Setup::lagging(seed % 3 * 75, 10) });
        let [ada, west, east] = [126, 110, 150].map(|x| sim.join(at(x, 30)));
        let (id, before, mut hosts) = (sim.id(ada), sim[ada].stats(), vec![0]);
        for way in [1000, -1000].repeat(4) {
            sim[ada].steer(IVec2::new(way, 0));
            sim.watch(seconds(1), |sim| {
                hosts.extend(
                    sim.hosts_of(id)
                        .into_iter()
                        .filter(|it| hosts.last() != Some(it))
                        .collect::<Vec<_>>(),
                );
                for watcher in [west, east] {
                    assert!(sim.error(watcher, id).unwrap() < 300, "{:?}", sim.error(watcher, id));
                }
            });
        }
        assert_eq!(hosts, [0, 1, 0, 1, 0, 1, 0, 1, 0]);
        let after = sim[ada].stats();
        assert_eq!((after.corrections, after.welcomes), (before.corrections, before.welcomes));
        assert_eq!([west, east].map(|who| sim.count(who, &Event::Left(id))), [0, 0]);
        assert!(sim.verify_recordings().unwrap() > 400);
    }
}

#[test]
fn commands_sent_while_crossing_run_once_each_and_in_order() {
    let mut sim = two_worlds(Setup { disk_delay: ms(120), ..Setup::lagging(100, 20) });
    let ada = sim.join(at(127, 30));
    let id = sim.id(ada);
    for number in 0..200 {
        sim[ada].steer(IVec2::new(if number / 20 % 2 == 0 { 1000 } else { -1000 }, 0));
        let said = Act::Emit(Audience::Player(id), number.to_string());
        sim[ada].call(&Act::All(vec![said, Act::Gain(1)]));
        sim.run(ms(40));
    }
    sim.run(seconds(2));
    assert_eq!(sim.heard(ada), Vec::from_iter((0..200).map(|it| it.to_string())));
    assert_eq!(sim.gold(ada), 300);
}

#[test]
fn a_shot_over_the_border_hits_where_the_target_is_drawn_and_misses_a_tick_ahead() {
    let mut sim = two_worlds(Setup::lagging(100, 20));
    let ada = sim.join(at(115, 64));
    // Southwards beyond the border, and then through it in each direction.
    for (from, way) in [(at(140, 50), IVec2::Y), (at(138, 80), -IVec2::X), (at(118, 80), IVec2::X)]
    {
        let run =
            vec![Act::Shape { speed: metres(20), radius: 400, hittable: true }, Act::Walk(way)];
        let target = sim.spawn(ada, from - way * metres(10), Act::All(run));
        sim.run(ms(600));
        let mut shots = Vec::new();
        for ahead in [0, 1000].repeat(30) {
            let aim = sim.drawn(ada, target).unwrap() + way * ahead;
            shots.push((sim[ada].ask(&Act::Circle(aim, 100)), ahead == 0));
            sim.run(ms(15));
        }
        for (ticket, hits) in shots {
            let found: Vec<_> = sim.await_reply(ada, ticket).unwrap().decode().unwrap();
            assert_eq!(found.contains(&target), hits, "from {from}");
        }
    }
}

#[test]
fn a_strike_and_a_signal_reach_their_target_in_the_other_world() {
    let mut sim = two_worlds(Setup::default());
    let (ada, bo) = (sim.join(at(120, 30)), sim.join(at(135, 30)));
    sim[ada].send(&Act::Strike(at(135, 30)));
    sim.until(|sim| sim.note(ada, sim.id(bo)).is_some_and(|note| note == "struck"));
    let far = sim.join(at(250, 250));
    sim.order(ada, Act::Signal(sim.id(far), Box::new(Act::Gain(1))));
    sim.until(|sim| sim.gold(far) == 101);
}

#[test]
fn two_players_trade_over_the_border() {
    let mut sim = two_worlds(Setup::lagging(60, 10));
    let (buyer, seller) = (sim.join(at(126, 30)), sim.join(at(130, 30)));
    sim.order(buyer, Act::offer(sim.id(seller), 100, []));
    sim.order(seller, Act::All(vec![Act::Get(SWORD), Act::offer(sim.id(buyer), 0, [SWORD])]));
    for who in [buyer, seller] {
        sim.until(|sim| sim.confirmation(who).is_some());
        sim.order(who, sim.confirmation(who).unwrap());
    }
    sim.run(seconds(1));
    assert!(has_happened(&sim, buyer, seller));
}

#[test]
fn what_is_said_reaches_its_audience_in_any_world_once() {
    let mut sim = two_worlds(Setup::default());
    let [ada, near, far] = [at(120, 30), at(140, 30), at(250, 250)].map(|it| sim.join(it));
    let audiences =
        [Audience::Near(at(120, 30)), Audience::Player(sim.id(far)), Audience::Everyone];
    for (audience, text) in audiences.into_iter().zip(["near", "far", "all"]) {
        sim.order(ada, Act::Emit(audience, text.into()));
    }
    sim.run(seconds(1));
    assert_eq!([near, far].map(|who| sim.heard(who)), [["near", "all"], ["far", "all"]]);
}

#[test]
fn a_gateway_is_sent_only_the_zones_that_its_players_can_see() {
    let received_with_a_crowd_at = |place: IVec2| {
        let mut setup =
            Setup { worlds: 2, map: Map::new("plain", at(512, 256)), ..Setup::default() };
        (0..100).for_each(|_| _ = setup.map.place(crate::game::Dummy::doing(Act::Spin(1)), place));
        setup.map.start(at(30, 30));
        let mut sim = Sim::new(setup);
        sim.join(at(30, 30));
        let before = sim.cluster().routers[0].received;
        sim.run(seconds(5));
        sim.cluster().routers[0].received - before
    };
    let [near, same_world, other_world] =
        [60, 230, 400].map(|x| received_with_a_crowd_at(at(x, 30)));
    assert!(same_world.max(other_world) * 10 < near, "{near}, {same_world}, {other_world}");
}

#[test]
fn a_signal_from_afar_comes_at_most_once_to_someone_who_keeps_crossing() {
    let link = Network { round_trip: ms(20), jitter: ms(200) };
    let mut sim =
        Sim::new(Setup { worlds: 3, link, map: Map::new("road", at(576, 64)), ..Setup::default() });
    let (ada, bo) = (sim.join(at(191, 30)), sim.join(at(570, 30)));
    assert_eq!([191, 192, 570].map(|x| sim.holder_at(at(x, 30))), [0, 1, 2].map(Some));
    let id = sim.id(ada);
    for number in 0..300 {
        sim[ada].steer(IVec2::new(if number / 10 % 2 == 0 { 1000 } else { -1000 }, 0));
        sim[bo]
            .send(&Act::Signal(id, Box::new(Act::Emit(Audience::Player(id), number.to_string()))));
        sim.run(ms(50));
    }
    sim.run(seconds(1));
    let heard = sim.heard(ada);
    assert_eq!(heard.len(), BTreeSet::from_iter(&heard).len());
    assert!(heard.len() > 200, "{}", heard.len());
}

#[test]
fn a_shot_reaches_as_far_as_a_view_does() {
    let mut setup = Setup::default();
    setup.netcode.view_radius = metres(100);
    setup.tuning.reach_for(metres(100));
    let mut sim = two_worlds(setup);
    let (ada, bo) = (sim.join(at(126, 30)), sim.join(at(220, 30)));
    assert_eq!(sim.ask::<Vec<u64>>(ada, Act::Circle(at(220, 30), 100)), [sim.id(bo).0]);
}

#[test]
fn one_whose_new_world_dies_before_taking_it_comes_back_whole_on_the_right_side() {
    let mut sim = two_worlds(Setup::default());
    let ada = sim.join(at(120, 30));
    let walk = Act::All(vec![
        Act::Walk(IVec2::X),
        Act::Get(7).after(300),
        Act::Walk(IVec2::ZERO).after(1_500),
    ]);
    let dummy = sim.spawn(ada, at(125, 30), walk);
    sim.machine(1).kill();
    sim.until(|sim| sim.hosts_of(dummy).is_empty());
    sim.run(ms(100));
    assert!(sim.disk.entities[&dummy].position.x >= metres(128));
    assert_eq!((sim.disk.owners_of(7), sim.disk.entities[&dummy].timers.len()), (vec![dummy], 1));
    sim.settle();
    assert_eq!((sim.hosts_of(dummy), sim.disk.entities[&dummy].timers.len()), (vec![0], 0));
}
