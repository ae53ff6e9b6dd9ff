//! Hands each trade message to the step that it is for.

use std::any::Any;

use zonecast_protocol::saved::{Envelope, MailStage, Topic};
use zonecast_protocol::{EntityId, Raw, pack};

use super::negotiation::{
    fail_trade, lose_partner, open_table, poll_trade, receive_close, receive_confirm, send_message,
};
use super::settlement::{collect_owed, complete_trade, pay_first, pay_second, take_back};
use super::state::{Cause, Ending, Offer, Trade, TradeMessage};
use super::trader::Trader;
use crate::game::Context;
use crate::handler::HandlerRun;
use crate::rules::{Outcome, fields_of, refuse};

/// Handles a message for an entity whose type has been erased.
pub(crate) type TradeHandler = fn(&mut dyn Any, &Raw, bool, &mut HandlerRun) -> Outcome;

pub(crate) fn handle_trade_message<T: Trader>(
    entity: &mut dyn Any,
    message: &Raw,
    returned: bool,
    run: &mut HandlerRun,
) -> Outcome {
    let trader: &mut T = entity.downcast_mut().expect("a kind has one type");
    let from = run.sender.unwrap_or(run.id);
    match (pack::decode_whole(message.bytes()), returned) {
        (Ok(TradeMessage::Settle(_)), true) => take_back(trader.trade_mut(), from, run),
        (Ok(TradeMessage::Pay), true) => fail_trade(trader.trade_mut(), run),
        (Ok(TradeMessage::Settled), true) => {}
        (_, true) => lose_partner(trader.trade_mut(), from, run),
        (Err(error), false) => return Err(format!("it trades other goods: {error}").into()),
        (Ok(message), false) => match message {
            TradeMessage::Offer(offer) => receive_offer(trader, from, offer, run)?,
            TradeMessage::Confirm(terms) => receive_confirm(trader.trade_mut(), from, terms, run),
            TradeMessage::Close(how) => receive_close(trader.trade_mut(), from, how, None),
            TradeMessage::Cancel(cause) => {
                receive_close(trader.trade_mut(), from, Ending::Cancelled, Some(cause));
            }
            TradeMessage::Poll => poll_trade(trader.trade_mut(), run),
            TradeMessage::Probe => {
                _ = trader.trade_mut().table_with(from).ok_or("there is no trade")?
            }
            TradeMessage::Pay => pay_first(trader, run)?,
            TradeMessage::Settle(terms) => pay_second(trader, from, terms, run)?,
            TradeMessage::Settled => complete_trade(trader.trade_mut(), from, run),
            TradeMessage::Collect => collect_owed(trader, run)?,
        },
    }
    Ok(())
}

fn receive_offer<T: Trader>(
    trader: &mut T,
    from: EntityId,
    offer: Offer<T::Goods>,
    run: &mut HandlerRun,
) -> Outcome {
    match trader.trade_mut().table_with(from) {
        // Its `Settle` is for the old offer, and will come back.
        Some(table) if table.paid => return refuse("the trade is being carried out"),
        Some(_) => {}
        None => {
            if let Some(cause) = refusal_cause(trader, from, run) {
                send_message(run, from, MailStage::Signal, TradeMessage::Cancel(cause));
                return Ok(());
            }
        }
    }
    open_table(trader.trade_mut(), from, run)?.theirs = Some(offer);
    trader.on_offer(from, &mut Context::new(run))
}

/// Why `from` may not open a trade with this side, if it may not.
fn refusal_cause<T: Trader>(trader: &mut T, from: EntityId, run: &mut HandlerRun) -> Option<Cause> {
    if !trader.welcomes(from, &Context::new(run)) {
        return Some(Cause::Unwelcome);
    }
    let Trade { table, owed, .. } = trader.trade_mut();
    (owed.is_some() || table.as_ref().is_some_and(|it| it.mine.is_some())).then_some(Cause::Busy)
}

/// Whether `T` keeps its [`Trade`] in a saved field. Otherwise a crash could lose what was paid.
pub(crate) fn saves_its_trade<T: Trader>() -> bool {
    let mut changed = T::default();
    changed.trade_mut().offers += 1;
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
