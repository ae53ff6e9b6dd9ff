//! What players ask of their accounts: registering, logging in for a token, logging out, changing a password and
//! deleting. Passwords and JWTs have already been verified in `server/src/auth`, which is too slow for a tick.

use zonecast_protocol::account::{
    AccountAction, AccountToken, AuthRequest, Identity, SavedAccount,
};
use zonecast_protocol::changes::Private;
use zonecast_protocol::{Close, SessionKey};

use super::store::AccountEntry;
use super::transaction::{Transaction, check_name, not_allowed};
use crate::input::VerifiedSecrets;

/// An account keeps this many tokens, so that logging in again and again does not grow it.
const MAX_TOKENS: usize = 16;

fn require_verified_password(
    account: &SavedAccount,
    secrets: &VerifiedSecrets,
) -> Result<(), Close> {
    match account.password() {
        Some(hash) if secrets.matched.as_ref() != Some(hash) => Err(wrong_password()),
        _ => Ok(()),
    }
}

fn wrong_password() -> Close {
    Close::new(Close::CREDENTIALS, "the password is wrong")
}

pub(super) fn apply_auth_request(
    tx: &mut Transaction,
    session: SessionKey,
    auth: AuthRequest,
    secrets: VerifiedSecrets,
) -> Result<(), Close> {
    let wants_token = matches!(auth.request.action, AccountAction::Register | AccountAction::LogIn);
    let account = match wants_token {
        true => issue_token(tx, &auth, secrets)?,
        false => manage_account(tx, &auth, secrets)?,
    };
    let took_token = account.tokens.iter().any(|issued| issued.token == auth.fresh);
    let profile = account.profile(|key| tx.roster.peek(key));
    tx.private.push((session, Private::Profile { profile, took_token }));
    Ok(())
}

/// Gives a player a token, of an account that may be new.
fn issue_token(
    tx: &mut Transaction,
    auth: &AuthRequest,
    secrets: VerifiedSecrets,
) -> Result<SavedAccount, Close> {
    let name = auth.request.name.as_deref().unwrap_or_default().trim();
    let mut until = None;
    let (id, mut account) = match (auth.request.action, secrets.chosen.clone(), &secrets.subject) {
        (AccountAction::Register, hash, _) => {
            let hash = hash.filter(|_| tx.accounts.policy.registration);
            let hash = hash.ok_or_else(|| {
                not_allowed("this game takes no registrations (`accounts.registration`)")
            })?;
            check_name(name, tx.accounts.is_taken(name))?;
            tx.check_address(auth.address)?;
            upgrade_guest(tx, auth, Identity::Password { name: name.into(), hash })?
        }
        (AccountAction::LogIn, _, Some(subject)) => {
            until = Some(tx.now + tx.accounts.policy.jwt_seconds);
            match tx.accounts.by_subject(subject) {
                Some(entry) => entry,
                None => upgrade_guest(tx, auth, Identity::Jwt { subject: subject.clone() })?,
            }
        }
        _ => {
            let entry = tx.accounts.by_name(name);
            let wrong = || Close::new(Close::CREDENTIALS, "the name or the password is wrong");
            entry
                .filter(|it| require_verified_password(&it.1, &secrets).is_ok())
                .ok_or_else(wrong)?
        }
    };
    tx.check_ban(&account)?;
    // A guest's own token goes on, so that its connection does, and logging out ends that too.
    let was_guest =
        id.and_then(|id| tx.accounts.get(id)).is_none_or(|it| it.1.identity == Identity::Guest);
    if let Some(issued) = account.tokens.first_mut().filter(|_| was_guest) {
        issued.until = until;
    } else {
        account.tokens.drain(..account.tokens.len().saturating_sub(MAX_TOKENS - 1));
        account.tokens.push(AccountToken { token: auth.fresh, until });
    }
    tx.accounts.store((id, account.clone()));
    Ok(account)
}

/// A new account, which is the requester's guest if it has one: character, mute, ban and all.
fn upgrade_guest(
    tx: &Transaction,
    auth: &AuthRequest,
    identity: Identity,
) -> Result<AccountEntry, Close> {
    let (id, account) = match auth.token.map(|token| tx.check_token(token, false)) {
        Some(Ok(entry)) if entry.1.identity == Identity::Guest => entry,
        Some(Err(close)) if close.code == Close::BANNED => return Err(close),
        _ => AccountEntry::default(),
    };
    Ok((id, SavedAccount { identity, ..account }))
}

fn manage_account(
    tx: &mut Transaction,
    auth: &AuthRequest,
    secrets: VerifiedSecrets,
) -> Result<SavedAccount, Close> {
    let token = auth.token.ok_or_else(|| Close::new(Close::MALFORMED, "no token"))?;
    let (id, mut account) = tx.check_token(token, false)?;
    let is_guest = account.identity == Identity::Guest;
    match auth.request.action {
        AccountAction::Register | AccountAction::LogIn | AccountAction::Describe => {
            return Ok(account);
        }
        AccountAction::LogOut if is_guest => {
            return Err(not_allowed("a guest could not log in again; register or delete it"));
        }
        AccountAction::LogOut => {
            account.tokens.retain(|issued| issued.token != token);
            tx.disconnect(&account, &Close::new(Close::RECHECK, "a token has logged out"));
        }
        AccountAction::ChangePassword => {
            account.password().ok_or_else(|| not_allowed("this account has no password"))?;
            require_verified_password(&account, &secrets)?;
            tx.set_password(&mut account, secrets.chosen.ok_or_else(wrong_password)?, Some(token));
        }
        AccountAction::DeleteCharacter if is_guest => {
            return Err(not_allowed("a guest is its character; delete the guest"));
        }
        AccountAction::DeleteCharacter => {
            require_verified_password(&account, &secrets)?;
            let name = auth.request.name.as_ref();
            let key = name.and_then(|name| tx.find_character(&account, name));
            let key = key.ok_or_else(|| not_allowed("this account has no such character"))?;
            account.characters.retain(|other| *other != key);
            tx.delete_characters(id, &[key]);
        }
        AccountAction::Delete => {
            require_verified_password(&account, &secrets)?;
            tx.delete_account((id, account));
            return Ok(SavedAccount::default());
        }
    }
    tx.accounts.store((id, account.clone()));
    Ok(account)
}
