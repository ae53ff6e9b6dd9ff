//! Water, ice and currents move the server's bodies and the clients' predictions alike, and paths weigh them.

use zonecast::{IVec2, Map, Surface, metres};

use crate::game::Act;
use crate::harness::{Setup, Sim, at, distance, ms, seconds};

const EAST: IVec2 = IVec2::new(1000, 0);

/// A field with a square of this surface, from 40 to 80 m along x and from 94 to 106 m along y.
fn field_with(surface: Surface) -> Setup {
    let mut map = Map::new("field", at(256, 256));
    map.surface("ground", [at(40, 94), at(80, 94), at(80, 106), at(40, 106)], surface);
    Setup { map, ..Setup::lagging(150, 0) }
}

#[test]
fn each_surface_does_the_same_in_a_second_at_any_rate() {
    // How far a body has come after walking for one second, and standing for one more.
    let cases = [
        (Surface::new().speed(40), 2_000),
        // It gets up to 4 m/s, and slides as far again.
        (Surface::new().friction(metres(4)), 4_000),
    ];
    for rate in [10, 20, 60] {
        for (surface, expected) in cases {
            let mut sim = Sim::new(field_with(surface).at_rate(rate));
            let ada = sim.join(at(50, 100));
            let walked = sim.walk(ada, EAST, seconds(1));
            assert!((walked - expected).abs() < expected / 10, "{walked} on {surface:?} at {rate}");
        }
        let mut sim = Sim::new(field_with(Surface::new().current(at(0, 2))).at_rate(rate));
        let ada = sim.join(at(30, 100));
        let log = sim.spawn(ada, at(50, 100), Act::nothing());
        let from = sim.truth.position(log);
        sim.run(seconds(2));
        assert!(distance(sim.truth.position(log), from + at(0, 4)) < 250, "at {rate}");
        sim.run(seconds(3));
        assert!(distance(sim.truth.position(log), at(50, 106)) < 250, "at {rate}");
    }
}

#[test]
fn walking_in_and_out_is_never_corrected() {
    for rate in [20, 60] {
        let surface = Surface::new().speed(50).friction(metres(30)).current(IVec2::new(-300, 0));
        let mut sim = Sim::new(field_with(surface).at_rate(rate));
        let ada = sim.join(at(38, 100));
        let before = sim[ada].stats().corrections;
        for round in 0..20 {
            sim[ada].steer(EAST);
            sim.until(|sim| sim.predicted(ada).x > metres(41));
            sim[ada].steer(-EAST);
            sim.until(|sim| sim.predicted(ada).x < metres(39));
            sim.run(ms(10 * round));
        }
        assert_eq!(sim[ada].stats().corrections, before, "at {rate}");
    }
}

#[test]
fn a_path_goes_round_slow_ground_unless_wading_is_quicker() {
    for (percent, wades) in [(20, false), (90, true)] {
        let mut sim = Sim::new(field_with(Surface::new().speed(percent)));
        let ada = sim.join(at(60, 80));
        let wolf = sim.spawn(ada, at(70, 92), Act::WalkTo(at(70, 108)));
        let mut has_waded = false;
        sim.until(|sim| {
            let here = sim.truth.position(wolf);
            has_waded |= here == here.clamp(at(41, 95), at(79, 105));
            distance(here, at(70, 108)) < 50
        });
        assert_eq!(has_waded, wades, "at {percent} percent");
    }
}
