//! Offers and confirmations. Nothing has been paid yet, so any doubt is settled by ending the
//! trade.

use std::time::Duration;

use zonecast_protocol::saved::{MailStage, Topic};
use zonecast_protocol::{EntityId, pack};

use super::{Cause, Ending, Note, Offer, Table, Terms, Trade, TradeStep, Trader};
use crate::game::{Context, Outcome, Turn, copy_of, refuse};

/// Both offers have to fit the one field that a player is sent.
const MAX_GOODS_BYTES: usize = 8 * 1024 - 256;
/// How often to see whether the other side is still there, and whether there is room for what is
/// owed.
const BEAT: Duration = Duration::from_secs(2);

/// Sends a note that holds no goods.
pub(super) fn send(turn: &mut Turn, to: EntityId, leg: MailStage, note: Note<()>) {
    turn.post_unmetered(to, leg, Topic::Trade, &note);
}

pub(super) fn keep_beating(turn: &mut Turn) {
    turn.set_timer(BEAT, Topic::Trade, &Note::<()>::Beat);
}

pub(super) fn take_step<T: Trader>(
    trader: &mut T,
    step: TradeStep<T::Goods>,
    turn: &mut Turn,
) -> Outcome {
    if trader.trade_mut().table.as_ref().is_some_and(|table| table.paid) {
        return refuse("the trade is already being carried out");
    }
    match step {
        TradeStep::Offer { to, goods } => offer(trader, to, goods, turn),
        TradeStep::Confirm { offer } => confirm(trader, offer, turn),
        TradeStep::Cancel => {
            let trade = trader.trade_mut();
            let has_offered = trade.table.as_ref().is_some_and(|table| table.mine.is_some());
            let theirs = if has_offered { Cause::Left } else { Cause::Declined };
            cancel(trade, None, theirs, turn);
            Ok(())
        }
    }
}

fn offer<T: Trader>(trader: &mut T, to: EntityId, goods: T::Goods, turn: &mut Turn) -> Outcome {
    let bytes = pack::encode(&goods).len();
    if bytes > MAX_GOODS_BYTES {
        return refuse(format!("the offer has {bytes} bytes, over the limit of {MAX_GOODS_BYTES}"));
    }
    if to == turn.id {
        return refuse("a trade takes two");
    }
    copy_of(trader).pay(&goods)?;
    let trade = trader.trade_mut();
    trade.offers += 1;
    let offer = Offer { number: trade.offers, goods };
    turn.post(to, MailStage::Prompt, Topic::Trade, &Note::Offer(offer.clone()));
    let table = reopen(trade, to, turn)?;
    table.mine = Some(offer);
    Ok(())
}

pub(super) fn hear_offer<T: Trader>(
    trader: &mut T,
    from: EntityId,
    offer: Offer<T::Goods>,
    turn: &mut Turn,
) -> Outcome {
    match trader.trade_mut().table_with(from) {
        // Its `Settle` is for the old offer, and will come back.
        Some(table) if table.paid => return refuse("the trade is being carried out"),
        Some(_) => {}
        None => {
            if let Some(cause) = objection(trader, from, turn) {
                send(turn, from, MailStage::Signal, Note::Cancel(cause));
                return Ok(());
            }
        }
    }
    reopen(trader.trade_mut(), from, turn)?.theirs = Some(offer);
    trader.on_offer(from, &mut Context::new(turn))
}

/// Why `from` may not open a trade with this side, if it may not.
fn objection<T: Trader>(trader: &mut T, from: EntityId, turn: &mut Turn) -> Option<Cause> {
    if !trader.welcomes(from, &Context::new(turn)) {
        return Some(Cause::Unwelcome);
    }
    let Trade { table, owed, .. } = trader.trade_mut();
    (owed.is_some() || table.as_ref().is_some_and(|it| it.mine.is_some())).then_some(Cause::Busy)
}

/// The table shared with `partner`, with nothing confirmed. A new one replaces an invitation that
/// was never answered, so that nobody can keep a player from trading by inviting it.
fn reopen<'a, G>(
    trade: &'a mut Trade<G>,
    partner: EntityId,
    turn: &mut Turn,
) -> Result<&'a mut Table<G>, &'static str> {
    if trade.owed.is_some() {
        return Err("make room for the goods of the last trade first");
    }
    match &trade.table {
        Some(table) if table.with == partner => {}
        Some(table) if table.mine.is_some() => return Err("another trade is open"),
        _ => cancel(trade, None, Cause::Busy, turn),
    }
    keep_beating(turn);
    let (mine, theirs) = trade.table.take().map_or((None, None), |old| (old.mine, old.theirs));
    let (confirmed, they_confirmed, paid) = (false, false, false);
    Ok(trade.table.insert(Table { with: partner, mine, theirs, confirmed, they_confirmed, paid }))
}

fn confirm<T: Trader>(trader: &mut T, seen: u64, turn: &mut Turn) -> Outcome {
    let mut copy = copy_of(trader);
    let table = trader.trade_mut().table.as_mut().ok_or("there is no trade to confirm")?;
    let (mine, theirs) = table.offers().ok_or("both sides have to make an offer first")?;
    if theirs.number != seen {
        return refuse("the other side has changed its offer");
    }
    copy.pay(&mine.goods)?;
    copy.receive(theirs.goods.clone())?;
    send(turn, table.with, MailStage::Prompt, Note::Confirm(Terms(theirs.number, mine.number)));
    table.confirmed = true;
    proceed(table, turn);
    Ok(())
}

pub(super) fn hear_confirm<G>(trade: &mut Trade<G>, from: EntityId, terms: Terms, turn: &mut Turn) {
    if let Some(table) = trade.table_with(from).filter(|table| table.terms() == Some(terms)) {
        table.they_confirmed = true;
        proceed(table, turn);
    }
}

/// Once both have confirmed, the side with the lower id pays first. That is a handler of its own,
/// so that a refusal to pay undoes nothing else.
fn proceed<G>(table: &Table<G>, turn: &mut Turn) {
    if table.confirmed && table.they_confirmed && turn.id < table.with {
        send(turn, turn.id, MailStage::Prompt, Note::Pay);
    }
}

/// The other side, unless this one has paid and so can no longer end the trade.
fn unpaid_partner<G>(trade: &Trade<G>) -> Option<EntityId> {
    trade.table.as_ref().filter(|table| !table.paid).map(|table| table.with)
}

/// Ends the trade, with a cause for this side and one for the other.
fn cancel<G>(trade: &mut Trade<G>, mine: Option<Cause>, theirs: Cause, turn: &mut Turn) {
    if let Some(partner) = unpaid_partner(trade) {
        trade.end(Ending::Cancelled, mine);
        send(turn, partner, MailStage::Signal, Note::Cancel(theirs));
    }
}

/// This side could not pay.
pub(super) fn fail<G>(trade: &mut Trade<G>, turn: &mut Turn) {
    if let Some(partner) = unpaid_partner(trade) {
        trade.end(Ending::Failed, None);
        send(turn, partner, MailStage::Signal, Note::Close(Ending::Failed));
    }
}

/// A note to `partner` has come back.
pub(super) fn lose<G>(trade: &mut Trade<G>, partner: EntityId, turn: &mut Turn) {
    if trade.partner() == Some(partner) {
        cancel(trade, Some(Cause::Unavailable), Cause::Unavailable, turn);
    }
}

pub(super) fn hear_close<G>(
    trade: &mut Trade<G>,
    from: EntityId,
    how: Ending,
    cause: Option<Cause>,
) {
    if trade.table_with(from).is_some_and(|table| !table.paid) {
        trade.end(how, cause);
    }
}

pub(super) fn beat<G>(trade: &Trade<G>, turn: &mut Turn) {
    match (&trade.table, &trade.owed) {
        (Some(table), _) => send(turn, table.with, MailStage::Prompt, Note::Probe),
        (None, Some(_)) => send(turn, turn.id, MailStage::Signal, Note::Collect),
        (None, None) => return,
    }
    keep_beating(turn);
}
