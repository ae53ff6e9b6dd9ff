//! Solid entities stop bodies, shots, sight and paths, and clients predict that.

use zonecast::{EntityId, IVec2, Map, Random, metres};
use zonecast_protocol::downstream::Downstream;
use zonecast_world::Tuning;

use super::game::{Edit, HALF_FENCE};
use super::{alone_and_in_a_cluster, build, refusal, setup};
use crate::game::{Act, RADIUS};
use crate::harness::{Setup, Sim, Who, at, distance, ms, seconds};

/// How far a point is from the fence at `fence`.
fn gap(point: IVec2, fence: IVec2) -> i32 {
    distance(point, point.clamp(fence - HALF_FENCE, fence + HALF_FENCE))
}

/// Rounding may leave a body this much too close.
const ROUNDING: i32 = 4;

#[test]
fn a_hundred_walks_into_fences_cause_no_correction_and_never_pass_through() {
    for mut sim in alone_and_in_a_cluster(Setup::lagging(150, 0)) {
        let (centre, mut random) = (at(128, 64), Random::new(&[7]));
        let (builder, ada) = (sim.join(centre + at(0, 10)), sim.join(centre));
        // A closed square round the corner of four zones, with a post in it.
        let ring = (-3..=3)
            .flat_map(|x| (-3..=3).map(move |y| at(x, y)))
            .filter(|it| it.abs().max_element() == metres(3));
        let fences = Vec::from_iter(ring.chain([at(1, 1)]).map(|it| centre + it));
        fences.iter().for_each(|&it| _ = build(&mut sim, builder, it));
        sim.run(seconds(1));

        let corrections = sim[ada].stats().corrections;
        for walk in 0..100 {
            let way = IVec2::new(random.range(-1000..=1000), random.range(-1000..=1000));
            sim[ada].steer(way * 1000);
            let mut nearest = i32::MAX;
            sim.watch(ms(1600), |sim| {
                let on_server = fences.iter().map(|&it| gap(sim.position(ada), it)).min().unwrap();
                nearest = nearest.min(on_server);
                assert!(
                    (sim.predicted(ada) - centre).abs().max_element() < metres(3),
                    "walk {walk}"
                );
            });
            assert!(
                nearest.abs_diff(RADIUS) <= 60 && nearest >= RADIUS - ROUNDING,
                "walk {walk} came within {nearest}"
            );
        }
        assert_eq!(sim[ada].stats().corrections, corrections);
        sim.verify_recordings().unwrap();
    }
}

#[test]
fn a_fence_built_in_a_runners_way_stops_them_on_the_server() {
    for mut sim in alone_and_in_a_cluster(Setup::lagging(150, 0)) {
        let (bo, ada) = (sim.join(at(130, 25)), sim.join(at(120, 20)));
        sim[ada].steer(IVec2::X * 1000);
        // By the time she hears of it, her client has her inside it.
        sim.until(|sim| sim.position(ada).x > 125_300);
        build(&mut sim, bo, at(128, 20));
        sim.run(seconds(2));
        assert_eq!(sim.position(ada), IVec2::new(128_000 - HALF_FENCE - RADIUS, 20_000));
        assert_eq!(sim.predicted(ada), sim.position(ada));
    }
}

#[test]
fn a_fence_built_beside_someone_who_stopped_long_ago_does_not_move_them() {
    let mut sim = Sim::new(setup(Setup::lagging(150, 0)));
    let ada = sim.join(at(20, 20));
    sim.walk(ada, IVec2::X * 1000, seconds(1));
    sim.run(seconds(10));
    let (corrections, here) = (sim[ada].stats().corrections, sim.position(ada));
    build(&mut sim, ada, here - at(2, 0));
    sim.run(seconds(1));
    assert_eq!((sim.predicted(ada), sim[ada].stats().corrections), (here, corrections));
}

#[test]
fn a_fence_built_on_someone_does_not_trap_them() {
    let mut sim = Sim::new(setup(Setup::default()));
    let ada = sim.join(at(20, 20));
    build(&mut sim, ada, at(20, 20));
    assert!(sim.walk(ada, IVec2::X * 1000, seconds(1)) > metres(4));
    sim.walk(ada, IVec2::NEG_X * 1000, seconds(2));
    assert_eq!(sim.position(ada), IVec2::new(20_000 + HALF_FENCE + RADIUS, 20_000));
}

/// A wall from 17 to 23 m along the border of two worlds. Returns its middle piece.
fn wall_on_the_border(sim: &mut Sim, builder: Who) -> EntityId {
    let pieces = Vec::from_iter((17..=23).map(|y| build(sim, builder, at(128, y))));
    sim.run(seconds(1));
    pieces[3]
}

/// Where a dummy that is sent from one side of that wall to the other crosses its line.
fn crossing(sim: &mut Sim, who: Who, from: IVec2) -> i32 {
    let to = IVec2::new(256_000 - from.x, from.y);
    let walker = sim.spawn(who, from, Act::WalkTo(to));
    sim.until(|sim| sim.truth.position(walker).x.abs_diff(128_000) < 300);
    let y = sim.truth.position(walker).y;
    sim.until(|sim| sim.truth.position(walker) == to);
    sim.order(who, Act::Despawn.to(walker));
    sim.run(ms(500));
    y
}

#[test]
fn a_shot_a_line_of_sight_and_a_path_stop_at_a_wall_and_pass_an_open_door() {
    for mut sim in alone_and_in_a_cluster(Setup::lagging(80, 0)) {
        let (west, east) = (sim.join(at(122, 20)), sim.join(at(134, 20)));
        let door = wall_on_the_border(&mut sim, west);
        for is_open in [false, true, false] {
            sim.order(west, Act::from(Edit::Solid(!is_open)).to(door));
            sim.run(seconds(1));
            for (who, other) in [(west, east), (east, west)] {
                let (from, to) = (sim.position(who), sim.position(other));
                let hit = if is_open { sim.id(other) } else { door };
                assert_eq!(sim.ask::<Option<EntityId>>(who, Act::Ray(to)), Some(hit));
                assert_eq!(sim.ask::<bool>(who, Edit::CanSee(to).into()), is_open);
                let aside = crossing(&mut sim, who, from).abs_diff(20_000);
                assert!(
                    if is_open { aside < 100 } else { aside > 3_800 },
                    "it crossed {aside} from the door"
                );
            }
        }
        sim.verify_recordings().unwrap();
    }
}

#[test]
fn a_late_update_does_not_shut_a_door_in_a_zone_that_has_since_been_sent_whole() {
    let mut sim = crate::cluster::two_worlds(setup(Setup::default()));
    let west = sim.join(at(122, 20));
    let door = wall_on_the_border(&mut sim, west);
    let [near, far] = [122, 128].map(|x| sim.holder_at(at(x, 20)).unwrap());
    let set_solid = |sim: &mut Sim, is_solid| {
        sim.order(west, Act::from(Edit::Solid(is_solid)).to(door));
        sim.run(seconds(1));
    };
    set_solid(&mut sim, false);
    let late = sim.hold_updates(far, near, |sim| set_solid(sim, true));
    set_solid(&mut sim, false);
    // As the zone's next owner does.
    sim.resend_all(far, near);
    sim.deliver_late(near, late);
    assert!(sim.ask::<bool>(west, Edit::CanSee(at(134, 20)).into()));
}

#[test]
fn a_shot_is_judged_by_the_walls_that_its_shooter_saw() {
    let mut sim = Sim::new(setup(Setup::lagging(200, 0)));
    let ada = sim.join(at(20, 20));
    let (target, door) =
        (sim.spawn(ada, at(30, 20), Act::nothing()), build(&mut sim, ada, at(25, 20)));
    for (is_solid, hit_as_it_changes) in [(false, door), (true, target)] {
        sim.run(seconds(1));
        // Both arrive together, so the door has changed on the server but not on her screen.
        sim[ada].call(&Act::from(Edit::Solid(is_solid)).to(door));
        sim.run(ms(100));
        assert_eq!(sim.ask::<Option<EntityId>>(ada, Act::Ray(at(30, 20))), Some(hit_as_it_changes));
    }
}

#[test]
fn a_door_lets_its_group_through_and_both_clients_predict_that() {
    for mut sim in alone_and_in_a_cluster(Setup::lagging(150, 0)) {
        let (member, stranger) = (sim.join(at(125, 20)), sim.join(at(125, 20)));
        let door = wall_on_the_border(&mut sim, member);
        sim.order(
            member,
            Act::All(vec![
                Act::Join("clan".into()),
                Act::from(Edit::LetThrough("clan".into())).to(door),
            ]),
        );
        sim.run(seconds(1));
        for (who, passes) in [(member, true), (stranger, false)] {
            let corrections = sim[who].stats().corrections;
            sim.walk(who, IVec2::X * 1000, ms(1500));
            assert_eq!(
                (sim.position(who).x > 128_000, sim[who].stats().corrections),
                (passes, corrections)
            );
        }
    }
}

#[test]
fn a_walker_finds_a_new_way_when_a_wall_is_built_across_its_path() {
    for mut sim in alone_and_in_a_cluster(Setup::default()) {
        let ada = sim.join(at(131, 25));
        let walker = sim.spawn(ada, at(110, 20), Act::WalkTo(at(135, 20)));
        wall_on_the_border(&mut sim, ada);
        assert!(sim.truth.position(walker).x < 127_000);
        sim.until(|sim| sim.truth.position(walker) == at(135, 20));
    }
}

#[test]
fn a_body_that_becomes_solid_holds_a_doorway() {
    let mut sim = Sim::new(setup(Setup::lagging(150, 0)));
    let ada = sim.join(at(20, 20));
    let guard = sim.spawn(ada, at(24, 20), Edit::Solid(true).into());
    sim.run(seconds(1));
    let corrections = sim[ada].stats().corrections;
    assert_eq!(sim.walk(ada, IVec2::X * 1000, seconds(2)), metres(4) - 2 * RADIUS);
    sim.order(ada, Act::from(Edit::Solid(false)).to(guard));
    sim.run(seconds(1));
    assert!(sim.walk(ada, IVec2::X * 1000, seconds(1)) > metres(4));
    assert_eq!(sim[ada].stats().corrections, corrections);
}

#[test]
fn fences_and_open_doors_outlast_a_crash_and_reach_those_who_come_later() {
    let mut sim = Sim::new(setup(Setup::default()));
    let ada = sim.join(at(20, 20));
    let [door, fence, gone] = [23, 26, 22].map(|x| build(&mut sim, ada, at(x, 20)));
    sim.order(
        ada,
        Act::All(vec![
            Act::from(Edit::Solid(false)).to(door),
            Act::Despawn.to(gone),
            Act::Note("oak".into()).to(fence),
        ]),
    );
    sim.order(ada, Act::nothing());
    sim.restart_world();
    sim.until_back(ada);
    let bo = sim.join(at(200, 200));
    assert_eq!(sim.note(bo, fence), None);
    sim.order(bo, Act::Teleport(at(20, 20)));
    sim.run(seconds(1));
    for who in [ada, bo] {
        assert_eq!((sim.note(who, fence), sim.drawn(who, gone)), (Some("oak".into()), None));
        assert_eq!(sim.walk(who, IVec2::X * 1000, seconds(2)), metres(6) - HALF_FENCE - RADIUS);
        assert_eq!(sim.predicted(who), sim.position(who));
    }
}

#[test]
fn a_fence_is_shown_to_whoever_stops_just_inside_the_view_radius() {
    let mut sim = Sim::new(setup(Setup::default()));
    let ada = sim.join(at(20, 20));
    // At the near edge of its chunk.
    let fence = build(&mut sim, ada, at(24, 20) - IVec2::X);
    for start in 75..83 {
        let bo = sim.join(at(start, 20));
        while sim.position(bo).x >= metres(74) {
            sim.walk(bo, IVec2::NEG_X * 1000, ms(100));
        }
        sim.run(seconds(1));
        assert!(sim.shown(bo).contains(&fence), "after walking from {start} m");
    }
}

#[test]
fn building_where_there_is_no_room_is_refused_with_its_reason() {
    let mut map = Map::new("field", at(256, 256));
    map.block("rock", at(5, 5), at(8, 8));
    let tuning = Tuning { max_solids: 2, ..Tuning::default() };
    let mut sim = Sim::new(setup(Setup { map, tuning, ..Setup::default() }));
    let ada = sim.join(at(3, 3));
    build(&mut sim, ada, at(2, 2));
    for (place, reason) in [
        (at(6, 6), "a wall is in the way"),
        (at(2, 2) + 900, "something is already there"),
        (at(-1, 3), "that is off the map"),
        (IVec2::new(100, 5_000), "that is off the map"),
        (IVec2::MAX, "that is off the map"),
        (at(200, 3), "that is too far away"),
    ] {
        assert_eq!(refusal(&mut sim, ada, Edit::Fence(place)), reason, "at {place}");
    }
    build(&mut sim, ada, at(3, 2));
    assert_eq!(
        refusal(&mut sim, ada, Edit::Fence(at(4, 2))),
        "the world has 2 solids, which is its limit"
    );
}

#[test]
fn of_two_who_build_on_one_spot_at_once_only_one_does() {
    let mut sim = Sim::new(setup(Setup::default()));
    let builders = [sim.join(at(20, 20)), sim.join(at(24, 20))];
    let tickets = builders.map(|who| (who, sim[who].call(&Act::from(Edit::Fence(at(22, 20))))));
    assert_eq!(
        tickets
            .map(|(who, ticket)| sim.await_reply(who, ticket).is_ok())
            .iter()
            .filter(|&&it| it)
            .count(),
        1
    );
}

#[test]
fn a_fence_is_no_shield_for_someone_inside_it() {
    let mut sim = Sim::new(setup(Setup::default()));
    let (ada, bo) = (sim.join(at(20, 20)), sim.join(at(30, 20)));
    build(&mut sim, ada, at(20, 20));
    sim.run(seconds(1));
    assert_eq!(sim.ask::<Option<EntityId>>(bo, Act::Ray(at(20, 20))), Some(sim.id(ada)));
}

#[test]
fn logging_in_under_a_fence_moves_nobody_and_an_npc_finds_its_way_out_of_a_large_solid() {
    let mut sim = Sim::new(setup(Setup::default()));
    let ada = sim.join(at(20, 20));
    build(&mut sim, ada, at(20, 20));
    sim.restart_world();
    sim.until_back(ada);
    assert_eq!(sim.position(ada), at(20, 20));

    let walker = sim.spawn(ada, at(40, 20), Act::nothing());
    let shape = Act::Shape { speed: 0, radius: metres(4), hittable: true };
    sim.spawn(ada, at(40, 20), Act::All(vec![shape, Edit::Solid(true).into()]));
    sim.order(ada, Act::WalkTo(at(50, 25)).after(200).to(walker));
    sim.until(|sim| sim.truth.position(walker) == at(50, 25));
}

#[test]
fn a_hidden_solid_is_sent_to_nobody_else_and_is_in_nobodys_way() {
    // What a stranger is sent as she comes, joins a group and leaves again.
    let sent = [false, true].map(|has_trap| {
        let mut sim = Sim::new(setup(Setup::default()));
        let ada = sim.join(at(20, 20));
        let trap = build(&mut sim, ada, at(24, 20));
        let hide = if has_trap { Act::Show(Some("trappers".into())) } else { Act::Despawn };
        sim.order(
            ada,
            Act::All(vec![
                Act::Join("trappers".into()),
                hide.to(trap),
                Act::Show(Some("trappers".into())),
            ]),
        );
        let bo = sim.join(at(20, 20));
        assert_eq!(sim.drawn(ada, trap).is_some(), has_trap);
        sim.order(bo, Act::Join("others".into()));
        assert_eq!(sim.walk(bo, IVec2::X * 1000, seconds(2)), metres(10));
        sim.order(bo, Act::Teleport(at(200, 200)));
        sim.run(seconds(1));
        let frames = sim.players[bo.0].received.iter().filter_map(|(_, bytes)| {
            match Downstream::decode(bytes) {
                Ok(Some(Downstream::Frame(frame))) => Some(frame.chunks.to_vec()),
                _ => None,
            }
        });
        let chunks = frames.collect::<Vec<_>>().concat();
        build(&mut sim, ada, at(24, 20));
        chunks
    });
    assert_eq!(sent[0], sent[1]);
}
