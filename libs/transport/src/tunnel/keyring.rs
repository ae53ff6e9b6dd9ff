//! A tunnel's keys, which a new handshake inside the tunnel replaces from time to time.
//!
//! The client sends its request under the old keys until it is answered, and then uses the new. The server
//! changes over when it first sees them used. Both still open what was sealed just before.

use std::sync::Arc;
use std::time::Duration;

use super::noise::{ClientHandshake, Keys, ServerKey};
use super::packet::{HandshakeRequest, PHASES, Response};

const REQUEST_INTERVAL: Duration = Duration::from_millis(500);
/// How long old keys are kept for packets that were on their way.
const GRACE: Duration = Duration::from_secs(5);
/// A server answers a new handshake request at most this often, since each costs two key exchanges.
const RESPONSE_INTERVAL: Duration = Duration::from_millis(500);

enum Rekeying {
    Client {
        server_key: [u8; 32],
        rekey_at: Option<Duration>,
        handshake: Option<ClientHandshake>,
    },
    Server {
        server_key: Arc<ServerKey>,
        respond_at: Duration,
        next: Option<(HandshakeRequest, Response, Keys)>,
    },
}

pub(super) struct Keyring {
    current: Keys,
    /// With when they go.
    previous: Option<(Keys, Duration)>,
    role: Rekeying,
    pub rotations: u64,
}

impl Keyring {
    pub fn of_client(current: Keys, server_key: [u8; 32], life: Option<Duration>) -> Keyring {
        let role = Rekeying::Client { server_key, rekey_at: life, handshake: None };
        Keyring { current, previous: None, role, rotations: 0 }
    }

    pub fn of_server(current: Keys, server_key: Arc<ServerKey>) -> Keyring {
        let role = Rekeying::Server { server_key, respond_at: Duration::ZERO, next: None };
        Keyring { current, previous: None, role, rotations: 0 }
    }

    pub fn seal(&mut self, plaintext: &[u8]) -> Option<Vec<u8>> {
        self.current.seal(plaintext)
    }

    /// Also says whether it was under the keys that are now in use.
    pub fn open(
        &mut self,
        phase: u8,
        counter: u32,
        ciphertext: &[u8],
        now: Duration,
    ) -> Option<(Vec<u8>, bool)> {
        if phase == self.current.phase {
            return Some((self.current.open(counter, ciphertext)?, true));
        }
        if let Rekeying::Server { next, .. } = &mut self.role
            && let Some((.., keys)) = next.as_mut().filter(|it| it.2.phase == phase)
        {
            let plaintext = keys.open(counter, ciphertext)?;
            let (.., keys) = next.take()?;
            self.rotate(keys, now);
            return Some((plaintext, true));
        }
        let (keys, _) = self.previous.as_mut().filter(|it| it.0.phase == phase)?;
        Some((keys.open(counter, ciphertext)?, false))
    }

    fn rotate(&mut self, keys: Keys, now: Duration) {
        self.previous = Some((std::mem::replace(&mut self.current, keys), now + GRACE));
        self.rotations += 1;
    }

    /// Lets time pass, and returns a handshake request if one is to be sent.
    pub fn poll(&mut self, now: Duration) -> Option<HandshakeRequest> {
        self.previous.take_if(|(_, until)| *until <= now);
        let Rekeying::Client { server_key, rekey_at, handshake } = &mut self.role else {
            return None;
        };
        *rekey_at.as_mut().filter(|at| **at <= now)? = now + REQUEST_INTERVAL;
        if handshake.is_none() {
            *handshake = ClientHandshake::new(server_key);
        }
        Some(handshake.as_ref()?.request)
    }

    pub fn wake_at(&self) -> Option<Duration> {
        match self.role {
            Rekeying::Client { rekey_at, .. } => rekey_at,
            Rekeying::Server { .. } => None,
        }
    }

    /// Takes the other end's part of a handshake, and returns the answer if it needs one.
    pub fn receive_handshake(&mut self, message: &[u8], now: Duration) -> Option<Response> {
        let phase = (self.current.phase + 1) % PHASES;
        match &mut self.role {
            Rekeying::Server { server_key, respond_at, next } => {
                let request: &HandshakeRequest = message.try_into().ok()?;
                if next.is_none() && now >= *respond_at {
                    *respond_at = now + RESPONSE_INTERVAL;
                    let (keys, response) = server_key.respond(request, phase)?;
                    *next = Some((*request, response, keys));
                }
                next.as_ref().filter(|it| it.0 == *request).map(|it| it.1)
            }
            Rekeying::Client { rekey_at, handshake, .. } => {
                let (keys, life) = handshake.as_mut()?.finish(message.try_into().ok()?, phase)?;
                (*rekey_at, *handshake) = (life.map(|life| now + life), None);
                self.rotate(keys, now);
                None
            }
        }
    }
}
