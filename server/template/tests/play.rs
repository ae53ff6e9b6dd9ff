// A program exports nothing, so its tests include it.
include!("../src/main.rs");

use zonecast::TestWorld;

#[test]
fn a_coin_is_picked_up_once_and_its_gold_survives_a_crash() {
    let mut world = TestWorld::new(game());
    let ada = world.join("Ada");
    let coin = world.all::<Coin>()[0];
    let value = world.state::<Coin>(coin).value;
    world.teleport(ada, world.position(coin));
    world.until(|world| world.client(ada).me().unwrap().get("gold") == Some(value));

    world.crash();
    assert!(value > 0 && !world.has(coin));
    assert_eq!(world.state::<Player>(ada).gold, value);
}

#[test]
fn a_wave_is_seen_by_others() {
    let mut world = TestWorld::new(game());
    let (ada, bo) = (world.join("Ada"), world.join("Bo"));
    world.run(Duration::from_secs(1));
    world.call(ada, Command::Wave).unwrap();
    world.run(Duration::from_secs(1));
    let events = world.events::<Event>(bo);
    assert!(matches!(&events[..], [Event::Waved { name }] if name == "Ada"));
}
