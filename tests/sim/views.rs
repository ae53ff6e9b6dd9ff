//! A client is shown its surroundings, and nothing else.

use zonecast::client::Event;
use zonecast::{IVec2, metres};

use crate::game::{Act, SECRET};
use crate::harness::{Setup, Sim, at, distance, ms, seconds};

const EAST: IVec2 = IVec2::new(1000, 0);

#[test]
fn an_entity_comes_in_full_then_only_as_changes_then_leaves() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let dummy = sim.spawn(ada, at(40, 30), Act::Note("x".repeat(100)));
    sim.until(|sim| sim.note(ada, dummy) == Some("x".repeat(100)));
    assert_eq!(sim[ada].entity(dummy).unwrap().get("spawn_hooks"), Some(1));

    let bo = sim.join(at(35, 30));
    sim.players[ada.0].received.clear();
    sim.order(bo, Act::Note("changed".into()));
    sim.until(|sim| sim.note(ada, sim.id(bo)).as_deref() == Some("changed"));
    assert!(
        !sim.was_sent(ada, "guest1") && !sim.was_sent(ada, "xxx"),
        "an unchanged field was sent again"
    );

    sim.order(ada, Act::Despawn.to(dummy));
    sim.until(|sim| sim.count(ada, &Event::Left(dummy)) == 1);
    assert_eq!(sim.shown(ada), [sim.id(bo)]);
}

#[test]
fn pacing_along_the_edge_of_the_view_does_not_flicker() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let dummy = sim.spawn(ada, at(83, 30), Act::nothing());
    let mut shown_at = |metres_away: i32| {
        sim.order(ada, Act::Teleport(at(30 + metres_away, 30)).to(dummy));
        sim.run(ms(600));
        sim.drawn(ada, dummy).is_some()
    };
    assert_eq!(
        [53, 49, 53, 49, 53, 55, 53].map(&mut shown_at),
        [false, true, true, true, true, false, false]
    );
    assert_eq!(sim.count(ada, &Event::Entered(dummy)), 1);
}

#[test]
fn a_client_is_sent_nothing_private_and_nothing_from_outside_its_view() {
    let mut sim = Sim::new(Setup::default());
    let (ada, near, far) = (sim.join(at(30, 30)), sim.join(at(35, 30)), sim.join(at(200, 200)));
    sim.order(near, Act::All(vec![Act::Diary("dear diary".into()), Act::Note("near note".into())]));
    sim.order(far, Act::Note("far note".into()));
    sim.run(seconds(1));

    assert!(sim.was_sent(ada, "near note") && sim.was_sent(near, "dear diary"));
    for hidden in ["dear diary", "far note", SECRET, "secret"] {
        assert!(!sim.was_sent(ada, hidden), "{hidden:?} leaked");
    }
    assert!(!sim.was_sent(near, SECRET));
}

#[test]
fn walking_over_a_border_shows_no_seam_to_the_walker_or_to_a_watcher() {
    let mut sim = Sim::new(Setup { gateways: 2, ..Setup::lagging(100, 10) });
    let (walker, watcher) = (sim.join(at(55, 55)), sim.join(at(70, 60)));
    let (id, before) = (sim.id(walker), sim[walker].stats());
    let first_zone = sim.truth.bodies[&id].0;
    sim.players[watcher.0].events.clear();

    sim[walker].steer(IVec2::new(1000, 900));
    sim.watch(seconds(5), |sim| assert!(sim.error(watcher, id).unwrap() < 100));

    let zone = sim.truth.bodies[&id].0;
    assert_eq!((zone.x, zone.y), (first_zone.x + 1, first_zone.y + 1));
    assert_eq!(sim.players[watcher.0].events, []);
    let after = sim[walker].stats();
    assert_eq!((after.corrections, after.welcomes), (before.corrections, before.welcomes));
}

#[test]
fn an_entity_that_flickers_in_and_out_leaves_no_ghost() {
    let mut sim = Sim::new(Setup::default());
    let (ada, mover) = (sim.join(at(30, 30)), sim.join(at(200, 200)));
    let dummy = sim.spawn(mover, at(40, 30), Act::nothing());
    let place = |flip: u64| if flip.is_multiple_of(2) { at(150, 30) } else { at(40, 30) };
    let flips = (0..400).map(|flip| Act::Teleport(place(flip)).after(50 * (flip + 1)));
    sim.order(mover, Act::All(flips.collect()).to(dummy));
    for _ in 0..70 {
        sim.players[ada.0].down.stalled_until = sim.now + ms(295);
        sim.run(ms(300));
    }
    sim.order(mover, Act::Despawn.to(dummy));
    sim.run(seconds(1));

    let mut copies = 0;
    for event in &sim.players[ada.0].events {
        copies +=
            i32::from(*event == Event::Entered(dummy)) - i32::from(*event == Event::Left(dummy));
        assert!((0..=1).contains(&copies));
    }
    assert!(sim.count(ada, &Event::Entered(dummy)) > 100);
    assert_eq!((copies, sim.shown(ada)), (0, vec![]));
}

#[test]
fn what_changed_out_of_sight_is_current_on_return() {
    let mut sim = Sim::new(Setup::default());
    let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(40, 30)));
    let id = sim.id(bo);
    sim.order(bo, Act::Teleport(at(200, 30)));
    sim.until(|sim| sim.drawn(ada, id).is_none());
    sim.order(bo, Act::Note("been away".into()));
    sim.order(bo, Act::Teleport(at(45, 30)));
    sim.until(|sim| sim.drawn(ada, id).is_some());

    assert_eq!(sim.note(ada, id).unwrap(), "been away");
    assert!(distance(sim.drawn(ada, id).unwrap(), at(45, 30)) < 12);
}

#[test]
fn a_long_walk_through_more_entities_than_there_are_handles_stays_right() {
    let mut setup = Setup { map: zonecast::Map::new("road", at(900, 60)), ..Setup::default() };
    for n in 0..600 {
        setup.map.place(
            crate::game::Dummy::doing(Act::Note(n.to_string())),
            IVec2::new(n * 1500 + 500, 30_000),
        );
    }
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(1, 30));
    sim.order(ada, Act::Shape { speed: metres(30), radius: 400, hittable: true });
    for way in [EAST, -EAST] {
        sim[ada].steer(way);
        sim.run(seconds(25));
        sim[ada].steer(IVec2::ZERO);
        sim.run(seconds(2));
        let shown = sim.shown(ada);
        assert!(sim.around(ada, metres(50)).iter().all(|id| shown.contains(id)));
        for id in shown {
            let n: i32 = sim.note(ada, id).unwrap().parse().unwrap();
            assert!(distance(sim.drawn(ada, id).unwrap(), IVec2::new(n * 1500 + 500, 30_000)) < 12);
            assert!(sim.around(ada, metres(54)).contains(&id));
        }
    }
}

#[test]
fn a_teleport_is_never_drawn_as_a_walk() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let dummy = sim.spawn(ada, at(40, 30), Act::Teleport(at(20, 30)).after(1000));
    sim.until(|sim| sim.drawn(ada, dummy).is_some());
    sim.watch(seconds(2), |sim| {
        assert!([20_000, 40_000].contains(&sim.drawn(ada, dummy).unwrap().x))
    });
    assert_eq!(sim.drawn(ada, dummy).unwrap().x, 20_000);
}

#[test]
fn what_appears_nearby_is_in_the_next_frame_and_who_walks_in_is_shown_by_the_radius() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    for wait in 0..4 {
        sim.run(ms(50 * wait));
        let known = sim.truth.bodies.len();
        sim[ada].send(&Act::Spawn(at(35, 30), Box::new(Act::nothing())));
        sim.until(|sim| sim.truth.bodies.len() > known);
        let (&dummy, born) = (sim.truth.bodies.keys().last().unwrap(), sim.truth.tick);
        sim.until(|sim| sim[ada].newest_frame() >= born);
        assert_eq!(sim[ada].newest_frame(), born);
        sim.until(|sim| sim.drawn(ada, dummy).is_some());
        assert!(sim.truth.tick <= born + 3, "it is drawn two frames behind");

        let runner = sim.spawn(ada, at(90, 30), Act::Walk(-EAST));
        sim.until(|sim| sim.drawn(ada, runner).is_some());
        assert!(distance(sim.drawn(ada, runner).unwrap(), at(30, 30)) > metres(50));
    }
}
