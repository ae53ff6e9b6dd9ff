//! The rules, played in a simulated world.

use super::*;

const TICK: Duration = Duration::from_millis(50);

fn tile(column: i32, row: i32) -> IVec2 {
    IVec2::new(metres(column) + 500, metres(row) + 500)
}

/// Ada stands in the middle of a clearing, with plenty to build from.
fn island_with_ada() -> (TestWorld, EntityId) {
    let mut world = TestWorld::new(game());
    let ada = world.join("Ada");
    world.teleport(ada, tile(47, 47));
    world.set(ada, |ada: &mut Player| (ada.wood, ada.stone) = (100, 100));
    (world, ada)
}

fn build(world: &mut TestWorld, who: EntityId, what: Building, at: IVec2) -> Result<(), String> {
    world.call(who, Command::Build { what, at }).map(drop)
}

fn join_clan(world: &mut TestWorld, who: EntityId, word: &str) -> Result<(), String> {
    world.call(who, Command::JoinClan { name: "Gulls".into(), word: word.into() }).map(drop)
}

fn fall_night(world: &mut TestWorld) {
    let island = world.all::<Island>()[0];
    world.set(island, |it: &mut Island| (it.is_night, it.changes_at) = (true, Tick(100_000)));
}

#[test]
fn a_tree_gives_wood_until_it_is_bare_and_grows_back() {
    let (mut world, ada) = island_with_ada();
    let tree = world.place(Plant::default(), tile(48, 47) + IVec2::X * 300);
    for _ in 0..8 {
        world.run(10 * TICK);
        world.call(ada, Command::Swing { at: tile(49, 47) }).unwrap();
    }
    assert_eq!(world.state::<Player>(ada).wood, 105);
    world.run(Duration::from_secs(31));
    assert_eq!(world.state::<Plant>(tree).taken, 0);
}

#[test]
fn a_rock_is_dug_once_and_its_digger_tops_the_leaderboard() {
    let (mut world, ada) = island_with_ada();
    world.join("Bo");
    world.teleport(ada, tile(54, 44));
    for _ in 0..2 {
        world.run(10 * TICK);
        world.call(ada, Command::Swing { at: tile(55, 44) }).unwrap();
    }
    world.run(Duration::from_secs(3));
    assert_eq!(world.state::<Player>(ada).stone, 101);
    let leaders = world.state::<Island>(world.all::<Island>()[0]).leaders;
    assert_eq!(
        Vec::from_iter(leaders.iter().map(|it| (&*it.name, it.score))),
        [("Ada", 1), ("Bo", 0)]
    );
    assert!(
        String::from_utf8_lossy(world.get("/leaderboard").body())
            .contains(r#""name":"Ada","score":1"#)
    );
}

#[test]
fn building_where_there_is_no_room_costs_nothing() {
    let (mut world, ada) = island_with_ada();
    build(&mut world, ada, Building::Wall, tile(49, 47)).unwrap();
    let again = build(&mut world, ada, Building::Door, tile(49, 47));
    assert_eq!(again, Err("something is already there".into()));
    assert_eq!(world.state::<Player>(ada).wood, 98);
}

#[test]
fn a_door_opens_for_the_clan_alone() {
    let (mut world, ada) = island_with_ada();
    let (bo, cy) = (world.join("Bo"), world.join("Cy"));
    join_clan(&mut world, ada, "kelp").unwrap();
    join_clan(&mut world, bo, "kelp").unwrap();
    assert_eq!(join_clan(&mut world, cy, "sand"), Err("That is not the word".into()));
    build(&mut world, ada, Building::Door, tile(49, 47)).unwrap();

    let passes = [bo, cy].map(|who| {
        world.teleport(who, tile(48, 47));
        world.client(who).steer(IVec2::X * 1000);
        world.run(Duration::from_millis(700));
        world.position(who).x > tile(50, 47).x
    });
    assert_eq!(passes, [true, false]);
}

#[test]
fn wolves_bite_in_the_open_and_have_to_gnaw_through_walls() {
    let (mut world, ada) = island_with_ada();
    for (x, y) in
        (46..=48).flat_map(|x| (46..=48).map(move |y| (x, y))).filter(|&it| it != (47, 47))
    {
        build(&mut world, ada, Building::Wall, tile(x, y)).unwrap();
    }
    fall_night(&mut world);
    world.until(|world| world.all::<Wall>().iter().any(|&it| world.state::<Wall>(it).hp < 170));
    assert_eq!(world.state::<Player>(ada).hp, 100);

    world.teleport(ada, tile(47, 52));
    world.until(|world| world.state::<Player>(ada).hp < 100);
}

#[test]
fn a_clan_ends_with_its_last_member_and_its_name_is_free_again() {
    let (mut world, ada) = island_with_ada();
    join_clan(&mut world, ada, "kelp").unwrap();
    world.call(ada, Command::LeaveClan).unwrap();
    world.until(|world| world.all::<Clan>().is_empty());
    join_clan(&mut world, ada, "sand").unwrap();
}

#[test]
fn two_fires_warm_a_player_and_burn_for_their_full_time() {
    let (mut world, ada) = island_with_ada();
    world.set(ada, |ada: &mut Player| ada.hp = 10);
    [46, 48].into_iter().for_each(|x| build(&mut world, ada, Building::Fire, tile(x, 47)).unwrap());
    world.run(Duration::from_millis(5_500));
    assert_eq!((world.state::<Player>(ada).hp, world.all::<Fire>().len()), (40, 2));
}
