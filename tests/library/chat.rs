//! Chat: who gets each channel, and what is refused or throttled.

use zonecast::{Channel, TestWorld};

use crate::game::{Act, ChatEvent, at, field, game, seconds};

#[test]
fn each_channel_reaches_its_recipients_once_and_nobody_else() {
    let mut world = TestWorld::new(game(field()));
    let names = ["Ada", "Near", "Friend", "Guildmate", "Stranger"];
    let players @ [ada, _, friend, guildmate, stranger] = names.map(|name| world.join(name));
    for far in [friend, guildmate, stranger] {
        world.teleport(far, at(180, 180));
    }
    for (member, act) in [(friend, Act::Party(Some(ada))), (guildmate, Act::Join("Smiths".into()))]
    {
        world.call(ada, &act).unwrap();
        world.call(member, &act).unwrap();
    }
    world.crash();
    for (channel, recipients) in [
        (Channel::Nearby, vec!["Ada", "Near"]),
        (Channel::Player("stranger".into()), vec!["Ada", "Stranger"]),
        (Channel::Player("Ada".into()), vec!["Ada"]),
        (Channel::Party, vec!["Ada", "Friend"]),
        (Channel::Group("smiths".into()), vec!["Ada", "Guildmate"]),
        (Channel::World, names.to_vec()),
    ] {
        world.call(ada, Act::Say(channel.clone(), " hello ".into())).unwrap();
        world.run(seconds(2));
        for (player, name) in players.into_iter().zip(names) {
            let line = ChatEvent::Chat { name: "Ada".into(), text: "hello".into() };
            let expected = Vec::from_iter(recipients.contains(&name).then_some(line));
            assert_eq!(world.events::<ChatEvent>(player), expected, "{name} on {channel:?}");
        }
    }
    world.assert_deterministic();
}

#[test]
fn a_line_that_cannot_be_said_is_refused_with_the_reason() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    for (channel, text, reason) in [
        (Channel::World, " ".into(), "one line"),
        (Channel::World, "a\nb\u{1b}[2J".into(), "one line"),
        (Channel::World, "x".repeat(201), "200"),
        (Channel::Player(format!("Ada{}", " ".repeat(9_000))), "hi".into(), "too long"),
        (Channel::Party, "hi".into(), "no party"),
        (Channel::Group("gm".into()), "hi".into(), "not in that group"),
        (Channel::Player("Bo".into()), "hi".into(), "online"),
    ] {
        assert!(world.call(ada, Act::Say(channel, text)).unwrap_err().contains(reason), "{reason}");
    }
}

#[test]
fn a_flood_is_held_to_a_line_a_second_even_by_reconnecting() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    let start = world.client(ada).view_time();
    let mut said = 0;
    for _ in 0..100 {
        said += u64::from(world.call(ada, Act::Say(Channel::Nearby, "buy gold".into())).is_ok());
        world.leave(ada);
        world.rejoin(ada);
    }
    let took = world.client(ada).view_time().floor().since(start.floor()) / 20;
    assert!(took < 50 && (took + 4..=took + 6).contains(&said), "{said} in {took} s");
    world.assert_deterministic();
}
