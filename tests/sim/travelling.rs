//! A character goes to another map, and its client follows on the same socket.

use zonecast::client::{Event, Status};
use zonecast::{Audience, IVec2, Map};

use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, distance, ms, seconds};

fn above_a_cave() -> Sim {
    let mut setup = Setup::lagging(150, 20);
    setup.map.portal([at(30, 18), at(32, 18), at(32, 22), at(30, 22)], "cave", "mouth");
    let mut cave = Map::new("cave", at(40, 40));
    cave.entrance("mouth", at(5, 5)).block("rock", at(10, 0), at(11, 40));
    Sim::new(Setup { other_maps: vec![cave], ..setup })
}

fn map_of(sim: &Sim, who: Who) -> &str {
    &sim[who].terrain().unwrap().layout().name
}

#[test]
fn a_portal_brings_the_new_map_once_and_its_walls_are_predicted() {
    let mut sim = above_a_cave();
    let (ada, bo) = (sim.join(at(25, 20)), sim.join(at(20, 20)));
    let id = sim.id(ada);
    sim[ada].send(&Act::WalkTo(at(38, 20)));
    sim.until(|sim| sim.count(ada, &Event::MapChanged) == 1);
    assert_eq!((map_of(&sim, ada), sim[ada].status(), sim.id(ada)), ("cave", Status::Playing, id));
    sim.run(seconds(2));
    assert!(distance(sim.position(ada), at(5, 5)) < 300, "the old map's path is dropped");
    assert_eq!((sim.shown(ada), sim.shown(bo)), (vec![], vec![]));

    let corrections = sim[ada].stats().corrections;
    sim[ada].steer(IVec2::new(1000, 0));
    sim.run(seconds(3));
    assert!((9_500..10_000).contains(&sim.position(ada).x));
    assert_eq!(sim[ada].stats().corrections, corrections);
    assert_eq!(sim.players[ada.0].connections, 1);
    assert_eq!(sim.count(ada, &Event::Status(Status::Waiting)), 0);

    sim.restart_world();
    sim.until_back(ada);
    assert_eq!((map_of(&sim, ada), sim.count(ada, &Event::MapChanged)), ("cave", 1));
}

#[test]
fn calls_made_on_the_way_run_once() {
    let mut sim = above_a_cave();
    let ada = sim.join(at(25, 20));
    let mut tickets = vec![sim[ada].call(&Act::Travel("cave".into()))];
    sim.watch(seconds(1), |sim| {
        if sim.now.subsec_millis().is_multiple_of(50) {
            tickets.push(sim[ada].call(&Act::Gain(1)));
        }
    });
    tickets.into_iter().for_each(|ticket| _ = sim.await_reply(ada, ticket).unwrap());
    assert_eq!((map_of(&sim, ada), sim.gold(ada)), ("cave", 120));
}

#[test]
fn what_is_said_to_a_traveller_or_to_everyone_follows_it_once_and_in_order() {
    let mut sim = above_a_cave();
    let (ada, bo) = (sim.join(at(25, 20)), sim.join(at(200, 200)));
    let id = sim.id(ada);
    // Once the burst is over, these are more than it can be sent before it leaves.
    sim.run(seconds(3));
    let lines = |word: &str, length| -> Vec<_> {
        (0..10).map(|n| format!("{word} {n} {}", "-".repeat(length))).collect()
    };
    let (whispers, broadcasts) = (lines("direct", 300), lines("news", 1));
    let acts = whispers.iter().map(|text| Act::Emit(Audience::Player(id), text.clone()));
    sim[bo].send(&Act::All(acts.collect()));
    sim.run(ms(400));
    assert!(sim.heard(ada).len() < 3);
    sim[ada].send(&Act::Travel("cave".into()));
    for text in &broadcasts {
        sim[bo].send(&Act::Emit(Audience::Everyone, text.clone()));
        sim.run(ms(50));
    }
    sim.run(seconds(5));
    let (private, public): (Vec<_>, Vec<_>) =
        sim.heard(ada).into_iter().partition(|text| text.starts_with("direct"));
    assert_eq!((map_of(&sim, ada), private, public), ("cave", whispers, broadcasts));
}

/// Runs until the client has the cave, and fails if its character moves there before that.
fn assert_stands_until_it_sees_the_cave(sim: &mut Sim, ada: Who, mut steer: impl FnMut(&mut Sim)) {
    let id = sim.id(ada);
    while sim.count(ada, &Event::MapChanged) == 0 {
        assert!(sim.now < seconds(10));
        steer(sim);
        sim.step();
        let away = distance(sim.truth.position(id), at(5, 5));
        assert!(away == 0 || away > 10_000, "it has walked {away} mm into the cave");
    }
    assert_eq!(sim.position(ada), at(5, 5));
    sim[ada].steer(IVec2::new(0, 1000));
    sim.until(|sim| sim.position(ada).y > 7_000);
}

#[test]
fn no_input_for_the_old_map_applies_beyond_a_portal() {
    let mut sim = above_a_cave();
    let ada = sim.join(at(28, 20));
    assert_stands_until_it_sees_the_cave(&mut sim, ada, |sim| {
        let wobble = sim.now.subsec_millis() as i32 / 10;
        sim[ada].steer(IVec2::new(900, wobble - 50));
    });
}

#[test]
fn a_first_input_that_crosses_the_new_welcome_does_not_apply_on_the_new_map() {
    for delay in (0..400).step_by(25) {
        let mut sim = above_a_cave();
        let ada = sim.join(at(25, 20));
        sim[ada].send(&Act::Travel("cave".into()));
        let pressed = sim.now + ms(delay);
        assert_stands_until_it_sees_the_cave(&mut sim, ada, |sim| {
            if sim.now >= pressed {
                sim[ada].steer(IVec2::new(1000, 0));
            }
        });
    }
}

#[test]
fn a_click_on_the_old_map_does_not_apply_on_the_new_one() {
    let mut sim = above_a_cave();
    let ada = sim.join(at(25, 20));
    sim[ada].send(&Act::Travel("cave".into()));
    while sim.count(ada, &Event::MapChanged) == 0 {
        sim.run(ms(50));
        if sim.count(ada, &Event::MapChanged) == 0 {
            sim[ada].send(&Act::Teleport(at(30, 30)));
        }
    }
    sim.run(seconds(1));
    assert_eq!(sim.position(ada), at(5, 5));
}

#[test]
fn a_player_who_is_sent_straight_back_can_walk_on() {
    let mut sim = above_a_cave();
    let ada = sim.join(at(25, 20));
    sim[ada].steer(IVec2::new(0, 1));
    let back = Act::Travel("field".into()).after(0);
    sim[ada].send(&Act::All(vec![Act::Travel("cave".into()), back]));
    for turn in 0..20 {
        sim[ada].steer(IVec2::new(0, turn));
        sim.run(ms(50));
    }
    sim.order(ada, Act::Teleport(at(100, 100)));
    sim[ada].steer(IVec2::new(1000, 0));
    sim.until(|sim| sim.position(ada).x > 105_000);
}
