//! The exchange itself. One side pays and sends `Settle`. The other pays and receives in one
//! handler, which is the moment at which the trade happens, or else refuses. Mail is handled or
//! returned exactly once, so the first side always learns which, and receives or is paid back.

use zonecast_protocol::EntityId;
use zonecast_protocol::saved::MailStage;

use super::haggling::{keep_beating, send};
use super::{Ending, Note, Owed, Table, Terms, Trade, Trader};
use crate::game::{Context, Outcome, Turn, copy_of};

/// What the table's two sides would give, this side's first.
fn goods<G: Clone>(table: &Table<G>) -> (G, G) {
    let (mine, theirs) = table.offers().expect("a confirmed table has both offers");
    (mine.goods.clone(), theirs.goods.clone())
}

pub(super) fn pay_first<T: Trader>(trader: &mut T, turn: &mut Turn) -> Outcome {
    let agreed = |table: &&mut Table<_>| table.confirmed && table.they_confirmed && !table.paid;
    let Some(table) = trader.trade_mut().table.as_mut().filter(agreed) else { return Ok(()) };
    table.paid = true;
    let terms = table.terms().expect("a confirmed table has both offers");
    send(turn, table.with, MailStage::Prompt, Note::Settle(terms.for_the_other_side()));
    let (mine, theirs) = goods(table);
    trader.pay(&mine)?;
    copy_of(trader).receive(theirs)
}

pub(super) fn pay_second<T: Trader>(
    trader: &mut T,
    from: EntityId,
    terms: Terms,
    turn: &mut Turn,
) -> Outcome {
    let table = trader.trade_mut().end(Ending::Done, None);
    let agreed =
        |table: &Table<_>| table.with == from && table.confirmed && table.terms() == Some(terms);
    let (mine, theirs) = goods(&table.filter(agreed).ok_or("these terms no longer stand")?);
    trader.pay(&mine)?;
    trader.receive(theirs.clone())?;
    trader.on_traded(from, &mine, &theirs, &mut Context::new(turn));
    send(turn, from, MailStage::Outward, Note::Settled);
    Ok(())
}

/// The other side has paid.
pub(super) fn conclude<G: Clone>(trade: &mut Trade<G>, partner: EntityId, turn: &mut Turn) {
    let (mine, theirs) = end_after_paying(trade, Ending::Done, turn);
    trade.owed = Some(Owed { goods: theirs, bought: Some((partner, mine)) });
}

/// The other side has not.
pub(super) fn take_back<G: Clone>(trade: &mut Trade<G>, partner: EntityId, turn: &mut Turn) {
    let (mine, _) = end_after_paying(trade, Ending::Failed, turn);
    trade.owed = Some(Owed { goods: mine, bought: None });
    send(turn, partner, MailStage::Signal, Note::Close(Ending::Failed));
}

/// Runs none of the game's code, which could refuse or panic and so lose the answer.
fn end_after_paying<G: Clone>(trade: &mut Trade<G>, how: Ending, turn: &mut Turn) -> (G, G) {
    send(turn, turn.id, MailStage::Signal, Note::Collect);
    keep_beating(turn);
    goods(&trade.end(how, None).filter(|table| table.paid).expect("nothing else ends a paid table"))
}

pub(super) fn collect<T: Trader>(trader: &mut T, turn: &mut Turn) -> Outcome {
    let Some(Owed { goods, bought }) = trader.trade_mut().owed.take() else { return Ok(()) };
    trader.receive(goods.clone())?;
    if let Some((with, paid)) = bought {
        trader.on_traded(with, &paid, &goods, &mut Context::new(turn));
    }
    Ok(())
}
