//! Checks passwords and JWTs on their way to the world. That is slow by design, so it is done one at a
//! time on a thread that gives way to ticks, and guesses are throttled before they cost anything.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::runtime::Handle;
use zonecast_gateway::RateLimiter;
use zonecast_protocol::Session;
use zonecast_protocol::account::{AuthRequest, Secret, Verb};
use zonecast_protocol::close::Close;
use zonecast_world::{AccountInput, VerifiedSecrets, WorldInput};

use super::WorldHandle;
use super::jwt::Verifier;

/// Each is about two seconds' work.
const PASSWORD_BACKLOG: usize = 64;
const JWT_BACKLOG: usize = 1_024;
/// Wrong passwords a minute for one account: from one address, and from all that have no token. Ten
/// minutes' worth may come at once. With only the second, one stranger could lock a player out.
const WRONG_PASSWORDS: [u32; 2] = [1, 10];

/// Argon2id with the library's costs: 19 MiB and two passes.
pub(crate) fn hash_password(password: &Secret) -> Secret {
    let hash = Argon2::default().hash_password(password.0.as_bytes());
    Secret(hash.expect("the operating system supplies random bytes").to_string())
}

type Lane = SyncSender<(Session, Box<AuthRequest>)>;

#[derive(Clone)]
pub(super) struct Porter {
    passwords: Lane,
    /// Apart, since a JWT is quick to check and should not wait behind passwords.
    jwts: Lane,
    takes_registrations: bool,
    world: WorldHandle,
}

fn open_lane(world: WorldHandle, jwt: Option<Verifier>, backlog: usize) -> Lane {
    let (lane, auth_requests): (Lane, _) = sync_channel(backlog);
    let (runtime, started, guesses) = (Handle::current(), Instant::now(), HashMap::new());
    let mut checker = Checker { world, runtime, jwt, started, guesses };
    std::thread::spawn(move || {
        zonecast_persistence::lower_thread_priority();
        checker.jwt.iter_mut().for_each(|jwt| jwt.prepare(&checker.runtime));
        for (session, auth_request) in auth_requests {
            let proof = checker.check(&auth_request).map(Box::new);
            checker.world.deliver(WorldInput::Account(AccountInput::Verified(
                session,
                auth_request,
                proof,
            )));
        }
    });
    lane
}

impl Porter {
    pub fn start(world: WorldHandle, jwt: Option<Verifier>, takes_registrations: bool) -> Porter {
        let passwords = open_lane(world.clone(), None, PASSWORD_BACKLOG);
        Porter {
            passwords,
            jwts: open_lane(world.clone(), jwt, JWT_BACKLOG),
            takes_registrations,
            world,
        }
    }

    pub fn take(&self, session: Session, auth_request: Box<AuthRequest>) {
        let request = &auth_request.request;
        let lane = match request.action {
            Verb::Register if !self.takes_registrations => None,
            _ if request.jwt.is_some() => Some(&self.jwts),
            _ => request.password.as_ref().map(|_| &self.passwords),
        };
        let proof = match lane.map(|lane| lane.try_send((session, auth_request.clone()))) {
            Some(Ok(())) => return,
            Some(Err(_)) => {
                Err(Close::new(Close::BUSY, "too many logins are being checked; try again later"))
            }
            None => Ok(Box::default()),
        };
        self.world.deliver(WorldInput::Account(AccountInput::Verified(
            session,
            auth_request,
            proof,
        )));
    }
}

/// Whose wrong passwords are counted together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Guesser {
    Address(Option<IpAddr>),
    Strangers,
    TokenHolders,
}

struct Checker {
    world: WorldHandle,
    runtime: Handle,
    jwt: Option<Verifier>,
    started: Instant,
    /// By stored hash, which no two accounts share, and which a new password replaces.
    guesses: HashMap<(String, Guesser), RateLimiter>,
}

impl Checker {
    fn check(&mut self, auth_request: &AuthRequest) -> Result<VerifiedSecrets, Close> {
        let (request, mut proof) = (&auth_request.request, VerifiedSecrets::default());
        if let Some(jwt) = &request.jwt {
            let verifier = self.jwt.as_mut();
            let absent = || Close::new(Close::NOT_ALLOWED, "this game takes no JWTs");
            proof.subject = Some(verifier.ok_or_else(absent)?.subject(jwt, &self.runtime)?);
        }
        if let Some(password) = request.claimed_password() {
            let copy = auth_request.clone();
            let stored = self.runtime.block_on(self.world.read(move |it| it.password_for(&copy)));
            let stored = stored.map_err(|error| Close::new(Close::STOPPING, error))?;
            // Whether a name exists is no secret to hide by taking as long: registering tells.
            let Some(stored) = stored else { return Ok(proof) };
            if !self.verify(auth_request, password, &stored)? {
                return Ok(proof);
            }
            proof.matched = Some(stored);
        }
        Ok(VerifiedSecrets { chosen: request.chosen_password().map(hash_password), ..proof })
    }

    fn verify(
        &mut self,
        auth_request: &AuthRequest,
        password: &Secret,
        stored: &Secret,
    ) -> Result<bool, Close> {
        let (now, [each, all]) = (self.started.elapsed(), WRONG_PASSWORDS);
        self.guesses.retain(|_, allowance| !allowance.is_full(now));
        let guessers = match auth_request.request.action {
            Verb::LogIn => {
                &[(Guesser::Address(auth_request.address), each), (Guesser::Strangers, all)][..]
            }
            _ => &[(Guesser::TokenHolders, each)],
        };
        let charge = |&(guesser, rate): &(Guesser, u32)| {
            let key = (stored.0.clone(), guesser);
            let mut allowance = self.guesses.get(&key).cloned().unwrap_or_default();
            allowance.take(now, rate, Duration::from_mins(1), 10).then_some((key, allowance))
        };
        let reason = "this account has had too many wrong passwords; try again in a minute";
        let charged: Option<Vec<_>> = guessers.iter().map(charge).collect();
        let charged = charged.ok_or_else(|| Close::new(Close::THROTTLED, reason))?;
        let is_right = PasswordHash::new(&stored.0).is_ok_and(|hash| {
            Argon2::default().verify_password(password.0.as_bytes(), &hash).is_ok()
        });
        if !is_right {
            self.guesses.extend(charged);
        }
        Ok(is_right)
    }
}
