//! Players who go away, with or without closing their connections.

use zonecast::client::{MatchOptions, Presence, Reason};

use super::game::{Move, refereed};
use super::table::Table;
use crate::harness::{Setup, ms, seconds};

const LONG: u32 = 20_000;

/// The second player is walking.
fn walking() -> Table {
    let options = [MatchOptions::default(), MatchOptions::default().rollback()];
    let room = refereed().away_input(Move::Hold(0));
    let mut table = Table::new(room, Setup::lagging(60, 10), LONG, &options);
    table.until_frame(20);
    table.hands[1].game.input(&Move::Hold(1)).unwrap();
    table.until(|table| pace(table) == 1);
    table
}

fn pace(table: &Table) -> u32 {
    table.hands[0].game.confirmed().walks[1].0
}

fn presence(table: &Table) -> Presence {
    table.sim[table.hands[0].who].room().unwrap().presence(1)
}

#[test]
fn a_cut_network_lets_go_of_the_keys_tells_the_rival_and_forfeits_in_the_stated_time() {
    let mut table = walking();
    let cut_at = table.sim.now;
    table.sim.players[1].up.stalled_until = cut_at + seconds(100);
    assert!(table.until(|table| pace(table) == 0) < ms(3_600));
    table.run(seconds(5));
    let Presence::Away { ms: left } = presence(&table) else { panic!("{:?}", presence(&table)) };
    let promised = table.sim.now + ms(left.into());

    table.until(|table| table.hands[0].game.ending().is_some());
    assert!((seconds(19)..seconds(21)).contains(&(table.sim.now - cut_at)));
    assert!(table.sim.now.abs_diff(promised) < seconds(1));
    assert_eq!(presence(&table), Presence::Gone { reason: Reason::TimedOut });
}

#[test]
fn a_closed_page_lets_go_at_once() {
    let mut table = walking();
    table.sim.log_out(table.hands[1].who);
    assert!(table.until(|table| pace(table) == 0) < ms(500));
    assert!(matches!(presence(&table), Presence::Away { .. }));
}

#[test]
fn a_player_who_is_heard_again_plays_on_and_loses_no_input() {
    let mut table = walking();
    for _ in 0..3 {
        table.sim.players[1].up.stalled_until = table.sim.now + seconds(6);
        table.until(|table| presence(table) != Presence::Here);
        table.until(|table| presence(table) == Presence::Here);
        table.run(seconds(3));
    }
    table.assert_every_hit_ran();
    assert!(table.hands[0].game.named().is_empty());
}

#[test]
fn a_player_who_comes_back_after_forfeiting_is_told_its_seat_and_the_result() {
    let mut table = walking();
    let ids = [0, 1].map(|seat| table.sim.id(table.hands[seat].who));
    table.sim.log_out(table.hands[1].who);
    table.until(|table| table.hands[0].game.ending().is_some());
    let who = table.sim.twin(table.hands[1].who);
    table.sim.until(|sim| sim.reason(who) == Some(Reason::TimedOut));
    let room = table.sim[who].room().unwrap();
    assert_eq!((room.seat(), room.players()), (Some(1), ids.into()));
    assert_eq!(room.ending().unwrap().result.as_ref().unwrap().decode::<u8>(), Ok(0));
}
