//! Calls, asks and sends.

use zonecast_client::{Close, Error, Event, Ticket};
use zonecast_protocol::downstream::Reliable;
use zonecast_protocol::upstream::{Claim, Delivery, Upstream};
use zonecast_protocol::{Raw, Tick};

use crate::server::TestCommand;
use crate::sim::Sim;

/// The commands that the server has received since this was last called.
fn received(sim: &mut Sim) -> Vec<(Delivery, TestCommand, Option<Claim>)> {
    let command = |message| match message {
        Upstream::Command { delivery, command, claim } => {
            Some((delivery, command.decode().unwrap(), claim))
        }
        _ => None,
    };
    sim.server.received.drain(..).filter_map(command).collect()
}

fn replies(sim: &mut Sim) -> Vec<(Ticket, Result<u32, Error>)> {
    let reply = |event| match event {
        Event::Reply { ticket, result } => Some((ticket, result.and_then(|value| value.decode()))),
        _ => None,
    };
    sim.events().into_iter().filter_map(reply).collect()
}

fn reply(sim: &mut Sim, seq: u64) {
    sim.server.send_reliable(Reliable::Reply { seq, verdict: Ok(Raw::of(&seq)) });
}

fn call(seq: u64, ack: u64, count: u32) -> (Delivery, TestCommand, Option<Claim>) {
    (Delivery::Durable { seq, ack }, TestCommand::Count(count), None)
}

#[test]
fn unanswered_calls_are_sent_again_once_in_order_and_without_their_claim() {
    let mut sim = Sim::playing(0, 100, 0);
    let mut tickets: Vec<_> =
        (1..=4).map(|count| sim.session.call(&TestCommand::Count(count))).collect();
    sim.run(100);
    assert_eq!(received(&mut sim).iter().filter(|(.., claim)| claim.is_some()).count(), 4);
    reply(&mut sim, 1);
    reply(&mut sim, 3);
    sim.run(200);
    sim.cut();
    tickets.push(sim.session.call(&TestCommand::Count(5)));
    sim.connect();
    sim.run(3_000);
    assert_eq!(received(&mut sim), [call(2, 1, 2), call(4, 1, 4), call(5, 1, 5)]);

    [2, 2, 3, 4].into_iter().for_each(|seq| reply(&mut sim, seq));
    sim.server.send_reliable(Reliable::Reply { seq: 5, verdict: Err("too poor".into()) });
    sim.run(200);
    let mut expected: Vec<_> = [1, 3, 2, 4].map(|seq| (tickets[seq - 1], Ok(seq as u32))).into();
    expected.push((tickets[4], Err(Error::Refused("too poor".into()))));
    assert_eq!(replies(&mut sim), expected);
}

#[test]
fn calls_beyond_the_window_wait_for_the_oldest_reply() {
    let mut sim = Sim::playing(0, 20, 0);
    for count in 1..=70 {
        sim.session.call(&TestCommand::Count(count));
    }
    reply(&mut sim, 2);
    sim.run(200);
    assert_eq!(received(&mut sim).len(), 64);
    reply(&mut sim, 1);
    sim.run(200);
    assert_eq!(received(&mut sim), [call(65, 2, 65), call(66, 2, 66)]);
}

#[test]
fn a_backlog_of_calls_stays_within_the_servers_rate_limit() {
    let mut sim = Sim::playing(0, 0, 0);
    for count in 0..2_000 {
        sim.session.call(&TestCommand::Count(count));
    }
    let mut seq = 0;
    for tick in 1..=600 {
        sim.run(50);
        for _ in received(&mut sim) {
            seq += 1;
            reply(&mut sim, seq);
        }
        assert!(seq <= 600 + 3 * tick);
    }
    assert_eq!(replies(&mut sim).len(), 2_000);
}

#[test]
fn a_call_is_not_repeated_into_a_stream_that_would_run_it_again() {
    let mut sim = Sim::playing(0, 20, 0);
    let sent = sim.session.call(&TestCommand::Count(1));
    sim.cut();
    sim.session.call(&TestCommand::Count(2));
    sim.server.stream += 1;
    sim.connect();
    assert_eq!(received(&mut sim), [call(1, 0, 2)]);
    assert_eq!(replies(&mut sim), [(sent, Err(Error::Lost))]);
}

#[test]
fn volatile_commands_are_answered_or_lost_but_never_repeated() {
    let mut sim = Sim::playing(0, 20, 0);
    let [first, second] = [1, 2].map(|count| sim.session.ask(&TestCommand::Count(count)));
    sim.run(50);
    let (Delivery::Volatile { reference }, ..) = received(&mut sim)[1] else {
        panic!("not volatile")
    };
    sim.server.send_reliable(Reliable::Answer { reference, verdict: Ok(Raw::of(&9)) });
    sim.run(100);
    sim.cut();
    sim.session.send(&TestCommand::Hush);
    let offline = sim.session.ask(&TestCommand::Hush);
    sim.connect();
    assert_eq!(received(&mut sim), []);
    let lost = |ticket| (ticket, Err(Error::Lost));
    assert_eq!(replies(&mut sim), [(second, Ok(9)), lost(first), lost(offline)]);
}

#[test]
fn a_command_carries_what_the_last_update_drew_whatever_has_arrived_since() {
    let mut sim = Sim::playing(0, 100, 0);
    sim.session.update(sim.now());
    let frame = Tick(sim.true_time().floor().0 - 1);
    let drawn = Claim { at: sim.session.own_time(), seen: sim.session.view_time(), frame };
    sim.is_awake = false;
    sim.run(300);
    sim.session.send(&TestCommand::Hush);
    sim.run(100);
    assert_eq!(
        received(&mut sim),
        [(Delivery::Volatile { reference: 0 }, TestCommand::Hush, Some(drawn))]
    );
}

#[test]
fn a_command_that_would_end_the_session_is_not_sent() {
    let mut sim = Sim::playing(0, 20, 0);
    sim.session.call(&TestCommand::Say("x".repeat(17_000)));
    sim.session.call(&TestCommand::Aim(f64::NAN));
    sim.session.ask(&(1, 2));
    sim.session.call(&TestCommand::Count(1));
    sim.run(100);
    assert!(matches!(received(&mut sim)[..], [(Delivery::Durable { seq: 1, ack: 0 }, ..)]));
    let refused = replies(&mut sim);
    assert_eq!(refused.iter().filter(|it| matches!(it.1, Err(Error::Unsendable(_)))).count(), 3);
}

#[test]
fn a_final_close_settles_every_ticket() {
    let mut sim = Sim::playing(0, 20, 0);
    let mut tickets: Vec<_> = (0..70).map(|_| sim.session.call(&TestCommand::Hush)).collect();
    sim.session.closed(Some(Close::new(Close::REPLACED, "elsewhere")), sim.now());
    tickets.push(sim.session.call(&TestCommand::Hush));
    let lost: Vec<_> = tickets.into_iter().map(|ticket| (ticket, Err(Error::Lost))).collect();
    assert_eq!(replies(&mut sim), lost);
}
