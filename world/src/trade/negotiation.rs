//! Offers and confirmations. Nothing has been paid yet, so any doubt is settled by ending the
//! trade.

use std::time::Duration;

use zonecast_protocol::saved::{Envelope, MailStage, Topic};
use zonecast_protocol::{EntityId, Raw};

use super::state::{OpenTrade, Terms, Trade, TradeCause, TradeMessage, TradeOutcome};
use crate::handler::{HandlerEffect, HandlerRun};

/// How often to see whether the other side is still there, and whether there is room for what is
/// owed.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

impl TradeMessage<()> {
    /// Sends a message that holds no goods. It takes nothing from the zone's quota, since a trade must not
    /// fail in a busy zone, and cannot multiply.
    pub(super) fn send(&self, to: EntityId, stage: MailStage, run: &mut HandlerRun) {
        let mail = Raw::of(self);
        run.effects.push(HandlerEffect::Mail(Envelope {
            details: None,
            from: run.id,
            to,
            stage,
            topic: Topic::Trade,
            mail,
        }));
    }
}

pub(super) fn set_poll_timer(run: &mut HandlerRun) {
    run.set_timer(POLL_INTERVAL, Topic::Trade, &TradeMessage::<()>::Poll, None);
}

impl<G> Trade<G> {
    /// The table shared with `partner`, with nothing confirmed. A new one replaces an invitation that
    /// was never answered, so that nobody can keep a player from trading by inviting it.
    pub(super) fn open_table(
        &mut self,
        partner: EntityId,
        run: &mut HandlerRun,
    ) -> Result<&mut OpenTrade<G>, &'static str> {
        if self.owed.is_some() {
            return Err("make room for the goods of the last trade first");
        }
        match &self.table {
            Some(table) if table.with == partner => {}
            _ if self.has_offered() => return Err("another trade is open"),
            _ => self.cancel(None, TradeCause::Busy, run),
        }
        set_poll_timer(run);
        let (mine, theirs) = self.table.take().map_or((None, None), |old| (old.mine, old.theirs));
        let (confirmed, they_confirmed, paid) = (false, false, false);
        Ok(self.table.insert(OpenTrade {
            with: partner,
            mine,
            theirs,
            confirmed,
            they_confirmed,
            paid,
        }))
    }

    pub(super) fn has_offered(&self) -> bool {
        self.table.as_ref().is_some_and(|table| table.mine.is_some())
    }

    pub(super) fn receive_confirm(&mut self, from: EntityId, terms: Terms, run: &mut HandlerRun) {
        if let Some(table) = self.table_with(from).filter(|table| table.terms() == Some(terms)) {
            table.they_confirmed = true;
            pay_if_agreed(table, run);
        }
    }

    /// The other side, unless this one has paid and so can no longer end the trade.
    fn unpaid_partner(&self) -> Option<EntityId> {
        self.table.as_ref().filter(|table| !table.paid).map(|table| table.with)
    }

    /// Ends the trade, with a cause for this side and one for the other.
    pub(super) fn cancel(
        &mut self,
        mine: Option<TradeCause>,
        theirs: TradeCause,
        run: &mut HandlerRun,
    ) {
        if let Some(partner) = self.unpaid_partner() {
            self.end(TradeOutcome::Cancelled, mine);
            TradeMessage::Cancel(theirs).send(partner, MailStage::Signal, run);
        }
    }

    /// This side could not pay.
    pub(super) fn fail(&mut self, run: &mut HandlerRun) {
        if let Some(partner) = self.unpaid_partner() {
            self.end(TradeOutcome::Failed, None);
            TradeMessage::Close(TradeOutcome::Failed).send(partner, MailStage::Signal, run);
        }
    }

    /// A message to `partner` has come back.
    pub(super) fn lose_partner(&mut self, partner: EntityId, run: &mut HandlerRun) {
        if self.partner() == Some(partner) {
            self.cancel(Some(TradeCause::Unavailable), TradeCause::Unavailable, run);
        }
    }

    pub(super) fn receive_close(
        &mut self,
        from: EntityId,
        how: TradeOutcome,
        cause: Option<TradeCause>,
    ) {
        if self.unpaid_partner() == Some(from) {
            self.end(how, cause);
        }
    }

    pub(super) fn poll(&self, run: &mut HandlerRun) {
        match (&self.table, &self.owed) {
            (Some(table), _) => TradeMessage::Probe.send(table.with, MailStage::Prompt, run),
            (None, Some(_)) => TradeMessage::Collect.send(run.id, MailStage::Signal, run),
            (None, None) => return,
        }
        set_poll_timer(run);
    }
}

/// Once both have confirmed, the side with the lower id pays first. That is a handler of its own,
/// so that a refusal to pay undoes nothing else.
pub(super) fn pay_if_agreed<G>(table: &OpenTrade<G>, run: &mut HandlerRun) {
    if table.confirmed && table.they_confirmed && run.id < table.with {
        TradeMessage::Pay.send(run.id, MailStage::Prompt, run);
    }
}
