//! Opening a tunnel, with a retry cookie as in QUIC. A server keeps nothing and computes no key for
//! an address until that has shown that it can receive, and its one reply before then is shorter
//! than the request, so it cannot amplify a flood.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Tunnel;
use super::keyring::Keyring;
use super::noise::{ClientHandshake, ServerKey};
use super::packet::{Cookie, HandshakeRequest, Packet};

/// A cookie is good in the period of its making, and in the next.
const COOKIE_PERIOD: Duration = Duration::from_secs(10);
/// The most tunnels that may open in a period. It bounds the memory of their cookies.
const MAX_HANDSHAKES: usize = 100_000;

/// A server's side of opening tunnels.
pub struct Acceptor {
    server_key: Arc<ServerKey>,
    secret: Hmac<Sha256>,
    period: u64,
    /// The cookies used in this period and the last, so that a connect request cannot be replayed.
    used: [HashSet<Cookie>; 2],
}

/// What to do about a packet from an address that has no tunnel.
pub enum AcceptDecision {
    /// Send this back, and forget it.
    Reply(Vec<u8>),
    /// The address is real.
    Admit(Incoming),
}

/// A client whose address is proven, and that may be given a tunnel.
pub struct Incoming(Arc<ServerKey>, HandshakeRequest, Cookie);

impl Incoming {
    /// Does the key exchange. `None` if the client had another server's key.
    pub fn accept(self) -> Option<Tunnel> {
        let (keys, response) = self.0.respond(&self.1, 0)?;
        let accept = Packet::Accept(&response).encode();
        Some(Tunnel::new(Keyring::of_server(keys, self.0), Some((self.1, accept))))
    }
}

impl Acceptor {
    /// One with a new key, whose tunnels change theirs after each `rotation`.
    pub fn new(rotation: Option<Duration>) -> Acceptor {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).expect("the operating system supplies random bytes");
        let secret = Hmac::new_from_slice(&secret).expect("HMAC takes any key");
        Acceptor {
            server_key: ServerKey::new(rotation).into(),
            secret,
            period: 0,
            used: <_>::default(),
        }
    }

    /// What clients must be told, by a way that they trust.
    pub fn public_key(&self) -> [u8; 32] {
        self.server_key.public_key()
    }

    fn cookie_mac(
        &self,
        period: u64,
        from: SocketAddr,
        request: &HandshakeRequest,
    ) -> Hmac<Sha256> {
        let cookie_mac = self.secret.clone().chain_update(period.to_be_bytes());
        cookie_mac.chain_update(request).chain_update(from.to_string())
    }

    /// `None` if the packet is to be ignored.
    pub fn receive(
        &mut self,
        packet: &[u8],
        from: SocketAddr,
        now: Duration,
    ) -> Option<AcceptDecision> {
        let Packet::Connect { cookie, request } = Packet::decode(packet)? else { return None };
        let period = now.as_secs() / COOKIE_PERIOD.as_secs();
        if std::mem::replace(&mut self.period, period) != period {
            self.used = [HashSet::new(), std::mem::take(&mut self.used[0])];
        }
        let is_of =
            |period| self.cookie_mac(period, from, request).verify_truncated_left(cookie).is_ok();
        if !is_of(period) && !period.checked_sub(1).is_some_and(is_of) {
            let cookie_mac = self.cookie_mac(period, from, request).finalize().into_bytes();
            let retry =
                Packet::Retry { echo: request.first_chunk()?, cookie: cookie_mac.first_chunk()? };
            return Some(AcceptDecision::Reply(retry.encode()));
        }
        let [recent, older] = &mut self.used;
        let is_new =
            recent.len() < MAX_HANDSHAKES && !older.contains(cookie) && recent.insert(*cookie);
        is_new.then(|| AcceptDecision::Admit(Incoming(self.server_key.clone(), *request, *cookie)))
    }

    /// Forgets one who has just been admitted, so that an address which is over its limits cannot use
    /// up everyone's openings.
    pub fn refuse(&mut self, Incoming(.., cookie): Incoming) {
        self.used[0].remove(&cookie);
    }
}

/// A client's side. Send its connect request until there is a tunnel.
pub struct Connector {
    server_key: [u8; 32],
    handshake: ClientHandshake,
    cookie: Cookie,
}

/// What a packet has done for a [`Connector`].
pub enum HandshakeProgress {
    /// The connect request has changed, and should be sent at once.
    Again,
    /// It is done.
    Open(Box<Tunnel>),
}

impl Connector {
    /// `None` if that is no key.
    pub fn new(server_key: [u8; 32]) -> Option<Connector> {
        Some(Connector {
            server_key,
            handshake: ClientHandshake::new(&server_key)?,
            cookie: [0; 16],
        })
    }

    /// The packet to send.
    pub fn request(&self) -> Vec<u8> {
        Packet::Connect { cookie: &self.cookie, request: &self.handshake.request }.encode()
    }

    /// `None` if the packet means nothing.
    pub fn receive(&mut self, packet: &[u8]) -> Option<HandshakeProgress> {
        match Packet::decode(packet)? {
            Packet::Retry { echo, cookie } if self.handshake.request.starts_with(echo) => {
                (std::mem::replace(&mut self.cookie, *cookie) != *cookie)
                    .then_some(HandshakeProgress::Again)
            }
            Packet::Accept(response) => {
                let (keys, life) = self.handshake.finish(response, 0)?;
                let keyring = Keyring::of_client(keys, self.server_key, life);
                Some(HandshakeProgress::Open(Tunnel::new(keyring, None).into()))
            }
            _ => None,
        }
    }
}
