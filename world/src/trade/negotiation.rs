//! Offers and confirmations. Nothing has been paid yet, so any doubt is settled by ending the
//! trade.

use std::time::Duration;

use zonecast_protocol::EntityId;
use zonecast_protocol::saved::{MailStage, Topic};

use super::state::{Cause, Ending, Table, Terms, Trade, TradeMessage};
use crate::handler::HandlerRun;

/// How often to see whether the other side is still there, and whether there is room for what is
/// owed.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Sends a message that holds no goods.
pub(super) fn send_message(
    run: &mut HandlerRun,
    to: EntityId,
    stage: MailStage,
    message: TradeMessage<()>,
) {
    run.send_unmetered(to, stage, Topic::Trade, &message);
}

pub(super) fn set_poll_timer(run: &mut HandlerRun) {
    run.set_timer(POLL_INTERVAL, Topic::Trade, &TradeMessage::<()>::Poll);
}

/// The table shared with `partner`, with nothing confirmed. A new one replaces an invitation that
/// was never answered, so that nobody can keep a player from trading by inviting it.
pub(super) fn open_table<'a, G>(
    trade: &'a mut Trade<G>,
    partner: EntityId,
    run: &mut HandlerRun,
) -> Result<&'a mut Table<G>, &'static str> {
    if trade.owed.is_some() {
        return Err("make room for the goods of the last trade first");
    }
    match &trade.table {
        Some(table) if table.with == partner => {}
        Some(table) if table.mine.is_some() => return Err("another trade is open"),
        _ => cancel_trade(trade, None, Cause::Busy, run),
    }
    set_poll_timer(run);
    let (mine, theirs) = trade.table.take().map_or((None, None), |old| (old.mine, old.theirs));
    let (confirmed, they_confirmed, paid) = (false, false, false);
    Ok(trade.table.insert(Table { with: partner, mine, theirs, confirmed, they_confirmed, paid }))
}

pub(super) fn receive_confirm<G>(
    trade: &mut Trade<G>,
    from: EntityId,
    terms: Terms,
    run: &mut HandlerRun,
) {
    if let Some(table) = trade.table_with(from).filter(|table| table.terms() == Some(terms)) {
        table.they_confirmed = true;
        pay_if_agreed(table, run);
    }
}

/// Once both have confirmed, the side with the lower id pays first. That is a handler of its own,
/// so that a refusal to pay undoes nothing else.
pub(super) fn pay_if_agreed<G>(table: &Table<G>, run: &mut HandlerRun) {
    if table.confirmed && table.they_confirmed && run.id < table.with {
        send_message(run, run.id, MailStage::Prompt, TradeMessage::Pay);
    }
}

/// The other side, unless this one has paid and so can no longer end the trade.
fn unpaid_partner<G>(trade: &Trade<G>) -> Option<EntityId> {
    trade.table.as_ref().filter(|table| !table.paid).map(|table| table.with)
}

/// Ends the trade, with a cause for this side and one for the other.
pub(super) fn cancel_trade<G>(
    trade: &mut Trade<G>,
    mine: Option<Cause>,
    theirs: Cause,
    run: &mut HandlerRun,
) {
    if let Some(partner) = unpaid_partner(trade) {
        trade.end(Ending::Cancelled, mine);
        send_message(run, partner, MailStage::Signal, TradeMessage::Cancel(theirs));
    }
}

/// This side could not pay.
pub(super) fn fail_trade<G>(trade: &mut Trade<G>, run: &mut HandlerRun) {
    if let Some(partner) = unpaid_partner(trade) {
        trade.end(Ending::Failed, None);
        send_message(run, partner, MailStage::Signal, TradeMessage::Close(Ending::Failed));
    }
}

/// A message to `partner` has come back.
pub(super) fn lose_partner<G>(trade: &mut Trade<G>, partner: EntityId, run: &mut HandlerRun) {
    if trade.partner() == Some(partner) {
        cancel_trade(trade, Some(Cause::Unavailable), Cause::Unavailable, run);
    }
}

pub(super) fn receive_close<G>(
    trade: &mut Trade<G>,
    from: EntityId,
    how: Ending,
    cause: Option<Cause>,
) {
    if trade.table_with(from).is_some_and(|table| !table.paid) {
        trade.end(how, cause);
    }
}

pub(super) fn poll_trade<G>(trade: &Trade<G>, run: &mut HandlerRun) {
    match (&trade.table, &trade.owed) {
        (Some(table), _) => send_message(run, table.with, MailStage::Prompt, TradeMessage::Probe),
        (None, Some(_)) => send_message(run, run.id, MailStage::Signal, TradeMessage::Collect),
        (None, None) => return,
    }
    set_poll_timer(run);
}
