//! Crowds: more entities in view than a client's own budget can hold.

use std::collections::BTreeMap;
use std::time::Duration;

use zonecast::client::{Event, Options};
use zonecast::{Audience, EntityId, IVec2, metres};
use zonecast_protocol::link::Netcode;

use crate::budget::{share_wrong, square};
use crate::game::{Act, Dummy};
use crate::harness::{Setup, Sim, Who, at, distance, ms, seconds};

const WALKERS: usize = 500;
/// About three quarters of what they would take if every turn were sent at once.
const TIGHT: u32 = 3_900;

fn netcode(crowd_bytes: u32) -> Netcode {
    Netcode { crowd_bytes, ..Netcode::default() }
}

/// A player in the middle of the walkers, who are entities 1 to [`WALKERS`].
fn among_walkers(side: i32, crowd_bytes: u32, setup: Setup) -> (Sim, Who) {
    let mut sim = square(WALKERS, side, Setup { netcode: netcode(crowd_bytes), ..setup });
    let ada = sim.join(at(side / 2, side / 2));
    sim.run(seconds(3));
    (sim, ada)
}

fn is_walker(id: &EntityId) -> bool {
    id.0 <= WALKERS as u64
}

fn walkers_missing(sim: &Sim, who: Who) -> usize {
    let around = sim.around(who, metres(47)).into_iter().filter(is_walker);
    around.filter(|&id| sim.drawn(who, id).is_none()).count()
}

/// Has a player turn at random for `span`, and calls `look` ten times a second.
fn stroll(sim: &mut Sim, who: Who, span: Duration, mut look: impl FnMut(&mut Sim)) {
    for round in 0..span.as_millis() / 100 {
        if round % 15 == 0 {
            let way = IVec2::new(sim.random.range(-1000..=1000), sim.random.range(-1000..=1000));
            sim[who].steer(way);
        }
        sim.run(ms(100));
        look(sim);
    }
}

fn walkers_who_left(sim: &Sim, who: Who) -> usize {
    let events = sim.players[who.0].events.iter();
    events.filter(|it| matches!(it, Event::Left(id) if is_walker(id))).count()
}

/// The farthest of the walkers within 25 m.
fn far_walker(sim: &Sim, who: Who) -> EntityId {
    sim.around(who, metres(25)).into_iter().rfind(is_walker).unwrap()
}

#[test]
fn everyone_in_view_is_shown_where_they_are_as_the_player_walks_through() {
    for frames_per_second in [20, 10] {
        let (mut sim, ada) = among_walkers(110, 16_384, Setup::lagging(100, 10));
        sim.retune(Netcode { frames_per_second, ..Netcode::default() });
        stroll(&mut sim, ada, seconds(15), |sim| {
            assert_eq!(walkers_missing(sim, ada), 0);
            let farthest =
                sim[ada].entities().map(|it| distance(it.position().truncate(), sim.position(ada)));
            assert!(farthest.max().unwrap() < metres(67));
        });
        let limit = if frames_per_second == 20 { 50 } else { 100 };
        assert!(share_wrong(&mut sim, ada, 10, limit) < 0.02);
        assert!(share_wrong(&mut sim, ada, 200, 100) < 0.05);
        assert!(!sim.shown(ada).contains(&sim.id(ada)));
    }
}

#[test]
fn without_the_capability_or_the_budget_a_client_keeps_to_its_own() {
    for (crowd_bytes, nearest_only) in [(0, false), (16_384, true)] {
        let mut sim =
            square(WALKERS, 40, Setup { netcode: netcode(crowd_bytes), ..Setup::default() });
        let ada = sim.join_with(at(20, 20), |it| it.nearest_only(nearest_only));
        sim.run(seconds(14));
        assert!(sim.bytes_between(ada, sim.now - seconds(10), sim.now) <= 10 * 1024);
        assert!((20..150).contains(&sim.shown(ada).len()));
    }
}

#[test]
fn on_a_tight_budget_the_far_are_sent_less_often_and_nobody_disappears_or_jumps() {
    let (mut sim, ada) = among_walkers(34, TIGHT, Setup::default());
    sim.run(seconds(15));
    let (start, left) = (sim.now, walkers_who_left(&sim, ada));
    let (mut last, mut longest) = (BTreeMap::new(), 0);
    stroll(&mut sim, ada, seconds(20), |sim| {
        assert_eq!(walkers_missing(sim, ada), 0);
        for entity in sim[ada].entities().filter(|it| is_walker(&it.id())) {
            let place = entity.position().truncate();
            longest =
                longest.max(distance(place, last.insert(entity.id(), place).unwrap_or(place)));
        }
    });
    assert_eq!(walkers_who_left(&sim, ada), left);
    // In two ticks. Sent once in 32, someone can be 16 m out.
    assert!(longest < 3_000, "{longest} mm");
    assert!(sim.bytes_between(ada, start, sim.now) as u32 <= (20 + 4) * TIGHT + 20 * 1024);
    sim[ada].steer(IVec2::ZERO);
    assert!(share_wrong(&mut sim, ada, 5, 100) < 0.1);
    assert!(share_wrong(&mut sim, ada, WALKERS, 100) > 0.1);

    sim.retune(Netcode::default());
    sim.run(seconds(20));
    assert!(share_wrong(&mut sim, ada, WALKERS, 50) < 0.02);
}

#[test]
fn when_even_that_is_too_much_the_farthest_go() {
    let (mut sim, ada) = among_walkers(60, 1_500, Setup::default());
    sim.run(seconds(30));
    let start = sim.now;
    stroll(&mut sim, ada, seconds(20), |sim| {
        let mut nearest = sim.around(ada, metres(20)).into_iter().filter(is_walker).take(20);
        assert!(nearest.all(|id| sim.drawn(ada, id).is_some()));
    });
    assert!(walkers_missing(&sim, ada) > 0);
    assert!(sim.bytes_between(ada, start, sim.now) <= (20 + 4) * 1_500 + 20 * 1024 + 8192);
}

#[test]
fn what_is_drawn_is_what_is_hit_in_every_tier() {
    // In the wide square, far changes wait for a frame.
    let cases = [(40, 16_384, 20), (160, 16_384, 20), (40, 16_384, 5), (40, TIGHT, 20)];
    for (side, crowd_bytes, frames_per_second) in cases {
        let (mut sim, ada) = among_walkers(side, crowd_bytes, Setup::lagging(100, 20));
        sim.retune(Netcode { frames_per_second, ..netcode(crowd_bytes) });
        sim.run(seconds(10));
        let (mut shots, mut far_out) = (Vec::new(), 0);
        stroll(&mut sim, ada, seconds(30), |sim| {
            let near: Vec<_> = sim.around(ada, metres(33)).into_iter().filter(is_walker).collect();
            let target = near[sim.random.range(0..=near.len() as i32 - 1) as usize];
            // A slow tier can be drawn beyond the map's edge, which stops a shot as any wall does.
            let is_on_map =
                |it: &IVec2| it.min_element() > 500 && it.max_element() < metres(side) - 500;
            let Some(drawn) = sim.drawn(ada, target).filter(is_on_map) else { return };
            far_out += usize::from(sim.error(ada, target).unwrap() > 800);
            for (aside, hits) in [(370, true), (-370, true), (470, false)] {
                shots.push((
                    sim[ada].ask(&Act::Confirm(target, drawn + IVec2::new(aside, 0))),
                    hits,
                ));
            }
        });
        assert!(shots.len() > 600 && (far_out > 20) == (crowd_bytes == TIGHT), "{far_out}");
        let verdicts = shots.iter().map(|&(ticket, hits)| {
            sim.await_reply(ada, ticket).unwrap().decode::<bool>().unwrap() == hits
        });
        assert_eq!(
            verdicts.filter(|agrees| !agrees).count(),
            0,
            "{side} m, {crowd_bytes} bytes, {frames_per_second} frames"
        );
    }
}

#[test]
fn someone_hidden_in_a_crowd_is_sent_only_to_its_group_and_hit_only_by_that() {
    let (mut sim, ada) = among_walkers(40, 16_384, Setup::default());
    let bo = sim.join(at(21, 20));
    sim.order(bo, Act::Join("rogues".into()));
    let hide = || Act::Show(Some("rogues".into()));
    let spy = sim.spawn(bo, at(35, 20), Act::All(vec![hide(), Act::Note("first secret".into())]));
    sim.run(seconds(1));
    sim.order(bo, Act::Note("second secret".into()).to(spy));
    sim.run(seconds(1));
    assert_eq!(sim.note(bo, spy).unwrap(), "second secret");
    assert!(!sim.was_sent(ada, "secret") && sim.drawn(ada, spy).is_none());
    assert_eq!(
        [ada, bo].map(|who| sim.ask::<bool>(who, Act::Confirm(spy, at(35, 20)))),
        [false, true]
    );

    sim.order(bo, Act::Show(None).to(spy));
    sim.until(|sim| sim.drawn(ada, spy).is_some());
    assert!(sim.ask::<bool>(ada, Act::Confirm(spy, at(35, 20))));
    sim.order(bo, Act::All(vec![hide(), Act::Note("third secret".into())]).to(spy));
    sim.until(|sim| sim.drawn(ada, spy).is_none());
    sim.run(seconds(1));
    assert!(!sim.was_sent(ada, "third secret"));
    assert_eq!(sim.count(bo, &Event::Left(spy)), 0);

    sim.order(bo, Act::Leave("rogues".into()));
    sim.until(|sim| sim.drawn(bo, spy).is_none());
}

#[test]
fn a_far_entitys_fields_events_teleports_and_departure_all_arrive() {
    let (mut sim, ada) = among_walkers(40, TIGHT, Setup::default());
    sim.run(seconds(15));
    let far = far_walker(&sim, ada);
    let wide = Act::Shape { speed: 0, radius: 900, hittable: true };
    let acts = vec![wide, Act::Note("far".into()), Act::Emit(Audience::Viewers, "hello".into())];
    sim.order(ada, Act::All(acts).to(far));
    sim.until(|sim| {
        sim.note(ada, far).unwrap() == "far" && sim[ada].entity(far).unwrap().radius() == 900
    });
    let events = &sim.players[ada.0].events;
    assert!(events.iter().any(|it| matches!(it, Event::Game(it) if it.from == Some(far))));

    let (changed, left) = (Event::Changed { id: far, field: "note".into() }, Event::Left(far));
    let counts = |sim: &Sim| (sim.count(ada, &changed), sim.count(ada, &left));
    let before = counts(&sim);
    sim.order(ada, Act::All(vec![Act::Teleport(at(2, 2)), Act::Note("farther".into())]).to(far));
    sim.until(|sim| sim.truth.position(far) == at(2, 2));
    assert!(sim.until(|sim| sim.drawn(ada, far) == Some(at(2, 2))) <= ms(200));
    assert_eq!(counts(&sim), (before.0 + 1, before.1));
    assert!(sim.ask::<bool>(ada, Act::Confirm(far, at(2, 2))));

    sim.order(ada, Act::Despawn.to(far));
    sim.until(|sim| !sim.truth.bodies.contains_key(&far));
    assert!(sim.until(|sim| sim.drawn(ada, far).is_none()) <= ms(200));
}

#[test]
fn a_crowds_flashes_are_paid_for_by_what_its_motion_leaves_of_its_budget() {
    let [ample, tight] = [16_384, TIGHT].map(|crowd_bytes| {
        let (mut sim, ada) = among_walkers(40, crowd_bytes, Setup::default());
        let bo = sim.join(at(21, 20));
        sim.run(seconds(15));
        let left = walkers_who_left(&sim, ada);
        // Three times what the client's own budget holds.
        for round in 0..100 {
            let flash = |n: u64| {
                Act::Flash(Audience::Viewers, "flash".repeat(10))
                    .to(EntityId(1 + (6 * round + n) % 500))
            };
            sim[bo].send(&Act::All((0..6).map(flash).collect()));
            sim.run(ms(100));
        }
        sim.run(seconds(1));
        assert_eq!(walkers_who_left(&sim, ada), left);
        sim.heard(ada).len()
    });
    assert!(ample == 600 && tight < 400, "{ample} and {tight}");
}

#[test]
fn a_marked_entity_is_exact_however_slow_its_cell() {
    let (mut sim, ada) = among_walkers(40, TIGHT, Setup::default());
    let target = far_walker(&sim, ada);
    sim.order(ada, Act::Mark(vec![target]));
    sim.run(seconds(15));
    let mut far_off = 0;
    sim.watch(seconds(10), |sim| far_off += i32::from(sim.error(ada, target).unwrap() > 100));
    assert!(far_off < 40, "{far_off} of 2000 steps");
}

#[test]
fn nobody_flickers_as_a_crowd_gathers_and_disperses() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(100, 100));
    let friends: Vec<_> = (0..20).map(|n| sim.spawn(ada, at(95 + n, 103), Act::Spin(0))).collect();
    for _ in 0..2 {
        for row in 0..15 {
            let visitor = |n| Act::Spawn(at(90 + n, 80 + row), Act::Despawn.after(5_000).into());
            sim.order(ada, Act::All((0..20).map(visitor).collect()));
        }
        sim.until(|sim| sim.shown(ada).len() == 320);
        sim.until(|sim| sim.shown(ada) == friends);
        sim.run(seconds(3));
    }
    assert!(friends.iter().all(|&id| sim.count(ada, &Event::Left(id)) == 0));
    // It is back on its own budget, under which the view ends at the radius.
    let beyond = sim.spawn(ada, at(100, 155), Act::nothing());
    sim.run(seconds(1));
    assert_eq!(sim.drawn(ada, beyond), None);
}

#[test]
fn a_heap_on_one_spot_hides_nobody_behind_it() {
    let mut setup = Setup::default();
    for n in 0..2_500 {
        setup.map.place(
            Dummy::doing(Act::nothing()),
            if n < 2_400 { at(100, 110) } else { at(100, 130) },
        );
    }
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(100, 100));
    sim.until(|sim| sim.shown(ada).len() == 2_500);
}

#[test]
fn the_last_words_of_a_crowd_that_vanishes_are_heard() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(100, 100));
    let die =
        || Act::All(vec![Act::Emit(Audience::Viewers, "a long farewell".repeat(3)), Act::Despawn]);
    let due = sim.now + seconds(10);
    for row in 0..15 {
        let left = (due - sim.now).as_millis() as u64;
        let mortal = |n| Act::Spawn(at(90 + n, 80 + row), die().after(left).into());
        sim.order(ada, Act::All((0..20).map(mortal).collect()));
    }
    sim.until(|sim| sim.shown(ada).len() == 300);
    sim.until(|sim| sim.heard(ada).len() == 300);
}

#[test]
fn what_someone_says_just_before_hiding_is_heard_at_any_frame_rate() {
    let (mut sim, ada) = among_walkers(40, 16_384, Setup::default());
    sim.retune(Netcode { frames_per_second: 4, ..Netcode::default() });
    for round in 0..5 {
        let hide = Act::Show(Some("rogues".into())).after(50);
        let speak = Act::All(vec![Act::Emit(Audience::Viewers, round.to_string()), hide]);
        sim.spawn(ada, at(25, 20), speak.after(1_000 + 50 * round));
    }
    sim.until(|sim| sim.heard(ada).len() == 5);
}

#[test]
fn an_overloaded_gateway_still_shows_the_whole_crowd() {
    let (mut sim, ada) = among_walkers(60, 16_384, Setup::default());
    // With one client, most ticks would have no frame to be late.
    sim.join(at(30, 30));
    sim.setup.round_time = ms(60);
    sim.run(seconds(10));
    let before = sim[ada].stats().frames;
    sim.watch(seconds(2), |sim| assert_eq!(walkers_missing(sim, ada), 0));
    assert_eq!(sim[ada].stats().frames - before, 10);
}

#[test]
fn a_client_that_stops_reading_catches_up_with_no_ghost() {
    for stall in [2, 6, 12] {
        let (mut sim, ada) = among_walkers(40, 16_384, Setup::default());
        sim.join(at(1, 1));
        sim.players[ada.0].down.stalled_until = sim.now + seconds(stall);
        let friend = sim.around(ada, metres(20)).into_iter().find(is_walker).unwrap();
        sim.order(Who(1), Act::Shape { speed: 0, radius: 400, hittable: true }.to(friend));
        sim.run(seconds(stall + 20));
        assert_eq!(sim.count(ada, &Event::Left(friend)), 0, "after {stall} s");
        assert_eq!(walkers_missing(&sim, ada), 0);
        assert!(share_wrong(&mut sim, ada, 100, 50) < 0.02, "after {stall} s");
        let gone = sim.shown(ada).into_iter().filter(|id| !sim.truth.bodies.contains_key(id));
        let gone: Vec<_> = gone.collect();
        sim.run(ms(500));
        assert!(gone.iter().all(|&id| sim.drawn(ada, id).is_none()));
    }
}

#[test]
fn scenery_is_on_screen_within_a_second_of_logging_in_and_then_costs_nothing() {
    for walkers in [0, 100] {
        let mut setup = Setup::lagging(100, 10);
        setup.map = zonecast::Map::new("village", at(34, 34));
        for n in 0..400 + walkers {
            let act = if n < 400 { Act::nothing() } else { Act::Wander };
            setup.map.place(Dummy::doing(act), at(7 + n % 20, 4 + n / 20));
        }
        let mut sim = Sim::new(setup);
        sim.run(seconds(1));
        let ada = sim.arrive(zonecast::client::Session::new(Options::guest("Ada")));
        let took = sim.until(|sim| (1..=400).all(|id| sim.drawn(ada, EntityId(id)).is_some()));
        assert!(took <= seconds(1), "{took:?}");
        sim.run(seconds(12));
        let each_second = sim.bytes_between(ada, sim.now - seconds(10), sim.now) / 10;
        println!("beside {walkers} walkers: {took:?}, and then {each_second} bytes a second");
        assert!(each_second < 40 + 15 * walkers as usize, "{each_second}");
    }
}

#[test]
fn a_crowd_that_spans_the_worlds_of_a_cluster_is_shown_whole() {
    let (mut sim, ada) = among_walkers(110, 16_384, Setup { worlds: 2, ..Setup::default() });
    sim.run(seconds(5));
    stroll(&mut sim, ada, seconds(5), |sim| assert_eq!(walkers_missing(sim, ada), 0));
    assert!(share_wrong(&mut sim, ada, 200, 500) < 0.02);
}
