//! Zones move to even out what the worlds' shares cost, and otherwise stay where they are.

use std::time::Duration;

use zonecast::{EntityId, IVec2};
use zonecast_protocol::Raw;
use zonecast_world::{MailInput, WorldInput};

use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, seconds};

/// Spawns a dummy that runs a handler on every tick at each of `places`.
fn spinners(sim: &mut Sim, who: Who, places: impl Iterator<Item = IVec2>) -> Vec<EntityId> {
    Vec::from_iter(places).into_iter().map(|place| sim.spawn(who, place, Act::Spin(0))).collect()
}

/// Points all over a square, in metres.
fn spread(corner: IVec2, side: i32, count: i32) -> impl Iterator<Item = IVec2> {
    (0..count).map(move |n| corner + at(1 + n * 37 % (side - 2), 1 + n * 23 % (side - 2)))
}

fn teleport(sim: &mut Sim, moves: impl Iterator<Item = (EntityId, IVec2)>) {
    let mail = |(id, to)| WorldInput::Mail(MailInput::Send(id, Raw::of(&Act::Teleport(to))));
    sim.inputs().extend(moves.map(mail));
}

/// How many times a lease has changed hands.
fn handovers(sim: &Sim) -> u64 {
    sim.cluster_state().leases.values().map(|lease| lease.epoch).sum()
}

#[test]
fn four_worlds_share_a_crowd_in_a_quarter_of_the_map_and_then_nothing_moves() {
    let mut sim =
        Sim::new(Setup { worlds: 4, gateways: 2, keyframe_ticks: Some(200), ..Setup::default() });
    let players = Vec::from_iter(spread(at(0, 0), 128, 8).map(|place| sim.join(place)));
    let dummies = spinners(&mut sim, players[0], spread(at(0, 0), 256, 150));
    teleport(&mut sim, dummies.iter().copied().zip(spread(at(0, 0), 128, 110)));
    let (welcomes, mut gifts) =
        (Vec::from_iter(players.iter().map(|&it| sim[it].stats().welcomes)), Vec::new());
    let ids = Vec::from_iter(players.iter().map(|&it| sim.id(it)));
    let mut give_for = |sim: &mut Sim, span: u64| {
        for _ in 0..span {
            let each = players.iter().zip(ids.iter().cycle().skip(1));
            gifts.extend(each.map(|(&who, &to)| (who, sim[who].call(&Act::Give(to, 1)))));
            sim.run(seconds(1));
        }
    };
    give_for(&mut sim, 4);
    let (before, mut waited) = (sim.cost_ratio(), 4);
    while sim.cost_ratio() > 1.5 {
        assert!(waited < 60, "the ratio is still {}", sim.cost_ratio());
        give_for(&mut sim, 1);
        waited += 1;
    }
    give_for(&mut sim, 10);
    let (after, settled) = (sim.cost_ratio(), handovers(&sim));
    println!(
        "the busiest world had {before:.2} times the mean, 1.5 after {waited} s, and then {after:.2}"
    );
    assert!(before > 2.0 && after <= 1.5);

    // A few come and go at a time.
    for round in 0..12 {
        let place = spread(at(0, 0), 128, 100).skip(round * 5);
        teleport(&mut sim, dummies[round * 5..][..5].iter().rev().copied().zip(place));
        give_for(&mut sim, 4);
    }
    assert_eq!(handovers(&sim), settled);
    gifts.into_iter().for_each(|(who, ticket)| _ = sim.await_reply(who, ticket).unwrap());
    sim.run(seconds(1));
    for (&who, welcomes) in players.iter().zip(welcomes) {
        assert_eq!((sim.gold(who), sim[who].stats().welcomes), (100, welcomes));
    }
    sim.verify_recordings().unwrap();

    // The others know what the zones of the world that decided cost.
    sim.machine(0).kill();
    sim.settle();
    sim.run(seconds(3));
    println!("after a death, {:.2}", sim.cost_ratio());
    assert!(sim.cost_ratio() <= 1.5);
}

#[test]
fn a_zone_that_cannot_be_split_stays_where_it_is() {
    let mut sim = Sim::new(Setup { worlds: 3, ..Setup::default() });
    let (ada, before) = (sim.join(at(30, 30)), handovers(&sim));
    spinners(&mut sim, ada, spread(at(0, 0), 64, 100).chain(spread(at(0, 0), 256, 30)));
    sim.run(seconds(60));
    println!("the busiest world has {:.2} times the mean", sim.cost_ratio());
    assert!(sim.cost_ratio() > 2.0);
    assert_eq!(handovers(&sim), before);
}

#[test]
fn a_crowd_that_goes_back_and_forth_is_soon_left_alone() {
    let mut sim = Sim::new(Setup { worlds: 2, ..Setup::default() });
    let ada = sim.join(at(30, 30));
    let dummies = spinners(&mut sim, ada, spread(at(0, 0), 256, 80));
    let mut moved_at = Vec::<Duration>::new();
    for turn in 0..14 {
        let (corner, before) = (at(turn % 2 * 128, 0), handovers(&sim));
        teleport(&mut sim, dummies.iter().copied().zip(spread(corner, 128, 80)));
        sim.run(seconds(12));
        moved_at.extend((handovers(&sim) != before).then_some(seconds(12 * turn as u64)));
    }
    println!("of 14 turns of 12 s, zones moved in those that began at {moved_at:?}");
    assert!((1..=2).contains(&moved_at.len()));
}
