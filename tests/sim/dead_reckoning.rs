//! The world moves a body that walks in a straight line by dead reckoning, without running its controller
//! on every tick. The result has to be the same as if it had.

use zonecast::{IVec2, metres};
use zonecast_maths::controller::{ControllerState, FULL, Intent, Movement};
use zonecast_maths::effects::NO_EFFECTS;
use zonecast_maths::geometry::with_length;
use zonecast_maths::terrain::Terrain;
use zonecast_protocol::TickRate;

use crate::game::{Act, RADIUS};
use crate::harness::{Setup, Sim, at, distance, ms, seconds};

#[test]
fn a_walker_goes_where_the_controller_would_take_it_past_walls_borders_and_interruptions() {
    for seed in 0..12 {
        let mut setup = Setup { seed, keyframe_ticks: Some(33), ..Setup::default() };
        setup.map.block("", at(70, 40), at(74, 90)).wall("", [at(30, 80), at(60, 95)]);
        let terrain = Terrain::new(setup.map.layout().clone());
        let mut sim = Sim::new(setup);
        let ada = sim.join(at(50, 50));
        let direction = IVec2::new(sim.random.range(-700..=700), sim.random.range(300..=700));
        let dummy = sim.spawn(ada, at(55, 55), Act::Walk(direction));
        let direction = with_length(direction, FULL);
        sim.run(ms(500));

        let movement = Movement {
            speed: 250,
            acceleration: 0,
            radius: RADIUS,
            jump: 0,
            gravity: 0,
            fractions: [0; 2],
        };
        let mut expected = ControllerState::at(sim.truth.position(dummy).extend(0));
        for tick in 0..400 {
            if tick % 37 == 0 {
                sim[ada].send(&Act::Note(format!("{tick}")).to(dummy));
            }
            let before = sim.truth.tick;
            sim.until(|sim| sim.truth.tick > before);
            expected = expected.step(
                Intent { direction, ..Intent::default() },
                &movement,
                &NO_EFFECTS,
                TickRate::default().step_to(sim.truth.tick, terrain.view()),
            );
            assert_eq!(sim.truth.position(dummy), expected.position.truncate(), "tick {tick}");
        }
        assert!(sim.verify_recordings().unwrap() > 400);
    }
}

#[test]
fn a_walker_is_saved_and_hit_where_it_has_got_to() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let dummy = sim.spawn(ada, at(10, 40), Act::Walk(IVec2::new(1000, 0)));
    sim.run(ms(3_400));
    sim.order(ada, Act::Strike(sim.drawn(ada, dummy).unwrap()));
    sim.until(|sim| sim.note(ada, dummy).as_deref() == Some("struck"));

    sim.run(seconds(3));
    let before = sim.truth.position(dummy);
    sim.restart_world();
    sim.until(|sim| sim.truth.bodies.contains_key(&dummy));
    assert!(distance(sim.truth.position(dummy), before) <= metres(6));
}

#[test]
fn a_player_goes_where_the_controller_would_take_it_between_its_inputs() {
    for seed in 0..6 {
        let mut setup = Setup { seed, keyframe_ticks: Some(33), ..Setup::lagging(100, 0) };
        setup.map.block("", at(70, 40), at(74, 90));
        let terrain = Terrain::new(setup.map.layout().clone());
        let mut sim = Sim::new(setup);
        let ada = sim.join(at(55, 55));
        let direction = IVec2::new(sim.random.range(300..=700), sim.random.range(-700..=700));
        sim[ada].steer(direction);
        sim.run(ms(500));

        let movement = Movement {
            speed: 250,
            acceleration: 0,
            radius: RADIUS,
            jump: 0,
            gravity: 0,
            fractions: [0; 2],
        };
        let mut expected = ControllerState::at(sim.position(ada).extend(0));
        for tick in 0..300 {
            let before = sim.truth.tick;
            sim.until(|sim| sim.truth.tick > before);
            expected = expected.step(
                Intent { direction, ..Intent::default() },
                &movement,
                &NO_EFFECTS,
                TickRate::default().step_to(sim.truth.tick, terrain.view()),
            );
            assert_eq!(sim.position(ada), expected.position.truncate(), "seed {seed}, tick {tick}");
        }
        assert!(sim.verify_recordings().unwrap() > 300);
    }
}

#[test]
fn a_timer_that_has_sent_mail_does_not_fire_again_after_a_crash() {
    for delay in (0..10).map(|step| 300 + 100 * step) {
        let mut sim = Sim::new(Setup::default());
        let ada = sim.join(at(30, 30));
        let (id, before) = (sim.id(ada), sim.gold(ada));
        // The first timer only steers and sets the second, and so may wait for a checkpoint.
        let gift = Act::Gain(1).to(id).after(100);
        sim.spawn(ada, at(35, 30), Act::All(vec![Act::Walk(IVec2::X), gift]).after(delay));
        sim.until(|sim| sim.gold(ada) > before);
        sim.restart_world();
        sim.run(seconds(4));
        assert_eq!(sim.disk.gold(id), before + 1, "after {delay} ms");
    }
}
