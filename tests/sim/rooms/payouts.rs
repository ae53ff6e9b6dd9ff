//! Each booking of a match is paid out or refunded exactly once, whenever the world crashes.

use zonecast::client::{MatchOptions, Reason};
use zonecast::rooms::{Referee, RoomKind};

use super::game::{DOOMED, Mail, Move, Order, PURSE, STAKE, refereed, relayed};
use super::match_sim::{MatchSim, guests, world};
use crate::harness::{Setup, ms, seconds};

#[test]
fn a_crash_at_any_moment_around_the_end_pays_once_and_takes_back_nothing_that_was_told() {
    let rooms: [(RoomKind, bool); 2] = [(refereed().into(), true), (relayed().into(), false)];
    for (room, is_refereed) in rooms {
        let (mut paid_untold, mut paid_told, mut refunded) = (0, 0, 0);
        for steps in 0..110 {
            let setup = Setup { seed: steps, disk_delay: ms(40), ..Setup::lagging(40, 0) };
            let mut play = MatchSim::new(room.clone(), setup, 10, &[MatchOptions::default(); 2]);
            play.until_frame(8);
            (0..steps).for_each(|_| play.step());
            play.sim.crash_world();
            // What had left the gateway still arrives.
            play.run(ms(200));
            let was_told = play.players.iter().any(|player| {
                player.game.ending().is_some() || is_refereed && player.game.confirmed_frame() == 10
            });
            // And once more, between the restart and its first commit.
            play.sim.start_world().unwrap();
            play.run(ms(5 * (steps % 20)));
            play.sim.restart_world();
            play.run(seconds(3));

            let mail: Vec<_> =
                play.players.iter().map(|player| play.sim.mail(player.who)).collect();
            if mail == [["refund"], ["refund"]] {
                assert!(!was_told && play.gold() == [PURSE; 2]);
                assert_eq!(play.sim.reason(play.players[0].who), Some(Reason::Interrupted));
                refunded += 1;
            } else {
                assert_eq!(mail, [["won"], ["lost"]]);
                assert_eq!(play.gold(), [PURSE + STAKE, PURSE - STAKE]);
                *(if was_told { &mut paid_told } else { &mut paid_untold }) += 1;
            }
            assert!(play.sim.disk.envelopes.is_empty());
        }
        println!("{refunded} refunded, {paid_untold} paid before being told, {paid_told} after");
        assert!(refunded > 0 && paid_untold > 0 && paid_told > 0);
    }
}

#[test]
fn a_winner_who_is_offline_is_paid_once_after_any_number_of_crashes() {
    let mut play = MatchSim::plain(refereed(), 2, 200);
    play.until_frame(20);
    play.sim.log_out(play.players[0].who);
    play.until(|play| play.players[1].game.ending().is_some());
    assert_eq!(play.sim.disk.envelopes.len(), 1);
    for _ in 0..3 {
        play.sim.restart_world();
        play.sim.run(seconds(2));
    }
    let who = play.sim.twin(play.players[0].who);
    play.sim.run(seconds(2));
    assert_eq!((play.sim.gold(who), play.sim.mail(who)), (PURSE + STAKE, vec!["won".into()]));
}

#[test]
fn a_stake_comes_back_after_a_restart_even_if_the_game_no_longer_has_the_room() {
    let mut sim = world(refereed(), Setup::default());
    let [ada] = guests(&mut sim);
    sim.command(ada, Order::Queue { bracket: 0, length: 10 });
    sim.until(|sim| sim[ada].room().is_some());
    sim.setup.rooms.clear();
    sim.restart_world();
    sim.run(seconds(2));
    assert_eq!((sim.gold(ada), sim.reason(ada)), (PURSE, Some(Reason::Interrupted)));
}

#[test]
fn a_panic_that_no_input_caused_ends_that_match_with_no_result() {
    let mut play = MatchSim::plain(refereed(), 2, DOOMED);
    assert_eq!((play.finish(), play.gold()), (vec![Reason::Failed; 2], vec![PURSE; 2]));
}

#[test]
fn an_input_that_makes_the_rules_panic_is_left_out_and_gets_no_loser_a_refund() {
    for (panics, ending) in [(1, Reason::Finished), (8, Reason::Removed)] {
        let mut play = MatchSim::plain(refereed(), 2, 400);
        play.until_frame(20);
        for _ in 0..panics {
            play.players[1].game.input(&Move::Panic).unwrap();
            play.run(seconds(1));
        }
        if panics == 1 {
            play.assert_every_hit_ran();
        }
        assert_eq!(play.finish(), [Reason::Finished, ending]);
        assert_eq!(play.gold(), [PURSE + STAKE, PURSE - STAKE]);
        zonecast_rooms::verify(&play.sim.matches[0], &play.sim.setup.rooms[0]).unwrap();
    }
}

#[test]
fn a_panicking_input_that_the_referee_only_meets_afterwards_gets_no_loser_a_refund() {
    let mut play = MatchSim::plain(refereed().referee(Referee::After), 2, 100);
    play.until_frame(20);
    play.players[1].game.input(&Move::Panic).unwrap();
    // Their own copies of the rules would panic too.
    play.players[0].is_frozen = true;
    let loser = &mut play.players[1];
    loser.game.update(&mut play.sim[loser.who]).unwrap();
    loser.is_frozen = true;
    play.run(seconds(1));
    play.players.iter().rev().for_each(|player| play.sim[player.who].leave_room());
    play.finish();
    assert_eq!((play.sim.matches[0].reason, play.gold()[1]), (Reason::Finished, PURSE - STAKE));
}

#[test]
fn a_match_that_runs_too_long_or_that_everyone_leaves_has_no_result() {
    let mut play = MatchSim::plain(refereed().longest(seconds(10)), 2, 1_000);
    assert_eq!((play.finish(), play.gold()), (vec![Reason::Abandoned; 2], vec![PURSE; 2]));
    assert_eq!(play.sim.matches[0].frames.frames, 150);

    let mut play = MatchSim::plain(relayed(), 2, 1_000);
    play.until_frame(20);
    play.players.iter().for_each(|player| play.sim[player.who].leave_room());
    assert_eq!((play.finish(), play.gold()), (vec![Reason::Left; 2], vec![PURSE; 2]));
}

#[test]
fn leaving_a_refereed_match_does_not_escape_a_loss() {
    for referee in [Referee::Live, Referee::After] {
        let mut play = MatchSim::plain(refereed().ahead().referee(referee), 1, 600);
        play.until_frame(20);
        play.sim[play.players[0].who].leave_room();
        play.finish();
        assert_eq!(play.sim.mail(play.players[0].who), ["fled"]);
        zonecast_rooms::verify(&play.sim.matches[0], &play.sim.setup.rooms[0]).unwrap();
    }
}

#[test]
fn a_character_can_be_told_when_it_has_a_seat_and_when_it_loses_one_early() {
    let mut play = MatchSim::plain(refereed().players(3..=3).seating(Mail::Seating), 3, 100);
    play.until_frame(20);
    play.sim[play.players[2].who].leave_room();
    play.finish();
    assert_eq!(play.sim.mail(play.players[0].who), ["seated", "won"]);
    assert_eq!(play.sim.mail(play.players[2].who), ["seated", "unseated", "fled"]);
}

#[test]
#[should_panic(expected = "room `pit` makes mail that is not the players' `Mail`")]
fn a_room_whose_mail_no_character_could_read_stops_the_start() {
    world(refereed().seating(|seating| seating), Setup::default());
}
