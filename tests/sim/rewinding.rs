//! Lag compensation: a shot is judged against what its shooter was shown.

use zonecast::{EntityId, IVec2, metres};
use zonecast_protocol::link::Netcode;

use crate::budget::crowd;
use crate::game::{Act, Dummy};
use crate::harness::{Setup, Sim, Who, at, distance, ms, seconds};

/// A metre a tick, which is more than the target's own width.
const FAST: i32 = metres(20);

fn run_south(speed: i32) -> Act {
    Act::All(vec![Act::Shape { speed, radius: 400, hittable: true }, Act::Walk(IVec2::Y)])
}

/// A shooter, and a target running past on the other side of a border, about to cross another.
fn range(setup: Setup, speed: i32) -> (Sim, Who, EntityId) {
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(50, 64));
    let target = sim.spawn(ada, IVec2::new(metres(75), metres(64) - speed), run_south(speed));
    sim.until(|sim| sim.drawn(ada, target).is_some_and(|drawn| drawn.y > 63_300));
    (sim, ada, target)
}

fn shoot(sim: &mut Sim, who: Who, at: IVec2) -> Option<EntityId> {
    sim.ask(who, Act::Ray(at))
}

#[test]
fn a_shot_hits_where_the_target_is_drawn_and_misses_a_tick_ahead() {
    for round_trip in [0, 100, 200] {
        for (ahead, wait) in (0..10).flat_map(|wait| [(0, wait), (1000, wait), (-1000, wait)]) {
            let (mut sim, ada, target) =
                range(Setup { seed: wait, ..Setup::lagging(round_trip, 20) }, FAST);
            sim.run(ms(5 * wait));
            let aim = sim.drawn(ada, target).unwrap() + IVec2::new(0, ahead);
            assert_eq!(
                shoot(&mut sim, ada, aim),
                (ahead == 0).then_some(target),
                "{round_trip} ms, {ahead} mm ahead"
            );
        }
    }
}

#[test]
fn at_150_ms_the_same_shot_misses_with_rewinding_off() {
    for (max_rewind_ms, hits) in [(600, true), (0, false)] {
        let netcode = Netcode { max_rewind_ms, ..Netcode::default() };
        let (mut sim, ada, target) = range(Setup { netcode, ..Setup::lagging(150, 0) }, metres(5));
        let aim = sim.drawn(ada, target).unwrap();
        assert_eq!(shoot(&mut sim, ada, aim).is_some(), hits);
    }
}

#[test]
fn a_running_shooter_fires_from_where_it_sees_itself() {
    for wait in 0..10 {
        let mut sim = Sim::new(Setup::lagging(150, 0));
        let ada = sim.join(at(50, 30));
        sim.order(ada, Act::Shape { speed: FAST, radius: 400, hittable: true });
        let post = sim.spawn(ada, at(60, 50), Act::Shape { speed: 0, radius: 50, hittable: true });
        sim[ada].steer(IVec2::new(0, 1000));
        sim.run(ms(1000 + 5 * wait));
        // Aiming just ahead of the muzzle makes any error in the origin ten times as large at the post.
        let (me, there) = (sim.drawn(ada, sim.id(ada)).unwrap(), sim.drawn(ada, post).unwrap());
        assert_eq!(shoot(&mut sim, ada, me + (there - me) / 10), Some(post));
    }
}

#[test]
fn nobody_is_rewound_further_than_the_limit() {
    let (mut sim, ada, target) = range(Setup::lagging(800, 0), metres(5));
    let aim = sim.drawn(ada, target).unwrap();
    assert_eq!(shoot(&mut sim, ada, aim), None);
}

#[test]
fn walls_stop_shots_blasts_and_claims() {
    let mut setup = Setup::default();
    setup.map.block("", at(40, 28), at(41, 32));
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(30, 30));
    let (covered, open) =
        (sim.spawn(ada, at(43, 30), Act::nothing()), sim.spawn(ada, at(43, 36), Act::nothing()));
    sim.run(ms(300));

    assert_eq!([at(43, 30), at(43, 36)].map(|aim| shoot(&mut sim, ada, aim)), [None, Some(open)]);
    assert_eq!(sim.ask::<Vec<EntityId>>(ada, Act::Circle(at(38, 32) + 500, metres(8))), [open]);
    assert!(!sim.ask::<bool>(ada, Act::Confirm(covered, at(43, 30))));
}

#[test]
fn the_nearer_of_two_takes_the_shot_unless_it_is_jumping_over_it() {
    let mut sim = Sim::new(Setup::lagging(100, 0));
    let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(35, 30)));
    let behind = sim.spawn(ada, at(40, 30), Act::nothing());
    sim.run(ms(300));
    assert_eq!(shoot(&mut sim, ada, at(40, 30)), Some(sim.id(bo)));

    sim[bo].jump();
    sim.until(|sim| sim[ada].entity(sim.id(bo)).unwrap().position().z > 1000);
    assert_eq!(shoot(&mut sim, ada, at(40, 30)), Some(behind));
}

#[test]
fn nobody_is_rewound_through_a_death_or_a_teleport() {
    let revive = Act::Shape { speed: 0, radius: 400, hittable: true };
    let die = Act::Shape { speed: 0, radius: 400, hittable: false };
    let escapes = [
        (Act::nothing(), true),
        (Act::Teleport(at(40, 31)), false),
        (die.clone(), false),
        (Act::All(vec![die, revive]), false),
        (Act::Despawn, false),
    ];
    for (escape, hits) in escapes {
        let mut sim = Sim::new(Setup::default());
        let bo = sim.join(at(20, 20));
        sim.setup.network = Setup::lagging(300, 0).network;
        let ada = sim.join(at(30, 30));
        let target = sim.spawn(bo, at(40, 30), Act::nothing());
        sim.run(seconds(1));
        sim.order(bo, escape.clone().to(target));
        let aim = sim.drawn(ada, target).unwrap();
        assert_eq!(aim, at(40, 30));
        assert_eq!(shoot(&mut sim, ada, aim).is_some(), hits, "{escape:?}");
    }
}

#[test]
fn a_blink_dodges_no_shot_that_hit_on_screen() {
    let mut sim = Sim::new(Setup::default());
    let bo = sim.join(at(40, 30));
    sim.setup.network = Setup::lagging(300, 0).network;
    let (ada, target) = (sim.join(at(30, 30)), sim.id(bo));
    sim.run(seconds(1));
    assert!(sim[bo].use_ability("blink"));
    sim.until(|sim| sim.position(bo) != at(40, 30));
    assert_eq!(sim.drawn(ada, target), Some(at(40, 30)));
    assert_eq!(shoot(&mut sim, ada, at(40, 30)), Some(target));
}

#[test]
fn circles_cones_and_claims_are_judged_on_the_screen() {
    let found = |act: fn(IVec2) -> Act| {
        let (mut sim, ada, target) = range(Setup::lagging(200, 0), FAST);
        let drawn = sim.drawn(ada, target).unwrap();
        sim.ask::<Vec<EntityId>>(ada, act(drawn)) == [target]
    };
    assert!(found(|drawn| Act::Circle(drawn - at(0, 1), 650)));
    assert!(!found(|drawn| Act::Circle(drawn - at(0, 1), 550)));
    // At 25 m, 7 m to the side is 16 degrees off.
    assert!(found(|drawn| Act::Cone(drawn - at(0, 7), 36)));
    assert!(!found(|drawn| Act::Cone(drawn - at(0, 7), 24)));

    for (aside, confirmed) in [(380, true), (480, false)] {
        let (mut sim, ada, target) = range(Setup::lagging(200, 0), FAST);
        let point = sim.drawn(ada, target).unwrap() - IVec2::new(aside, 0);
        assert_eq!(sim.ask::<bool>(ada, Act::Confirm(target, point)), confirmed);
    }
}

#[test]
fn a_projectile_hits_what_it_meets_on_its_throwers_screen() {
    // The stone takes 25 ticks, in which the target goes 6.25 m.
    for (round_trip, lead, hits) in [(0, 6250, true), (300, 6250, true), (300, 7750, false)] {
        let (mut sim, ada, target) = range(Setup::lagging(round_trip, 0), metres(5));
        let aim = sim.drawn(ada, target).unwrap() + IVec2::new(0, lead);
        sim[ada].send(&Act::Throw(aim));
        sim.run(seconds(3));
        assert_eq!(
            sim.note(ada, target).unwrap() == "struck",
            hits,
            "{round_trip} ms, leading by {lead}"
        );
    }
}

#[test]
fn a_target_drawn_in_the_wrong_place_is_hit_there() {
    for at_the_truth in [false, true] {
        let netcode = Netcode { tolerance: 4000, far_tolerance: 4000, ..Netcode::default() };
        let (mut sim, ada, target) = range(Setup { netcode, ..Setup::lagging(100, 0) }, metres(5));
        sim.order(ada, Act::Walk(IVec2::ZERO).to(target));
        sim.until(|sim| sim.error(ada, target).unwrap() > 1500);
        let aim =
            if at_the_truth { sim.truth.position(target) } else { sim.drawn(ada, target).unwrap() };
        assert_eq!(shoot(&mut sim, ada, aim).is_some(), !at_the_truth);
    }
}

#[test]
fn someone_who_was_not_shown_is_not_hit() {
    let (mut sim, ada) = crowd(500, 50, Setup::lagging(100, 20));
    for _ in 0..20 {
        let (shown, me) = (sim.shown(ada), sim.position(ada));
        let expected: Vec<_> = shown
            .iter()
            .filter(|&&id| distance(sim.drawn(ada, id).unwrap(), me) < metres(20))
            .collect();
        let mut found: Vec<EntityId> = sim.ask(ada, Act::Circle(me, metres(20)));
        found.sort();
        assert!(found.iter().all(|id| shown.contains(id)) && found.len() + 2 >= expected.len());
        assert!(sim.around(ada, metres(20)).len() > 2 * found.len());
    }
}

#[test]
fn a_low_frame_rate_is_not_held_against_a_shooter() {
    let netcode = Netcode { frames_per_second: 4, ..Netcode::default() };
    let (mut sim, ada, target) = range(Setup { netcode, ..Setup::lagging(250, 20) }, metres(5));
    let aim = sim.drawn(ada, target).unwrap();
    assert_eq!(shoot(&mut sim, ada, aim), Some(target));
}

#[test]
fn a_projectile_passes_through_someone_its_thrower_was_not_shown() {
    let mut setup = Setup::default();
    for n in 0..200 {
        setup.map.place(Dummy::doing(Act::nothing()), at(28 - n % 10, 20 + n / 10));
    }
    let mut sim = Sim::new(setup);
    let ada = sim.join_with(at(30, 30), |it| it.nearest_only(true));
    let witness = sim.join(at(70, 35));
    let far = sim.spawn(witness, at(60, 30), Act::nothing());
    sim.retune(Netcode { budget_bytes: 256, ..Netcode::default() });
    sim.drop_connection(ada);
    sim.run(ms(700));
    for marked in [false, true] {
        assert_eq!(sim.drawn(ada, far).is_some(), marked);
        sim[ada].send(&Act::Throw(at(60, 30)));
        sim.run(seconds(3));
        assert_eq!(sim.note(witness, far).unwrap() == "struck", marked);
        sim.order(ada, Act::Mark(vec![far]));
        sim.run(ms(500));
    }
}

#[test]
fn in_a_crowd_with_a_full_budget_the_server_finds_whom_the_screen_shows() {
    let (mut sim, ada) = crowd(600, 46, Setup::lagging(100, 20));
    let mut looks = Vec::new();
    for round in 0..150 {
        let way = IVec2::new(sim.random.range(-1000..=1000), sim.random.range(-1000..=1000));
        sim[ada].steer(way);
        sim.run(ms(65));
        let noise = Act::All(vec![Act::Flash(zonecast::Audience::Viewers, round.to_string()); 2]);
        sim[ada].send(&noise);
        let shown = sim.shown(ada);
        let target = shown[sim.random.range(0..=shown.len() as i32 - 1) as usize];
        // Dummies that come and go are left out, since nobody is hit after despawning.
        if target.0 <= 600 {
            let edge = sim.drawn(ada, target).unwrap() + IVec2::new(390, 0);
            looks.push(sim[ada].ask(&Act::Confirm(target, edge)));
        }
    }
    assert!(looks.len() > 100);
    for ticket in looks {
        assert!(sim.await_reply(ada, ticket).unwrap().decode::<bool>().unwrap());
    }
}

#[test]
fn a_run_of_hiccups_does_not_make_a_client_buffer_past_the_rewind_limit() {
    let mut sim = Sim::new(Setup::lagging(250, 20));
    let ada = sim.join(at(50, 64));
    let target = sim.spawn(ada, at(75, 40), run_south(metres(5)));
    for _ in 0..5 {
        sim.players[ada.0].down.stalled_until = sim.now + ms(400);
        sim.run(ms(1000));
    }
    let aim = sim.drawn(ada, target).unwrap();
    assert_eq!(shoot(&mut sim, ada, aim), Some(target));
}
