// A program exports nothing, so its tests include it.
include!("../src/main.rs");

use zonecast::{EntityId, TestWorld};

/// Starts the game, and walks a player east through the portal.
fn in_the_cave() -> (TestWorld, EntityId) {
    let mut world = TestWorld::new(game());
    let ada = world.join("Ada");
    world.client(ada).steer(IVec2::new(1000, 0));
    world.until(|world| world.map(ada) == "cave");
    world.client(ada).steer(IVec2::ZERO);
    world.run(Duration::from_secs(1));
    (world, ada)
}

#[test]
fn three_shots_win_gold_that_survives_a_crash() {
    let (mut world, ada) = in_the_cave();
    let wolf = world.all::<Wolf>()[0];
    for _ in 0..3 {
        let at = world.client(ada).entity(wolf).unwrap().position();
        let at = at.truncate();
        world.call(ada, Command::Fire { at }).unwrap();
    }
    world.until(|world| world.client(ada).me().unwrap().get("gold") == Some(10));

    world.crash();
    assert_eq!(world.state::<Player>(ada).gold, 10);
    assert!(!world.has(wolf));
}

#[test]
fn a_wolf_hunts_a_player_down_who_wakes_in_town() {
    let (mut world, ada) = in_the_cave();
    world.teleport(ada, IVec2::new(metres(11), metres(10)));
    world.until(|world| world.state::<Player>(ada).wounds == 9);
    world.until(|world| world.map(ada) == "town");
    assert_eq!(world.state::<Player>(ada).wounds, 0);
}
