//! Entities that are on no map.

use zonecast::{EntityId, TestWorld};

use crate::game::{Act, Bank, Guild, field, game, seconds};

fn note(text: &str) -> Box<Act> {
    Box::new(Act::Note(text.into()))
}

#[test]
fn a_guild_takes_mail_and_is_saved_but_is_never_seen_or_found() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    let guild: EntityId = world.call(ada, Act::FoundGuild).unwrap().decode().unwrap();
    assert_eq!(world.call(ada, Act::Nearby).unwrap().decode(), Ok(0));
    world.call(ada, Act::Send(guild, note("dues"))).unwrap();
    world.crash();
    world.run(seconds(1));
    assert_eq!(world.state::<Guild>(guild).notes, ["dues"]);
    assert_eq!(world.client(ada).entities().count(), 0);
    world.assert_deterministic();
}

#[test]
fn there_is_one_singleton_however_often_the_world_starts() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    for deposit in ["one", "two"] {
        world.call(ada, Act::ToBank(note(deposit))).unwrap();
        world.crash();
    }
    let [bank] = world.all::<Bank>()[..] else { panic!() };
    assert_eq!(world.state::<Bank>(bank).notes, ["one", "two"]);
    world.assert_deterministic();
}
