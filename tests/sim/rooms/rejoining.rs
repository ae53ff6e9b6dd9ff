//! Lost connections, reloaded pages and spectators.

use zonecast::client::{MatchOptions, Reason};
use zonecast::rooms::{Referee, RoomKind};
use zonecast_protocol::room::recording::Recording;

use super::game::{Order, refereed, relayed};
use super::table::{Table, guests};
use crate::harness::{Setup, ms, seconds};

const LONG: u32 = 20_000;

#[test]
fn every_input_runs_once_through_dropped_connections_and_links() {
    for seed in 0..12 {
        let rooms: [RoomKind; 3] =
            [refereed().into(), relayed().into(), refereed().strict().into()];
        let setup = Setup { seed, gateways: 2, ..Setup::lagging(120, 60) };
        let options = [MatchOptions::default().rollback(), MatchOptions::default()];
        let mut table = Table::new(rooms[seed as usize % 3].clone(), setup, LONG, &options);
        table.until_frame(5);
        for _ in 0..15 {
            let [fault, victim, pause] =
                [3, 1, 2_500].map(|most| table.sim.random.range(0..=most) as usize);
            match fault {
                0 => table.sim.cut_link(victim),
                1 => table.sim.restart_gateway(victim),
                2 => _ = table.sim.abandon_connection(table.hands[victim].who),
                _ => table.sim.drop_connection(table.hands[victim].who),
            }
            table.run(ms(pause as u64));
        }
        table.run(seconds(5));
        table.assert_every_hit_ran();
        assert!(table.hands.iter().all(|hand| hand.game.named().is_empty()));
    }
}

#[test]
fn after_a_short_gap_only_the_missing_frames_come() {
    let mut table = Table::plain(refereed(), 2, LONG);
    table.until_frame(600);
    table.sim.players[1].down.stalled_until = table.sim.now + seconds(3);
    table.sim.drop_connection(table.hands[1].who);
    table.until_frame(700);
    let game = &table.hands[1].game;
    assert!(
        game.confirmed_frame() >= 698 && game.stats().frames == u64::from(game.confirmed_frame())
    );
}

#[test]
fn a_reloaded_page_rejoins_a_ten_minute_match_from_a_recent_state() {
    let rooms: [RoomKind; 3] =
        [refereed().into(), refereed().referee(Referee::After).into(), relayed().into()];
    for room in rooms {
        let mut table =
            Table::new(room, Setup::lagging(150, 30), LONG, &[MatchOptions::default(); 2]);
        table.until_frame(15 * 600 - 20);
        let (old, began) = (table.hands.pop().unwrap(), table.sim.now);
        let who = table.sim.twin(old.who);
        table.seat(who, MatchOptions::default());
        table.hands[1].eagerness = 0;
        table.until(|table| table.hands[1].game.frame() + 1 >= table.hands[0].game.frame());
        let (took, frames) = (table.sim.now - began, table.hands[1].game.stats().frames);
        println!("back after {took:?}, having run {frames} frames");
        assert!(took < seconds(2) && frames <= 15 * 22, "{took:?}, {frames}");

        table.run(seconds(1));
        let hand = &mut table.hands[1];
        (hand.hits, hand.eagerness) = (hand.game.confirmed().hits[1], 2);
        table.run(seconds(5));
        table.assert_every_hit_ran();
        assert!(table.hands[0].game.named().is_empty());
    }
}

#[test]
fn a_player_who_runs_ahead_goes_on_from_what_the_referee_has() {
    let mut table = Table::plain(refereed().ahead(), 1, 600);
    for frame in [100, 203, 311] {
        table.until_frame(frame);
        table.sim.drop_connection(table.hands[0].who);
        // The frames of its last batch are made anew.
        table.sums.clear();
    }
    table.assert_every_hit_ran();
    assert_eq!(table.finish(), [Reason::Finished]);
    assert!(table.sim.matches[0].desyncs.is_empty());
}

#[test]
fn a_game_that_has_been_frozen_catches_up_a_bounded_amount_at_a_time() {
    let options = [MatchOptions::default(), MatchOptions::default().catch_up(10)];
    let mut table = Table::new(refereed(), Setup::lagging(60, 10), LONG, &options);
    table.until_frame(30);
    table.hands[1].is_frozen = true;
    table.until_frame(630);
    table.hands[1].is_frozen = false;
    while table.hands[1].game.frame() + 1 < table.hands[0].game.frame() {
        let before = table.hands[1].game.frame();
        table.step();
        assert!(table.hands[1].game.frame() - before <= 10);
    }
    assert!(table.hands[0].game.frame() < 645);
    table.assert_every_hit_ran();
}

#[test]
fn a_player_who_stays_away_loses_the_seat() {
    let mut table = Table::plain(refereed().patience(seconds(5)), 2, LONG);
    table.until_frame(30);
    table.sim.log_out(table.hands[1].who);
    let waited = table.until(|table| table.hands[0].game.ending().is_some());
    assert!((seconds(5)..seconds(6)).contains(&waited), "{waited:?}");
    let who = table.sim.twin(table.hands[1].who);
    table.sim.until(|sim| sim.reason(who) == Some(Reason::TimedOut));
    table.sim.until(|sim| sim.mail(who) == ["fled"]);
}

#[test]
fn a_result_is_kept_for_a_player_who_comes_back_after_the_end_and_is_told_once() {
    let mut table = Table::plain(refereed(), 2, 100);
    table.until_frame(50);
    table.sim.log_out(table.hands[0].who);
    table.until(|table| table.hands[1].game.ending().is_some());
    table.sim.run(seconds(60));
    let who = table.sim.twin(table.hands[0].who);
    table.sim.until(|sim| sim.reason(who) == Some(Reason::Finished) && sim.mail(who) == ["won"]);
    let result = table.sim[who].room().unwrap().ending().unwrap().result.clone();
    assert_eq!(result.unwrap().decode::<u8>(), Ok(0));

    table.sim[who].fetch_recording();
    table.sim.until(|sim| sim[who].room().unwrap().recording().is_some());
    let file = table.sim[who].room().unwrap().recording().unwrap();
    assert_eq!(Recording::decode(file).as_ref(), Ok(&table.sim.matches[0]));
    let again = table.sim.twin(who);
    table.sim.run(seconds(2));
    assert!(table.sim[again].me().is_some() && table.sim[again].room().is_none());
}

#[test]
fn a_spectator_joins_late_sees_the_same_and_cannot_play() {
    let mut table = Table::plain(relayed().strict(), 2, 900);
    table.until_frame(400);
    let [fan] = guests(&mut table.sim);
    let player = table.sim.id(table.hands[0].who);
    table.sim[fan].call(&Order::Watch(player));
    table.run(seconds(1));
    table.sim[fan].call(&Order::Watch(player));
    table.run(seconds(1));
    table.seat(fan, MatchOptions::default().rollback());
    assert!(table.hands[2].game.input(&super::game::Move::Hit(1)).is_err());
    assert_eq!(table.finish(), [Reason::Finished; 3]);
    assert_eq!(table.hands[2].game.confirmed().mix, table.hands[0].game.confirmed().mix);
    assert!(table.sim.mail(fan).is_empty());
}
