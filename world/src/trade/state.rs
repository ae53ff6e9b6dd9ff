//! One entity's side of a trade, as it is saved and shown to its player, and the messages between the sides.

use serde::{Deserialize, Serialize};
use zonecast_protocol::EntityId;

/// One entity's side of its trades, as a field of its state. `docs/guide/trading.md` shows what its
/// player sees.
///
/// ```
/// # use zonecast::*;
/// #[derive(State, Default)]
/// struct Player {
///     #[state(owner)]
///     trade: Trade<Vec<String>>,
/// }
/// let is_trading = |player: &Player| player.trade.partner().is_some();
/// assert!(!is_trading(&Player::default()));
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trade<G> {
    pub(super) table: Option<OpenTrade<G>>,
    /// How the last trade in which this side made an offer ended.
    pub(super) ended: Option<Ended>,
    /// What has yet to be received. No trade opens meanwhile.
    pub(super) owed: Option<Owed<G>>,
    /// How many offers this side has ever made, so that a number names one offer for good.
    pub(super) offers: u64,
}

impl<G> Default for Trade<G> {
    fn default() -> Trade<G> {
        Trade { table: None, ended: None, owed: None, offers: 0 }
    }
}

impl<G> Trade<G> {
    /// Whom this entity is trading with, or is invited by.
    pub fn partner(&self) -> Option<EntityId> {
        self.table.as_ref().map(|table| table.with)
    }

    /// The number of the other side's offer, which confirming takes, and its goods.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] struct Goods { gold: u32 }
    /// # fn answer(trade: &Trade<Goods>) -> TradeStep<Goods> {
    /// match trade.their_offer() {
    ///     Some((offer, goods)) if goods.gold >= 25 => TradeStep::Confirm { offer },
    ///     _ => TradeStep::Cancel,
    /// }
    /// # }
    /// ```
    pub fn their_offer(&self) -> Option<(u64, &G)> {
        self.table.as_ref()?.theirs.as_ref().map(|offer| (offer.number, &offer.goods))
    }

    /// Changes all the goods in it. A migration that changes what goods are, or are worth, needs
    /// this: some may have been paid and not yet received.
    ///
    /// ```
    /// # use zonecast::{Migration, Trade};
    /// let to_cents = |gold: u32| u64::from(gold) * 100;
    /// let migration = Migration::new()
    ///     .convert("player", "gold", to_cents)
    ///     .convert("player", "trade", move |trade: Trade<u32>| trade.map_goods(to_cents));
    /// ```
    pub fn map_goods<H>(self, convert: impl Fn(G) -> H) -> Trade<H> {
        let offer = |TradeOffer { number, goods }| TradeOffer { number, goods: convert(goods) };
        let table =
            self.table.map(|OpenTrade { with, mine, theirs, confirmed, they_confirmed, paid }| {
                OpenTrade {
                    with,
                    mine: mine.map(offer),
                    theirs: theirs.map(offer),
                    confirmed,
                    they_confirmed,
                    paid,
                }
            });
        let owed = self.owed.map(|Owed { goods, bought }| Owed {
            goods: convert(goods),
            bought: bought.map(|(with, paid)| (with, convert(paid))),
        });
        Trade { table, ended: self.ended, owed, offers: self.offers }
    }

    pub(super) fn table_with(&mut self, partner: EntityId) -> Option<&mut OpenTrade<G>> {
        self.table.as_mut().filter(|table| table.with == partner)
    }

    /// Clears the table, and returns it.
    pub(super) fn end(
        &mut self,
        how: TradeOutcome,
        cause: Option<TradeCause>,
    ) -> Option<OpenTrade<G>> {
        let table = self.table.take()?;
        if let Some(mine) = &table.mine {
            self.ended = Some(Ended { with: table.with, offer: mine.number, how, cause });
        }
        Some(table)
    }
}

// This and `TradeOffer` keep the names that a game's generated TypeScript has for them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Table")]
pub(super) struct OpenTrade<G> {
    pub(super) with: EntityId,
    /// `None` while this side has only been invited.
    pub(super) mine: Option<TradeOffer<G>>,
    pub(super) theirs: Option<TradeOffer<G>>,
    pub(super) confirmed: bool,
    pub(super) they_confirmed: bool,
    /// This side has paid, and waits to hear whether the other has.
    pub(super) paid: bool,
}

impl<G> OpenTrade<G> {
    pub(super) fn offers(&self) -> Option<(&TradeOffer<G>, &TradeOffer<G>)> {
        self.mine.as_ref().zip(self.theirs.as_ref())
    }

    pub(super) fn terms(&self) -> Option<Terms> {
        self.offers().map(|(mine, theirs)| Terms(mine.number, theirs.number))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Offer")]
pub(super) struct TradeOffer<G> {
    pub(super) number: u64,
    pub(super) goods: G,
}

/// The numbers of one side's offer and of the other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Terms(pub u64, pub u64);

impl Terms {
    pub(super) fn for_the_other_side(self) -> Terms {
        Terms(self.1, self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ended {
    pub(super) with: EntityId,
    /// The number of this side's last offer in it.
    pub(super) offer: u64,
    pub(super) how: TradeOutcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cause: Option<TradeCause>,
}

/// Why a trade was cancelled, unless this side did it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[serde(rename = "Cause")]
pub(super) enum TradeCause {
    /// The other side turned the invitation down.
    Declined,
    /// It left after making an offer.
    Left,
    /// It has another trade, or has yet to receive the goods of its last.
    Busy,
    /// Its `welcomes` said no.
    Unwelcome,
    /// It is offline or gone, does not trade, or refused in `on_offer`.
    Unavailable,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[serde(rename = "Ending")]
pub(super) enum TradeOutcome {
    Done,
    Cancelled,
    /// Both had confirmed, but one side could not go through with it.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Owed<G> {
    pub(super) goods: G,
    /// From whom, and for what; `None` if these are this side's own goods, coming back.
    pub(super) bought: Option<(EntityId, G)>,
}

/// What the two sides send each other and themselves. What is paid never travels in one: it is
/// always in one side's state, where a migration can reach it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TradeMessage<G> {
    Offer(TradeOffer<G>),
    Confirm(Terms),
    Close(TradeOutcome),
    Cancel(TradeCause),
    /// A timer, for as long as there is a table or something is owed.
    #[serde(rename = "beat")]
    Poll,
    /// It comes back if the other side has gone.
    Probe,
    /// From the side that pays first, to itself.
    Pay,
    /// From the side that has paid. If the other does not pay too, it comes back.
    Settle(Terms),
    Settled,
    /// To itself.
    Collect,
}
