//! A game means the same in seconds at any tick rate, and so does what it has saved at another.

use zonecast::{IVec2, metres};

use crate::game::Act;
use crate::harness::{Setup, Sim, at, distance, ms, seconds};
use crate::upgrades::{try_upgrade, upgrade};

const EAST: IVec2 = IVec2::new(1000, 0);

#[test]
fn walks_jumps_pushes_and_timers_are_the_same_at_any_rate() {
    for rate in [10, 20, 30, 47, 60] {
        let mut sim = Sim::new(Setup::lagging(80, 0).at_rate(rate));
        let ada = sim.join(at(20, 100));
        let before = (sim.truth.tick, sim[ada].stats().corrections);
        assert!(
            (sim.walk(ada, EAST, seconds(4)) - 20_000).abs() <= 100 + 5_000 / rate as i32,
            "at {rate}"
        );
        assert!(sim.truth.tick.since(before.0).abs_diff(5 * u64::from(rate)) <= 1, "at {rate}");

        let (mut height, mut in_the_air) = (0, 0);
        sim[ada].jump();
        sim.watch(seconds(1), |sim| {
            let z = sim[ada].me().unwrap().position().z;
            (height, in_the_air) = (height.max(z), in_the_air + 5 * i32::from(z > 0));
        });
        assert!(
            (height - 1_050).abs() < 25 && (in_the_air - 660).abs() <= 45,
            "{height}, {in_the_air} at {rate}"
        );
        assert_eq!(sim[ada].stats().corrections, before.1, "at {rate}");

        let from = sim.position(ada);
        sim.order(ada, Act::Push(EAST, metres(3)));
        sim.run(seconds(2));
        assert!(distance(sim.position(ada), from + at(3, 0)) < 30, "at {rate}");

        // After 2 s at 2 m/s², and one more of slowing down.
        sim.order(ada, Act::Accelerate(metres(2)));
        assert!((sim.walk(ada, EAST, seconds(2)) - 7_000).abs() < 300, "at {rate}");

        sim.order(ada, Act::Gain(1).after(3_000));
        assert!(sim.until(|sim| sim.gold(ada) == 101).abs_diff(seconds(3)) <= ms(110), "at {rate}");
    }
}

#[test]
fn a_key_reaches_another_screen_soon_after_the_network_has_carried_it() {
    for (rate, limit) in [(20, 65), (60, 45)] {
        let mut sim = Sim::new(Setup::lagging(80, 0).at_rate(rate));
        let (ada, bo) = (sim.join(at(100, 100)), sim.join(at(130, 100)));
        sim.run(seconds(6));
        let mut delays = Vec::from_iter((0..21).map(|round| {
            let (id, from) = (sim.id(ada), sim.drawn(bo, sim.id(ada)).unwrap());
            sim[ada].steer(if round % 2 == 0 { EAST } else { -EAST });
            let delay = sim.until(|sim| distance(sim.drawn(bo, id).unwrap(), from) > 20);
            sim.run(ms(300));
            sim[ada].steer(IVec2::ZERO);
            sim.run(ms(600 + 5 * round));
            delay
        }));
        delays.sort();
        assert!(delays[10] <= ms(80 + limit), "{delays:?} at {rate}");
    }
}

#[test]
fn a_saved_world_opens_at_another_rate_with_its_timers_ticks_and_speeds_right() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(20, 100));
    let slow = Act::Shape { speed: metres(2), radius: 400, hittable: true };
    sim.order(ada, Act::All(vec![slow, Act::SetDeadline(50_000), Act::Gain(1).after(50_000)]));
    let set_at = sim.now;
    assert!(sim[ada].use_ability("sprint"));
    for rate in [60, 10, 30] {
        sim.run(seconds(2));
        sim.order(ada, Act::nothing());
        sim.crash_world();
        sim.setup.tuning.tick_rate = Some(rate);
        upgrade(&mut sim);
        sim.start_world().unwrap();
        sim.until_back(ada);
        sim.run(seconds(1));
        let left = seconds(sim.ask(ada, Act::TicksLeft)) / rate;
        assert!((sim.now + left).abs_diff(set_at + seconds(50)) < ms(500), "{left:?} at {rate}");
        assert!(
            sim[ada].cooldown("sprint").unwrap().abs_diff(left + seconds(10)) < ms(500),
            "at {rate}"
        );
        assert!((sim.walk(ada, EAST, seconds(2)) - 4_000).abs() < 250, "at {rate}");
    }
    sim.until(|sim| sim.gold(ada) == 101);
    assert!(sim.now.abs_diff(set_at + seconds(50)) < ms(500));
}

#[test]
fn a_cluster_hands_a_dashing_player_over_at_60_ticks() {
    let mut sim = Sim::new(Setup { worlds: 2, ..Setup::lagging(80, 0).at_rate(60) });
    let (ada, bo) = (sim.join(at(100, 100)), sim.join(at(128, 101)));
    sim[ada].steer(EAST);
    sim.watch(seconds(7), |sim| {
        sim[ada].use_ability("dash");
        assert!(sim.drawn(bo, sim.id(ada)).is_some());
    });
    sim[ada].steer(IVec2::ZERO);
    sim.run(seconds(2));
    assert!(sim.position(ada).x > metres(145) && sim.predicted(ada) == sim.position(ada));
}

#[test]
fn a_lower_rate_that_would_merge_two_keys_is_refused() {
    let mut sim = Sim::new(Setup::default().at_rate(60));
    let ada = sim.join(at(20, 100));
    sim.order(ada, Act::All([50_000, 50_017, 50_034].map(Act::SetDeadline).into()));
    sim.crash_world();
    sim.setup.tuning.tick_rate = Some(10);
    let error = try_upgrade(&mut sim).unwrap_err();
    assert!(error.contains("in `deadlines`, two ticks") && error.contains("keep to 60"), "{error}");
}
