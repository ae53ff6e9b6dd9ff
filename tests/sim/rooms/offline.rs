//! Matches with no server, and the sync test.

use zonecast::Random;
use zonecast::client::{Error, LocalMatch};
use zonecast::rooms::{Frame, Lockstep, Setup};

use super::game::{Brawl, Move};
use crate::harness::{ms, seconds};

#[test]
fn a_local_match_runs_one_input_of_each_seat_in_each_frame_until_its_result() {
    let mut game =
        LocalMatch::<Brawl>::new(Setup::new(Random::new(&[1]), vec![30, 30]), 10).sync_test();
    (1..=5).for_each(|hit| game.input(1, &Move::Hit(hit)).unwrap());
    assert!(game.input(2, &Move::Hit(1)).is_err());
    game.advance(ms(350)).unwrap();
    assert_eq!((game.frame(), game.fraction(), &game.state().hits[..]), (3, 0.5, &[0, 3][..]));
    game.advance(seconds(60)).unwrap();
    assert_eq!((game.frame(), game.state().result()), (30, Some(0)));
}

#[zonecast::data]
struct Forgetful {
    height: i32,
    #[serde(skip)]
    speed: i32,
}

impl Lockstep for Forgetful {
    type Entry = ();
    type Input = i32;
    type Result = ();

    fn start(_: Setup<()>) -> Forgetful {
        Forgetful { height: 0, speed: 0 }
    }

    fn step(&mut self, frame: &Frame<i32>) {
        frame.inputs.iter().for_each(|&(_, speed)| self.speed = speed);
        self.height += self.speed;
    }

    fn result(&self) -> Option<()> {
        None
    }
}

#[test]
fn the_sync_test_names_the_frame_and_the_field_that_unsaved_state_changes() {
    let mut game =
        LocalMatch::<Forgetful>::new(Setup::new(Random::new(&[1]), vec![()]), 10).sync_test();
    game.advance(seconds(1)).unwrap();
    game.input(0, &3).unwrap();
    let Err(Error::Nondeterministic { frame, differences, .. }) = game.advance(seconds(1)) else {
        panic!("it was not noticed")
    };
    assert_eq!((frame, differences), (12, vec!["height: 6 and 3".into()]));
}
