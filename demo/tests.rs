//! The demo's rules, played by real clients on a simulated clock.

use std::time::Duration;

use serde_json::{Value, json};
use zonecast::client::{Match, MatchOptions, TurnMatch};
use zonecast::{Channel, EntityId, IVec2, TestWorld, TradeStep, metres};

use crate::arena::{Arena, STAKE};
use crate::items::{Goods, Item};
use crate::messages::{Command, Mail};

/// Outside the square, and far from any monster.
const FIELD: IVec2 = IVec2::new(metres(96), metres(108));
const CRYPT_PORTAL: IVec2 = IVec2::new(metres(121), metres(69));

fn world_with<const N: usize>(names: [&str; N]) -> (TestWorld, [EntityId; N]) {
    let mut world = TestWorld::new(crate::game());
    let players = names.map(|name| world.join(name));
    world.run(seconds(1));
    (world, players)
}

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn field(world: &mut TestWorld, player: EntityId, name: &str) -> Value {
    world.client(player).me().unwrap().get(name).unwrap()
}

fn notices(world: &mut TestWorld, player: EntityId) -> Value {
    let notices = field(world, player, "notices");
    notices["unread"].as_array().unwrap().iter().map(|it| it[1].clone()).collect()
}

fn until_open(world: &mut TestWorld, player: EntityId) {
    world.until(|world| world.client(player).room().is_some_and(|room| room.is_open()));
}

fn wound(world: &mut TestWorld, player: EntityId, amount: u16) {
    world.send(player, Mail::Damage { amount, by: "a test".into(), from: IVec2::ZERO });
}

fn can_be_hurt(world: &mut TestWorld, player: EntityId) -> bool {
    let before = field(world, player, "hp").as_u64();
    wound(world, player, 20);
    world.run(Duration::from_millis(500));
    field(world, player, "hp").as_u64() < before
}

/// Plays the match that both have booked, until the second gives up and it is paid.
fn give_up(world: &mut TestWorld, players: [EntityId; 2]) {
    let mut matches = players.map(|player| {
        until_open(world, player);
        Match::<Arena>::join(world.client(player), MatchOptions::default()).unwrap()
    });
    world.until(|world| {
        for (game, player) in matches.iter_mut().zip(players) {
            game.update(world.client(player)).unwrap();
        }
        if matches[1].frame() > 0 && matches[1].ending().is_none() {
            world.client(players[1]).leave_room();
        }
        matches[0].ending().is_some()
    });
    world.run(seconds(1));
}

#[test]
fn giving_up_again_and_again_moves_gold_and_makes_none() {
    let (mut world, both @ [ada, bo]) = world_with(["Ada", "Bo"]);
    for round in 1..=4 {
        if round % 2 == 0 {
            both.iter().for_each(|&it| _ = world.call(it, Command::Arena).unwrap());
        } else {
            world.call(ada, Command::Challenge { to: bo }).unwrap();
            world.call(bo, Command::Accept { from: ada }).unwrap();
        }
        give_up(&mut world, both);
        let gold = both.map(|it| field(&mut world, it, "gold"));
        assert_eq!(gold, [100 + round * STAKE, 100 - round * STAKE]);
    }
    assert_eq!(notices(&mut world, bo)[3], json!({ "lost": { "gold": STAKE } }));
    assert!(world.call(bo, Command::Challenge { to: ada }).unwrap_err().contains("stake of 25"));
    world.call(bo, Command::Arena).unwrap();
    until_open(&mut world, bo);
    assert_eq!(world.client(bo).room().unwrap().players(), [bo]);
}

#[test]
fn a_challenge_that_comes_to_nothing_costs_nothing_and_cannot_be_repeated_at_will() {
    let (mut world, [ada, bo]) = world_with(["Ada", "Bo"]);
    for _ in 0..3 {
        world.call(ada, Command::Challenge { to: bo }).unwrap();
        world.run(seconds(1));
        assert_eq!(field(&mut world, ada, "gold"), 100 - STAKE);
        world.client(bo).decline(ada);
        world.until(|world| field(world, ada, "gold") == 100);
    }
    assert!(world.call(ada, Command::Challenge { to: bo }).unwrap_err().contains("Wait"));
    world.run(seconds(10));
    world.call(ada, Command::Challenge { to: bo }).unwrap();
}

#[test]
fn a_character_is_safe_from_its_seat_until_the_result_is_closed_and_not_while_it_waits() {
    let (mut world, [ada, bo]) = world_with(["Ada", "Bo"]);
    [ada, bo].into_iter().for_each(|it| world.teleport(it, FIELD));
    world.run(seconds(1));
    world.call(ada, Command::Challenge { to: bo }).unwrap();
    assert!(can_be_hurt(&mut world, ada));

    world.call(bo, Command::Go { to: FIELD + IVec2::new(metres(30), 0) }).unwrap();
    world.until(|world| world.position(bo).x > FIELD.x + metres(1));
    world.call(bo, Command::Encounter { auto: true }).unwrap();
    until_open(&mut world, bo);
    let (start, mut fight) = (world.position(bo), TurnMatch::join(world.client(bo)).unwrap());
    world.until(|world| {
        fight.poll(world.client(bo));
        world.client(bo).room().unwrap().ending().is_some()
    });
    world.run(seconds(5));
    assert!(world.position(bo).chebyshev_distance(start) < 2_000, "it has walked on");
    assert!(!can_be_hurt(&mut world, bo));
    world.call(bo, Command::Resume).unwrap();
    assert!(can_be_hurt(&mut world, bo));
}

#[test]
fn wounds_keep_a_character_whose_player_has_left_for_ten_seconds_and_no_longer() {
    let (mut world, [ada, bo]) = world_with(["Ada", "Bo"]);
    world.teleport(ada, FIELD);
    world.run(seconds(1));
    world.leave(ada);
    let lingered = world.until(|world| {
        wound(world, ada, 0);
        world.client(bo).entity(ada).is_none()
    });
    assert!((seconds(10)..seconds(11)).contains(&lingered), "{lingered:?}");
}

#[test]
fn whoever_falls_in_the_crypt_rises_at_its_entrance() {
    let (mut world, [ada]) = world_with(["Ada"]);
    world.teleport(ada, CRYPT_PORTAL);
    world.until(|world| world.map(ada) == "crypt");
    let entrance = world.position(ada);
    world.teleport(ada, entrance + IVec2::new(metres(3), 0));
    wound(&mut world, ada, 100);
    world.until(|world| field(world, ada, "hp") == 0);
    world.until(|world| field(world, ada, "hp") != 0);
    assert_eq!(world.position(ada), entrance);
}

#[test]
fn a_player_hears_of_gifts_and_trades_however_long_it_was_away() {
    let (mut world, [ada, bo]) = world_with(["Ada", "Bo"]);
    let (gold, apple) =
        (Goods { gold: 5, items: vec![] }, Goods { gold: 0, items: vec![Item::Apple] });
    for (player, step) in [
        (ada, TradeStep::Offer { to: bo, goods: gold }),
        (bo, TradeStep::Offer { to: ada, goods: apple }),
        (bo, TradeStep::Confirm { offer: 1 }),
    ] {
        world.call(player, Command::Trade(step)).unwrap();
    }
    world.leave(bo);
    world.call(ada, Command::Trade(TradeStep::Confirm { offer: 1 })).unwrap();
    world.run(seconds(10));
    (0..30).for_each(|_| _ = world.call(ada, Command::Give { to: bo, gold: 1 }).unwrap());
    world.call(ada, Command::Give { to: EntityId(1 << 40), gold: 7 }).unwrap();
    world.crash();
    world.rejoin(bo);
    world.run(seconds(2));

    let told = notices(&mut world, bo);
    assert_eq!(
        (&told[0]["traded"]["got"]["gold"], told.as_array().unwrap().len()),
        (&json!(5), 20)
    );
    assert_eq!(told[1], json!({ "gift": { "from": "Ada", "gold": 1 } }));
    assert_eq!(notices(&mut world, ada)[1], json!({ "returned": { "gold": 7 } }));
    world.call(bo, Command::Read { through: 30 }).unwrap();
    assert_eq!(notices(&mut world, bo).as_array().unwrap().len(), 1);
}

#[test]
fn a_whisper_reaches_the_one_who_was_meant_or_nobody() {
    #[zonecast::data]
    enum Heard {
        Chat { id: EntityId, name: String, to: Channel, text: String },
    }
    let (mut world, [ada, lovelace, peep, cy]) =
        world_with(["Ada", "Ada Lovelace", "Bo Peep", "Cy"]);
    world.leave(lovelace);
    world.run(seconds(6));
    let mut whisper = |line: &str| world.call(cy, Command::Whisper { line: line.into() });
    for line in ["Ada Lovelace my secret", "ada  lovelace my secret", "Ada Lovelace"] {
        assert!(whisper(line).unwrap_err().contains("quotes"), "{line}");
    }
    assert!(whisper("Bo my secret").unwrap_err().contains("Nobody"));
    whisper("Ada hello").unwrap();
    whisper("bo peep your  sheep").unwrap();
    world.run(seconds(1));
    for (player, said) in [(ada, "hello"), (peep, "your  sheep")] {
        let heard = world.events(player).into_iter().map(|Heard::Chat { text, .. }| text);
        assert_eq!(heard.collect::<Vec<_>>(), [said]);
    }
}
