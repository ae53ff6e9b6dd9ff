//! The Noise handshake, and the keys that it makes.

use std::time::Duration;

use snow::{Builder, HandshakeState, StatelessTransportState};

use super::packet::{
    HandshakeRequest, MAX_PACKET_BYTES, Packet, REQUEST_BYTES, RESPONSE_BYTES, Response,
};

/// The client knows the server's key, and proves who it is later, with its token.
const PATTERN: &str = "Noise_NK_25519_ChaChaPoly_SHA256";
const PROLOGUE: &[u8] = b"zonecast 1";
/// How many packets may overtake one that is still accepted.
const WINDOW: u32 = u128::BITS;

fn builder<'a>() -> Builder<'a> {
    let builder = Builder::new(PATTERN.parse().expect("the pattern is valid"));
    builder.prologue(PROLOGUE).expect("it is set once")
}

/// A server's key pair, and how long it lets a tunnel keep its keys.
pub(super) struct ServerKey {
    pair: snow::Keypair,
    rotation: Option<Duration>,
}

impl ServerKey {
    pub fn new(rotation: Option<Duration>) -> ServerKey {
        let pair =
            builder().generate_keypair().expect("the operating system supplies random bytes");
        ServerKey { pair, rotation }
    }

    pub fn public_key(&self) -> [u8; 32] {
        self.pair.public[..].try_into().expect("it is a Curve25519 key")
    }

    /// `None` if the handshake request was not made for this key.
    pub fn respond(&self, request: &HandshakeRequest, phase: u8) -> Option<(Keys, Response)> {
        let mut state =
            builder().local_private_key(&self.pair.private).ok()?.build_responder().ok()?;
        state.read_message(request, &mut []).ok()?;
        let seconds = self.rotation.map_or(0, |it| it.as_secs().clamp(1, u32::MAX.into()) as u32);
        let mut response = [0; RESPONSE_BYTES];
        state.write_message(&seconds.to_be_bytes(), &mut response).ok()?;
        Some((Keys::new(state, phase)?, response))
    }
}

/// A client's handshake that waits for its answer.
pub(super) struct ClientHandshake {
    /// `None` once it is done.
    state: Option<Box<HandshakeState>>,
    pub request: HandshakeRequest,
}

impl ClientHandshake {
    /// `None` if that is no key.
    pub fn new(server_key: &[u8; 32]) -> Option<ClientHandshake> {
        let mut state = builder().remote_public_key(server_key).ok()?.build_initiator().ok()?;
        let mut request = [0; REQUEST_BYTES];
        state.write_message(&[], &mut request).ok()?;
        Some(ClientHandshake { state: Some(state.into()), request })
    }

    /// The keys and how long to keep them. After a false answer, it still takes the true one.
    pub fn finish(&mut self, response: &Response, phase: u8) -> Option<(Keys, Option<Duration>)> {
        let mut seconds = [0; 4];
        self.state.as_mut()?.read_message(response, &mut seconds).ok()?;
        let life = Duration::from_secs(u32::from_be_bytes(seconds).into());
        Some((Keys::new(*self.state.take()?, phase)?, Some(life).filter(|it| !it.is_zero())))
    }
}

/// What one handshake made. A packet's counter is its nonce, and none is accepted twice.
pub(super) struct Keys {
    state: Box<StatelessTransportState>,
    pub phase: u8,
    sent: u32,
    newest: u32,
    /// Bit `n` is set once `newest - n` has been accepted.
    accepted: u128,
}

impl Keys {
    fn new(handshake: HandshakeState, phase: u8) -> Option<Keys> {
        let state = handshake.into_stateless_transport_mode().ok()?.into();
        Some(Keys { state, phase, sent: 0, newest: 0, accepted: 0 })
    }

    /// `None` when the counters have run out.
    pub fn seal(&mut self, plaintext: &[u8]) -> Option<Vec<u8>> {
        let (counter, mut buffer) = (self.sent, [0; MAX_PACKET_BYTES]);
        self.sent = counter.checked_add(1)?;
        let length = self.state.write_message(counter.into(), plaintext, &mut buffer).ok()?;
        Some(Packet::Sealed { phase: self.phase, counter, ciphertext: &buffer[..length] }.encode())
    }

    /// `None`, with nothing changed, for a packet that is forged, damaged, repeated or too old.
    pub fn open(&mut self, counter: u32, ciphertext: &[u8]) -> Option<Vec<u8>> {
        let age = self.newest.checked_sub(counter);
        if age.is_some_and(|age| age >= WINDOW || self.accepted >> age & 1 == 1) {
            return None;
        }
        let mut plaintext = vec![0; ciphertext.len()];
        let length = self.state.read_message(counter.into(), ciphertext, &mut plaintext).ok()?;
        plaintext.truncate(length);
        if age.is_none() {
            self.accepted = self.accepted.checked_shl(counter - self.newest).unwrap_or(0);
            self.newest = counter;
        }
        self.accepted |= 1 << (self.newest - counter);
        Some(plaintext)
    }
}
