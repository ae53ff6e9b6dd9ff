//! Path finding: NPCs walk to a point or follow a player, around walls and across zones.

use zonecast::{EntityId, IVec2, Map, Random, TestWorld};

use crate::game::{Act, Wolf, at, field, game, notes, seconds};

/// A long wall along a zone border, with its only gap at the far end.
fn walled() -> Map {
    let mut map = field();
    map.block("wall", at(63, 0), at(65, 150));
    map
}

fn with_wolves(
    mut map: Map,
    places: impl IntoIterator<Item = IVec2>,
) -> (TestWorld, Vec<EntityId>) {
    places.into_iter().for_each(|place| _ = map.place(Wolf::default(), place));
    let world = TestWorld::new(game(map));
    let wolves = world.all::<Wolf>();
    (world, wolves)
}

fn ending(world: &mut TestWorld, wolf: EntityId) -> String {
    world.until(|world| !world.state::<Wolf>(wolf).notes.is_empty());
    notes(world, wolf).concat()
}

fn distance(a: IVec2, b: IVec2) -> f64 {
    a.as_dvec2().distance(b.as_dvec2())
}

#[test]
fn an_npc_takes_the_short_way_around_a_wall_across_borders_and_a_crash() {
    let (mut world, wolves) = with_wolves(walled(), [at(60, 100)]);
    world.send(wolves[0], Act::WalkTo(at(70, 100)));
    world.run(seconds(5));
    world.crash();
    let took = seconds(5) + world.until(|world| !world.state::<Wolf>(wolves[0]).notes.is_empty());
    assert_eq!(notes(&mut world, wolves[0]), ["Arrived"]);
    assert!(distance(world.position(wolves[0]), at(70, 100)) <= 10.0);
    // The shortest way is 103 m, at 5 m/s.
    assert!(took < seconds(24), "{took:?}");
    world.assert_deterministic();
}

#[test]
fn a_goal_that_is_walled_in_ends_the_walk() {
    let mut map = field();
    map.block("wall", at(63, 0), at(65, 192));
    let (mut world, wolves) = with_wolves(map, [at(60, 100)]);
    world.send(wolves[0], Act::WalkTo(at(70, 100)));
    assert_eq!(
        (ending(&mut world, wolves[0]), world.position(wolves[0])),
        ("Blocked".into(), at(60, 100))
    );
}

#[test]
fn a_gap_that_the_coarse_lattice_misses_is_found() {
    let mut map = Map::new("yard", at(20, 20));
    map.block("", at(9, 0), IVec2::new(10_000, 9_450)).block(
        "",
        IVec2::new(9_000, 10_550),
        at(10, 20),
    );
    let (mut world, wolves) = with_wolves(map, [at(3, 3)]);
    world.send(wolves[0], Act::WalkTo(at(17, 3)));
    assert_eq!(ending(&mut world, wolves[0]), "Arrived");
}

#[test]
fn many_searches_share_a_budget_and_all_end() {
    let (mut world, wolves) = with_wolves(walled(), (0..12).map(|n| at(50 + n, 100)));
    wolves.iter().for_each(|&wolf| world.send(wolf, Act::WalkTo(at(70, 100))));
    let has_set_out = |world: &TestWorld| {
        wolves.iter().filter(|&&wolf| world.position(wolf).y != 100_000).count()
    };
    assert!(has_set_out(&world) < 6);
    world.send(wolves[11], Act::WalkTo(at(61, 101)));
    assert!(world.until(|world| world.position(wolves[11]).y != 100_000) < seconds(1) / 5);
    wolves.iter().for_each(|&wolf| assert_eq!(ending(&mut world, wolf), "Arrived"));
    world.assert_deterministic();
}

#[test]
fn npcs_arrive_wherever_they_are_sent_among_boulders() {
    for seed in 0..10 {
        let (mut map, mut random) = (Map::new("rocks", at(70, 70)), Random::new(&[seed]));
        let mut point = |low, high| IVec2::new(random.range(low..=high), random.range(low..=high));
        for cell in 0..36 {
            let centre = at(10 + cell % 6 * 10, 10 + cell / 6 * 10);
            let corners = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
                .map(|way| centre + IVec2::from(way) * point(200, 4_000));
            map.wall("rock", corners);
        }
        let (mut world, wolves) = with_wolves(map, (0..5).map(|_| point(0, 70_000)));
        wolves.iter().for_each(|&wolf| world.send(wolf, Act::WalkTo(point(0, 70_000))));
        wolves
            .iter()
            .for_each(|&wolf| assert_eq!(ending(&mut world, wolf), "Arrived", "seed {seed}"));
    }
}

#[test]
fn a_follower_keeps_up_around_a_wall_stops_short_and_loses_a_player_who_leaves() {
    let (mut world, wolves) = with_wolves(walled(), [at(55, 140)]);
    let (ada, wolf) = (world.join("Ada"), wolves[0]);
    world.teleport(ada, at(70, 140));
    world.send(wolf, Act::Follow(ada));
    world.client(ada).steer(IVec2::new(600, 0));
    world.run(seconds(4));
    world.client(ada).steer(IVec2::ZERO);
    world.crash();
    world.send(wolf, Act::Follow(ada));
    world.run(seconds(8));
    assert!((1_700.0..=2_000.0).contains(&distance(world.position(wolf), world.position(ada))));
    world.teleport(ada, at(190, 10));
    assert!(notes(&mut world, wolf).contains(&"Lost".into()));
    world.assert_deterministic();
}
