//! What a tunnel promises.

use std::net::SocketAddr;
use std::time::Duration;

use zonecast_maths::Random;
use zonecast_transport::Received;
use zonecast_transport::tunnel::{AcceptDecision, Acceptor, Connector, HandshakeProgress, Tunnel};

use crate::network::{LossyLink, ms};

fn address(port: u16) -> SocketAddr {
    ([192, 0, 2, 1], port).into()
}

/// A knocker that has its cookie.
fn proven(acceptor: &mut Acceptor, key: [u8; 32]) -> Connector {
    let mut connector = Connector::new(key).unwrap();
    let Some(AcceptDecision::Reply(reply)) =
        acceptor.receive(&connector.request(), address(1), ms(0))
    else {
        panic!("an unproven address is let in, or ignored");
    };
    assert!(reply.len() < connector.request().len());
    assert!(matches!(connector.receive(&reply), Some(HandshakeProgress::Again)));
    connector
}

fn admit(acceptor: &mut Acceptor, connector: &Connector) -> Option<Tunnel> {
    match acceptor.receive(&connector.request(), address(1), ms(0)) {
        Some(AcceptDecision::Admit(incoming)) => incoming.accept(),
        _ => panic!("a proven address is not let in"),
    }
}

/// A client's end and a server's.
fn open(rotation: Option<Duration>) -> [Tunnel; 2] {
    let mut acceptor = Acceptor::new(rotation);
    let key = acceptor.public_key();
    let mut connector = proven(&mut acceptor, key);
    let mut server = admit(&mut acceptor, &connector).unwrap();
    // The first answer is lost, and a forger gets in before the second.
    let mut forged = server.take_packet(ms(0)).unwrap();
    forged[9] ^= 1;
    assert!(connector.receive(&forged).is_none());
    server.receive(&connector.request(), ms(0));
    match connector.receive(&server.take_packet(ms(0)).unwrap()) {
        Some(HandshakeProgress::Open(client)) => [*client, server],
        _ => panic!("the answer is refused"),
    }
}

#[test]
fn a_cookie_serves_one_address_once_and_not_for_long() {
    let mut acceptor = Acceptor::new(None);
    let key = acceptor.public_key();
    let request = proven(&mut acceptor, key).request();
    assert!(matches!(
        acceptor.receive(&request, address(2), ms(0)),
        Some(AcceptDecision::Reply(_))
    ));
    let Some(AcceptDecision::Admit(incoming)) = acceptor.receive(&request, address(1), ms(0))
    else {
        panic!("a proven address is not let in");
    };
    acceptor.refuse(incoming);
    assert!(matches!(
        acceptor.receive(&request, address(1), ms(0)),
        Some(AcceptDecision::Admit(_))
    ));
    for at in [0, 9_999, 10_000, 19_999] {
        assert!(acceptor.receive(&request, address(1), ms(at)).is_none(), "replayed at {at} ms");
    }
    assert!(matches!(
        acceptor.receive(&request, address(1), ms(20_000)),
        Some(AcceptDecision::Reply(_))
    ));
}

#[test]
fn a_server_without_the_offered_key_gets_no_tunnel() {
    let mut impostor = Acceptor::new(None);
    let connector = proven(&mut impostor, Acceptor::new(None).public_key());
    assert!(admit(&mut impostor, &connector).is_none());
}

#[test]
fn the_stream_is_whole_and_no_datagram_comes_twice_through_loss_and_changes_of_keys() {
    for seed in 0..3 {
        let (mut ends, mut ways) =
            (open(Some(ms(1_000))), [LossyLink::new(20, seed), LossyLink::new(20, !seed)]);
        let (mut random, mut sent) = (Random::new(&[seed]), Vec::new());
        let mut had = [(); 2].map(|()| (Vec::new(), Vec::new()));
        for step in 0..1_500u64 {
            let (now, length) =
                (ms(10 * step), if step < 1_000 { random.range(0..=150) } else { 0 });
            let bytes: Vec<_> = (0..length).map(|_| random.next_u32() as u8).collect();
            for side in 0..2 {
                ends[side].stream.send(&bytes);
                ends[side].send_datagram(&step.to_be_bytes());
                for packet in ways[1 - side].arrivals(now) {
                    match ends[side].receive(&packet, now) {
                        Some(Received::Stream(bytes)) => had[side].0.extend(bytes),
                        Some(Received::Datagram(bytes)) => had[side].1.push(bytes),
                        None => {}
                    }
                }
                while let Some(packet) = ends[side].take_packet(now) {
                    assert!(bytes.len() < 16 || !packet.windows(16).any(|it| it == &bytes[..16]));
                    ways[side].send(packet, now);
                }
            }
            sent.extend(bytes);
        }
        for (end, (stream, mut datagrams)) in ends.iter().zip(had) {
            assert!(stream == sent && end.stream.is_delivered(), "seed {seed}");
            assert!(end.traffic().key_rotations >= 5, "seed {seed}: {:?}", end.traffic());
            datagrams.sort();
            assert!(datagrams.is_sorted_by(|a, b| a < b), "seed {seed}: one came twice");
            assert!((1_130..1_270).contains(&datagrams.len()), "seed {seed}: {}", datagrams.len());
        }
    }
}

#[test]
fn random_truncated_altered_reflected_and_replayed_packets_change_nothing() {
    let ([mut client, mut server], mut random) = (open(None), Random::new(&[1]));
    let mut seal = |text: &[u8]| {
        client.send_datagram(text);
        client.take_packet(ms(0)).unwrap()
    };
    let (stale, replayed) = (seal(b"stale"), [(); 200].map(|()| seal(b"replayed")));
    let good = seal(b"good");
    replayed.iter().for_each(|packet| assert!(server.receive(packet, ms(0)).is_some()));
    server.send_datagram(b"its own");
    let mut bad = vec![stale, server.take_packet(ms(0)).unwrap(), [&good[..], &[0]].concat()];
    bad.extend(replayed);
    bad.extend((0..good.len()).map(|length| good[..length].to_vec()));
    bad.extend((0..8 * good.len()).map(|bit| {
        let mut altered = good.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        altered
    }));
    bad.extend((0..2_000).map(|number| {
        let noise: Vec<_> = (0..number % 1_300).map(|_| random.next_u32() as u8).collect();
        [&[number as u8 % 9], &noise[..]].concat()
    }));
    let before = server.traffic();
    for packet in bad {
        assert_eq!((server.receive(&packet, ms(0)), server.take_packet(ms(0))), (None, None));
    }
    assert_eq!(server.traffic(), before);
    assert_eq!(server.receive(&good, ms(0)), Some(Received::Datagram("good".into())));
}

#[test]
fn a_tunnel_counts_the_packets_that_did_not_reach_it() {
    let [mut client, mut server] = open(None);
    let counts = [false, false, true, true, false, false].map(|is_lost| {
        client.send_datagram(b"input");
        let packet = client.take_packet(ms(0)).unwrap();
        assert!(is_lost || server.receive(&packet, ms(0)).is_some());
        server.traffic().lost_packets
    });
    assert_eq!(counts, [0, 0, 0, 0, 2, 2]);
}
