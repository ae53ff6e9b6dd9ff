//! Hands each trade message to the step that it is for.

use std::any::Any;

use zonecast_protocol::saved::{Envelope, MailStage, Topic};
use zonecast_protocol::{EntityId, Raw, pack};

use super::settlement::{collect_owed, complete_trade, pay_first, pay_second, take_back};
use super::state::{TradeCause, TradeMessage, TradeOffer, TradeOutcome};
use super::trader::{Party, Trader};
use crate::handler::HandlerRun;
use crate::rules::{Outcome, fields_of, refuse};

/// Handles a message for an entity whose type has been erased.
pub(crate) type TradeHandler = fn(&mut dyn Any, &Raw, bool, &mut HandlerRun) -> Outcome;

pub(crate) fn trade_handler<T: Trader>() -> TradeHandler {
    |entity, message, returned, run| {
        handle_trade_message::<T>(
            entity.downcast_mut().expect("a kind has one type"),
            message,
            returned,
            run,
        )
    }
}

pub(crate) fn handle_trade_message<T: Party>(
    trader: &mut T,
    message: &Raw,
    returned: bool,
    run: &mut HandlerRun,
) -> Outcome {
    let from = run.sender.unwrap_or(run.id);
    let trade = trader.trade_mut();
    match (pack::decode_whole(message.bytes()), returned) {
        (Ok(TradeMessage::Settle(_)), true) => take_back(trade, from, run),
        (Ok(TradeMessage::Pay), true) => trade.fail(run),
        (Ok(TradeMessage::Settled), true) => {}
        (_, true) => trade.lose_partner(from, run),
        (Err(error), false) => return Err(format!("it trades other goods: {error}").into()),
        (Ok(message), false) => match message {
            TradeMessage::Offer(offer) => receive_offer(trader, from, offer, run)?,
            TradeMessage::Confirm(terms) => trade.receive_confirm(from, terms, run),
            TradeMessage::Close(how) => trade.receive_close(from, how, None),
            TradeMessage::Cancel(why) => {
                trade.receive_close(from, TradeOutcome::Cancelled, Some(why))
            }
            TradeMessage::Poll => trade.poll(run),
            TradeMessage::Probe => _ = trade.table_with(from).ok_or("there is no trade")?,
            TradeMessage::Pay => pay_first(trader, run)?,
            TradeMessage::Settle(terms) => pay_second(trader, from, terms, run)?,
            TradeMessage::Settled => complete_trade(trade, from, run),
            TradeMessage::Collect => collect_owed(trader, run)?,
        },
    }
    Ok(())
}

fn receive_offer<T: Party>(
    trader: &mut T,
    from: EntityId,
    offer: TradeOffer<T::Goods>,
    run: &mut HandlerRun,
) -> Outcome {
    match trader.trade_mut().table_with(from) {
        // Its `Settle` is for the old offer, and will come back.
        Some(table) if table.paid => return refuse("the trade is being carried out"),
        Some(_) => {}
        None => {
            if let Some(cause) = refusal_cause(trader, from, run) {
                TradeMessage::Cancel(cause).send(from, MailStage::Signal, run);
                return Ok(());
            }
        }
    }
    trader.trade_mut().open_table(from, run)?.theirs = Some(offer);
    trader.on_offer(from, run)
}

/// Why `from` may not open a trade with this side, if it may not.
fn refusal_cause<T: Party>(
    trader: &mut T,
    from: EntityId,
    run: &mut HandlerRun,
) -> Option<TradeCause> {
    if !trader.welcomes(from, run) {
        return Some(TradeCause::Unwelcome);
    }
    let trade = trader.trade_mut();
    (trade.owed.is_some() || trade.has_offered()).then_some(TradeCause::Busy)
}

/// Whether `T` keeps its `Trade` in a saved field. Otherwise a crash could lose what was paid.
pub(crate) fn saves_its_trade<T: Trader>() -> bool {
    let mut changed = T::default();
    Party::trade_mut(&mut changed).offers += 1;
    let (before, after) = (fields_of(T::default()), fields_of(changed));
    T::FIELDS.iter().enumerate().any(|(index, field)| field.saved && before[index] != after[index])
}

/// Who wants to know, if a message only asks whether the other side of a trade is still there.
pub(crate) fn probe_sender(envelope: &Envelope) -> Option<EntityId> {
    let is_probe = envelope.topic == Topic::Trade
        && matches!(envelope.mail.decode(), Ok(TradeMessage::<()>::Probe));
    let sender = if envelope.stage == MailStage::Returning { envelope.to } else { envelope.from };
    is_probe.then_some(sender)
}
