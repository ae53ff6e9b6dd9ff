//! An encrypted tunnel over UDP, with a KCP stream and datagrams in it. `docs/internals/udp.md` describes
//! the packets. One that is not authentic, or has come before, changes nothing.

mod handshake;
mod keyring;
mod noise;
mod packet;
mod stream;

use std::collections::VecDeque;
use std::time::Duration;

pub use self::handshake::{AcceptDecision, Acceptor, Connector, HandshakeProgress, Incoming};
use self::keyring::Keyring;
use self::packet::{HandshakeRequest, Packet};
pub use self::packet::{MAX_PACKET_BYTES, is_tunnel_packet};
pub use self::stream::{CONVERSATION, KcpStream};
use crate::carrier::{Received, Traffic};

/// The first byte of what is sealed.
const DATAGRAM: u8 = 0;
const SEGMENTS: u8 = 1;
const HANDSHAKE: u8 = 2;

/// KCP's clock goes wrong after 24 days.
const LONGEST_LIFE: Duration = Duration::from_hours(24 * 24);

/// One end of a tunnel. Time is measured from its making. After any call, take its packets, and do
/// so again at [`Tunnel::wake_at`].
pub struct Tunnel {
    keyring: Keyring,
    /// The reliable part.
    pub stream: KcpStream,
    /// A server's answer, and to what, until the client has shown that it has it.
    opening: Option<(HandshakeRequest, Vec<u8>)>,
    packets: VecDeque<Vec<u8>>,
    traffic: Traffic,
    /// The counter that the next packet has, if none is lost.
    next_counter: u32,
    /// Whether it has run out of time or of counters, so that another must be opened.
    pub(crate) is_expired: bool,
}

impl Tunnel {
    fn new(keyring: Keyring, opening: Option<(HandshakeRequest, Vec<u8>)>) -> Tunnel {
        let packets = opening.iter().map(|(_, accept)| accept.clone()).collect();
        let (stream, traffic, next_counter, is_expired) = Default::default();
        Tunnel { keyring, stream, opening, packets, traffic, next_counter, is_expired }
    }

    fn seal(&mut self, kind: u8, body: &[u8]) {
        let packet = self.keyring.seal(&[&[kind], body].concat());
        self.is_expired |= packet.is_none();
        self.packets.extend(packet);
    }

    /// Queues a datagram of at most 1,170 bytes.
    pub fn send_datagram(&mut self, datagram: &[u8]) {
        self.seal(DATAGRAM, datagram);
    }

    /// Takes a packet from the other end's address.
    pub fn receive(&mut self, packet: &[u8], now: Duration) -> Option<Received> {
        let (plaintext, is_current) = match Packet::decode(packet)? {
            Packet::Sealed { phase, counter, ciphertext } if now < LONGEST_LIFE => {
                let opened = self.keyring.open(phase, counter, ciphertext, now)?;
                self.traffic.lost_packets += u64::from(counter.saturating_sub(self.next_counter));
                self.next_counter = counter.saturating_add(1);
                opened
            }
            Packet::Connect { request, .. } => {
                let (_, accept) = self.opening.as_ref().filter(|it| it.0 == *request)?;
                self.packets.push_back(accept.clone());
                return None;
            }
            _ => return None,
        };
        self.opening = None;
        self.traffic.received_packets += 1;
        self.traffic.received_bytes += packet.len() as u64;
        match *plaintext.first()? {
            DATAGRAM => Some(Received::Datagram(bytes::Bytes::from(plaintext).slice(1..))),
            SEGMENTS => Some(self.stream.receive(&plaintext[1..], now))
                .filter(|bytes| !bytes.is_empty())
                .map(Received::Stream),
            // Under older keys, it belongs to a handshake that is over.
            HANDSHAKE if is_current => {
                let response = self.keyring.receive_handshake(&plaintext[1..], now)?;
                self.seal(HANDSHAKE, &response);
                None
            }
            _ => None,
        }
    }

    /// The next packet to send.
    pub fn take_packet(&mut self, now: Duration) -> Option<Vec<u8>> {
        self.is_expired |= now >= LONGEST_LIFE;
        if self.is_expired {
            return None;
        }
        if let Some(request) = self.keyring.poll(now) {
            self.seal(HANDSHAKE, &request);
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

    /// What it has counted. Only authentic packets count as received.
    pub fn traffic(&self) -> Traffic {
        Traffic { key_rotations: self.keyring.rotations, ..self.traffic }
    }
}
