//! Bodies that keep apart.

use zonecast::{EntityId, IVec2, metres};

use super::alone_and_in_a_cluster;
use super::game::Edit;
use crate::game::RADIUS;
use crate::harness::{Setup, Sim, at, distance, seconds};

fn least_gap(places: &[IVec2]) -> i32 {
    let pairs = places
        .iter()
        .enumerate()
        .flat_map(|(index, &a)| places[..index].iter().map(move |&b| (a, b)));
    pairs.map(|(a, b)| distance(a, b)).min().unwrap()
}

#[test]
fn twenty_wolves_stand_apart_round_their_prey_without_jitter() {
    // In the open, on the corner of four zones, and in one heap to start with.
    for (prey, spread) in [(at(100, 30), 1_000), (at(128, 64), 1_000), (at(128, 64), 0)] {
        for mut sim in alone_and_in_a_cluster(Setup::default()) {
            let ada = sim.join(prey);
            let pack = Vec::from_iter((0..20).map(|index| {
                let wolf = Edit::Wolf(
                    prey + at(10, 3) + IVec2::new(index % 4, index / 4) * spread,
                    sim.id(ada),
                );
                sim.call(ada, wolf.into()).unwrap().decode::<EntityId>().unwrap()
            }));
            let places = |sim: &Sim| Vec::from_iter(pack.iter().map(|&it| sim.truth.position(it)));
            for _ in 0..2 {
                sim.run(seconds(10));
                let (settled, prey) = (places(&sim), sim.position(ada));
                sim.watch(seconds(3), |sim| assert_eq!(places(sim), settled, "round {prey}"));
                let gap = least_gap(&settled);
                let within =
                    |reach| settled.iter().filter(|&&it| distance(it, prey) <= reach).count();
                println!(
                    "{gap} mm apart, {} within 1.3 m and {} within 4 m",
                    within(1_300),
                    within(metres(4))
                );
                assert!(gap >= 2 * RADIUS * 8 / 10, "{gap} mm apart round {prey}");
                assert!(within(1_300) >= 4 && within(metres(4)) == 20);
                let sides = std::collections::BTreeSet::from_iter(
                    settled.iter().map(|&it| (it.x < prey.x, it.y < prey.y)),
                );
                assert_eq!(sides.len(), 4, "they surround {prey}");
                sim.walk(ada, IVec2::new(-1000, 300), seconds(3));
            }
            sim.verify_recordings().unwrap();
        }
    }
}
