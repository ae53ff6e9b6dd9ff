//! Where a login is checked: its token and bans, which `transaction.rs` looks up, and which character it may play or
//! create. Passwords and JWTs are verified in `server/src/auth`, and exchanged for tokens in `auth_requests.rs`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use zonecast_maths::Random;
use zonecast_protocol::account::{Identity, SavedAccount, TokenHash};
use zonecast_protocol::diagnostics::panic_message;
use zonecast_protocol::index::{Index, key_term};
use zonecast_protocol::link::{Login, SessionMessage};
use zonecast_protocol::upstream::MAX_NAME_CHARS;
use zonecast_protocol::{Close, EntityId, SessionKey};
use zonecast_text::name::skeletons;

use super::store::AccountEntry;
use super::transaction::{LoginWorld, Transaction, check_name, not_allowed, unknown_token};
use crate::input::{Admission, SessionInput, WorldInput};
use crate::limits::log_limited;
use crate::rules;
use crate::script::admit_login;

/// What a guest who asks for no name is called, with a number if that is taken.
const GUEST: &str = "Guest";
/// So many of those are looked up in advance. Each has one more digit.
const LIKELY_NAMES: usize = 8;

/// Has the store answer in two goes nearly all that a tick's logins are about to ask.
pub(super) fn prefetch_logins(tx: &Transaction, inputs: &[WorldInput]) {
    let logins = inputs.iter().filter_map(|input| match input {
        WorldInput::Message(_, SessionMessage::Join(login)) => Some(login),
        _ => None,
    });
    let mut terms = Vec::new();
    for login in logins.clone() {
        terms.extend([Index::KEY, Index::ACCOUNT_KEY].map(|it| (it, key_term(&login.token))));
        let names = match login.character.as_ref().or(login.name.as_ref()) {
            _ if !login.is_new => Vec::new(),
            Some(name) => vec![name.clone()],
            None => numbered_names(login.token, GUEST).take(LIKELY_NAMES).collect(),
        };
        terms.extend(names.iter().flat_map(|it| skeletons(it)).map(|it| (Index::SKELETON, it)));
    }
    tx.accounts.saved.prefetch(terms);
    let accounts = logins.filter_map(|it| tx.accounts.of_token(it.token, tx.roster));
    let keys = Vec::from_iter(accounts.flat_map(|(_, account)| account.characters));
    tx.accounts.saved.prefetch(keys.iter().map(|key| (Index::KEY, key_term(key))));
}

pub(super) fn check_login(
    tx: &mut Transaction,
    session: SessionKey,
    login: Login,
) -> Result<(), Close> {
    let mut mute = None;
    // A nonce can bring back a token that has ended, and that is still the key of a character.
    let is_unused = || {
        tx.accounts.of_token(login.token, tx.roster).is_none()
            && tx.accounts.by_character(login.token).is_none()
    };
    let key = if login.is_new && is_unused() {
        if !tx.accounts.policy.guests {
            return Err(not_allowed("this game takes no guests; log in first (`accounts.guests`)"));
        }
        tx.check_address(login.address)?;
        // A gateway that starts over may ask twice in one tick.
        if !tx.created.contains_key(&login.token) {
            name_character(tx, login.token, &login, &Identity::Guest, GUEST)?;
        }
        login.token
    } else {
        let entry = tx.check_token(login.token, login.is_repeat)?;
        mute = entry.1.mute.clone().filter(|mute| mute.holds(tx.now));
        choose_character(tx, entry, &login)?
    };
    let (new_name, stream) = (tx.created.get(&key).cloned(), login.stream);
    tx.push(SessionInput::Admit(session, Admission { key, new_name, stream }));
    if let Some(mute) = mute {
        // A connection logs in again at each change of map.
        tx.set_mute(key, Some(&mute), !login.is_repeat);
    }
    login.address.into_iter().for_each(|address| tx.accounts.addresses.note(key, address));
    Ok(())
}

fn choose_character(
    tx: &mut Transaction,
    (id, mut account): AccountEntry,
    login: &Login,
) -> Result<TokenHash, Close> {
    let has_id = |key: &&_| tx.roster.peek(key).map(|(id, _)| id) == login.id;
    let found = match (login.id, &login.character) {
        (Some(_), _) => account.characters.iter().find(has_id).copied(),
        (None, Some(name)) => tx.find_character(&account, name),
        (None, None) => account.characters.first().copied(),
    };
    if let Some(key) = found {
        // One that was made on this very tick has been let in already.
        if let Some((id, name)) = tx.roster.peek(&key) {
            ask_game(tx, login, &account.identity, &name, Some(id))?;
        }
        return Ok(key);
    }
    if login.stream.is_some() || login.id.is_some() {
        return Err(unknown_token("this character has been deleted"));
    }
    let own_name = check_free_slot(tx, &account)?;
    // Not the hash of anything, so no token can stand for it.
    let parts = [tx.accounts.new_number(), 0, 0, 0].map(u64::to_be_bytes);
    let key = TokenHash(*parts.as_flattened().first_chunk().expect("that is 32 bytes"));
    name_character(tx, key, login, &account.identity, &own_name)?;
    account.characters.push(key);
    tx.accounts.store((id, account));
    Ok(key)
}

/// Reserves the name that a login asks for, or if it asks for none, a free one that starts with `stem`.
fn name_character(
    tx: &mut Transaction,
    key: TokenHash,
    login: &Login,
    identity: &Identity,
    stem: &str,
) -> Result<(), Close> {
    let name = match login.character.as_ref().or(login.name.as_ref()) {
        Some(name) => {
            check_name(name, tx.accounts.policy.unique_names && is_taken(tx, name))?;
            name.trim().to_owned()
        }
        None => numbered_names(key, stem)
            .find(|name| check_name(name, is_taken(tx, name)).is_ok())
            .expect("they never end"),
    };
    ask_game(tx, login, identity, &name, None)?;
    tx.created_names.add(&name);
    tx.created.insert(key, name);
    Ok(())
}

/// Runs the game's own check. A connection that it has let in stays in when its character changes map.
fn ask_game(
    tx: &Transaction,
    login: &Login,
    identity: &Identity,
    name: &str,
    character: Option<EntityId>,
) -> Result<(), Close> {
    let LoginWorld { rules, script, public, singletons } = tx.world;
    let script = script.filter(|it| it.declaration().shape.on_login);
    if login.is_repeat || rules.login_hook.is_none() && script.is_none() {
        return Ok(());
    }
    let (account, subject) = match identity {
        Identity::Guest => (None, None),
        Identity::Password { name, .. } => (Some(&**name), None),
        Identity::Jwt { subject } => (None, Some(&**subject)),
    };

    let fields = |(&kind, &id)| {
        Some((&*rules.kind(kind).name, &*public.get(rules.nowhere_zone(), id)?.fields))
    };
    let (address, singletons) =
        (login.address, &Vec::from_iter(singletons.iter().filter_map(fields)));
    let login =
        rules::Login { name, character, account, subject, address, unix_time: tx.now, singletons };
    let check = || {
        rules.login_hook.iter().try_for_each(|hook| hook.0(&login))?;
        script.iter().try_for_each(|script| admit_login(script, rules, &login))
    };
    match catch_unwind(AssertUnwindSafe(check)) {
        Ok(verdict) => verdict.map_err(|refusal| not_allowed(refusal.0)),
        Err(panic) => {
            let cause = panic_message(&*panic);
            log_limited!(error, ("login", cause), cause; "the login hook failed, and that login is refused");
            Err(not_allowed("the game failed to check this login"))
        }
    }
}

fn is_taken(tx: &Transaction, name: &str) -> bool {
    tx.roster.is_taken(name) || tx.created_names.contains(name)
}

/// `stem`, and then that with numbers. They are random and grow longer, so that a few tries find a free name.
fn numbered_names(key: TokenHash, stem: &str) -> impl Iterator<Item = String> {
    let mut random = Random::new(&[u64::from_be_bytes(*key.0.first_chunk().expect("it has 32"))]);
    let numbered = (2..).map(move |digits: u32| {
        let number = random.range(2..=10_i32.pow(digits.min(9)) - 1).to_string();
        String::from_iter(stem.chars().take(MAX_NAME_CHARS - number.len())) + &number
    });
    [stem.to_owned()].into_iter().chain(numbered)
}

/// Whether an account may have one more character. If so, returns what to call it for want of better.
fn check_free_slot(tx: &Transaction, account: &SavedAccount) -> Result<String, Close> {
    let most = tx.accounts.policy.characters;
    match &account.identity {
        Identity::Guest => Err(not_allowed("a guest has one character; register for more")),
        _ if account.characters.len() >= most => Err(not_allowed(format!(
            "an account has at most {most} characters (`accounts.characters`)"
        ))),
        Identity::Password { name, .. } => Ok(name.clone()),
        // A subject may be an e-mail address, which is not for other players to see.
        Identity::Jwt { .. } => Ok("Player".into()),
    }
}
