//! What players ask of their accounts. The slow work on passwords and JWTs has been done beforehand.

use serde::{Deserialize, Serialize};
use zonecast_protocol::Session;
use zonecast_protocol::account::{Account, AccountToken, AuthRequest, Identity, Secret, Verb};
use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;

use super::{AccountEntry, Accounts, Desk, check_name, not_allowed};
use crate::roster::Roster;

/// An account keeps this many tokens, so that logging in again and again does not grow it.
const MAX_PASSES: usize = 16;

/// What has been found out about an account request's secrets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VerifiedSecrets {
    /// The stored hash that its password matches. It proves nothing if that has changed since.
    pub matched: Option<Secret>,
    /// The hash of the password that it sets.
    pub chosen: Option<Secret>,
    /// The subject of its JWT, which is valid.
    pub subject: Option<String>,
}

impl Accounts {
    /// The hash that an account request's password has to match.
    pub fn password_for(&self, auth_request: &AuthRequest, roster: &Roster) -> Option<Secret> {
        let (_, account) = match auth_request.request.action {
            Verb::LogIn => self.by_name(auth_request.request.name.as_ref()?)?,
            _ => self.of_token(auth_request.token?, roster)?,
        };
        account.password().cloned()
    }
}

fn check_password(account: &Account, proof: &VerifiedSecrets) -> Result<(), Close> {
    match account.password() {
        Some(hash) if proof.matched.as_ref() != Some(hash) => Err(wrong_password()),
        _ => Ok(()),
    }
}

fn wrong_password() -> Close {
    Close::new(Close::CREDENTIALS, "the password is wrong")
}

impl Desk<'_> {
    pub(super) fn auth_request(
        &mut self,
        session: Session,
        auth_request: AuthRequest,
        proof: VerifiedSecrets,
    ) -> Result<(), Close> {
        let is_arrival = matches!(auth_request.request.action, Verb::Register | Verb::LogIn);
        let account = match is_arrival {
            true => self.arrive(&auth_request, proof)?,
            false => self.manage(&auth_request, proof)?,
        };
        let took_token = account.passes.iter().any(|pass| pass.token == auth_request.fresh);
        let profile = account.profile(|key| self.roster.peek(key));
        self.told.push((session, Private::Profile { profile, took_token }));
        Ok(())
    }

    /// Gives a player a token, of an account that may be new.
    fn arrive(
        &mut self,
        auth_request: &AuthRequest,
        proof: VerifiedSecrets,
    ) -> Result<Account, Close> {
        let name = auth_request.request.name.as_deref().unwrap_or_default().trim();
        let mut until = None;
        let (id, mut account) =
            match (auth_request.request.action, proof.chosen.clone(), &proof.subject) {
                (Verb::Register, hash, _) => {
                    let hash = hash.filter(|_| self.accounts.admissions.registration);
                    let hash = hash.ok_or_else(|| {
                        not_allowed("this game takes no registrations (`accounts.registration`)")
                    })?;
                    check_name(name, self.accounts.taken.contains(name))?;
                    self.check_address(auth_request.address)?;
                    self.upgrade(auth_request, Identity::Password { name: name.into(), hash })?
                }
                (Verb::LogIn, _, Some(subject)) => {
                    until = Some(self.now + self.accounts.admissions.jwt_seconds);
                    match self.accounts.by_subject(subject) {
                        Some(held) => held,
                        None => {
                            self.upgrade(auth_request, Identity::Jwt { subject: subject.clone() })?
                        }
                    }
                }
                _ => {
                    let held = self.accounts.by_name(name);
                    let wrong =
                        || Close::new(Close::CREDENTIALS, "the name or the password is wrong");
                    held.filter(|(_, account)| check_password(account, &proof).is_ok())
                        .ok_or_else(wrong)?
                }
            };
        self.check_ban(&account)?;
        // A guest's own token goes on, so that its connection does, and logging out ends that too.
        let was_guest = id.is_none_or(|id| self.accounts.all[&id].identity == Identity::Guest);
        if let Some(pass) = account.passes.first_mut().filter(|_| was_guest) {
            pass.until = until;
        } else {
            account.passes.drain(..account.passes.len().saturating_sub(MAX_PASSES - 1));
            account.passes.push(AccountToken { token: auth_request.fresh, until });
        }
        self.accounts.store((id, account.clone()));
        Ok(account)
    }

    /// A new account, which is the requester's guest if it has one: character, mute, ban and all.
    fn upgrade(
        &self,
        auth_request: &AuthRequest,
        identity: Identity,
    ) -> Result<AccountEntry, Close> {
        let (id, account) = match auth_request.token.map(|token| self.open(token, false)) {
            Some(Ok(held)) if held.1.identity == Identity::Guest => held,
            Some(Err(close)) if close.code == Close::BANNED => return Err(close),
            _ => AccountEntry::default(),
        };
        Ok((id, Account { identity, ..account }))
    }

    fn manage(
        &mut self,
        auth_request: &AuthRequest,
        proof: VerifiedSecrets,
    ) -> Result<Account, Close> {
        let token = auth_request.token.ok_or_else(|| Close::new(Close::MALFORMED, "no token"))?;
        let (id, mut account) = self.open(token, false)?;
        let is_guest = account.identity == Identity::Guest;
        match auth_request.request.action {
            Verb::Register | Verb::LogIn | Verb::Describe => return Ok(account),
            Verb::LogOut if is_guest => {
                return Err(not_allowed("a guest could not log in again; register or delete it"));
            }
            Verb::LogOut => {
                account.passes.retain(|pass| pass.token != token);
                self.dismiss(&account, &Close::new(Close::RECHECK, "a token has logged out"));
            }
            Verb::ChangePassword => {
                account.password().ok_or_else(|| not_allowed("this account has no password"))?;
                check_password(&account, &proof)?;
                self.set_password(
                    &mut account,
                    proof.chosen.ok_or_else(wrong_password)?,
                    Some(token),
                );
            }
            Verb::DeleteCharacter if is_guest => {
                return Err(not_allowed("a guest is its character; delete the guest"));
            }
            Verb::DeleteCharacter => {
                check_password(&account, &proof)?;
                let key =
                    auth_request.request.name.as_ref().and_then(|name| self.find(&account, name));
                let key = key.ok_or_else(|| not_allowed("this account has no such character"))?;
                account.characters.retain(|other| *other != key);
                self.erase(id, &[key]);
            }
            Verb::Delete => {
                check_password(&account, &proof)?;
                self.delete((id, account));
                return Ok(Account::default());
            }
        }
        self.accounts.store((id, account.clone()));
        Ok(account)
    }
}
