//! Services and observers, as a game's tests see them. The server crate's tests run the real ones.

use std::sync::mpsc;

use zonecast::client::TurnMatch;
use zonecast::rooms::{Seat, Setup, TurnRoom, Turns};
use zonecast::{Channel, Observed, TestWorld};

use crate::game::{Act, Wolf, at, field, game, notes, seconds};

#[test]
fn a_request_outlasts_a_crash_and_its_answer_waits_for_the_asker_and_comes_once() {
    let game = game(field()).service("oracle", async |_: String, _| Act::Note("real".into()));
    let mut world = TestWorld::new(game);
    let ada = world.join("Ada");
    world.call(ada, Act::Ask("why".into())).unwrap();
    world.leave(ada);
    world.crash();
    let answer = |question: String| Act::Note(format!("{question} not"));
    assert_eq!(world.answer("oracle", answer), 1);
    world.run(seconds(2));
    world.crash();
    assert_eq!(world.answer("oracle", answer), 0);
    world.rejoin(ada);
    assert_eq!(notes(&mut world, ada), ["join", "join", "why not"]);
    world.assert_deterministic();
}

#[test]
fn asking_a_service_that_the_game_lacks_fails_that_handler() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    world.allow_panics();
    world.call(ada, Act::Ask("why".into())).unwrap_err();
}

#[test]
fn an_observer_is_told_saves_events_and_despawns() {
    let (mut map, (log, logged)) = (field(), mpsc::channel());
    map.place(Wolf::default(), at(100, 100));
    let mut world = TestWorld::new(game(map).observe(move |observed| {
        _ = log.send(match observed {
            Observed::Saved(it) => {
                format!("{} {:?}", it.kind(), it.get::<Vec<String>>("notes").unwrap())
            }
            Observed::Despawned(id) => format!("no {id}"),
            Observed::Event(event) => format!("{} by {}", event.name(), event.from()),
            _ => unreachable!(),
        });
    }));
    let (ada, wolf) = (world.join("Ada"), world.all::<Wolf>()[0]);
    logged.try_iter().for_each(drop);
    world.call(ada, Act::Say(Channel::Nearby, "hello".into())).unwrap();
    world.send(wolf, Act::Note("woof".into()));
    world.send(wolf, Act::Respawn);
    let expected = [
        &format!("chat by {ada}"),
        r#"player ["join"]"#,
        &format!("hook by {wolf}"),
        r#"wolf ["woof"]"#,
        &format!("no {wolf}"),
        "wolf []",
    ];
    assert_eq!(logged.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
#[should_panic(expected = "the replay first differs")]
fn a_handler_that_reads_something_outside_the_world_is_found_out() {
    let mut world = TestWorld::new(game(field()));
    let ada = world.join("Ada");
    world.call(ada, Act::Cheat).unwrap();
    world.assert_deterministic();
}

/// A turn-based game whose rules have a mistake.
struct Broken;

impl Turns for Broken {
    type Entry = ();
    type Choice = ();
    type View = ();
    type Event = ();
    type Result = ();

    fn start(_: Setup<()>) -> Broken {
        panic!("as the test asked")
    }

    fn view(&self, _: Option<Seat>) {}

    fn resolve(&mut self, _: Vec<Option<()>>) -> Vec<()> {
        Vec::new()
    }

    fn result(&self) -> Option<()> {
        None
    }
}

#[test]
#[should_panic(expected = "a room's rules panicked: as the test asked")]
fn a_room_whose_rules_panic_fails_the_test() {
    let room = TurnRoom::<Broken>::new("broken", |_| Act::Nearby).players(1..=1);
    let mut world = TestWorld::new(game(field()).room(room));
    let ada = world.join("Ada");
    world.call(ada, Act::Book("broken".into())).unwrap();
    world.until(|world| world.client(ada).room().is_some_and(|room| room.is_open()));
    let mut turns = TurnMatch::join(world.client(ada)).unwrap();
    for _ in 0..5 {
        while turns.poll(world.client(ada)).is_some() {}
        world.run(seconds(1));
    }
}
