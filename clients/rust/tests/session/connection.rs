//! Logging in, coming back, and messages that are not as expected.

use std::time::Duration;

use zonecast_client::{Close, Event, Options, Session, Status};
use zonecast_protocol::downstream::{ClientFrame, Downstream, Welcome};
use zonecast_protocol::upstream::Upstream;
use zonecast_protocol::{Moment, Tick, pack};

use crate::server::{Server, TestCommand, welcome};
use crate::sim::Sim;

#[test]
fn play_needs_a_welcome_a_body_and_the_time_in_either_order() {
    for pong_first in [false, true] {
        let (mut session, mut server) = (Session::new(Options::guest("Ada")), Server::new(Tick(0)));
        session.opened(Duration::ZERO);
        let welcome = server.receive(&session.poll_transmit().unwrap(), Moment(0)).unwrap();
        session.receive(&welcome, Duration::ZERO).unwrap();
        let pong = server.receive(&session.poll_transmit().unwrap(), Moment(0)).unwrap();
        let frame = server.step().unwrap();
        let bytes = (2 + pong.len() + 2 + frame.len()) as u64;
        for message in if pong_first { [pong, frame] } else { [frame, pong] } {
            assert_eq!(session.status(), Status::Connecting);
            session.receive(&message, Duration::from_millis(50)).unwrap();
        }
        assert_eq!(session.poll_event(), Some(Event::Status(Status::Playing)));
        let stats = session.stats();
        assert_eq!((stats.bytes_received, stats.welcome_bytes), (bytes, 4 + welcome.len() as u64));
    }
}

#[test]
fn a_guest_comes_back_to_the_same_character_and_stream() {
    let mut sim = Sim::playing(0, 40, 0);
    for _ in 0..2 {
        sim.cut();
        sim.server.received.clear();
        sim.connect();
        let Upstream::Hello(hello) = &sim.server.received[0] else { panic!("no hello") };
        assert_eq!((hello.token.clone(), hello.stream), (Some("secret".into()), Some(3)));
        let [away, back] = [Status::Reconnecting, Status::Playing].map(Event::Status);
        assert_eq!(sim.events(), [away, Event::Missed(None), back]);
    }
    assert!(!format!("{:?}", sim.session).contains("secret"));
}

#[test]
fn a_session_waits_quietly_for_a_world_that_is_away() {
    let mut sim = Sim::playing(0, 40, 0);
    sim.server.fall_silent();
    sim.send_down(Downstream::Waiting.encode());
    sim.run(100);
    sim.server.received.clear();
    sim.session.call(&TestCommand::Hush);
    sim.run(10_000);
    assert_eq!(sim.server.received, []);

    let welcome = sim.server.welcome();
    sim.send_down(welcome);
    sim.run(200);
    assert!(matches!(sim.server.received[..2], [Upstream::Ping(_), Upstream::Command { .. }]));
    let [away, back] = [Status::Waiting, Status::Playing].map(Event::Status);
    assert_eq!(sim.events(), [away, Event::Missed(None), back]);
    assert_eq!(sim.session.epoch(), 2);
}

#[test]
fn only_a_final_close_ends_the_session() {
    for (code, is_final) in
        [(1001, false), (1013, false), (4100, false), (1009, true), (4003, true)]
    {
        let mut sim = Sim::playing(0, 40, 0);
        sim.session.closed(Some(Close::new(code, "bye")), sim.now());
        sim.session.opened(sim.now());
        assert_eq!(sim.session.status() == Status::Closed, is_final);
        assert_eq!(sim.session.poll_transmit().is_none(), is_final);
    }
}

#[test]
fn what_a_newer_server_adds_is_ignored() {
    let mut sim = Sim::playing(0, 40, 0);
    sim.send_down(pack::encode(&("weather", "rain")));
    sim.send_down(pack::encode(&(0, (), (), (), (), (), (), (), "an eighth lane")));
    pack::put(&mut sim.server.reliable, &(77, "news"));
    pack::put(&mut sim.server.reliable, &(1, 0, 200, "unknown field", 1, 9));
    sim.run(200);
    assert_eq!(sim.session.me().unwrap().get("gold"), Some(9));
    assert_eq!(sim.session.status(), Status::Playing);
}

#[test]
fn a_malformed_message_closes_the_session_instead_of_panicking() {
    let good = || welcome(Tick(0), 1);
    let broken = [
        Downstream::Welcome(Box::new(Welcome { unit: 0, ..good() })),
        Downstream::Welcome(Box::new(Welcome { kind: 1, ..good() })),
        Downstream::Frame(ClientFrame { motion: &[1, 2, 3], ..ClientFrame::default() }),
        Downstream::Frame(ClientFrame { reliable: &[0xc1], ..ClientFrame::default() }),
        Downstream::Frame(ClientFrame { crowd: &[0x10, 0], ..ClientFrame::default() }),
        Downstream::Frame(ClientFrame { own: &[0x90], ..ClientFrame::default() }),
    ];
    for message in broken.iter().map(Downstream::encode).chain([vec![], vec![0x92, 1]]) {
        let mut sim = Sim::playing(0, 40, 0);
        let error = sim.session.receive(&message, sim.now()).unwrap_err();
        assert_eq!((error.code(), sim.session.status()), (Some(Close::MALFORMED), Status::Closed));
    }
}
