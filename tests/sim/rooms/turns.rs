//! Turn-based matches.

use zonecast::client::{Reason, TurnEvent, TurnMatch};
use zonecast_protocol::room::recording::Recording;

use super::game::{Order, turns};
use super::match_sim::{guests, world};
use crate::harness::{Setup, Sim, Who, seconds};

struct Bidder(Who, TurnMatch);

impl Bidder {
    fn join(sim: &mut Sim, who: Who) -> Bidder {
        sim.until_offered(who);
        let mut bidder = Bidder(who, TurnMatch::join(&mut sim[who]).unwrap());
        assert_eq!(bidder.1.poll(&mut sim[who]), None);
        bidder
    }

    /// What it hears within a second, in short.
    fn poll_for_a_second(&mut self, sim: &mut Sim) -> Vec<String> {
        let mut heard = Vec::new();
        sim.watch(seconds(1), |sim| heard.extend(self.1.poll(&mut sim[self.0])));
        let word = |event| match event {
            TurnEvent::Turn { number, view, choosing, .. } => {
                format!("turn {number} {} {choosing:?}", view.decode::<String>().unwrap())
            }
            TurnEvent::Log { events, .. } => {
                format!("{:?}", events.decode::<Vec<Vec<u32>>>().unwrap())
            }
            TurnEvent::End(ending) => ending.reason.to_string(),
            other => format!("{other:?}"),
        };
        heard.into_iter().map(word).collect()
    }

    fn bid(&mut self, sim: &mut Sim, bid: u32) {
        self.1.choose(&mut sim[self.0], &(bid, "a secret plan")).unwrap();
    }

    fn played(&mut self, sim: &mut Sim) {
        self.1.played(&mut sim[self.0]);
    }
}

fn auction(length: u32) -> (Sim, [Bidder; 2]) {
    let mut sim = world(turns(), Setup::lagging(80, 20));
    let players: [Who; 2] = guests(&mut sim);
    players.into_iter().for_each(|who| sim.command(who, Order::Queue { bracket: 0, length }));
    let bidders = players.map(|who| Bidder::join(&mut sim, who));
    (sim, bidders)
}

#[test]
fn choices_are_secret_and_in_any_order_and_the_next_turn_waits_for_every_playback() {
    let (mut sim, [mut ada, mut bo]) = auction(2);
    let sim = &mut sim;
    assert_eq!(
        (ada.poll_for_a_second(sim), bo.poll_for_a_second(sim)),
        (vec!["turn 1 hand 0 [0, 1]".into()], vec!["turn 1 hand 1 [0, 1]".into()])
    );
    bo.bid(sim, 50);
    assert_eq!(bo.poll_for_a_second(sim), ["Refused(\"too high\")"]);
    bo.bid(sim, 7);
    bo.bid(sim, 1);
    assert_eq!(ada.poll_for_a_second(sim), ["Chosen(1)"]);
    ada.bid(sim, 3);
    assert_eq!(ada.poll_for_a_second(sim), ["Chosen(0)", "[[3, 7]]"]);
    ada.played(sim);
    assert!(ada.poll_for_a_second(sim).is_empty());
    bo.poll_for_a_second(sim);
    bo.played(sim);
    assert_eq!(bo.poll_for_a_second(sim), ["turn 2 hand 1 [0, 1]"]);
    ada.poll_for_a_second(sim);
    bo.bid(sim, 0);
    sim.run(seconds(1));
    ada.bid(sim, 9);
    assert_eq!(ada.poll_for_a_second(sim), ["Chosen(1)", "Chosen(0)", "[[9, 0]]", "finished"]);
    assert_eq!((sim.mail(ada.0), sim.mail(bo.0)), (vec!["won".into()], vec!["lost".into()]));

    sim[ada.0].fetch_recording();
    sim.run(seconds(1));
    let copy = Recording::decode(sim[ada.0].room().unwrap().recording().unwrap()).unwrap();
    assert!(copy.seed.is_none() && copy.turns.len() == 2);
    assert!(!sim.was_sent(ada.0, "secret") && !sim.was_sent(ada.0, "hand 1"));
    assert_eq!(
        zonecast_rooms::verify(&sim.matches[0], &sim.setup.rooms[0]).unwrap().unwrap().steps,
        2
    );
}

#[test]
fn a_player_who_says_nothing_delays_a_turn_only_by_the_timeouts() {
    let (mut sim, [mut ada, _bo]) = auction(2);
    let sim = &mut sim;
    ada.poll_for_a_second(sim);
    ada.bid(sim, 4);
    sim.run(seconds(27));
    assert_eq!(ada.poll_for_a_second(sim), ["Chosen(0)"]);
    sim.run(seconds(1));
    assert_eq!(ada.poll_for_a_second(sim), ["[[4, 0]]"]);
    ada.played(sim);
    sim.run(seconds(7));
    assert!(ada.poll_for_a_second(sim).is_empty());
    sim.run(seconds(1));
    assert_eq!(ada.poll_for_a_second(sim), ["turn 2 hand 0 [0, 1]"]);
}

#[test]
fn a_choice_made_while_disconnected_arrives_and_a_spectator_sees_no_hand() {
    let (mut sim, [mut ada, mut bo]) = auction(1);
    let sim = &mut sim;
    let [fan] = guests(sim);
    sim.command(fan, Order::Watch(sim.id(bo.0)));
    let mut fan = Bidder::join(sim, fan);
    assert_eq!(fan.poll_for_a_second(sim), ["turn 1 the table [0, 1]"]);
    [&mut ada, &mut bo].into_iter().for_each(|bidder| _ = bidder.poll_for_a_second(sim));
    bo.bid(sim, 2);
    sim.drop_connection(ada.0);
    ada.bid(sim, 5);
    assert_eq!(
        ada.poll_for_a_second(sim),
        ["turn 1 hand 0 [0]", "Chosen(0)", "[[5, 2]]", "finished"]
    );
    assert_eq!(fan.poll_for_a_second(sim)[2..], ["[[5, 2]]", "finished"]);
    assert!(!sim.was_sent(fan.0, "hand "));
}

#[test]
fn an_automatic_battle_comes_at_once_as_one_log() {
    let (mut sim, [mut ada, _bo]) = auction(500);
    let heard = ada.poll_for_a_second(&mut sim);
    assert_eq!((heard.len(), heard[0].matches('[').count(), &*heard[1]), (2, 501, "finished"));
    assert_eq!(
        zonecast_rooms::verify(&sim.matches[0], &sim.setup.rooms[0]).unwrap().unwrap().steps,
        500
    );

    let (mut sim, [mut ada, _bo]) = auction(5_000);
    assert_eq!(ada.poll_for_a_second(&mut sim)[1], "abandoned");
}

#[test]
fn leaving_does_not_escape_a_loss() {
    let (mut sim, [mut ada, mut bo]) = auction(50);
    let sim = &mut sim;
    ada.poll_for_a_second(sim);
    ada.bid(sim, 4);
    sim.run(seconds(1));
    sim[bo.0].leave_room();
    sim[ada.0].leave_room();
    assert_eq!(bo.poll_for_a_second(sim).last().unwrap(), &Reason::Left.to_string());
    assert_eq!((sim.mail(ada.0), sim.mail(bo.0)), (vec!["won".into()], vec!["fled".into()]));
}

#[test]
fn stalling_does_not_escape_a_loss_either() {
    let (mut sim, [mut ada, bo]) = auction(90);
    let sim = &mut sim;
    ada.poll_for_a_second(sim);
    ada.bid(sim, 4);
    sim.run(seconds(1_810));
    assert_eq!((sim.mail(ada.0), sim.mail(bo.0)), (vec!["won".into()], vec!["lost".into()]));
}

#[test]
fn a_player_who_is_away_at_the_end_gets_the_last_log_on_coming_back() {
    let (mut sim, [mut ada, mut bo]) = auction(1);
    let sim = &mut sim;
    [&mut ada, &mut bo].into_iter().for_each(|bidder| _ = bidder.poll_for_a_second(sim));
    ada.bid(sim, 4);
    ada.poll_for_a_second(sim);
    sim.players[ada.0.0].down.stalled_until = sim.now + seconds(100);
    bo.bid(sim, 1);
    sim.run(seconds(1));
    sim.drop_connection(ada.0);
    sim.players[ada.0.0].down.stalled_until = sim.now;
    assert_eq!(ada.poll_for_a_second(sim), ["[[4, 1]]", "finished"]);
}

#[test]
fn a_choice_that_makes_the_rules_panic_is_left_out_and_gets_no_loser_a_refund() {
    let (mut sim, [mut ada, mut bo]) = auction(2);
    let sim = &mut sim;
    for plan in ["fair", "panic later"] {
        [&mut ada, &mut bo].into_iter().for_each(|bidder| _ = bidder.poll_for_a_second(sim));
        bo.1.choose(&mut sim[bo.0], &(9, "panic at once")).unwrap();
        assert!(bo.poll_for_a_second(sim)[0].starts_with("Refused"));
        bo.1.choose(&mut sim[bo.0], &(4, plan)).unwrap();
        ada.bid(sim, 3);
        for bidder in [&mut ada, &mut bo] {
            bidder.poll_for_a_second(sim);
            bidder.played(sim);
        }
    }
    assert_eq!((sim.mail(ada.0), sim.mail(bo.0)), (vec!["won".into()], vec!["lost".into()]));
    zonecast_rooms::verify(&sim.matches[0], &sim.setup.rooms[0]).unwrap();
}
