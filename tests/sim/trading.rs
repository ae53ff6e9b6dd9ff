//! A trade happens wholly or not at all, and only on the terms that both sides saw.

use std::collections::BTreeSet;

use zonecast::TradeStep;
use zonecast::client::Error;

use crate::game::{Act, BAG};
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

pub const SWORD: u64 = 7;

/// Two players on either side of a border. The first offers 100 gold and has confirmed; the second
/// offers a sword. `buyer_first` decides who has the lower id, and so who pays first.
pub fn half_confirmed_trade(setup: Setup, buyer_first: bool) -> (Sim, Who, Who) {
    let mut sim = Sim::new(setup);
    let (first, second) = (sim.join(at(62, 30)), sim.join(at(66, 30)));
    let (buyer, seller) = if buyer_first { (first, second) } else { (second, first) };
    sim.order(buyer, Act::offer(sim.id(seller), 100, []));
    sim.order(seller, Act::All(vec![Act::Get(SWORD), Act::offer(sim.id(buyer), 0, [SWORD])]));
    sim.until(|sim| sim.confirmation(buyer).is_some());
    sim.order(buyer, sim.confirmation(buyer).unwrap());
    sim.until(|sim| sim.window(seller).table.unwrap().they_confirmed);
    (sim, buyer, seller)
}

/// Whether the trade has happened. It fails if only a part has.
#[track_caller]
pub fn has_happened(sim: &Sim, buyer: Who, seller: Who) -> bool {
    let has_sword = |who| sim.items(who).contains(&SWORD);
    match (sim.gold(buyer), has_sword(buyer), sim.gold(seller), has_sword(seller)) {
        (0, true, 200, false) => true,
        (100, false, 100, true) => false,
        holdings => panic!("they hold {holdings:?}"),
    }
}

fn endings(sim: &Sim, sides: [Who; 2]) -> [String; 2] {
    assert!(sides.iter().all(|&who| sim.window(who).table.is_none()));
    sides.map(|who| sim.window(who).ended.unwrap().how)
}

fn cause(sim: &Sim, who: Who) -> Option<String> {
    sim.window(who).ended.unwrap().cause
}

fn refusal(sim: &mut Sim, who: Who, act: Act) -> String {
    match sim.call(who, act) {
        Err(Error::Refused(reason)) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_trade_across_a_border_takes_nothing_until_both_confirm_and_then_happens_once() {
    for buyer_first in [true, false] {
        let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), buyer_first);
        sim.run(seconds(5));
        assert!(!has_happened(&sim, buyer, seller));
        assert_eq!(sim.window(seller).table.unwrap().theirs.unwrap().goods.gold, 100);

        let confirmation = sim.confirmation(seller).unwrap();
        sim.order(seller, confirmation.clone());
        sim.run(seconds(5));
        assert!(refusal(&mut sim, seller, confirmation).contains("no trade"));
        assert!(has_happened(&sim, buyer, seller));
        assert_eq!(endings(&sim, [buyer, seller]), ["done", "done"]);
        for record in sim.disk.entities.values() {
            assert_eq!((sim.disk.purse(record.id).receipts.len(), record.timers.len()), (1, 0));
        }
    }
}

#[test]
fn an_offer_swapped_at_the_last_moment_is_never_accepted_unseen() {
    for (buyer_first, delay) in [true, false].into_iter().flat_map(|b| (0..12).map(move |d| (b, d)))
    {
        let (mut sim, buyer, seller) = half_confirmed_trade(Setup::lagging(100, 0), buyer_first);
        let confirmation = sim.confirmation(seller).unwrap();
        let (swindle, again) =
            (Act::offer(sim.id(seller), 1, []), sim.confirmation(buyer).unwrap());
        let mut moves = [(buyer, Act::All(vec![swindle, again])), (seller, confirmation)];
        moves.rotate_left(delay % 2);
        for (who, act) in moves {
            sim[who].call(&act);
            sim.run(ms(delay as u64 / 2 * 25));
        }
        sim.run(seconds(3));
        if !has_happened(&sim, buyer, seller) {
            assert!(sim.window(seller).table.is_none_or(|table| !table.confirmed));
        }
    }
}

#[test]
fn goods_that_were_spent_after_confirming_fail_the_trade_for_both() {
    for buyer_first in [true, false] {
        let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), buyer_first);
        let friend = sim.join(at(10, 10));
        sim.order(buyer, Act::Give(sim.id(friend), 1));
        sim.order(seller, sim.confirmation(seller).unwrap());
        sim.run(seconds(1));
        assert_eq!((sim.gold(buyer), sim.gold(seller), sim.items(seller).len()), (99, 100, 1));
        assert_eq!(endings(&sim, [buyer, seller]), ["failed", "failed"]);
    }
}

#[test]
fn goods_wait_through_a_restart_for_a_bag_that_filled_up_after_paying() {
    let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), true);
    // The confirmation reaches the buyer after one tick, and the seller's answer after three.
    let junk = Act::All((100..100 + BAG as u64).map(Act::Get).collect());
    let meanwhile = junk.to(sim.id(buyer)).after(50);
    sim.order(seller, Act::All(vec![sim.confirmation(seller).unwrap(), meanwhile]));
    sim.run(seconds(1));
    sim.restart_world();
    sim.run(seconds(5));
    assert!(sim.window(buyer).owed.is_some() && !sim.items(buyer).contains(&SWORD));
    let offer = Act::offer(sim.id(seller), 0, []);
    assert!(refusal(&mut sim, buyer, offer).contains("make room"));

    sim.order(buyer, Act::Drop(100));
    sim.run(seconds(3));
    assert!(has_happened(&sim, buyer, seller));
}

#[test]
fn a_panic_in_the_games_part_of_a_trade_loses_nothing() {
    for buyer_first in [true, false] {
        let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), buyer_first);
        sim.order(buyer, Act::Note("buggy".into()));
        sim.order(seller, sim.confirmation(seller).unwrap());
        sim.run(seconds(3));
        sim.order(buyer, Act::Note("mended".into()));
        sim.run(seconds(3));
        assert_eq!(has_happened(&sim, buyer, seller), buyer_first);
    }
}

#[test]
fn cancelling_or_going_offline_closes_both_windows() {
    let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), true);
    sim.order(buyer, Act::Trade(TradeStep::Cancel));
    sim.run(ms(200));
    assert_eq!(endings(&sim, [buyer, seller]), ["cancelled", "cancelled"]);
    assert_eq!([buyer, seller].map(|who| cause(&sim, who)), [None, Some("left".into())]);
    sim.order(buyer, Act::offer(sim.id(seller), 1, []));
    sim.until(|sim| sim.window(seller).table.is_some());
    sim.order(seller, Act::Trade(TradeStep::Cancel));
    sim.run(ms(200));
    assert_eq!(cause(&sim, buyer).unwrap(), "declined");

    let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), true);
    sim.log_out(buyer);
    sim.run(seconds(8));
    let buyer = sim.twin(buyer);
    sim.run(seconds(3));
    assert_eq!(endings(&sim, [buyer, seller]), ["cancelled", "cancelled"]);
    assert_eq!(cause(&sim, seller).unwrap(), "unavailable");
    assert!(!has_happened(&sim, buyer, seller) && sim.disk.envelopes.is_empty());
}

#[test]
fn nobody_can_break_into_a_trade_or_keep_a_player_from_one() {
    let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), true);
    let (pest, recluse) = (sim.join(at(60, 30)), sim.join(at(60, 31)));
    let dummy = sim.spawn(pest, at(60, 32), Act::nothing());
    sim.order(recluse, Act::Note("go away".into()));
    for (target, why) in
        [(sim.id(buyer), "busy"), (sim.id(recluse), "unwelcome"), (dummy, "unavailable")]
    {
        sim.order(pest, Act::offer(target, 1, []));
        sim.run(ms(300));
        assert!(sim.window(pest).table.is_none());
        assert_eq!(cause(&sim, pest).unwrap(), why);
    }
    assert!(sim.window(buyer).table.unwrap().confirmed);

    sim.order(seller, Act::Trade(TradeStep::Cancel));
    sim.run(ms(300));
    sim.order(pest, Act::offer(sim.id(buyer), 1, []));
    sim.until(|sim| sim.window(buyer).table.is_some());
    sim.order(buyer, Act::offer(sim.id(seller), 5, []));
    sim.run(ms(300));
    assert_eq!(sim.window(seller).table.unwrap().with, sim.id(buyer));
    assert!(sim.window(pest).table.is_none());
}

#[test]
fn an_offer_that_could_not_be_kept_is_refused_with_the_reason() {
    let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), true);
    let (me, other) = (sim.id(buyer), sim.id(seller));
    for (offer, reason) in [
        (Act::offer(other, 101, []), "too poor"),
        (Act::offer(other, 0, [SWORD]), "no such item"),
        (Act::offer(me, 1, []), "takes two"),
        (Act::offer(zonecast::EntityId(99), 1, []), "another trade"),
        (Act::offer(other, 0, 1000..4000), "over the limit"),
    ] {
        assert!(refusal(&mut sim, buyer, offer).contains(reason), "{reason}");
    }
    assert_eq!((sim.gold(buyer), sim.items(buyer)), (100, BTreeSet::new()));
    assert!(sim.window(buyer).table.unwrap().confirmed);
}

#[test]
fn a_merchant_answers_an_offer_by_itself() {
    let mut sim = Sim::new(Setup::default());
    let (ada, shop) = (sim.join(at(62, 30)), sim.join(at(66, 30)));
    sim.order(shop, Act::Note("merchant".into()));
    sim.order(ada, Act::All(vec![Act::Get(1), Act::Get(2), Act::offer(sim.id(shop), 0, [1, 2])]));
    sim.until(|sim| sim.confirmation(ada).is_some());
    sim.order(ada, sim.confirmation(ada).unwrap());
    sim.run(seconds(1));
    assert_eq!((sim.gold(ada), sim.gold(shop), sim.items(shop)), (120, 80, [1, 2].into()));
}

#[test]
fn a_zone_that_has_used_up_its_mail_budget_still_finishes_a_trade() {
    for delay in 0..4 {
        let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), true);
        // It fills the buyer's zone with signals from some moment of the exchange on.
        let flood = Act::Spawn(at(10, 10), Box::new(Act::All(vec![Act::Multiply; 100]).after(0)));
        let flood = Act::Spawn(at(10, 10), Box::new(flood.after(50 * delay)));
        sim.order(seller, Act::All(vec![sim.confirmation(seller).unwrap(), flood]));
        sim.run(ms(600));
        assert!(has_happened(&sim, buyer, seller));
    }
}

#[test]
fn an_open_trade_outlasts_a_crash_at_any_moment() {
    for tick in 0..45 {
        let (mut sim, buyer, seller) = half_confirmed_trade(Setup::default(), true);
        sim.run(ms(50 * tick));
        sim.order(buyer, Act::Gain(0));
        sim.restart_world();
        sim.run(seconds(3));
        assert!([buyer, seller].iter().all(|&who| sim.window(who).table.is_some()), "tick {tick}");
    }
}
