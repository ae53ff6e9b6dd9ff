//! Desyncs, forged results and bait.

use std::time::Duration;

use zonecast::client::{MatchOptions, Reason};
use zonecast::rooms::{Referee, RoomKind};
use zonecast_protocol::room::differences;

use super::game::{Fault, Move, PURSE, STAKE, refereed, relayed};
use super::table::Table;
use crate::harness::Setup;

/// With each kind of judge, for three players, checking every `span`.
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
            let mut table = Table::new(room, Setup::lagging(300, 60), 700, &options);
            // Inputs change on nearly every frame.
            table.hands.iter_mut().for_each(|hand| hand.eagerness = 7);
            table.hands[1].fault = Fault::At(500);
            table.until(|table| !table.hands[1].game.named().is_empty());
            table.hands[1].fault = Fault::None;
            assert_eq!(table.finish(), [Reason::Finished; 3]);
            for hand in &table.hands {
                assert_eq!(hand.game.named(), [(first_checked, 1)]);
                assert_eq!((hand.game.confirmed_frame(), hand.game.confirmed().disorder), (700, 0));
            }
            let [desync] = &table.sim.matches[0].desyncs[..] else { panic!("not one desync") };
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
        let mut table = Table::plain(room, 3, 400);
        table.hands[2].fault = Fault::From(100);
        assert_eq!(table.finish(), [Reason::Finished, Reason::Finished, Reason::Removed]);
        assert_eq!(table.hands[0].game.named().len(), 3);
        assert_eq!(table.gold(), [PURSE + 2 * STAKE, PURSE - STAKE, PURSE - STAKE]);
    }
}

#[test]
fn one_who_is_removed_at_once_still_leaves_its_state() {
    let mut table = Table::plain(refereed().resyncs(0), 2, 400);
    table.hands[1].fault = Fault::At(100);
    assert_eq!(table.finish(), [Reason::Finished, Reason::Removed]);
    assert!(table.sim.matches[0].desyncs[0].theirs.is_some());
}

#[test]
fn between_two_a_referee_decides_and_without_one_a_tie_is_no_result() {
    let mut table = Table::plain(refereed().referee(Referee::After), 2, 400);
    table.hands[0].fault = Fault::From(100);
    assert_eq!(table.finish(), [Reason::Removed, Reason::Finished]);

    let mut table = Table::plain(relayed(), 2, 400);
    table.hands[0].fault = Fault::At(100);
    assert_eq!(table.finish(), [Reason::Tie; 2]);
    assert_eq!(table.gold(), [PURSE; 2]);
    let desync = &table.sim.matches[0].desyncs[0];
    assert_eq!((desync.seat, desync.tied_with), (1, Some(0)));
    assert!(desync.frame == 105 && desync.agreed.is_some() && desync.theirs.is_some());
}

#[test]
fn a_forged_result_pays_nothing() {
    // In the middle of the match, and at its very end.
    for frame in [100, 300] {
        for room in rooms(Duration::from_secs(1)) {
            let mut table = Table::plain(room, 3, 300);
            table.hands[2].fault = Fault::Forges(frame, 2);
            assert_eq!(table.finish()[..2], [Reason::Finished; 2]);
            assert_eq!(table.gold(), [PURSE + 2 * STAKE, PURSE - STAKE, PURSE - STAKE]);
        }
        let mut table = Table::plain(relayed(), 2, 300);
        table.hands[1].fault = Fault::Forges(frame, 1);
        assert_eq!((table.finish(), table.gold()), (vec![Reason::Tie; 2], vec![PURSE; 2]));
    }
}

#[test]
fn with_a_referee_even_a_result_that_all_agree_on_counts_for_nothing() {
    for referee in [Referee::Live, Referee::After] {
        let mut table = Table::plain(refereed().referee(referee), 2, 3_000);
        table.hands.iter_mut().for_each(|hand| hand.fault = Fault::Forges(100, 1));
        table.finish();
        let recording = &table.sim.matches[0];
        assert_eq!(recording.desyncs.len(), 2);
        assert!(recording.frames.frames > 100);
        zonecast_rooms::verify(recording, &table.sim.setup.rooms[0]).unwrap();
    }
}

#[test]
fn without_a_referee_the_last_player_cannot_name_the_result() {
    let mut table = Table::plain(relayed(), 2, 3_000);
    table.until_frame(30);
    table.sim[table.hands[1].who].leave_room();
    assert_eq!((table.finish(), table.gold()), (vec![Reason::Tie, Reason::Left], vec![PURSE; 2]));
}

#[test]
fn whoever_acts_on_bait_is_flagged_and_no_client_is_told() {
    let mut bait = None;
    let room = refereed().inspector(move |_, frame, whistle| {
        let place = *bait.get_or_insert_with(|| {
            let place = whistle.random().range(1_000..=i32::MAX);
            whistle.plant(Move::Chest(place));
            place
        });
        let opened = frame.inputs.iter().filter(|it| matches!(it.1, Move::Open(at) if at == place));
        opened.for_each(|(seat, _)| whistle.flag(*seat, "saw through walls"));
    });
    let mut table = Table::plain(room, 2, 100);
    table.until_frame(30);
    let place = table.hands[1].game.state().chests[0];
    table.hands[0].game.input(&Move::Open(7)).unwrap();
    table.hands[1].game.input(&Move::Open(place)).unwrap();
    table.until_frame(90);
    assert!(table.hands.iter().all(|hand| !table.sim.was_sent(hand.who, "saw through")));
    table.finish();
    assert_eq!(table.sim.mail(table.hands[0].who), ["won"]);
    assert_eq!(table.sim.mail(table.hands[1].who), ["saw through walls", "lost"]);
    assert!(
        zonecast_rooms::verify(&table.sim.matches[0], &table.sim.setup.rooms[0]).unwrap().is_some()
    );
}

#[test]
fn a_recording_that_has_been_changed_does_not_verify() {
    let mut table = Table::plain(refereed(), 2, 200);
    table.finish();
    let (recording, room) = (&table.sim.matches[0], &table.sim.setup.rooms[0]);
    let mut changed = recording.clone();
    let (frame, _) = changed.frames.events.remove(20);
    let expected = format!("frame {}", frame.next_multiple_of(15));
    assert!(zonecast_rooms::verify(&changed, room).unwrap_err().contains(&expected));
    let mut changed = recording.clone();
    changed.result = Some(zonecast_protocol::Raw::of(&1));
    assert!(zonecast_rooms::verify(&changed, room).unwrap_err().contains("result"));
}
