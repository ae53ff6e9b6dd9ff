//! Click-to-move: the server finds the way once, and the client walks it with prediction.

use zonecast::client::Event;
use zonecast::{IVec2, metres};

use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, distance, ms, seconds};

/// On either side of a wall, and of the border at x = 64.
const START: IVec2 = at(55, 30);
const GOAL: IVec2 = at(75, 31);

fn beside_a_wall(seed: u64) -> (Sim, Who) {
    let mut setup = Setup { seed, ..Setup::lagging(150, 20) };
    setup.map.block("wall", at(61, 20), at(62, 40));
    let mut sim = Sim::new(setup);
    let ada = sim.join(START);
    sim.run(seconds(2));
    (sim, ada)
}

fn click(sim: &mut Sim, who: Who, to: IVec2) {
    sim[who].send(&Act::WalkTo(to));
    sim.until(|sim| sim[who].path().last() == Some(&to));
}

#[test]
fn a_click_walks_around_a_wall_and_across_a_border_with_no_correction() {
    for (seed, acceleration) in [0, 0, 0, metres(40), metres(10), metres(3)].into_iter().enumerate()
    {
        let (mut sim, ada) = beside_a_wall(seed as u64);
        sim.order(ada, Act::Accelerate(acceleration));
        sim.run(seconds(1));
        let before = sim[ada].stats();
        click(&mut sim, ada, GOAL);
        let corners = sim[ada].path().len() as u64;
        assert!(corners >= 2);

        let mut farthest = 0;
        sim.watch(seconds(11), |sim| {
            sim[ada].steer(IVec2::ZERO);
            farthest = farthest.max(sim.position(ada).x);
        });
        let (stats, miss) = (sim[ada].stats(), distance(sim.position(ada), GOAL));
        let inputs = stats.inputs_sent - before.inputs_sent;
        println!("acceleration {acceleration}: {corners} corners, {inputs} inputs, {miss} mm off");
        // On the last body, which is as if on ice, the controller's rounding lengthens the slide.
        let (slide, most_inputs) = match acceleration {
            0 => (25, 10),
            10_000.. => (25, 30),
            _ => (100, 80),
        };
        assert!(miss <= 25 && farthest <= GOAL.x + slide, "{miss} mm off, as far as {farthest}");
        assert_eq!(sim.drawn(ada, sim.id(ada)), Some(sim.position(ada)));
        assert_eq!((sim[ada].path(), stats.corrections), (&[][..], before.corrections));
        assert!(inputs <= most_inputs, "{inputs} inputs");
        assert!(!sim.players[ada.0].events.iter().any(|event| matches!(event, Event::Game(_))));
    }
}

#[test]
fn a_second_click_replaces_the_first() {
    let (mut sim, ada) = beside_a_wall(1);
    click(&mut sim, ada, GOAL);
    sim.run(ms(700));
    click(&mut sim, ada, at(50, 25));
    sim.until(|sim| sim[ada].path().is_empty());
    sim.run(seconds(1));
    assert!(distance(sim.position(ada), at(50, 25)) <= 25);
}

#[test]
fn steering_or_a_teleport_or_being_stuck_ends_the_walk_for_good() {
    let steer: fn(&mut Sim, Who) = |sim, ada| {
        sim[ada].steer(IVec2::new(-1000, 0));
        sim[ada].steer(IVec2::ZERO);
    };
    let teleport: fn(&mut Sim, Who) = |sim, ada| sim.order(ada, Act::Teleport(at(90, 30)));
    let root: fn(&mut Sim, Who) = |sim, ada| {
        sim.order(ada, Act::Shape { speed: 0, radius: 400, hittable: true });
        sim.run(ms(1200));
        sim.order(ada, Act::Accelerate(0));
    };
    for interrupt in [steer, teleport, root] {
        let (mut sim, ada) = beside_a_wall(1);
        click(&mut sim, ada, GOAL);
        sim.run(ms(500));
        interrupt(&mut sim, ada);
        assert_eq!(sim[ada].path(), []);
        sim.run(ms(500));
        let stopped_at = sim.position(ada);
        sim.run(seconds(3));
        assert_eq!(sim.position(ada), stopped_at);
    }
}

#[test]
fn a_walk_ordered_along_with_a_teleport_starts_from_the_new_place() {
    let (mut sim, ada) = beside_a_wall(1);
    sim.order(ada, Act::All(vec![Act::Teleport(at(80, 30)), Act::WalkTo(GOAL)]));
    sim.until(|sim| distance(sim.position(ada), GOAL) <= 25);
}

#[test]
fn a_teleport_ends_the_walk_even_on_the_tick_that_the_way_is_found() {
    // A straight way is found on the tick after the order, which is when the first of these is due.
    for delay_ms in [0, 100, 150] {
        let (mut sim, ada) = beside_a_wall(1);
        let teleport = Act::Teleport(at(30, 10)).after(delay_ms);
        sim.order(ada, Act::All(vec![Act::WalkTo(at(45, 30)), teleport]));
        sim.run(seconds(3));
        assert_eq!(sim[ada].path(), [], "after {delay_ms} ms");
        // Inputs that were on their way may carry it a few steps.
        assert!(distance(sim.position(ada), at(30, 10)) < metres(2), "after {delay_ms} ms");
    }
}

#[test]
fn a_click_far_outside_the_map_walks_to_its_edge() {
    let (mut sim, ada) = beside_a_wall(1);
    sim.order(ada, Act::WalkTo(IVec2::MIN));
    sim.until(|sim| distance(sim.position(ada), IVec2::ZERO) < metres(2));
}
