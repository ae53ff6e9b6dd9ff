//! Hashes and checks passwords. Wrong guesses are throttled before they cost a hash.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use zonecast_gateway::RateLimiter;
use zonecast_protocol::account::{AccountAction, AuthRequest, Secret};
use zonecast_protocol::close::Close;

/// Wrong passwords a minute for one account: from one address, and from all that have no token. Ten
/// minutes' worth may come at once. With only the second, one stranger could lock a player out.
const WRONG_PASSWORDS: [u32; 2] = [1, 10];

/// Argon2id with the library's costs: 19 MiB and two passes.
pub(crate) fn hash_password(password: &Secret) -> Secret {
    let hash = Argon2::default().hash_password(password.0.as_bytes());
    Secret(hash.expect("the operating system supplies random bytes").to_string())
}

/// Whose wrong passwords are counted together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Guesser {
    Address(Option<IpAddr>),
    WithoutToken,
    WithToken,
}

#[derive(Default)]
pub(super) struct PasswordChecker {
    /// By stored hash, which no two accounts share, and which a new password replaces.
    wrong_guesses: HashMap<(String, Guesser), RateLimiter>,
}

impl PasswordChecker {
    /// Whether `password` matches the `stored` hash. Fails if the account has had too many wrong guesses.
    pub fn check_password(
        &mut self,
        request: &AuthRequest,
        password: &Secret,
        stored: &Secret,
        now: Duration,
    ) -> Result<bool, Close> {
        let [each, all] = WRONG_PASSWORDS;
        self.wrong_guesses.retain(|_, limiter| !limiter.is_full(now));
        let guessers = match request.request.action {
            AccountAction::LogIn => {
                &[(Guesser::Address(request.address), each), (Guesser::WithoutToken, all)][..]
            }
            _ => &[(Guesser::WithToken, each)],
        };
        let charge = |&(guesser, rate): &(Guesser, u32)| {
            let key = (stored.0.clone(), guesser);
            let mut limiter = self.wrong_guesses.get(&key).cloned().unwrap_or_default();
            limiter.take(now, rate, Duration::from_mins(1), 10).then_some((key, limiter))
        };
        let reason = "this account has had too many wrong passwords; try again in a minute";
        let charged: Option<Vec<_>> = guessers.iter().map(charge).collect();
        let charged = charged.ok_or_else(|| Close::new(Close::THROTTLED, reason))?;
        let is_right = PasswordHash::new(&stored.0).is_ok_and(|hash| {
            Argon2::default().verify_password(password.0.as_bytes(), &hash).is_ok()
        });
        if !is_right {
            self.wrong_guesses.extend(charged);
        }
        Ok(is_right)
    }
}
