//! The hooks for joining, leaving, areas and proximity triggers, and respawning.

use zonecast::{EntityId, IVec2, Map, TestWorld};

use crate::game::{Act, Player, Wolf, at, field, game, notes, seconds, square};

#[test]
fn join_and_leave_run_once_for_each_session_in_the_world() {
    let mut world = TestWorld::new(game(field()));
    let (ada, bo) = (world.join("Ada"), world.join("Bo"));
    world.leave(ada);
    world.run(seconds(2));
    world.rejoin(ada);
    assert_eq!(notes(&mut world, ada), ["join"]);

    world.leave(ada);
    world.until(|world| !world.has(ada));
    world.call(bo, Act::Send(ada, Box::new(Act::Note("waited".into())))).unwrap();
    world.rejoin(ada);
    assert_eq!(notes(&mut world, ada), ["leave", "join", "waited"]);
    world.assert_deterministic();
}

#[test]
fn logging_out_is_no_escape_from_a_fight() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    world.leave(ada);
    world.run(seconds(4));
    world.send(ada, Act::Linger(20));
    let stayed = world.until(|world| !world.has(ada));
    assert_eq!(stayed, seconds(16), "counted from when she left");
    world.assert_deterministic();
}

#[test]
fn an_area_across_a_border_is_entered_and_left_once() {
    let mut map = field();
    map.area("swamp", "fen", square(60, 5, 10));
    let mut world = TestWorld::new(game(map));
    let ada = world.join("Ada");
    world.teleport(ada, at(55, 10));
    world.client(ada).steer(IVec2::new(1000, 0));
    world.until(|world| world.position(ada).x > 72_000);
    world.client(ada).steer(IVec2::ZERO);
    world.run(seconds(1));
    world.teleport(ada, at(62, 10));
    assert_eq!(notes(&mut world, ada), ["join", "enter fen", "exit fen", "enter fen"]);
    world.assert_deterministic();
}

#[test]
fn an_npc_notices_a_player_across_a_border_and_not_one_pacing_at_the_edge() {
    let mut map = field();
    map.place(Wolf::default(), at(70, 10));
    let mut world = TestWorld::new(game(map));
    let (ada, wolf) = (world.join("Ada"), world.all::<Wolf>()[0]);
    for (x, noted) in [
        (59_500, ""),
        (60_500, "near"),
        (59_500, ""),
        (60_500, ""),
        (58_500, "far"),
        (65_000, "near"),
    ] {
        world.teleport(ada, IVec2::new(x, 10_000));
        assert_eq!(notes(&mut world, wolf).concat(), noted, "at {x}");
    }
    world.leave(ada);
    world.run(seconds(6));
    assert_eq!(notes(&mut world, wolf), ["far"]);
    world.assert_deterministic();
}

#[test]
fn a_respawned_npc_is_gone_meanwhile_and_comes_back_fresh_at_home_through_a_crash() {
    let mut map = field();
    map.place(Wolf::default(), at(15, 10));
    let mut world = TestWorld::new(game(map));
    let (ada, old) = (world.join("Ada"), world.all::<Wolf>()[0]);
    world.teleport(old, at(80, 80));
    world.call(ada, Act::Send(old, Box::new(Act::Respawn))).unwrap();
    world.run(seconds(2));
    world.crash();
    world.run(seconds(2));
    assert_eq!(world.client(ada).entities().count(), 0);
    assert_eq!(world.call(ada, Act::Nearby).unwrap().decode(), Ok(0));
    assert_eq!(world.call(ada, Act::Shoot(at(15, 10))).unwrap().decode(), Ok(None::<EntityId>));

    let waited = world.until(|world| !world.all::<Wolf>().is_empty());
    world.run(seconds(1));
    let new = world.all::<Wolf>()[0];
    assert!((seconds(5)..seconds(7)).contains(&waited), "{waited:?}");
    assert_eq!((world.position(new), world.state::<Wolf>(new).spawns), (at(15, 10), 1));
    assert!(world.client(ada).entity(new).is_some() && notes(&mut world, new) == ["near"]);
    world.assert_deterministic();
}

#[test]
fn a_character_is_found_by_name_online_or_not() {
    let mut world = TestWorld::new(game(field()));
    let [ada, first] = ["Ada", "Zoë"].map(|name| world.join(name));
    let find = |world: &mut TestWorld, name: &str| -> Option<(EntityId, bool)> {
        world.call(ada, Act::Find(name.into())).unwrap().decode().unwrap()
    };
    assert_eq!((find(&mut world, " ZOË"), find(&mut world, "Zoe")), (Some((first, true)), None));
    world.leave(first);
    world.until(|world| !world.has(first));
    assert_eq!(find(&mut world, "Zoë"), Some((first, false)));
    world.crash();
    assert_eq!((find(&mut world, "Zoë"), world.all::<Player>()), (Some((first, false)), vec![ada]));
    world.assert_deterministic();
}

#[test]
fn the_time_of_day_runs_on_and_can_be_set() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    world.set_unix_time(100 * 86_400 - 5);
    assert_eq!(world.call(ada, Act::Today).unwrap().decode(), Ok(99));
    world.run(seconds(5));
    assert_eq!(world.call(ada, Act::Today).unwrap().decode(), Ok(100));
    world.assert_deterministic();
}

#[test]
fn mail_to_an_entity_that_is_yet_to_be_spawned_goes_back() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    world.call(ada, Act::SpawnLater).unwrap();
    world.run(seconds(2));
    assert_eq!(notes(&mut world, ada), ["join", "early"]);
    assert!(world.state::<Wolf>(world.all::<Wolf>()[0]).notes.is_empty());
}

#[test]
fn each_enter_has_one_exit_however_the_character_leaves() {
    let mut map = field();
    map.area("swamp", "fen", square(5, 5, 10)).area("door", "vault", square(8, 8, 4));
    let mut world = TestWorld::new(game(map).map(Map::new("cave", at(20, 20))));
    let ada = world.join("Ada");
    assert_eq!(notes(&mut world, ada), ["join", "enter fen"], "the vault refuses");

    for (map, noted) in
        [("cave", "exit fen"), ("field", "enter fen"), ("field", "exit fen, enter fen")]
    {
        world.call(ada, Act::Travel(map.into(), String::new())).unwrap();
        world.run(seconds(1));
        assert_eq!(notes(&mut world, ada).join(", "), noted);
    }
    world.leave(ada);
    world.until(|world| !world.has(ada));
    world.rejoin(ada);
    assert_eq!(notes(&mut world, ada), ["leave", "exit fen", "join", "enter fen"]);

    world.run(seconds(2));
    world.crash();
    assert_eq!(notes(&mut world, ada), ["join", "exit fen", "enter fen"]);
    world.assert_deterministic();
}

#[test]
#[should_panic(expected = "panicked: range end index 5 out of range")]
fn a_handler_that_panics_fails_the_test() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    _ = world.call(ada, Act::Forget(5));
}

#[test]
fn each_near_has_one_far_across_a_crash() {
    let mut map = field();
    map.place(Wolf::default(), at(15, 10));
    let mut world = TestWorld::new(game(map));
    let (ada, wolf) = (world.join("Ada"), world.all::<Wolf>()[0]);
    world.run(seconds(2));
    world.crash();
    world.teleport(ada, at(16, 10));
    assert_eq!(notes(&mut world, wolf), ["near", "far", "near"]);
    world.assert_deterministic();
}
