//! The player's own body.

use glam::{IVec2, IVec3};
use zonecast_maths::geometry::between;
use zonecast_protocol::upstream::{Input, Upstream};
use zonecast_protocol::{EntityId, Tick};

use crate::sim::Sim;

fn inputs(sim: &Sim) -> Vec<Input> {
    let input = |message: &Upstream| match message {
        Upstream::Input(input) => Some(*input),
        _ => None,
    };
    sim.server.received.iter().filter_map(input).collect()
}

fn fidget(sim: &mut Sim) {
    if sim.random.chance(8) {
        let direction = IVec2::new(sim.random.range(-900..=1000), sim.random.range(-1000..=1000));
        sim.session.steer(direction);
    }
    if sim.random.chance(1) {
        sim.session.jump();
    }
}

/// Plays at random, and checks that every position drawn is the one the server reached later.
fn assert_drawn_path_comes_true(sim: &mut Sim, ms: u64) {
    let mut drawn = Vec::new();
    sim.watch(ms, |sim| {
        drawn.push((sim.session.own_time(), sim.session.me().unwrap().position()));
        fidget(sim);
    });
    sim.run(1_000);
    let (first, path) = (sim.server.path[0].0, &sim.server.path);
    for (time, position) in drawn {
        let index = time.floor().since(first) as usize;
        assert_eq!(position, between(path[index].1, path[index + 1].1, time.fraction()));
    }
    assert!(inputs(sim).len() as u64 > ms / 500);
    assert_eq!((sim.server.late_inputs, sim.session.stats().corrections), (0, 0));
}

#[test]
fn a_walker_on_a_jittery_link_is_never_corrected() {
    for seed in 0..10 {
        assert_drawn_path_comes_true(&mut Sim::playing(seed, 150, 30), 30_000);
    }
}

#[test]
fn play_goes_on_across_every_power_of_two() {
    for power in [15, 16, 31, 32, 44] {
        let mut sim = Sim::new(power, 80, 10, Tick((1 << power) - 60));
        sim.connect();
        sim.server.meet(1, 20);
        let record = sim.server.place(1, false, IVec2::ZERO, IVec2::new(100, 0));
        assert_drawn_path_comes_true(&mut sim, 6_000);

        let view = sim.session.view_time();
        assert!(view.floor() > Tick(1 << power));
        let expected =
            between(record.at(view.floor()), record.at(view.floor() + 1), view.fraction());
        assert_eq!(sim.session.entity(EntityId(20)).unwrap().position(), expected);
    }
}

#[test]
fn a_shove_costs_one_correction_and_loses_no_input() {
    let mut sim = Sim::playing(0, 200, 0);
    sim.session.steer(IVec2::new(0, -1000));
    sim.run(500);
    sim.server.body.push = IVec2::new(-900, 0);
    sim.server.owes_own = true;
    sim.session.steer(IVec2::new(-700, 700));
    sim.run(100);
    sim.session.steer(IVec2::ZERO);
    sim.run(3_000);
    assert_eq!(sim.session.stats().corrections, 1);
    assert_eq!(sim.session.me().unwrap().position(), sim.server.body.position);
}

#[test]
fn late_inputs_are_corrected_and_both_ends_agree_afterwards() {
    for seed in 0..10 {
        let mut sim = Sim::playing(seed, 100, 20);
        for _ in 0..4 {
            sim.stall(700);
            sim.watch(2_000, fidget);
        }
        sim.session.steer(IVec2::ZERO);
        sim.run(2_000);
        assert!(sim.server.late_inputs > 0 && sim.session.stats().corrections > 0, "seed {seed}");
        assert_eq!(sim.session.me().unwrap().position(), sim.server.body.position, "seed {seed}");
    }
}

#[test]
fn input_is_sent_when_it_changes_and_renewed_only_while_walking() {
    let mut sim = Sim::playing(0, 50, 0);
    sim.run(5_000);
    assert_eq!(inputs(&sim), []);
    sim.session.steer(IVec2::new(-4_000, 3_000));
    sim.run(4_000);
    sim.session.steer(IVec2::ZERO);
    sim.run(5_000);

    let sent = inputs(&sim);
    let directions: Vec<_> = sent.iter().map(|input| input.intent.direction.to_array()).collect();
    assert_eq!(directions, [[-800, 600], [-800, 600], [-800, 600], [0, 0]]);
    assert_eq!(sent.iter().map(|input| input.seq).collect::<Vec<_>>(), [1, 2, 3, 4]);
    assert_eq!(sent[1].tick.since(sent[0].tick), 30);
}

#[test]
fn the_facing_is_the_servers_until_the_player_steers_or_aims() {
    let mut sim = Sim::playing(0, 50, 0);
    let facing_after = |sim: &mut Sim| {
        sim.run(300);
        assert_eq!(sim.session.me().unwrap().facing(), sim.server.held.facing);
        sim.server.held.facing
    };
    sim.session.jump();
    assert_eq!(facing_after(&mut sim), 99);
    sim.session.steer(IVec2::new(0, 1000));
    assert_eq!(facing_after(&mut sim), 64);
    sim.session.steer(IVec2::ZERO);
    assert_eq!(facing_after(&mut sim), 64);
    sim.session.face(Some(200));
    assert_eq!(facing_after(&mut sim), 200);
}

#[test]
fn a_key_released_while_offline_stops_the_body_after_the_welcome() {
    let mut sim = Sim::playing(0, 50, 0);
    sim.session.steer(IVec2::new(-1000, 0));
    sim.run(500);
    sim.cut();
    sim.session.steer(IVec2::ZERO);
    sim.connect();
    sim.run(1_000);
    assert_eq!(inputs(&sim).last().unwrap().seq, 1);
    assert!(sim.server.body.is_at_rest());
    assert_eq!(sim.session.me().unwrap().velocity(), IVec3::ZERO);
}

#[test]
fn an_input_that_crossed_the_welcome_does_not_hide_later_ones() {
    let mut sim = Sim::playing(0, 50, 0);
    (sim.server.ack, sim.server.owes_own) = (57, true);
    sim.server.held.direction = IVec2::new(-1000, 0);
    sim.run(1_000);
    assert_eq!(sim.server.ack, 58);
    assert!(sim.server.body.is_at_rest());
}
