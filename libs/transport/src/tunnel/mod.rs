//! An encrypted tunnel over UDP, with a KCP stream and datagrams in it. `docs/internals/udp.md` describes
//! the packets. One that is not authentic, or has come before, changes nothing.

mod handshake;
mod keyring;
mod noise;
mod packet;
mod stream;

use std::collections::VecDeque;
use std::time::Duration;

pub use self::handshake::{Acceptor, Admission, Connector, Incoming, Progress};
use self::keyring::Keyring;
use self::packet::{Greeting, Packet};
pub use self::packet::{MAX_PACKET_BYTES, is_tunnel_packet};
pub use self::stream::{CONVERSATION, Stream};
use crate::Traffic;

/// The first byte of what is sealed.
const DATAGRAM: u8 = 0;
const SEGMENTS: u8 = 1;
const HANDSHAKE: u8 = 2;

/// KCP's clock goes wrong after 24 days.
const LONGEST_LIFE: Duration = Duration::from_hours(24 * 24);

/// What has come through a tunnel, or through WebTransport.
#[derive(Debug, PartialEq, Eq)]
pub enum Arrival {
    /// A whole datagram.
    Datagram(bytes::Bytes),
    /// The stream's next bytes.
    Stream(Vec<u8>),
}

/// One end of a tunnel. Time is measured from its making. After any call, take its packets, and do
/// so again at [`Tunnel::wake_at`].
pub struct Tunnel {
    keyring: Keyring,
    /// The reliable part.
    pub stream: Stream,
    /// A server's answer, and to what, until the client has shown that it has it.
    opening: Option<(Greeting, Vec<u8>)>,
    packets: VecDeque<Vec<u8>>,
    traffic: Traffic,
    is_spent: bool,
}

impl Tunnel {
    fn new(keyring: Keyring, opening: Option<(Greeting, Vec<u8>)>) -> Tunnel {
        let packets = opening.iter().map(|(_, accept)| accept.clone()).collect();
        let (stream, traffic, is_spent) = Default::default();
        Tunnel { keyring, stream, opening, packets, traffic, is_spent }
    }

    fn seal(&mut self, kind: u8, body: &[u8]) {
        let packet = self.keyring.seal(&[&[kind], body].concat());
        self.is_spent |= packet.is_none();
        self.packets.extend(packet);
    }

    /// Queues a datagram of at most 1,170 bytes.
    pub fn send_datagram(&mut self, datagram: &[u8]) {
        self.seal(DATAGRAM, datagram);
    }

    /// Takes a packet from the other end's address.
    pub fn receive(&mut self, packet: &[u8], now: Duration) -> Option<Arrival> {
        let (plaintext, is_current) = match Packet::decode(packet)? {
            Packet::Sealed { phase, counter, ciphertext } if now < LONGEST_LIFE => {
                self.keyring.open(phase, counter, ciphertext, now)?
            }
            Packet::Connect { greeting, .. } => {
                let (_, accept) = self.opening.as_ref().filter(|it| it.0 == *greeting)?;
                self.packets.push_back(accept.clone());
                return None;
            }
            _ => return None,
        };
        self.opening = None;
        self.traffic.received_packets += 1;
        self.traffic.received_bytes += packet.len() as u64;
        match *plaintext.first()? {
            DATAGRAM => Some(Arrival::Datagram(bytes::Bytes::from(plaintext).slice(1..))),
            SEGMENTS => Some(self.stream.receive(&plaintext[1..], now))
                .filter(|bytes| !bytes.is_empty())
                .map(Arrival::Stream),
            // Under older keys, it belongs to a handshake that is over.
            HANDSHAKE if is_current => {
                let answer = self.keyring.hear(&plaintext[1..], now)?;
                self.seal(HANDSHAKE, &answer);
                None
            }
            _ => None,
        }
    }

    /// The next packet to send.
    pub fn take_packet(&mut self, now: Duration) -> Option<Vec<u8>> {
        self.is_spent |= now >= LONGEST_LIFE;
        if self.is_spent {
            return None;
        }
        if let Some(greeting) = self.keyring.poll(now) {
            self.seal(HANDSHAKE, &greeting);
        }
        while let Some(segments) = self.stream.take_packet(now) {
            self.seal(SEGMENTS, &segments);
        }
        self.packets.pop_front().inspect(|packet| self.traffic.sent_bytes += packet.len() as u64)
    }

    /// When to take packets again, if nothing happens before.
    pub fn wake_at(&self) -> Option<Duration> {
        self.stream.wake_at().into_iter().chain(self.keyring.wake_at()).min()
    }

    /// Whether it has run out of time or of counters, so that another must be opened.
    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    /// What it has counted. Only authentic packets count as received.
    pub fn traffic(&self) -> Traffic {
        Traffic { key_rotations: self.keyring.rotations, ..self.traffic }
    }
}
