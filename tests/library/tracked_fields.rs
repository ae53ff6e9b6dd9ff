//! A `Tracked` field is encoded only when it has been touched, and no change to one is missed.

use std::cell::Cell;

use serde::{Deserialize, Serialize, Serializer};
use zonecast::{Character, Context, Entity, Game, Outcome, State, TestWorld, Tracked, refuse};

thread_local! {
    static ENCODINGS: Cell<u32> = const { Cell::new(0) };
}

#[derive(Default, Deserialize)]
struct Items(Vec<u8>);

impl Serialize for Items {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ENCODINGS.set(ENCODINGS.get() + 1);
        self.0.serialize(serializer)
    }
}

#[derive(State, Default)]
struct Player {
    steps: u32,
    bag: Tracked<Items>,
    chest: Tracked<Items>,
}

#[zonecast::data]
enum Command {
    Step,
    Take(u8),
    TakeAndRefuse(u8),
    Swap,
}

impl Entity for Player {
    type Mail = ();
}

impl Character for Player {
    type Command = Command;

    fn new(_: &str) -> Player {
        Player::default()
    }

    fn on_command(&mut self, command: Command, _: &mut Context<()>) -> Outcome {
        match command {
            Command::Step => self.steps += 1 + self.bag.0.len() as u32,
            Command::Take(item) => self.bag.0.push(item),
            Command::TakeAndRefuse(item) => {
                self.bag.0.push(item);
                return refuse("it is too heavy");
            }
            Command::Swap => std::mem::swap(&mut self.bag, &mut self.chest),
        }
        Ok(())
    }
}

#[test]
fn a_tracked_field_is_encoded_only_once_touched_and_is_saved_however_it_changed() {
    let mut world = TestWorld::new(Game::new("tracked").player::<Player>());
    let ada = world.join("Ada");
    world.call(ada, Command::Take(1)).unwrap();
    let before = ENCODINGS.get();
    world.call(ada, Command::Step).unwrap();
    assert_eq!(ENCODINGS.get(), before);
    world.call(ada, Command::Take(2)).unwrap();
    assert_eq!(ENCODINGS.get(), before + 1);

    world.call(ada, Command::Swap).unwrap();
    world.call(ada, Command::TakeAndRefuse(3)).unwrap_err();
    world.call(ada, Command::Take(4)).unwrap();
    world.crash();
    let Player { steps, bag, chest } = world.state(ada);
    assert_eq!((steps, &bag.0[..], &chest.0[..]), (2, &[4][..], &[1, 2][..]));
}
