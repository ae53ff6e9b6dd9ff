//! A tunnel's keys, which a new handshake inside the tunnel replaces from time to time.
//!
//! The client greets under the old keys until it is answered, and then uses the new. The server
//! changes over when it first sees them used. Both still open what was sealed just before.

use std::sync::Arc;
use std::time::Duration;

use super::noise::{Handshake, Identity, Keys};
use super::packet::{Answer, Greeting, PHASES};

const GREETING_INTERVAL: Duration = Duration::from_millis(500);
/// How long old keys are kept for packets that were on their way.
const GRACE: Duration = Duration::from_secs(5);
/// A server answers a new greeting at most this often, since each costs two key exchanges.
const ANSWER_INTERVAL: Duration = Duration::from_millis(500);

enum Role {
    Client { server_key: [u8; 32], greet_at: Option<Duration>, handshake: Option<Handshake> },
    Server { identity: Arc<Identity>, answer_at: Duration, next: Option<(Greeting, Answer, Keys)> },
}

pub(super) struct Keyring {
    current: Keys,
    /// With when they go.
    previous: Option<(Keys, Duration)>,
    role: Role,
    pub rotations: u64,
}

impl Keyring {
    pub fn of_client(current: Keys, server_key: [u8; 32], life: Option<Duration>) -> Keyring {
        let role = Role::Client { server_key, greet_at: life, handshake: None };
        Keyring { current, previous: None, role, rotations: 0 }
    }

    pub fn of_server(current: Keys, identity: Arc<Identity>) -> Keyring {
        let role = Role::Server { identity, answer_at: Duration::ZERO, next: None };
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
        if let Role::Server { next, .. } = &mut self.role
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

    /// Lets time pass, and returns a greeting if one is to be sent.
    pub fn poll(&mut self, now: Duration) -> Option<Greeting> {
        self.previous.take_if(|(_, until)| *until <= now);
        let Role::Client { server_key, greet_at, handshake } = &mut self.role else { return None };
        *greet_at.as_mut().filter(|at| **at <= now)? = now + GREETING_INTERVAL;
        if handshake.is_none() {
            *handshake = Handshake::new(server_key);
        }
        Some(handshake.as_ref()?.greeting)
    }

    pub fn wake_at(&self) -> Option<Duration> {
        match self.role {
            Role::Client { greet_at, .. } => greet_at,
            Role::Server { .. } => None,
        }
    }

    /// Takes the other end's part of a handshake, and returns the answer if it needs one.
    pub fn hear(&mut self, message: &[u8], now: Duration) -> Option<Answer> {
        let phase = (self.current.phase + 1) % PHASES;
        match &mut self.role {
            Role::Server { identity, answer_at, next } => {
                let greeting: &Greeting = message.try_into().ok()?;
                if next.is_none() && now >= *answer_at {
                    *answer_at = now + ANSWER_INTERVAL;
                    let (keys, answer) = identity.answer(greeting, phase)?;
                    *next = Some((*greeting, answer, keys));
                }
                next.as_ref().filter(|it| it.0 == *greeting).map(|it| it.1)
            }
            Role::Client { greet_at, handshake, .. } => {
                let (keys, life) = handshake.as_mut()?.finish(message.try_into().ok()?, phase)?;
                (*greet_at, *handshake) = (life.map(|life| now + life), None);
                self.rotate(keys, now);
                None
            }
        }
    }
}
