//! Checks passwords and JWTs on their way to the world. That is slow by design, so it is done one at a
//! time on a thread that gives way to ticks, and guesses are throttled before they cost anything.

use std::collections::HashMap;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::runtime::Handle;
use zonecast_gateway::Allowance;
use zonecast_protocol::Session;
use zonecast_protocol::account::{Petition, Secret};
use zonecast_protocol::close::Close;
use zonecast_world::{Inbound, Proof};

use super::Reach;
use super::jwt::Verifier;

/// About two seconds' worth of hashing.
const BACKLOG: usize = 64;
/// An account may have this many wrong passwords at once, and one more each minute.
const WRONG_PASSWORDS: u32 = 10;

/// Argon2id with the library's costs: 19 MiB and two passes.
pub(crate) fn hash_password(password: &Secret) -> Secret {
    let hash = Argon2::default().hash_password(password.0.as_bytes());
    Secret(hash.expect("the operating system supplies random bytes").to_string())
}

#[derive(Clone)]
pub(super) struct Porter {
    queue: SyncSender<(Session, Box<Petition>)>,
    world: Reach,
}

impl Porter {
    pub fn start(world: Reach, jwt: Option<Verifier>) -> Porter {
        let (queue, petitions) = sync_channel::<(Session, Box<Petition>)>(BACKLOG);
        let (runtime, started, guesses) = (Handle::current(), Instant::now(), HashMap::new());
        let mut checker = Checker { world: world.clone(), runtime, jwt, started, guesses };
        std::thread::spawn(move || {
            zonecast_persistence::give_way();
            for (session, petition) in petitions {
                let proof = checker.check(&petition).map(Box::new);
                checker.world.inbox.deliver(Inbound::Vouched(session, petition, proof));
            }
        });
        Porter { queue, world }
    }

    pub fn take(&self, session: Session, petition: Box<Petition>) {
        let proof = if petition.request.password.is_none() && petition.request.jwt.is_none() {
            Ok(Box::default())
        } else if self.queue.try_send((session, petition.clone())).is_err() {
            Err(Close::new(Close::BUSY, "too many logins are being checked; try again later"))
        } else {
            return;
        };
        self.world.inbox.deliver(Inbound::Vouched(session, petition, proof));
    }
}

struct Checker {
    world: Reach,
    runtime: Handle,
    jwt: Option<Verifier>,
    started: Instant,
    /// By stored hash, which no two accounts share, and which a new password replaces.
    guesses: HashMap<String, Allowance>,
}

impl Checker {
    fn check(&mut self, petition: &Petition) -> Result<Proof, Close> {
        let (request, mut proof) = (&petition.request, Proof::default());
        if let Some(jwt) = &request.jwt {
            let verifier = self.jwt.as_ref();
            let absent = || Close::new(Close::NOT_ALLOWED, "this game takes no JWTs");
            proof.subject = Some(verifier.ok_or_else(absent)?.subject(jwt)?);
        }
        if let Some(password) = request.claimed_password() {
            let petition = petition.clone();
            let stored =
                self.runtime.block_on(self.world.look(move |it| it.password_for(&petition)));
            let stored = stored.map_err(|error| Close::new(Close::STOPPING, error))?;
            // Whether a name exists is no secret to hide by taking as long: registering tells.
            let Some(stored) = stored else { return Ok(proof) };
            if !self.verify(password, &stored)? {
                return Ok(proof);
            }
            proof.matched = Some(stored);
        }
        Ok(Proof { chosen: request.chosen_password().map(hash_password), ..proof })
    }

    fn verify(&mut self, password: &Secret, stored: &Secret) -> Result<bool, Close> {
        let now = self.started.elapsed();
        self.guesses.retain(|_, allowance| !allowance.is_whole(now));
        let mut allowance = self.guesses.get(&stored.0).cloned().unwrap_or_default();
        if !allowance.take(now, 1, Duration::from_mins(1), WRONG_PASSWORDS) {
            let reason = "this account has had too many wrong passwords; try again in a minute";
            return Err(Close::new(Close::THROTTLED, reason));
        }
        let is_right = PasswordHash::new(&stored.0).is_ok_and(|hash| {
            Argon2::default().verify_password(password.0.as_bytes(), &hash).is_ok()
        });
        if !is_right {
            self.guesses.insert(stored.0.clone(), allowance);
        }
        Ok(is_right)
    }
}
