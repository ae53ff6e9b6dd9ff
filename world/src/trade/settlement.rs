//! The exchange itself. One side pays and sends `Settle`. The other pays and receives in one
//! handler, which is the moment at which the trade happens, or else refuses. Mail is handled or
//! returned exactly once, so the first side always learns which, and receives or is paid back.

use zonecast_protocol::EntityId;
use zonecast_protocol::saved::MailStage;

use super::negotiation::set_poll_timer;
use super::state::{OpenTrade, Owed, Terms, Trade, TradeMessage, TradeOutcome};
use super::trader::Party;
use crate::handler::HandlerRun;
use crate::rules::Outcome;

/// What the table's two sides would give, this side's first.
fn goods<G: Clone>(table: &OpenTrade<G>) -> (G, G) {
    let (mine, theirs) = table.offers().expect("a confirmed table has both offers");
    (mine.goods.clone(), theirs.goods.clone())
}

pub(super) fn pay_first<T: Party>(trader: &mut T, run: &mut HandlerRun) -> Outcome {
    let agreed = |table: &&mut OpenTrade<_>| table.confirmed && table.they_confirmed && !table.paid;
    let Some(table) = trader.trade_mut().table.as_mut().filter(agreed) else { return Ok(()) };
    table.paid = true;
    let terms = table.terms().expect("a confirmed table has both offers");
    TradeMessage::Settle(terms.for_the_other_side()).send(table.with, MailStage::Prompt, run);
    let (mine, theirs) = goods(table);
    trader.pay(&mine)?;
    trader.copy().receive(theirs)
}

pub(super) fn pay_second<T: Party>(
    trader: &mut T,
    from: EntityId,
    terms: Terms,
    run: &mut HandlerRun,
) -> Outcome {
    let table = trader.trade_mut().end(TradeOutcome::Done, None);
    let agreed = |table: &OpenTrade<_>| {
        table.with == from && table.confirmed && table.terms() == Some(terms)
    };
    let (mine, theirs) = goods(&table.filter(agreed).ok_or("these terms no longer stand")?);
    trader.pay(&mine)?;
    trader.receive(theirs.clone())?;
    trader.on_traded(from, &mine, &theirs, run)?;
    TradeMessage::Settled.send(from, MailStage::Outward, run);
    Ok(())
}

/// The other side has paid.
pub(super) fn complete_trade<G: Clone>(
    trade: &mut Trade<G>,
    partner: EntityId,
    run: &mut HandlerRun,
) {
    let (mine, theirs) = end_after_paying(trade, TradeOutcome::Done, run);
    trade.owed = Some(Owed { goods: theirs, bought: Some((partner, mine)) });
}

/// The other side has not.
pub(super) fn take_back<G: Clone>(trade: &mut Trade<G>, partner: EntityId, run: &mut HandlerRun) {
    let (mine, _) = end_after_paying(trade, TradeOutcome::Failed, run);
    trade.owed = Some(Owed { goods: mine, bought: None });
    TradeMessage::Close(TradeOutcome::Failed).send(partner, MailStage::Signal, run);
}

/// Runs none of the game's code, which could refuse or panic and so lose the answer.
fn end_after_paying<G: Clone>(
    trade: &mut Trade<G>,
    how: TradeOutcome,
    run: &mut HandlerRun,
) -> (G, G) {
    TradeMessage::Collect.send(run.id, MailStage::Signal, run);
    set_poll_timer(run);
    goods(&trade.end(how, None).filter(|table| table.paid).expect("nothing else ends a paid table"))
}

pub(super) fn collect_owed<T: Party>(trader: &mut T, run: &mut HandlerRun) -> Outcome {
    let Some(Owed { goods, bought }) = trader.trade_mut().owed.take() else { return Ok(()) };
    trader.receive(goods.clone())?;
    if let Some((with, paid)) = bought {
        trader.on_traded(with, &paid, &goods, run)?;
    }
    Ok(())
}
