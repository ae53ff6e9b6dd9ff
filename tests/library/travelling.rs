//! Several maps, portals and instances of private maps.

use zonecast::{Channel, EntityId, IVec2, Map, TestWorld};

use crate::game::{Act, ChatEvent, HookEvent, Wolf, at, field, game, notes, seconds, square};

/// The field has portals to a shared cave and to a locked vault. The cave's entrance is inside its
/// portal back. The crypt is private, and has one wolf.
fn world() -> TestWorld {
    let mut field = field();
    field.portal(square(14, 8, 4), "cave", "mouth").portal(square(8, 14, 4), "vault", "");
    let mut cave = Map::between("cave", at(-40, -40), at(0, 0));
    cave.entrance("mouth", at(-20, -20)).portal(square(-22, -22, 4), "field", "");
    let mut crypt = Map::new("crypt", at(100, 30));
    crypt.private().start(at(5, 5)).place(Wolf::default(), at(30, 5));
    TestWorld::new(game(field).map(cave).map(Map::new("vault", at(9, 9))).map(crypt))
}

fn travel(world: &mut TestWorld, player: EntityId, map: &str) {
    world.call(player, Act::Travel(map.into(), String::new())).unwrap();
    world.run(seconds(1));
}

fn shown(world: &mut TestWorld, player: EntityId) -> Vec<EntityId> {
    world.client(player).entities().map(|entity| entity.id()).collect()
}

#[test]
fn a_portal_takes_a_player_and_its_client_to_another_map_for_good() {
    let mut world = world();
    let (ada, bo) = (world.join("Ada"), world.join("Bo"));
    world.client(ada).steer(IVec2::new(1000, 0));
    world.until(|world| world.map(ada) == "cave");
    world.client(ada).steer(IVec2::ZERO);
    world.run(seconds(2));
    assert_eq!(world.client(ada).terrain().unwrap().layout().name, "cave");
    assert!(shown(&mut world, ada).is_empty() && shown(&mut world, bo).is_empty());
    assert_eq!(notes(&mut world, ada), ["join", "enter cave", "exit cave"]);

    world.crash();
    world.run(seconds(1));
    assert_eq!((world.map(ada), world.position(ada)), ("cave", at(-20, -20)));
    world.teleport(ada, at(-30, -30));
    world.teleport(ada, at(-20, -20));
    world.run(seconds(1));
    assert_eq!((shown(&mut world, ada), shown(&mut world, bo)), (vec![bo], vec![ada]));
    world.assert_deterministic();
}

#[test]
fn a_player_goes_nowhere_that_is_locked_or_missing() {
    let mut world = world();
    let ada = world.join("Ada");
    world.teleport(ada, at(10, 16));
    for (map, entrance) in [("moon", ""), ("nowhere", ""), ("cave", "attic")] {
        let refusal = world.call(ada, Act::Travel(map.into(), entrance.into())).unwrap_err();
        assert!(refusal.contains(map), "{refusal}");
    }
    assert_eq!(world.map(ada), "field");
}

#[test]
#[should_panic(expected = "map `field` has a portal, but there is no map `moon`")]
fn a_portal_to_no_map_stops_the_game_from_starting() {
    let mut map = field();
    map.portal(square(1, 1, 1), "moon", "");
    TestWorld::new(game(map));
}

#[test]
fn a_party_shares_one_copy_of_a_private_map_and_a_stranger_gets_another() {
    let mut world = world();
    let [ada, friend, stranger] = ["Ada", "Friend", "Stranger"].map(|name| world.join(name));
    assert!(world.all::<Wolf>().is_empty());
    for member in [ada, friend] {
        world.call(member, Act::Party(Some(ada))).unwrap();
    }
    for player in [ada, friend, stranger] {
        travel(&mut world, player, "crypt");
    }
    let [ours, theirs] = world.all::<Wolf>()[..] else { panic!() };
    for _ in 0..2 {
        assert_eq!(
            (shown(&mut world, ada), shown(&mut world, stranger)),
            (vec![friend, ours], vec![theirs])
        );
        world.crash();
        world.run(seconds(1));
    }
    world.call(ada, Act::Party(None)).unwrap();
    world.call(friend, Act::Say(Channel::Party, "she has left".into())).unwrap();
    world.run(seconds(1));
    assert!(
        world.events::<ChatEvent>(ada).is_empty() && world.events::<ChatEvent>(friend).len() == 1
    );
    assert_eq!(world.all::<Wolf>(), [ours, theirs]);
    world.assert_deterministic();
}

#[test]
fn a_copy_goes_a_minute_after_its_last_player_and_the_next_is_fresh() {
    let mut world = world();
    let ada = world.join("Ada");
    travel(&mut world, ada, "crypt");
    let first = world.all::<Wolf>();
    world.run(seconds(90));
    travel(&mut world, ada, "field");
    world.run(seconds(30));
    assert_eq!(world.all::<Wolf>(), first);

    let waited = world.until(|world| world.all::<Wolf>().is_empty());
    assert!((seconds(28)..=seconds(31)).contains(&waited), "{waited:?}");
    world.crash();
    assert!(world.all::<Wolf>().is_empty());
    travel(&mut world, ada, "crypt");

    assert!(world.all::<Wolf>().len() == 1 && world.all::<Wolf>() != first);
    world.assert_deterministic();
}

#[test]
fn a_copy_outlasts_an_outage_of_its_only_player() {
    let mut world = world();
    let ada = world.join("Ada");
    travel(&mut world, ada, "crypt");
    let wolves = world.all::<Wolf>();
    assert_eq!(wolves.len(), 1);
    world.leave(ada);
    world.run(seconds(180));
    world.rejoin(ada);
    assert_eq!((world.map(ada), world.all::<Wolf>()), ("crypt", wolves));
}

#[test]
fn a_character_can_be_sent_to_another_map_as_it_goes_offline() {
    let mut world = world();
    let ada = world.join("Ada");
    travel(&mut world, ada, "crypt");
    world.send(ada, Act::Note("homesick".into()));
    world.leave(ada);
    world.until(|world| !world.has(ada));
    world.rejoin(ada);
    assert_eq!(world.map(ada), "field");
}

#[test]
fn events_on_joining_and_on_arriving_reach_the_player_once() {
    let mut cave = Map::new("cave", at(20, 20));
    cave.start(at(5, 5)).area("room", "hall", square(0, 0, 10));
    let mut field = field();
    field.portal(square(14, 8, 4), "cave", "");
    let mut world = TestWorld::new(game(field).map(cave));
    let ada = world.join("Ada");
    world.teleport(ada, at(15, 10));
    world.run(seconds(1));
    let expected =
        ["join", "enter cave", "exit cave", "enter hall"].map(|hook| HookEvent::Hook(hook.into()));
    assert_eq!(world.events::<HookEvent>(ada), expected);
}
