//! What an operator does to an account: kicks, mutes, bans, new passwords and deletion.

use zonecast_protocol::account::{Identity, SavedAccount};
use zonecast_protocol::close::Close;

use super::transaction::{Transaction, close_with_reason};
use crate::input::{AccountTarget, Moderation};

pub(super) fn moderate(tx: &mut Transaction, target: AccountTarget, action: Moderation) {
    let entry = tx.accounts.of_target(target, tx.roster);
    let is_gone = matches!(target, AccountTarget::Character(key) if tx.deleted.contains(&key));
    let Some((id, mut account)) = entry.filter(|_| !is_gone) else {
        return tracing::warn!(
            verdict = ?action,
            "an account was deleted before this could be done to it"
        );
    };
    match action {
        Moderation::Kick(reason) => {
            let close = close_with_reason(Close::KICKED, "you were kicked", &reason);
            return tx.disconnect(&account, &close);
        }
        Moderation::Delete => return tx.delete_account((id, account)),
        Moderation::Mute(mute) => {
            let was_muted = account.mute.is_some_and(|it| it.holds(tx.now));
            account.mute = mute;
            for &key in &account.characters {
                tx.set_mute(key, account.mute.as_ref(), was_muted || account.mute.is_some());
            }
        }
        Moderation::Ban(ban) => {
            account.ban = ban;
            if let Err(close) = tx.check_ban(&account) {
                tx.disconnect(&account, &close);
            }
        }
        Moderation::Password(hash) => tx.set_password(&mut account, hash, None),
    }
    match is_spent(tx, &account) {
        true => tx.accounts.remove(id),
        false => tx.accounts.store((id, account)),
    }
}

/// Removes the deleted accounts that were kept for a ban which has ended.
pub(super) fn drop_spent_bans(tx: &mut Transaction) {
    let spent = tx.accounts.sanctioned().filter(|(_, account)| is_spent(tx, account));
    for id in Vec::from_iter(spent.map(|(id, _)| id)) {
        tx.accounts.remove(Some(id));
    }
}

fn is_spent(tx: &Transaction, account: &SavedAccount) -> bool {
    let is_deleted = account.identity == Identity::Guest && account.tokens.is_empty();
    is_deleted && !account.ban.as_ref().is_some_and(|ban| ban.holds(tx.now))
}
