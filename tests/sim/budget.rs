//! The byte budget is hard, and is spent on what matters most.

use zonecast::client::{Event, Status};
use zonecast::{Audience, IVec2, Map, Random, metres};
use zonecast_protocol::link::{Netcode, Region};

use crate::game::{Act, Dummy};
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

/// `count` wanderers in a square.
pub fn square(count: usize, side: i32, setup: Setup) -> Sim {
    let (mut map, mut random) = (Map::new("square", at(side, side)), Random::new(&[setup.seed]));
    for _ in 0..count {
        let mut anywhere = || random.range(0..=metres(side));
        map.place(Dummy::doing(Act::Wander), IVec2::new(anywhere(), anywhere()));
    }
    Sim::new(Setup { map, ..setup })
}

/// Those, and in their middle a player who has only its own budget.
pub fn crowd(count: usize, side: i32, setup: Setup) -> (Sim, Who) {
    let mut sim = square(count, side, setup);
    let who = sim.join_with(at(side / 2, side / 2), |it| it.nearest_only(true));
    sim.run(seconds(5));
    (sim, who)
}

/// The share of looks at the `nearest` in which one was missing or over `limit` from the truth.
pub fn share_wrong(sim: &mut Sim, who: Who, nearest: usize, limit: i32) -> f64 {
    let (mut wrong, mut looks) = (0, 0);
    for _ in 0..100 {
        sim.run(ms(105));
        for id in sim.around(who, metres(45)).into_iter().take(nearest) {
            wrong += u32::from(sim.error(who, id).is_none_or(|error| error > limit));
            looks += 1;
        }
    }
    f64::from(wrong) / f64::from(looks)
}

#[test]
fn no_ten_seconds_go_over_the_budget_whatever_is_going_on() {
    for budget_bytes in [256, 1024] {
        let (mut sim, ada) = crowd(
            300,
            40,
            Setup { netcode: Netcode { budget_bytes, ..Netcode::default() }, ..Setup::default() },
        );
        let start = sim.now;
        for round in 0..60 {
            let noise = [
                Act::Emit(Audience::Everyone, "chat ".repeat(8)),
                Act::Flash(Audience::Viewers, "bang".into()),
                Act::Note(round.to_string()),
            ];
            sim[ada].call(&Act::All(noise.into()));
            sim.run(ms(400));
        }
        let windows = (0..=280)
            .map(|n| start + ms(50 * n))
            .map(|from| sim.bytes_between(ada, from, from + seconds(10)));
        let most = windows.max().unwrap() as u32;
        assert!(
            (9 * budget_bytes..=10 * budget_bytes).contains(&most),
            "{most} bytes at {budget_bytes} a second"
        );
        sim.until(|sim| {
            sim.heard(ada).iter().filter(|text| text.starts_with("chat")).count() == 60
        });
    }
}

#[test]
fn arriving_gets_a_burst_and_no_more() {
    let (mut sim, _) = crowd(600, 40, Setup::default());
    let bo = sim.log_in(zonecast::client::Options::guest("Bo").nearest_only(true));
    let arrived = sim.players[bo.0].received.remove(0).0;
    sim.run(ms(300));
    assert!(sim.shown(bo).len() >= 80, "{} shown", sim.shown(bo).len());
    sim.run(seconds(10));
    assert!(sim.bytes_between(bo, arrived, arrived + seconds(10)) <= 8192 + 10 * 1024);
}

#[test]
fn a_crowd_is_thinned_so_that_the_nearest_stay_accurate() {
    let (mut sim, ada) = crowd(500, 50, Setup::default());
    let wrong = share_wrong(&mut sim, ada, 10, 100);
    assert!(wrong < 0.05, "{wrong}");
    assert!((30..100).contains(&sim.shown(ada).len()), "{} shown", sim.shown(ada).len());
    let mut errors: Vec<_> =
        sim.shown(ada).into_iter().filter_map(|id| sim.error(ada, id)).collect();
    errors.sort();
    assert!(errors[errors.len() * 9 / 10] < 500, "{errors:?}");
}

#[test]
fn a_marked_entity_is_shown_accurately_from_across_a_crowd() {
    let (mut sim, ada) = crowd(500, 50, Setup::default());
    let target = *sim.around(ada, metres(25)).last().unwrap();
    assert_eq!(sim.drawn(ada, target), None);
    sim.order(ada, Act::Mark(vec![target]));
    sim.drop_connection(ada);
    sim.run(seconds(4));
    let mut far_off = 0;
    sim.watch(seconds(10), |sim| far_off += i32::from(sim.error(ada, target).unwrap() > 100));
    assert!(far_off < 40, "{far_off} of 2000 steps");

    sim.order(
        ada,
        Act::All(vec![
            Act::Mark(vec![]),
            Act::Teleport(at(1, 1)),
            Act::Teleport(at(30, 30)).to(target),
        ]),
    );
    sim.until(|sim| sim.drawn(ada, target).is_none());
}

#[test]
fn a_large_field_arrives_in_pieces_while_motion_goes_on() {
    let (mut sim, ada) = crowd(10, 20, Setup::default());
    let diary = "a long entry ".repeat(600);
    let ticket = sim[ada].call(&Act::Diary(diary.clone()));
    sim.run(ms(200));
    let mut off = 0;
    sim.watch(seconds(5), |sim| {
        off += sim.shown(ada).iter().filter(|&&id| sim.error(ada, id) > Some(300)).count()
    });
    assert!(off < 100 && sim.reply_to(ada, ticket).is_none(), "{off} of 10,000 looks were off");

    sim.await_reply(ada, ticket).unwrap();
    assert_eq!(sim[ada].me().unwrap().get("diary"), Some(diary));
}

#[test]
fn the_frame_rate_and_the_tolerance_can_change_while_playing() {
    let (mut sim, ada) = crowd(50, 30, Setup::default());
    let mut measure = |netcode| {
        sim.retune(netcode);
        sim.run(seconds(3));
        let before = sim[ada].stats();
        sim.run(seconds(10));
        let after = sim[ada].stats();
        assert_eq!(after.welcomes, 1);
        (
            after.frames - before.frames,
            after.bytes_received - before.bytes_received,
            after.interpolation_delay,
        )
    };
    let loose = Netcode { tolerance: 3000, far_tolerance: 3000, ..Netcode::default() };
    let (frames, bytes, delay) = measure(Netcode::default());
    assert!(frames > 150 && delay <= ms(55), "{frames} {delay:?}");
    assert!(measure(loose).1 < bytes * 9 / 10);
    let (frames, _, delay) = measure(Netcode { frames_per_second: 4, ..Netcode::default() });
    assert!(frames == 40 && (ms(250)..=ms(255)).contains(&delay), "{frames} {delay:?}");
}

#[test]
fn motion_is_sent_again_on_leaving_a_circle_or_a_box_or_after_the_longest_interval() {
    let worst_error = |tolerance_shape, longest_interval_ms| {
        let netcode = Netcode {
            tolerance: 1000,
            far_tolerance: 1000,
            tolerance_shape,
            longest_interval_ms,
            ..Netcode::default()
        };
        let mut sim = Sim::new(Setup { netcode, ..Setup::default() });
        let ada = sim.join(at(30, 30));
        let speed = |speed| Act::Shape { speed, radius: 400, hittable: true };
        let acts = vec![speed(0), Act::Walk(IVec2::ONE), speed(500).after(300)];
        let dummy = sim.spawn(ada, at(32, 32), Act::All(acts));
        let mut worst = 0;
        sim.watch(seconds(8), |sim| worst = worst.max(sim.error(ada, dummy).unwrap_or(0)));
        worst
    };
    assert!((800..1000).contains(&worst_error(Region::Circle, 60_000)));
    assert!((1200..1414).contains(&worst_error(Region::Box, 60_000)));
    assert!((100..500).contains(&worst_error(Region::Box, 1000)));
}

#[test]
fn a_client_that_stops_reading_costs_a_bounded_queue_and_catches_up() {
    let (mut sim, ada) = crowd(50, 30, Setup::default());
    let slow = sim.join(at(15, 15));
    sim.players[slow.0].down.stalled_until = sim.now + seconds(60);
    let frames = sim[ada].stats().frames;
    for _ in 0..60 {
        let spam = Act::Emit(Audience::Player(sim.id(slow)), "spam".repeat(1000));
        sim[ada].call(&spam);
        sim.run(seconds(1));
        assert!(sim.players[slow.0].down.len() < 128);
    }
    assert!(sim[ada].stats().frames - frames > 900);

    sim.run(seconds(1));
    assert_eq!((sim[slow].status(), sim.players[slow.0].connections), (Status::Playing, 1));
    let is_gap = |event: &Event| matches!(event, Event::Missed(Some(_)));
    sim.until(|sim| sim.players[slow.0].events.iter().any(is_gap));
    assert!(sim.around(slow, metres(5)).into_iter().all(|id| sim.drawn(slow, id).is_some()));
    assert!(sim.shown(slow).len() >= 20);
}

#[test]
fn neighbours_who_change_on_every_tick_do_not_starve_someone_far_away() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    for n in 0..7 {
        sim.spawn(ada, at(31, 27 + n), Act::Spin(0));
    }
    let paces = (0..30).map(|n| Act::Walk(IVec2::new(0, 1 - 2 * (n % 2))).after(1000 * n as u64));
    let far = sim.spawn(ada, at(65, 30), Act::All(paces.collect()));
    sim.run(seconds(4));
    sim.watch(seconds(20), |sim| assert!(sim.error(ada, far).unwrap() < 500));
}

#[test]
fn a_screen_of_hundreds_is_accurate_and_loses_the_departed_at_once() {
    let mut setup = Setup::default();
    (setup.netcode.budget_bytes, setup.netcode.view_radius) = (40_000, metres(85));
    let (mut sim, ada) = crowd(900, 60, setup);
    assert!(sim.shown(ada).len() >= 900);
    for round in 0..4 {
        let id = sim.spawn(ada, at(31, 30), Act::Emit(Audience::Viewers, format!("here {round}")));
        sim.until(|sim| sim.heard(ada).len() == round + 1);
        assert!(sim.drawn(ada, id).is_some());
        sim[ada].send(&Act::Signal(id, Act::Despawn.into()));
        sim.until(|sim| !sim.truth.bodies.contains_key(&id));
        assert!(sim.until(|sim| sim.drawn(ada, id).is_none()) <= ms(150));
    }
    let errors = sim.around(ada, metres(15)).into_iter().filter_map(|id| sim.error(ada, id));
    assert!(errors.max().is_some_and(|worst| worst <= 100));
}
