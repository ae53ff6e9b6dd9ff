//! Finding cheats in a match: desyncs, forged results, and decoy inputs that only a modified client acts on.

use std::time::Duration;

use zonecast::client::{MatchOptions, Reason};
use zonecast::rooms::{Referee, RoomKind};
use zonecast_protocol::room::differences;

use super::game::{Fault, Move, PURSE, STAKE, refereed, relayed};
use super::match_sim::MatchSim;
use crate::harness::Setup;

/// With each kind of referee, for three players, checking every `span`.
fn rooms(span: Duration) -> [RoomKind; 3] {
    [
        refereed().players(3..=3).check_every(span).into(),
        refereed().players(3..=3).check_every(span).referee(Referee::After).into(),
        relayed().players(3..=3).check_every(span).into(),
    ]
}

#[test]
fn a_corrupted_player_is_named_at_the_first_checked_frame_and_nobody_before() {
    for (span, first_checked) in [(Duration::ZERO, 500), (Duration::from_secs(1), 510)] {
        for room in rooms(span) {
            let options = [MatchOptions::default().rollback(); 3];
            let mut play = MatchSim::new(room, Setup::lagging(300, 60), 700, &options);
            // Inputs change on nearly every frame.
            play.players.iter_mut().for_each(|player| player.hit_percent = 7);
            play.players[1].fault = Fault::At(500);
            play.until(|play| !play.players[1].game.named().is_empty());
            play.players[1].fault = Fault::None;
            assert_eq!(play.finish(), [Reason::Finished; 3]);
            for player in &play.players {
                assert_eq!(player.game.named(), [(first_checked, 1)]);
                assert_eq!(
                    (player.game.confirmed_frame(), player.game.confirmed().disorder),
                    (700, 0)
                );
            }
            let [desync] = &play.sim.matches[0].desyncs[..] else { panic!("not one desync") };
            assert_eq!((desync.frame, desync.seat), (first_checked, 1));
            let [agreed, theirs] =
                [&desync.agreed, &desync.theirs].map(|it| it.as_ref().unwrap().bytes());
            let found = differences(agreed, theirs).unwrap();
            assert!(found.len() == 1 && found[0].starts_with("mix: "), "{found:?}");
        }
    }
}

#[test]
fn a_player_who_keeps_differing_is_removed_and_the_rest_play_on() {
    for room in rooms(Duration::from_secs(1)) {
        let mut play = MatchSim::plain(room, 3, 400);
        play.players[2].fault = Fault::From(100);
        assert_eq!(play.finish(), [Reason::Finished, Reason::Finished, Reason::Removed]);
        assert_eq!(play.players[0].game.named().len(), 3);
        assert_eq!(play.gold(), [PURSE + 2 * STAKE, PURSE - STAKE, PURSE - STAKE]);
    }
}

#[test]
fn one_who_is_removed_at_once_still_leaves_its_state() {
    let mut play = MatchSim::plain(refereed().resyncs(0), 2, 400);
    play.players[1].fault = Fault::At(100);
    assert_eq!(play.finish(), [Reason::Finished, Reason::Removed]);
    assert!(play.sim.matches[0].desyncs[0].theirs.is_some());
}

#[test]
fn between_two_a_referee_decides_and_without_one_a_tie_is_no_result() {
    let mut play = MatchSim::plain(refereed().referee(Referee::After), 2, 400);
    play.players[0].fault = Fault::From(100);
    assert_eq!(play.finish(), [Reason::Removed, Reason::Finished]);

    let mut play = MatchSim::plain(relayed(), 2, 400);
    play.players[0].fault = Fault::At(100);
    assert_eq!(play.finish(), [Reason::Tie; 2]);
    assert_eq!(play.gold(), [PURSE; 2]);
    let desync = &play.sim.matches[0].desyncs[0];
    assert_eq!((desync.seat, desync.tied_with), (1, Some(0)));
    assert!(desync.frame == 105 && desync.agreed.is_some() && desync.theirs.is_some());
}

#[test]
fn a_forged_result_pays_nothing() {
    // In the middle of the match, and at its very end.
    for frame in [100, 300] {
        for room in rooms(Duration::from_secs(1)) {
            let mut play = MatchSim::plain(room, 3, 300);
            play.players[2].fault = Fault::Forges(frame, 2);
            assert_eq!(play.finish()[..2], [Reason::Finished; 2]);
            assert_eq!(play.gold(), [PURSE + 2 * STAKE, PURSE - STAKE, PURSE - STAKE]);
        }
        let mut play = MatchSim::plain(relayed(), 2, 300);
        play.players[1].fault = Fault::Forges(frame, 1);
        assert_eq!((play.finish(), play.gold()), (vec![Reason::Tie; 2], vec![PURSE; 2]));
    }
}

#[test]
fn with_a_referee_even_a_result_that_all_agree_on_counts_for_nothing() {
    for referee in [Referee::Live, Referee::After] {
        let mut play = MatchSim::plain(refereed().referee(referee), 2, 3_000);
        play.players.iter_mut().for_each(|player| player.fault = Fault::Forges(100, 1));
        play.finish();
        let recording = &play.sim.matches[0];
        assert_eq!(recording.desyncs.len(), 2);
        assert!(recording.frames.frames > 100);
        zonecast_rooms::verify(recording, &play.sim.setup.rooms[0]).unwrap();
    }
}

#[test]
fn without_a_referee_the_last_player_cannot_name_the_result() {
    let mut play = MatchSim::plain(relayed(), 2, 3_000);
    play.until_frame(30);
    play.sim[play.players[1].who].leave_room();
    assert_eq!((play.finish(), play.gold()), (vec![Reason::Tie, Reason::Left], vec![PURSE; 2]));
}

#[test]
fn whoever_acts_on_bait_is_flagged_and_no_client_is_told() {
    let mut bait = None;
    let room = refereed().inspector(move |_, frame, inspector| {
        let place = *bait.get_or_insert_with(|| {
            let place = inspector.random().range(1_000..=i32::MAX);
            inspector.plant(Move::Chest(place));
            place
        });
        let opened = frame.inputs.iter().filter(|it| matches!(it.1, Move::Open(at) if at == place));
        opened.for_each(|(seat, _)| inspector.flag(*seat, "saw through walls"));
    });
    let mut play = MatchSim::plain(room, 2, 100);
    play.until_frame(30);
    let place = play.players[1].game.state().chests[0];
    play.players[0].game.input(&Move::Open(7)).unwrap();
    play.players[1].game.input(&Move::Open(place)).unwrap();
    play.until_frame(90);
    assert!(play.players.iter().all(|player| !play.sim.was_sent(player.who, "saw through")));
    play.finish();
    assert_eq!(play.sim.mail(play.players[0].who), ["won"]);
    assert_eq!(play.sim.mail(play.players[1].who), ["saw through walls", "lost"]);
    assert!(
        zonecast_rooms::verify(&play.sim.matches[0], &play.sim.setup.rooms[0]).unwrap().is_some()
    );
}

#[test]
fn a_recording_that_has_been_changed_does_not_verify() {
    let mut play = MatchSim::plain(refereed(), 2, 200);
    play.finish();
    let (recording, room) = (&play.sim.matches[0], &play.sim.setup.rooms[0]);
    let mut changed = recording.clone();
    let (frame, _) = changed.frames.events.remove(20);
    let expected = format!("frame {}", frame.next_multiple_of(15));
    assert!(zonecast_rooms::verify(&changed, room).unwrap_err().contains(&expected));
    let mut changed = recording.clone();
    changed.result = Some(zonecast_protocol::Raw::of(&1));
    assert!(zonecast_rooms::verify(&changed, room).unwrap_err().contains("result"));
}
