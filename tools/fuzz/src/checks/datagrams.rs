//! Whatever comes over UDP: packets at the port, KCP's segments, and a channel's datagrams and stream.
//! An input is a list of steps, each of a wait in milliseconds, a layer, and the bytes for that.

use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use serde_bytes::ByteBuf;
use zonecast_maths::Random;
use zonecast_protocol::close::Close;
use zonecast_protocol::pack;
use zonecast_transport::channel::{CLIENT_FOLLOW_UP, ChannelItem, ReliableChannel, SendMode};
use zonecast_transport::tunnel::{
    AcceptDecision, Acceptor, Connector, HandshakeProgress, KcpStream, Tunnel,
};

use super::{Parser, mutate};

pub const PARSER: Parser = Parser { seeds, mutate, check };

type Steps = Vec<(u16, u8, ByteBuf)>;

const DATAGRAM: u8 = 0;
const RECORDS: u8 = 1;
const SEGMENTS: u8 = 2;
const PACKET: u8 = 3;
/// Makes this end send those bytes, so that there is something to acknowledge.
const SEND: u8 = 4;
const MESSAGE_BYTES: usize = 512;

/// A server, and its end of one tunnel. No input can change them, so all share them.
static SERVER: LazyLock<Mutex<(Acceptor, Tunnel)>> = LazyLock::new(|| {
    let (mut acceptor, from) = (Acceptor::new(None), ([192, 0, 2, 1], 1).into());
    let mut connector = Connector::new(acceptor.public_key()).expect("it is a key");
    loop {
        match acceptor
            .receive(&connector.request(), from, Duration::ZERO)
            .expect("it is a connection request")
        {
            AcceptDecision::Reply(reply) => {
                assert!(matches!(connector.receive(&reply), Some(HandshakeProgress::Again)))
            }
            AcceptDecision::Admit(incoming) => {
                let mut tunnel = incoming.accept().expect("it has the key");
                // Until the client has spoken, a repeat of its connection request is rightly answered again.
                let answer = tunnel.take_packet(Duration::ZERO).expect("it answers");
                let Some(HandshakeProgress::Open(mut client)) = connector.receive(&answer) else {
                    panic!("the answer is refused");
                };
                client.send_datagram(&[]);
                let first = client.take_packet(Duration::ZERO).expect("it has one");
                assert!(tunnel.receive(&first, Duration::ZERO).is_some());
                return Mutex::new((acceptor, tunnel));
            }
        }
    }
});

fn check_packet(packet: &[u8]) {
    let ((acceptor, tunnel), now) = (&mut *SERVER.lock().expect("no check fails"), Duration::ZERO);
    match acceptor.receive(packet, ([192, 0, 2, 2], 1).into(), now) {
        Some(AcceptDecision::Reply(reply)) => assert!(reply.len() <= packet.len()),
        Some(AcceptDecision::Admit(_)) => panic!("an unproven address is let in"),
        None => {}
    }
    assert_eq!((tunnel.receive(packet, now), tunnel.take_packet(now)), (None, None));
    assert_eq!(tunnel.traffic().received_packets, 1);
}

fn check(input: &[u8]) -> bool {
    let Ok(steps) = pack::decode::<Steps>(input) else { return false };
    let (mut channel, mut stream) =
        (ReliableChannel::new(MESSAGE_BYTES, CLIENT_FOLLOW_UP), KcpStream::default());
    let mut now = Duration::ZERO;
    for (wait_ms, layer, bytes) in steps {
        now += Duration::from_millis(wait_ms.into());
        let mut outcome = Ok(());
        match layer {
            DATAGRAM => outcome = channel.receive_datagram(&bytes, now),
            RECORDS => outcome = channel.receive_stream(&bytes, now),
            SEGMENTS => assert!(stream.receive(&bytes, now).len() <= input.len()),
            PACKET => check_packet(&bytes),
            _ => {
                stream.send(&bytes);
                channel.send(
                    ChannelItem::Message(bytes.to_vec().into()),
                    SendMode::of(&bytes),
                    now,
                );
            }
        }
        while let Some(item) = channel.take() {
            assert!(
                !matches!(item, ChannelItem::Message(message) if message.len() > MESSAGE_BYTES)
            );
        }
        if let Err(close) = outcome {
            assert!([Close::MALFORMED, Close::TOO_LARGE].contains(&close.code));
            return false;
        }
        while let Some(datagram) = channel.take_datagram(now) {
            assert!(datagram.len() <= 1000);
        }
        channel.take_stream(now);
        assert!(channel.wake_at() > now);
        while let Some(packet) = stream.take_packet(now) {
            assert!(packet.len() <= 1170);
        }
    }
    true
}

fn mutate(input: &mut Vec<u8>, random: &mut Random) {
    let steps = pack::decode::<Steps>(input).ok().filter(|it| !it.is_empty() && random.chance(80));
    let Some(mut steps) = steps else { return mutate::packed(input, random) };
    let index = random.range(0..=steps.len() as i32 - 1) as usize;
    match &mut steps[index] {
        (_, DATAGRAM | RECORDS, bytes) => mutate::packed(bytes, random),
        (.., bytes) => mutate::bytes(bytes, random),
    }
    *input = pack::encode(&steps);
}

fn seeds() -> Vec<Vec<u8>> {
    let (input, now) = (pack::encode(&("input", 1, 2, 3, 4, 5, false)), Duration::ZERO);
    let step = |layer, bytes: &[u8]| (20, layer, ByteBuf::from(bytes));
    let message = ByteBuf::from(&input[..]);
    let channel: Steps = vec![
        step(SEND, &input),
        step(SEND, &[0x90; 300]),
        step(DATAGRAM, &pack::encode(&(0, 0, true, 1, (), &message))),
        step(RECORDS, &pack::encode(&(1, &message))),
        step(DATAGRAM, &pack::encode(&(2, 7, false))),
        step(RECORDS, &pack::encode(&(3, Close::DONE, "goodbye"))),
    ];
    let (mut peer, mut mirror) = (KcpStream::default(), KcpStream::default());
    mirror.send(&input);
    peer.receive(&mirror.take_packet(now).expect("it has data"), now);
    peer.send(&[7; 1500]);
    let segments = std::iter::from_fn(|| peer.take_packet(now)).map(|it| step(SEGMENTS, &it));
    let stream: Steps = [step(SEND, &input)].into_iter().chain(segments).collect();
    let packets = [(1, 65), (2, 25), (3, 53), (4, 40)]
        .map(|(kind, length)| step(PACKET, &vec![kind; length]));
    [channel, stream, packets.into()].iter().map(pack::encode).collect()
}
