//! Queues, invitations and the loading barrier.

use zonecast::client::{Cause, Event, Match, MatchOptions, Reason};

use super::game::{Brawl, Order, PURSE, STAKE, refereed};
use super::match_sim::{guests, world};
use crate::harness::{Setup, Sim, Who, seconds};

const QUEUE: Order = Order::Queue { bracket: 0, length: 30 };

fn players(sim: &Sim, who: Who) -> Vec<zonecast::EntityId> {
    sim[who].room().unwrap().players()
}

#[track_caller]
fn assert_refunded(sim: &mut Sim, who: Who, reason: Reason) {
    sim.until(|sim| sim.reason(who).is_some());
    sim.run(seconds(1));
    assert_eq!((sim.reason(who), sim.gold(who)), (Some(reason), PURSE));
    assert_eq!(sim.mail(who), ["refund"]);
}

fn cause(sim: &Sim, who: Who) -> Option<Cause> {
    sim[who].room()?.ending()?.cause
}

#[test]
fn a_queue_starts_a_full_match_at_once_and_a_smaller_one_after_gathering() {
    let mut sim = world(refereed().players(2..=3).gather(seconds(8)), Setup::default());
    let all: [Who; 6] = guests(&mut sim);
    sim.command(all[5], Order::Queue { bracket: 1, length: 30 });
    all[..5].iter().for_each(|&who| sim.command(who, QUEUE));
    assert_eq!(players(&sim, all[0]), all[..3].iter().map(|&who| sim.id(who)).collect::<Vec<_>>());
    let waited = sim.until(|sim| sim[all[4]].room().is_some_and(|room| room.is_open()));
    assert!((seconds(7)..seconds(9)).contains(&waited), "{waited:?}");
    assert_eq!(players(&sim, all[4]), [sim.id(all[3]), sim.id(all[4])]);
    assert!(sim[all[5]].room().unwrap().id().is_none());
    sim.run(seconds(290));
    assert_refunded(&mut sim, all[5], Reason::Cancelled);
}

#[test]
fn leaving_a_queue_or_the_game_gives_the_stake_back() {
    let mut sim = world(refereed().players(4..=4), Setup::default());
    let [ada, bo, cy] = guests(&mut sim);
    [ada, bo, cy].into_iter().for_each(|who| sim.command(who, QUEUE));
    sim.until(|sim| sim[ada].room().is_some());
    sim.drop_connection(ada);
    sim[ada].leave_room();
    sim.command(bo, Order::Leave);
    sim.log_out(cy);
    assert_refunded(&mut sim, ada, Reason::Left);
    assert_refunded(&mut sim, bo, Reason::Left);
    sim.run(seconds(15));
    let cy = sim.twin(cy);
    assert_refunded(&mut sim, cy, Reason::Cancelled);
    assert!(sim.disk.envelopes.is_empty());
}

#[test]
fn a_second_booking_or_a_wrong_entry_is_refunded_and_disturbs_nothing() {
    let mut sim = world(refereed(), Setup::default());
    let [ada, bo] = guests(&mut sim);
    sim.command(bo, Order::WrongEntry);
    assert_refunded(&mut sim, bo, Reason::Cancelled);
    sim.command(ada, QUEUE);
    sim.command(ada, QUEUE);
    sim.run(seconds(1));
    assert_eq!((sim.gold(ada), sim.reason(ada)), (PURSE - STAKE, None));
    assert_eq!(sim.count(ada, &Event::Rejected(Cause::AlreadyBooked)), 1);
    assert_eq!(cause(&sim, bo), Some(Cause::BadEntry));
    sim.command(bo, QUEUE);
    sim.until_offered(ada);
}

#[test]
fn an_invitation_starts_once_all_have_answered_and_admits_no_stranger() {
    let mut sim = world(refereed().players(2..=4), Setup::default());
    let [ada, bo, cy, stranger] = guests(&mut sim);
    let [host, first, second] = [ada, bo, cy].map(|who| sim.id(who));
    sim.command(ada, Order::Invite(vec![first, second]));
    let is_invited = |sim: &Sim, who: Who| {
        sim.players[who.0]
            .events
            .iter()
            .any(|it| matches!(it, Event::Invited(it) if it.host == host))
    };
    sim.until(|sim| is_invited(sim, bo) && is_invited(sim, cy));
    sim.command(stranger, Order::Accept(host));
    assert_refunded(&mut sim, stranger, Reason::Cancelled);
    sim.command(bo, Order::Accept(host));
    sim.run(seconds(5));
    assert!(!sim[ada].room().unwrap().is_open() && !is_invited(&sim, stranger));
    sim[cy].decline(host);
    sim.until_offered(bo);
    assert_eq!(players(&sim, bo), [host, first]);
}

#[test]
fn an_invitation_that_nobody_accepts_lapses() {
    let mut sim = world(refereed(), Setup::default());
    let [ada, bo] = guests(&mut sim);
    sim.command(ada, Order::Invite(vec![sim.id(bo)]));
    sim.run(seconds(29));
    assert_eq!(sim.reason(ada), None);
    assert_refunded(&mut sim, ada, Reason::Cancelled);
    assert_eq!(cause(&sim, ada), Some(Cause::Unanswered));
    assert_eq!(sim.count(bo, &Event::Uninvited(sim.id(ada))), 1);
}

#[test]
fn two_who_invite_each_other_play() {
    for gap in [0, 2] {
        let mut sim = world(refereed(), Setup::default());
        let [ada, bo] = guests(&mut sim);
        for (host, guest) in [(ada, bo), (bo, ada)] {
            let invitation = Order::Invite(vec![sim.id(guest)]);
            sim[host].call(&invitation);
            sim.run(seconds(gap));
        }
        sim.run(seconds(1));
        assert!([ada, bo].iter().all(|&who| players(&sim, bo).contains(&sim.id(who))));
    }
}

#[test]
fn an_invitation_that_is_declined_or_withdrawn_says_so_to_the_other_side() {
    let mut sim = world(refereed(), Setup::default());
    let [ada, bo, cy] = guests(&mut sim);
    let [host, other_host] = [ada, cy].map(|who| sim.id(who));
    [ada, cy].into_iter().for_each(|who| sim.command(who, Order::Invite(vec![sim.id(bo)])));
    sim.run(seconds(1));
    sim[bo].decline(other_host);
    sim[ada].leave_room();
    sim.until(|sim| sim.count(bo, &Event::Uninvited(host)) == 1);
    sim.command(bo, Order::Accept(host));
    assert_refunded(&mut sim, bo, Reason::Cancelled);
    assert_eq!([bo, cy].map(|who| cause(&sim, who)), [Cause::Withdrawn, Cause::Declined].map(Some));
}

#[test]
fn accepting_leaves_a_queue_and_nobody_waits_for_a_guest_who_is_in_a_match() {
    let mut sim = world(refereed(), Setup::default());
    let [ada, bo, early, late] = guests(&mut sim);
    sim.command(bo, QUEUE);
    [ada, early].into_iter().for_each(|who| sim.command(who, Order::Invite(vec![sim.id(bo)])));
    sim.command(bo, Order::Accept(sim.id(ada)));
    sim.until_offered(ada);
    sim.command(late, Order::Invite(vec![sim.id(bo)]));
    sim.run(seconds(1));
    assert_eq!([early, late].map(|who| cause(&sim, who)), [Some(Cause::Busy); 2]);
    assert_eq!([bo, early, late].map(|who| sim.gold(who)), [PURSE - STAKE, PURSE, PURSE]);

    sim.command(late, Order::Watch(sim.id(early)));
    sim.until(|sim| sim.count(late, &Event::Rejected(Cause::NoMatch)) == 1);
}

#[test]
fn no_frame_runs_until_everyone_has_loaded_and_one_who_never_does_cancels_it() {
    for loads in [true, false] {
        let mut sim = world(refereed(), Setup::default());
        let [ada, bo] = guests(&mut sim);
        [ada, bo].into_iter().for_each(|who| sim.command(who, QUEUE));
        sim.until_offered(ada);
        let mut game = Match::<Brawl>::join(&mut sim[ada], MatchOptions::default()).unwrap();
        sim.watch(seconds(25), |sim| game.update(&mut sim[ada]).unwrap());
        assert_eq!((game.frame(), game.starts_in()), (0, None));
        if loads {
            let _loaded = Match::<Brawl>::join(&mut sim[bo], MatchOptions::default()).unwrap();
            sim.watch(seconds(2), |sim| game.update(&mut sim[ada]).unwrap());
            assert!((13..=15).contains(&game.frame()), "{}", game.frame());
        } else {
            assert_refunded(&mut sim, ada, Reason::Cancelled);
            assert!(sim.matches.is_empty());
        }
    }
}

#[test]
fn leaving_and_booking_in_one_handler_switches_queues() {
    let mut sim = world(refereed(), Setup::default());
    let [ada, bo] = guests(&mut sim);
    sim.command(ada, QUEUE);
    sim.command(bo, Order::Queue { bracket: 1, length: 30 });
    sim.command(ada, Order::Switch(1));
    sim.until_offered(ada);
    sim.run(seconds(1));
    assert_eq!((sim.mail(ada), sim.gold(ada)), (vec!["refund".into()], PURSE - STAKE));
}
