//! Players who go away, with or without closing their connections.

use zonecast::client::{MatchOptions, Presence, Reason};

use super::game::{Move, refereed};
use super::match_sim::MatchSim;
use crate::harness::{Setup, ms, seconds};

const LONG: u32 = 20_000;

/// The second player is walking.
fn walking() -> MatchSim {
    let options = [MatchOptions::default(), MatchOptions::default().rollback()];
    let room = refereed().away_input(Move::Hold(0));
    let mut play = MatchSim::new(room, Setup::lagging(60, 10), LONG, &options);
    play.until_frame(20);
    play.players[1].game.input(&Move::Hold(1)).unwrap();
    play.until(|play| pace(play) == 1);
    play
}

fn pace(play: &MatchSim) -> u32 {
    play.players[0].game.confirmed().walks[1].0
}

fn presence(play: &MatchSim) -> Presence {
    play.sim[play.players[0].who].room().unwrap().presence(1)
}

#[test]
fn a_cut_network_lets_go_of_the_keys_tells_the_rival_and_forfeits_in_the_stated_time() {
    let mut play = walking();
    let cut_at = play.sim.now;
    play.sim.players[1].up.stalled_until = cut_at + seconds(100);
    assert!(play.until(|play| pace(play) == 0) < ms(3_600));
    play.run(seconds(5));
    let Presence::Away { ms: left } = presence(&play) else { panic!("{:?}", presence(&play)) };
    let promised = play.sim.now + ms(left.into());

    play.until(|play| play.players[0].game.ending().is_some());
    assert!((seconds(19)..seconds(21)).contains(&(play.sim.now - cut_at)));
    assert!(play.sim.now.abs_diff(promised) < seconds(1));
    assert_eq!(presence(&play), Presence::Gone { reason: Reason::TimedOut });
}

#[test]
fn a_closed_page_lets_go_at_once() {
    let mut play = walking();
    play.sim.log_out(play.players[1].who);
    assert!(play.until(|play| pace(play) == 0) < ms(500));
    assert!(matches!(presence(&play), Presence::Away { .. }));
}

#[test]
fn a_player_who_is_heard_again_plays_on_and_loses_no_input() {
    let mut play = walking();
    for _ in 0..3 {
        play.sim.players[1].up.stalled_until = play.sim.now + seconds(6);
        play.until(|play| presence(play) != Presence::Here);
        play.until(|play| presence(play) == Presence::Here);
        play.run(seconds(3));
    }
    play.assert_every_hit_ran();
    assert!(play.players[0].game.named().is_empty());
}

#[test]
fn a_player_who_comes_back_after_forfeiting_is_told_its_seat_and_the_result() {
    let mut play = walking();
    let ids = [0, 1].map(|seat| play.sim.id(play.players[seat].who));
    play.sim.log_out(play.players[1].who);
    play.until(|play| play.players[0].game.ending().is_some());
    let who = play.sim.twin(play.players[1].who);
    play.sim.until(|sim| sim.reason(who) == Some(Reason::TimedOut));
    let room = play.sim[who].room().unwrap();
    assert_eq!((room.seat(), room.players()), (Some(1), ids.into()));
    assert_eq!(room.ending().unwrap().result.as_ref().unwrap().decode::<u8>(), Ok(0));
}
