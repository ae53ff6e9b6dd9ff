//! Lost connections, reloaded pages and spectators.

use zonecast::client::{MatchOptions, Reason};
use zonecast::rooms::{Referee, RoomKind};
use zonecast_protocol::room::recording::Recording;

use super::game::{Order, refereed, relayed};
use super::match_sim::{MatchSim, guests};
use crate::harness::{Setup, ms, seconds};

const LONG: u32 = 20_000;

#[test]
fn every_input_runs_once_through_dropped_connections_and_links() {
    for seed in 0..12 {
        let rooms: [RoomKind; 3] =
            [refereed().into(), relayed().into(), refereed().strict().into()];
        let setup = Setup { seed, gateways: 2, ..Setup::lagging(120, 60) };
        let options = [MatchOptions::default().rollback(), MatchOptions::default()];
        let mut play = MatchSim::new(rooms[seed as usize % 3].clone(), setup, LONG, &options);
        play.until_frame(5);
        for _ in 0..15 {
            let [fault, victim, pause] =
                [3, 1, 2_500].map(|most| play.sim.random.range(0..=most) as usize);
            match fault {
                0 => play.sim.cut_link(victim),
                1 => play.sim.restart_gateway(victim),
                2 => _ = play.sim.abandon_connection(play.players[victim].who),
                _ => play.sim.drop_connection(play.players[victim].who),
            }
            play.run(ms(pause as u64));
        }
        play.run(seconds(5));
        play.assert_every_hit_ran();
        assert!(play.players.iter().all(|player| player.game.named().is_empty()));
    }
}

#[test]
fn after_a_short_gap_only_the_missing_frames_come() {
    let mut play = MatchSim::plain(refereed(), 2, LONG);
    play.until_frame(600);
    play.sim.players[1].down.stalled_until = play.sim.now + seconds(3);
    play.sim.drop_connection(play.players[1].who);
    play.until_frame(700);
    let game = &play.players[1].game;
    assert!(
        game.confirmed_frame() >= 698 && game.stats().frames == u64::from(game.confirmed_frame())
    );
}

#[test]
fn a_reloaded_page_rejoins_a_ten_minute_match_from_a_recent_state() {
    let rooms: [RoomKind; 3] =
        [refereed().into(), refereed().referee(Referee::After).into(), relayed().into()];
    for room in rooms {
        let mut play =
            MatchSim::new(room, Setup::lagging(150, 30), LONG, &[MatchOptions::default(); 2]);
        play.until_frame(15 * 600 - 20);
        let (old, began) = (play.players.pop().unwrap(), play.sim.now);
        let who = play.sim.twin(old.who);
        play.seat(who, MatchOptions::default());
        play.players[1].hit_percent = 0;
        play.until(|play| play.players[1].game.frame() + 1 >= play.players[0].game.frame());
        let (took, frames) = (play.sim.now - began, play.players[1].game.stats().frames);
        println!("back after {took:?}, having run {frames} frames");
        assert!(took < seconds(2) && frames <= 15 * 22, "{took:?}, {frames}");

        play.run(seconds(1));
        let player = &mut play.players[1];
        (player.hits, player.hit_percent) = (player.game.confirmed().hits[1], 2);
        play.run(seconds(5));
        play.assert_every_hit_ran();
        assert!(play.players[0].game.named().is_empty());
    }
}

#[test]
fn a_player_who_runs_ahead_goes_on_from_what_the_referee_has() {
    let mut play = MatchSim::plain(refereed().ahead(), 1, 600);
    for frame in [100, 203, 311] {
        play.until_frame(frame);
        play.sim.drop_connection(play.players[0].who);
        // The frames of its last batch are made anew.
        play.sums.clear();
    }
    play.assert_every_hit_ran();
    assert_eq!(play.finish(), [Reason::Finished]);
    assert!(play.sim.matches[0].desyncs.is_empty());
}

#[test]
fn a_game_that_has_been_frozen_catches_up_a_bounded_amount_at_a_time() {
    let options = [MatchOptions::default(), MatchOptions::default().catch_up(10)];
    let mut play = MatchSim::new(refereed(), Setup::lagging(60, 10), LONG, &options);
    play.until_frame(30);
    play.players[1].is_frozen = true;
    play.until_frame(630);
    play.players[1].is_frozen = false;
    while play.players[1].game.frame() + 1 < play.players[0].game.frame() {
        let before = play.players[1].game.frame();
        play.step();
        assert!(play.players[1].game.frame() - before <= 10);
    }
    assert!(play.players[0].game.frame() < 645);
    play.assert_every_hit_ran();
}

#[test]
fn a_player_who_stays_away_loses_the_seat() {
    let mut play = MatchSim::plain(refereed().patience(seconds(5)), 2, LONG);
    play.until_frame(30);
    play.sim.log_out(play.players[1].who);
    let waited = play.until(|play| play.players[0].game.ending().is_some());
    assert!((seconds(5)..seconds(6)).contains(&waited), "{waited:?}");
    let who = play.sim.twin(play.players[1].who);
    play.sim.until(|sim| sim.reason(who) == Some(Reason::TimedOut));
    play.sim.until(|sim| sim.mail(who) == ["fled"]);
}

#[test]
fn a_result_is_kept_for_a_player_who_comes_back_after_the_end_and_is_told_once() {
    let mut play = MatchSim::plain(refereed(), 2, 100);
    play.until_frame(50);
    play.sim.log_out(play.players[0].who);
    play.until(|play| play.players[1].game.ending().is_some());
    play.sim.run(seconds(60));
    let who = play.sim.twin(play.players[0].who);
    play.sim.until(|sim| sim.reason(who) == Some(Reason::Finished) && sim.mail(who) == ["won"]);
    let result = play.sim[who].room().unwrap().ending().unwrap().result.clone();
    assert_eq!(result.unwrap().decode::<u8>(), Ok(0));

    play.sim[who].fetch_recording();
    play.sim.until(|sim| sim[who].room().unwrap().recording().is_some());
    let file = play.sim[who].room().unwrap().recording().unwrap();
    assert_eq!(Recording::decode(file).as_ref(), Ok(&play.sim.matches[0]));
    let again = play.sim.twin(who);
    play.sim.run(seconds(2));
    assert!(play.sim[again].me().is_some() && play.sim[again].room().is_none());
}

#[test]
fn a_spectator_joins_late_sees_the_same_and_cannot_play() {
    let mut play = MatchSim::plain(relayed().strict(), 2, 900);
    play.until_frame(400);
    let [fan] = guests(&mut play.sim);
    let player = play.sim.id(play.players[0].who);
    play.sim[fan].call(&Order::Watch(player));
    play.run(seconds(1));
    play.sim[fan].call(&Order::Watch(player));
    play.run(seconds(1));
    play.seat(fan, MatchOptions::default().rollback());
    assert!(play.players[2].game.input(&super::game::Move::Hit(1)).is_err());
    assert_eq!(play.finish(), [Reason::Finished; 3]);
    assert_eq!(play.players[2].game.confirmed().mix, play.players[0].game.confirmed().mix);
    assert!(play.sim.mail(fan).is_empty());
}
