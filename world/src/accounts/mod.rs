//! Who may play whom. This stands in front of the simulation: it turns logins, account requests and
//! moderation into plain inputs, so no secret or address reaches a recording, and a replay needs no accounts.
//! Its changes are saved in the same commit as what they lead to.

mod abandoned;
mod addresses;
mod auth_requests;
mod login;
mod moderation;
mod store;
mod transaction;

use zonecast_protocol::changes::Private;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::{Close, SessionKey};

use self::auth_requests::apply_auth_request;
use self::login::{check_login, prefetch_logins};
use self::moderation::{drop_spent_bans, moderate};
pub(crate) use self::store::Accounts;
pub use self::store::{AccountEntry, AccountPolicy};
pub(crate) use self::transaction::LoginWorld;
use self::transaction::Transaction;
use crate::characters::CharacterRoster;
use crate::input::{AccountInput, TickInput, VerifiedSecrets, WorldInput};

/// Applies the inputs that are for the accounts. Returns the others, and what those have led to, in order.
pub(crate) fn apply_account_inputs(
    inputs: Vec<WorldInput>,
    accounts: &mut Accounts,
    (roster, world): (&CharacterRoster, LoginWorld<'_>),
    now: u64,
    private: &mut Vec<(SessionKey, Private)>,
) -> Vec<WorldInput> {
    let output = Vec::with_capacity(inputs.len());
    let (created, created_names, deleted) = Default::default();
    let mut tx = Transaction {
        accounts,
        roster,
        world,
        now,
        private,
        output,
        created,
        created_names,
        deleted,
    };
    prefetch_logins(&tx, &inputs);
    for input in inputs {
        let (session, outcome) = match input {
            WorldInput::Message(session, SessionMessage::Join(login)) => {
                let outcome = check_login(&mut tx, session, *login);
                // This run is ending, so the gateway keeps the socket and asks the next.
                if tx.accounts.saved.has_failed() {
                    continue;
                }
                (session, outcome)
            }
            WorldInput::Message(session, SessionMessage::Account(request)) => (
                session,
                apply_auth_request(&mut tx, session, *request, VerifiedSecrets::default()),
            ),
            WorldInput::Account(AccountInput::Verified(session, request, secrets)) => (
                session,
                secrets.and_then(|it| apply_auth_request(&mut tx, session, *request, *it)),
            ),
            WorldInput::Account(AccountInput::Moderate(target, action)) => {
                moderate(&mut tx, target, *action);
                continue;
            }
            // Only `check_login` admits a session, and the rooms take their own messages.
            WorldInput::Message(_, SessionMessage::Admitted { .. } | SessionMessage::Room(_)) => {
                continue;
            }
            input => {
                if matches!(input, WorldInput::Tick(TickInput::Clock(now)) if now % 60 == 0) {
                    drop_spent_bans(&mut tx);
                }
                tx.output.push(input);
                continue;
            }
        };
        // Whatever was decided, it may have been for want of the store.
        let away = || Err(Close::new(Close::BUSY, "the accounts cannot be read; try again"));
        let outcome = if tx.accounts.saved.has_failed() { away() } else { outcome };
        tx.private.extend(outcome.err().map(|close| (session, Private::Closed(close))));
    }
    tx.output
}
