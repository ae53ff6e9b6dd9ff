//! Abilities start at once on the client, the server has the last word, and no effect outlasts its welcome.

use std::time::Duration;

use zonecast::client::Event;
use zonecast::{Ability, Character, Context, Entity, IVec2, Map, Outcome, State, metres};
use zonecast_maths::controller::Intent;
use zonecast_protocol::upstream::{Input, Upstream};
use zonecast_world::{Kinds, Rules, Tuning};

use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, distance, ms, seconds};

const EAST: IVec2 = IVec2::new(1000, 0);

fn lagging() -> (Sim, Who) {
    let mut sim = Sim::new(Setup::lagging(150, 0));
    let ada = sim.join(at(20, 100));
    (sim, ada)
}

/// The longest that the drawn character moves in one step of the simulator.
fn longest_step(sim: &mut Sim, who: Who, span: Duration) -> i32 {
    let (mut last, mut longest) = (sim.predicted(who), 0);
    sim.watch(span, |sim| {
        let before = std::mem::replace(&mut last, sim.predicted(who));
        longest = longest.max(distance(before, last));
    });
    longest
}

#[test]
fn a_dash_is_drawn_on_the_next_update_and_goes_as_far_at_any_rate() {
    for rate in [10, 20, 33, 60] {
        let mut sim = Sim::new(Setup::lagging(150, 0).at_rate(rate));
        let ada = sim.join(at(20, 100));
        for round in 0..5 {
            sim.run(ms(1_200 + 10 * round));
            let from = sim.position(ada);
            assert!(sim[ada].use_ability("dash"));
            sim.step();
            assert!(sim.predicted(ada).x > from.x, "rate {rate}");
            assert!(!sim[ada].use_ability("dash") && sim[ada].cooldown("dash") > Some(ms(800)));
            sim.run(ms(700));
            assert!((distance(from, sim.position(ada)) - 3_000).abs() < 10, "rate {rate}");
        }
    }
}

#[test]
fn abilities_into_walls_and_across_borders_are_never_corrected() {
    for (seed, rate) in [(1, 20), (2, 60), (3, 10)] {
        let mut map = Map::new("field", at(128, 128));
        for (from, to) in
            [((56, 56), (72, 57)), ((56, 71), (72, 72)), ((56, 56), (57, 72)), ((71, 56), (72, 72))]
        {
            map.block("wall", at(from.0, from.1), at(to.0, to.1));
        }
        let mut sim = Sim::new(Setup { seed, map, ..Setup::lagging(150, 10).at_rate(rate) });
        let ada = sim.join(at(62, 62));
        sim.order(ada, Act::Gain(100_000));
        let (before, mut used) = (sim[ada].stats().corrections, [0; 5]);
        for _ in 0..400 {
            let [x, y, choice, pause] = [(); 4].map(|()| sim.random.range(-1000..=1000));
            let choice = choice.unsigned_abs() as usize % 5;
            sim[ada].steer(IVec2::new(x, y));
            used[choice] +=
                u32::from(sim[ada].use_ability(["dash", "blink", "hop", "sprint", "cast"][choice]));
            sim[ada].jump();
            sim.run(ms(150 + u64::from(pause.unsigned_abs()) / 4));
            assert_eq!(sim.position(ada), sim.position(ada).clamp(at(57, 57), at(71, 71)));
        }
        assert!(used.iter().all(|&it| it > 0), "{used:?}");
        assert_eq!(sim[ada].stats().corrections, before, "seed {seed}");
    }
}

#[test]
fn a_client_that_ignores_cooldowns_gains_nothing() {
    let (mut sim, ada) = lagging();
    let from = sim.position(ada);
    for seq in 1..=60 {
        let (tick, intent) = (sim.truth.tick + 4, Intent::default());
        // There is no ability 200.
        let ability = Some(if seq % 20 == 10 { 200 } else { 0 });
        sim.inject(ada, Upstream::Input(Input { seq, tick, intent, ability }).encode());
        sim.run(ms(50));
    }
    sim.run(seconds(1));
    assert_eq!(sim.position(ada) - from, at(9, 0));
}

#[test]
fn a_cooldown_outlasts_a_restart() {
    let (mut sim, ada) = lagging();
    assert!(sim[ada].use_ability("sprint"));
    sim.run(seconds(2));
    sim.restart_world();
    sim.until_back(ada);
    assert!(!sim[ada].use_ability("sprint") && sim[ada].cooldown("sprint") > Some(seconds(55)));
}

#[test]
fn a_cost_is_paid_and_a_refusal_is_free_and_is_taken_back_smoothly() {
    let (mut sim, ada) = lagging();
    for (gold, x) in [(60, 26), (20, 32)] {
        assert!(sim[ada].use_ability("blink"));
        sim.run(ms(500));
        assert_eq!((sim.gold(ada), sim.position(ada)), (gold, at(x, 100)));
    }
    assert!(!sim[ada].use_ability("blink") && !sim[ada].use_ability("fly"));

    sim.order(ada, Act::All(vec![Act::Note("tired".into()), Act::Gain(80)]));
    assert!(sim[ada].use_ability("dash"));
    // The dash itself goes 75 mm in a step.
    assert!((70..150).contains(&longest_step(&mut sim, ada, seconds(1))));
    assert!(sim[ada].use_ability("blink"));
    sim.run(seconds(1));
    assert_eq!((sim.gold(ada), sim.predicted(ada)), (100, at(32, 100)));
    assert_eq!(
        sim.count(ada, &Event::Refused { ability: "dash".into(), reason: "too tired".into() }),
        1
    );
}

#[test]
fn knockback_eases_in() {
    let (mut sim, ada) = lagging();
    let (bo, victim) = (sim.join(at(22, 100)), sim.id(ada));
    sim[bo].send(&Act::Signal(victim, Act::Push(EAST, metres(3)).into()));
    sim.until(|sim| sim.predicted(ada) != at(20, 100));
    assert!(distance(sim.predicted(ada), at(20, 100)) < 60);
    assert!(longest_step(&mut sim, ada, seconds(2)) < 120);
    assert!(distance(sim.predicted(ada), at(23, 100)) < 20);
}

#[test]
fn a_second_jump_goes_higher_and_there_is_no_third() {
    let (mut sim, ada) = lagging();
    assert!(!sim[ada].use_ability("hop"));
    sim[ada].jump();
    for is_allowed in [true, false] {
        sim.run(ms(300));
        assert_eq!(sim[ada].use_ability("hop"), is_allowed);
    }
    assert!(sim[ada].me().unwrap().position().z > 1_800);
}

#[test]
fn speed_effects_multiply_and_end_with_their_time_or_when_cancelled() {
    let (mut sim, ada) = lagging();
    let slow = |name: &str, percent, ms| Act::Slow(name.into(), percent, ms);
    let steps = [
        (slow("frost", 50, 60_000), 2_500),
        (slow("mud", 20, 60_000), 500),
        (slow("mud", 80, 4_000), 2_000),
        (Act::Cure("frost".into()), 4_000),
        (Act::nothing(), 5_000),
        (slow("net", 0, 60_000), 0),
    ];
    for (act, expected) in steps {
        sim.order(ada, act);
        let walked = sim.walk(ada, EAST, seconds(1));
        assert!((walked - expected).abs() <= expected / 20, "{walked}, not {expected}");
    }
    assert!(!sim[ada].use_ability("dash"));
    let too_many = (0..17).map(|number| slow(&number.to_string(), 90, 1_000));
    assert!(sim.call(ada, Act::All(too_many.collect())).is_err());
}

#[test]
fn no_effect_is_left_on_by_a_crash_a_logout_or_a_portal() {
    let mut cave = Map::new("cave", at(100, 100));
    cave.start(at(10, 10));
    let mut sim = Sim::new(Setup { other_maps: vec![cave], ..Setup::default() });
    let mut ada = sim.join(at(20, 100));
    for way in ["crash", "logout", "portal"] {
        sim.order(ada, Act::Slow("net".into(), 0, 3_600_000));
        assert_eq!(sim.walk(ada, EAST, seconds(1)), 0);
        match way {
            "crash" => sim.restart_world(),
            "portal" => sim[ada].send(&Act::Travel("cave".into())),
            _ => {
                sim.log_out(ada);
                sim.run(seconds(10));
                ada = sim.twin(ada);
            }
        }
        sim.until_back(ada);
        sim.run(seconds(1));
        assert!(sim.walk(ada, EAST, seconds(1)) > 4_500, "after a {way}");
    }
}

#[test]
fn a_cost_that_the_client_could_not_see_stops_the_start() {
    #[derive(State, Default)]
    struct Mage {
        mana: u32,
    }
    impl Entity for Mage {
        type Mail = ();
    }
    impl Character for Mage {
        type Command = ();
        const ABILITIES: &[Ability] = &[Ability::blink("blink", 1).cost("mana", 1)];

        fn new(_: &str) -> Mage {
            Mage::default()
        }

        fn on_command(&mut self, (): (), _: &mut Context<()>) -> Outcome {
            Ok(())
        }
    }
    let mut kinds = Kinds::default();
    kinds.add_character::<Mage>();
    let error = Rules::new("test", kinds, vec![Map::new("field", at(9, 9))], Tuning::default())
        .unwrap_err();
    assert!(
        error.to_string().contains("`blink`: its cost needs a `public` or `owner` field `mana`"),
        "{error}"
    );
}

#[test]
fn a_root_ends_a_dash_for_good() {
    let (mut sim, ada) = lagging();
    let from = sim.position(ada);
    assert!(sim[ada].use_ability("dash"));
    sim.step();
    sim[ada].send(&Act::Slow("net".into(), 0, 50));
    sim.run(seconds(1));
    assert!(distance(from, sim.position(ada)) <= 1_500);
}

#[test]
fn an_ability_goes_the_way_of_its_own_input_though_a_stall_brings_the_next_with_it() {
    let (mut sim, ada) = lagging();
    let (from, tick) = (sim.position(ada), sim.truth.tick);
    for (seq, direction, ability) in [(1, EAST, 0), (2, IVec2::ZERO, 1)] {
        let intent = Intent { direction, facing: 64, jump: false };
        let input = Input { seq, tick, intent, ability: Some(ability) };
        sim.inject(ada, Upstream::Input(input).encode());
    }
    sim.run(seconds(1));
    assert_eq!(sim.position(ada) - from, at(3, 6));
}

#[test]
fn no_dash_is_corrected_at_a_border_between_two_worlds() {
    let mut sim = Sim::new(Setup { worlds: 2, ..Setup::lagging(80, 0) });
    let ada = sim.join(at(125, 100));
    sim.run(seconds(3));
    let before = sim[ada].stats().corrections;
    for round in 0..24 {
        let way = if sim.predicted(ada).x < metres(128) { 1 } else { -1 };
        sim[ada].steer(EAST * way);
        sim.until(|sim| (sim.predicted(ada).x - metres(128)) * way > 50 * round - 300);
        assert!(sim[ada].use_ability("dash"));
        sim.run(ms(300));
        sim[ada].steer(IVec2::ZERO);
        sim.run(seconds(1));
    }
    assert_eq!(sim[ada].stats().corrections, before);
}
