//! When frames go out, and when inputs run.

use std::time::Duration;

use zonecast::client::{MatchOptions, Reason};
use zonecast::rooms::Referee;
use zonecast_protocol::Raw;
use zonecast_protocol::room::ToRoom;

use super::game::{Move, refereed, relayed};
use super::match_sim::MatchSim;
use crate::harness::{Setup, ms, seconds};

const LONG: u32 = 100_000;

fn rollback() -> MatchOptions {
    MatchOptions::default().rollback()
}

#[test]
fn players_who_roll_back_agree_with_the_referee_on_ten_thousand_frames() {
    let room = refereed().players(3..=3).frame_rate(60).check_every(Duration::ZERO);
    let options = [rollback(), rollback().sync_test(), MatchOptions::default()];
    let mut play = MatchSim::new(room, Setup::lagging(150, 40), 10_000, &options);
    play.until_frame(9_500);
    play.assert_every_hit_ran();
    assert_eq!(play.finish(), [Reason::Finished; 3]);
    let stats: Vec<_> = play.players.iter().map(|player| player.game.stats()).collect();
    println!("{stats:?}");
    assert!(stats.iter().all(|stats| stats.frames == 10_000 && stats.desyncs == 0));
    assert!(stats[0].rollbacks > 500 && stats[2].rollbacks == 0 && play.comparisons > 3_000);
    let recording = &play.sim.matches[0];
    assert_eq!((recording.frames.frames, recording.desyncs.len()), (10_000, 0));
    assert!(recording.sums.iter().all(|(frame, sum)| play.sums[frame] == *sum));
    let verified = zonecast_rooms::verify(recording, &play.sim.setup.rooms[0]).unwrap().unwrap();
    assert_eq!((verified.steps, verified.checks), (10_000, 168));
}

/// How long the first player waits to see each of 40 of its own inputs: the least and the most.
fn waits(play: &mut MatchSim) -> (Duration, Duration) {
    play.players[0].hit_percent = 0;
    play.run(seconds(5));
    let waits = (0..40).map(|round| {
        play.run(ms(300 + 5 * round));
        let player = &mut play.players[0];
        player.hits += 1;
        player.game.input(&Move::Hit(player.hits)).unwrap();
        play.until(|play| play.players[0].game.state().hits[0] == play.players[0].hits)
    });
    waits.fold((Duration::MAX, Duration::ZERO), |(least, most), wait| {
        (least.min(wait), most.max(wait))
    })
}

#[test]
fn the_input_delay_follows_the_latency_up_and_down() {
    for room in [refereed().frame_rate(30), refereed().frame_rate(30).strict()] {
        let mut play =
            MatchSim::new(room, Setup::lagging(40, 0), LONG, &[MatchOptions::default(); 2]);
        for round_trip in [ms(40), ms(300), ms(40)] {
            let player = &mut play.sim.players[0];
            (player.up.network.round_trip, player.down.network.round_trip) =
                (round_trip, round_trip);
            play.run(seconds(10));
            let (least, most) = waits(&mut play);
            println!("{round_trip:?}: {least:?} to {most:?}");
            assert!(least >= round_trip && most <= round_trip + ms(130), "{least:?} to {most:?}");
        }
    }
}

#[test]
fn with_rollback_a_player_sees_its_own_input_long_before_the_room_answers() {
    let mut play =
        MatchSim::new(refereed().frame_rate(60), Setup::lagging(150, 20), LONG, &[rollback(); 2]);
    let (_, most) = waits(&mut play);
    assert!(most <= ms(100), "{most:?}");
}

#[test]
fn the_jitter_buffer_runs_frames_evenly() {
    let mut play =
        MatchSim::new(refereed(), Setup::lagging(150, 120), LONG, &[MatchOptions::default(); 2]);
    play.until_frame(100);
    let gaps: Vec<_> = (101..1_000).map(|frame| play.until_frame(frame)).collect();
    let uneven = gaps.iter().filter(|&gap| !(ms(55)..=ms(80)).contains(gap)).count();
    assert!(uneven < 9, "{uneven} of 900");
}

#[test]
fn a_stalled_player_halts_a_strict_room_and_does_not_delay_a_clocked_one() {
    for (room, is_strict) in [(refereed().strict(), true), (refereed(), false)] {
        let mut play = MatchSim::plain(room, 2, LONG);
        play.until_frame(60);
        play.sim.players[1].up.stalled_until = play.sim.now + seconds(6);
        play.run(seconds(1));
        let before = play.players[0].game.frame();
        play.run(seconds(4));
        let frames = play.players[0].game.frame() - before;
        assert_eq!(frames, if is_strict { 0 } else { 60 });

        play.run(seconds(3));
        let before = play.players[0].game.frame();
        play.run(seconds(4));
        assert!(
            (58..=64).contains(&(play.players[0].game.frame() - before)),
            "it goes on at its own pace"
        );
        play.assert_every_hit_ran();
    }
}

#[test]
fn a_strict_room_drops_a_player_who_holds_it_up_for_too_long() {
    let mut play = MatchSim::plain(refereed().players(3..=3).strict().patience(seconds(5)), 3, 300);
    play.until_frame(60);
    play.players[2].is_frozen = true;
    let waited = play.until(|play| !play.players[0].game.confirmed().present[2]);
    assert!((seconds(5)..seconds(6)).contains(&waited), "{waited:?}");
    assert_eq!(play.finish(), [Reason::Finished, Reason::Finished, Reason::TimedOut]);
    assert_eq!(play.sim.mail(play.players[2].who), ["fled"]);
}

#[test]
fn a_strict_room_can_be_played_with_rollback() {
    let mut play = MatchSim::new(
        relayed().strict().frame_rate(30),
        Setup::lagging(150, 40),
        LONG,
        &[rollback(); 2],
    );
    let took = play.until_frame(900);
    assert!(took < seconds(33), "{took:?}");
    assert!(play.players[0].game.stats().rollbacks > 20);
    play.assert_every_hit_ran();
}

#[test]
fn empty_frames_cost_next_to_nothing() {
    let mut play = MatchSim::new(
        refereed(),
        Setup::lagging(60, 0),
        1_000,
        &[rollback(), MatchOptions::default()],
    );
    play.players.iter_mut().for_each(|player| player.hit_percent = 0);
    play.finish();
    let rates = [0, 1].map(|player| {
        let sent = play.sim.players[player].received.iter();
        let sent = sent.filter(|(at, it)| {
            (seconds(10)..seconds(60)).contains(at) && it[1..].starts_with(b"\xa1r")
        });
        sent.map(|(_, message)| message.len() + 2).sum::<usize>() / 50
    });
    println!("{rates:?} bytes a second");
    assert!(rates[0] < 40 && rates[1] < 100, "{rates:?}");
    assert!(play.sim.matches[0].frames.message(0).len() < 10);
}

#[test]
fn a_player_who_runs_ahead_has_no_delay_and_is_refereed_in_batches() {
    for referee in [Referee::Live, Referee::After] {
        let room = refereed().ahead().referee(referee).frame_rate(30);
        let mut play =
            MatchSim::new(room, Setup::lagging(400, 50), 1_500, &[MatchOptions::default()]);
        play.until_frame(30);
        assert!(waits(&mut play).1 <= ms(35));
        play.players[0].hit_percent = 5;
        play.until_frame(1_300);
        play.assert_every_hit_ran();
        assert_eq!(play.finish(), [Reason::Finished]);
        assert_eq!(play.sim.mail(play.players[0].who), ["won"]);
        let recording = &play.sim.matches[0];
        assert_eq!(
            (recording.frames.events.len() as u32, recording.desyncs.len()),
            (play.players[0].hits, 0)
        );
    }
}

#[test]
fn nobody_runs_ahead_faster_than_real_time() {
    let mut play = MatchSim::plain(refereed().ahead(), 1, 5_000);
    play.until_frame(30);
    play.sim.inject(
        play.players[0].who,
        ToRoom::Inputs { through: 5_000, seq: 0, inputs: Vec::new() }.encode(),
    );
    assert_eq!(play.finish(), [Reason::Removed]);
    assert!(play.sim.matches[0].result.is_none());
}

#[test]
fn an_input_that_is_not_the_games_costs_only_its_sender() {
    for (room, third) in [
        (refereed().players(3..=3).into(), Reason::Removed),
        (relayed().players(3..=3).into(), Reason::Finished),
    ] {
        let room: zonecast::rooms::RoomKind = room;
        let mut play = MatchSim::plain(room, 3, 100);
        play.players[2].hit_percent = 0;
        play.until_frame(30);
        let inputs = vec![(0, Raw::of(&"nonsense"))];
        play.sim
            .inject(play.players[2].who, ToRoom::Inputs { through: 0, seq: 1, inputs }.encode());
        assert_eq!(play.finish(), [Reason::Finished, Reason::Finished, third]);
    }
}

#[test]
fn letting_a_frame_through_now_and_then_does_not_hold_a_strict_room_for_ever() {
    let mut play = MatchSim::plain(refereed().strict().patience(seconds(5)), 2, LONG);
    play.until_frame(30);
    for _ in 0..3 {
        play.players[1].is_frozen = true;
        play.run(seconds(4));
        play.players[1].is_frozen = false;
        play.run(ms(50));
    }
    assert_eq!(play.sim.reason(play.players[1].who), Some(Reason::TimedOut));
}
