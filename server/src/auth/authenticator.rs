//! Queues logins for their password or JWT to be checked. Hashing is slow by design, so logins are checked
//! one at a time, on threads that give way to ticks.

use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::time::Instant;

use actix::Addr;
use anyhow::Result;
use tokio::sync::oneshot;
use zonecast_protocol::SessionKey;
use zonecast_protocol::account::{AccountAction, AuthRequest, Secret};
use zonecast_protocol::close::Close;
use zonecast_world::actors::{Inbox, WorldActor, WorldCommand};
use zonecast_world::{AccountInput, VerifiedSecrets, WorldInput};

use super::jwt::JwtVerifier;
use super::jwt_settings::JwtSettings;
use super::password::{PasswordChecker, hash_password};

/// Each is about two seconds' work.
const PASSWORD_BACKLOG: usize = 64;
const JWT_BACKLOG: usize = 1_024;

/// A login, or another request about an account, with the world that is to get the result.
pub(crate) struct PendingRequest {
    pub session: SessionKey,
    pub request: Box<AuthRequest>,
    pub world: Addr<WorldActor>,
    pub inbox: Inbox,
}

impl PendingRequest {
    /// Asks the world for the account's password hash, and blocks until it answers.
    fn stored_password(&self) -> Result<Option<Secret>, Close> {
        let ((answer, answered), request) = (oneshot::channel(), self.request.clone());
        self.world.do_send(WorldCommand::Query(Box::new(move |it| {
            _ = answer.send(it.password_for(&request))
        })));
        answered.blocking_recv().map_err(|_| Close::new(Close::STOPPING, "the world is stopping"))
    }

    fn finish(self, result: Result<VerifiedSecrets, Close>) {
        let input = AccountInput::Verified(self.session, self.request, result.map(Box::new));
        self.inbox.deliver(WorldInput::Account(input));
    }
}

/// Its threads end when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Authenticator {
    passwords: SyncSender<PendingRequest>,
    /// A queue of their own, since a JWT is quick to check and should not wait behind passwords.
    jwts: SyncSender<PendingRequest>,
    allows_registration: bool,
}

impl Authenticator {
    pub fn start(jwt: &JwtSettings, allows_registration: bool) -> Result<Authenticator> {
        let jwts = start_checker(jwt.verifier()?, JWT_BACKLOG);
        let passwords = start_checker(None, PASSWORD_BACKLOG);
        Ok(Authenticator { passwords, jwts, allows_registration })
    }

    /// Never waits. A login that finds its queue full is refused.
    pub fn queue_request(&self, login: PendingRequest) {
        let request = &login.request.request;
        let queue = match request.action {
            AccountAction::Register if !self.allows_registration => None,
            _ if request.jwt.is_some() => Some(&self.jwts),
            _ => request.password.as_ref().map(|_| &self.passwords),
        };
        let Some(queue) = queue else { return login.finish(Ok(VerifiedSecrets::default())) };
        if let Err(TrySendError::Full(login) | TrySendError::Disconnected(login)) =
            queue.try_send(login)
        {
            let reason = "too many logins are being checked; try again later";
            login.finish(Err(Close::new(Close::BUSY, reason)));
        }
    }
}

fn start_checker(jwt: Option<JwtVerifier>, backlog: usize) -> SyncSender<PendingRequest> {
    let (queue, logins) = sync_channel::<PendingRequest>(backlog);
    let mut checker = SecretChecker { jwt, passwords: Default::default(), started: Instant::now() };
    std::thread::spawn(move || {
        zonecast_linux::lower_thread_priority();
        checker.jwt.iter_mut().for_each(JwtVerifier::prefetch_keys);
        for login in logins {
            let result = checker.verify_secrets(&login);
            login.finish(result);
        }
    });
    queue
}

struct SecretChecker {
    jwt: Option<JwtVerifier>,
    passwords: PasswordChecker,
    started: Instant,
}

impl SecretChecker {
    fn verify_secrets(&mut self, login: &PendingRequest) -> Result<VerifiedSecrets, Close> {
        let (request, mut verified) = (&login.request.request, VerifiedSecrets::default());
        if let Some(jwt) = &request.jwt {
            let absent = || Close::new(Close::NOT_ALLOWED, "this game takes no JWTs");
            verified.subject = Some(self.jwt.as_mut().ok_or_else(absent)?.verify_jwt(jwt)?);
        }
        if let Some(password) = request.claimed_password() {
            // Whether a name exists is no secret to hide by taking as long: registering reveals it.
            let Some(stored) = login.stored_password()? else { return Ok(verified) };
            let now = self.started.elapsed();
            // A wrong one leaves `matched` empty, for which the world refuses the request.
            if !self.passwords.check_password(&login.request, password, &stored, now)? {
                return Ok(verified);
            }
            verified.matched = Some(stored);
        }
        Ok(VerifiedSecrets { chosen: request.chosen_password().map(hash_password), ..verified })
    }
}
