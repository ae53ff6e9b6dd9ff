//! Two entities exchange goods, wholly or not at all, whatever crashes and wherever they stand.

mod haggling;
mod settling;
mod trader;

use std::any::Any;

use serde::{Deserialize, Serialize};
use zonecast_protocol::saved::{Envelope, MailStage, Topic};
use zonecast_protocol::{EntityId, Raw, pack};

pub use self::trader::{TradeStep, Trader};
use super::{Outcome, Turn, fields_of};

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
    table: Option<Table<G>>,
    /// How the last trade in which this side made an offer ended.
    ended: Option<Ended>,
    /// What has yet to be received. No trade opens meanwhile.
    owed: Option<Owed<G>>,
    /// How many offers this side has ever made, so that a number names one offer for good.
    offers: u64,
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
        let offer = |Offer { number, goods }| Offer { number, goods: convert(goods) };
        let table =
            self.table.map(|Table { with, mine, theirs, confirmed, they_confirmed, paid }| Table {
                with,
                mine: mine.map(offer),
                theirs: theirs.map(offer),
                confirmed,
                they_confirmed,
                paid,
            });
        let owed = self.owed.map(|Owed { goods, bought }| Owed {
            goods: convert(goods),
            bought: bought.map(|(with, paid)| (with, convert(paid))),
        });
        Trade { table, ended: self.ended, owed, offers: self.offers }
    }

    fn table_with(&mut self, partner: EntityId) -> Option<&mut Table<G>> {
        self.table.as_mut().filter(|table| table.with == partner)
    }

    /// Clears the table, and returns it.
    fn end(&mut self, how: Ending, cause: Option<Cause>) -> Option<Table<G>> {
        let table = self.table.take()?;
        if let Some(mine) = &table.mine {
            self.ended = Some(Ended { with: table.with, offer: mine.number, how, cause });
        }
        Some(table)
    }
}

/// A trade that is open.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Table<G> {
    with: EntityId,
    /// `None` while this side has only been invited.
    mine: Option<Offer<G>>,
    theirs: Option<Offer<G>>,
    confirmed: bool,
    they_confirmed: bool,
    /// This side has paid, and waits to hear whether the other has.
    paid: bool,
}

impl<G> Table<G> {
    fn offers(&self) -> Option<(&Offer<G>, &Offer<G>)> {
        self.mine.as_ref().zip(self.theirs.as_ref())
    }

    fn terms(&self) -> Option<Terms> {
        self.offers().map(|(mine, theirs)| Terms(mine.number, theirs.number))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Offer<G> {
    number: u64,
    goods: G,
}

/// The numbers of one side's offer and of the other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Terms(u64, u64);

impl Terms {
    fn for_the_other_side(self) -> Terms {
        Terms(self.1, self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ended {
    with: EntityId,
    /// The number of this side's last offer in it.
    offer: u64,
    how: Ending,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cause: Option<Cause>,
}

/// Why a trade was cancelled, unless this side did it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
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
enum Ending {
    Done,
    Cancelled,
    /// Both had confirmed, but one side could not go through with it.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Owed<G> {
    goods: G,
    /// From whom, and for what; `None` if these are this side's own goods, coming back.
    bought: Option<(EntityId, G)>,
}

/// What the two sides send each other and themselves. What is paid never travels in one: it is
/// always in one side's state, where a migration can reach it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note<G> {
    Offer(Offer<G>),
    Confirm(Terms),
    Close(Ending),
    Cancel(Cause),
    /// A timer, for as long as there is a table or something is owed.
    Beat,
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

/// Handles a note for an entity whose type has been erased.
pub(crate) type Hear = fn(&mut dyn Any, &Raw, bool, &mut Turn) -> Outcome;

pub(crate) fn hear<T: Trader>(
    entity: &mut dyn Any,
    note: &Raw,
    returned: bool,
    turn: &mut Turn,
) -> Outcome {
    let trader: &mut T = entity.downcast_mut().expect("a kind has one type");
    let from = turn.sender.unwrap_or(turn.id);
    match (pack::decode_whole(note.bytes()), returned) {
        (Ok(Note::Settle(_)), true) => settling::take_back(trader.trade_mut(), from, turn),
        (Ok(Note::Pay), true) => haggling::fail(trader.trade_mut(), turn),
        (Ok(Note::Settled), true) => {}
        (_, true) => haggling::lose(trader.trade_mut(), from, turn),
        (Err(error), false) => return Err(format!("it trades other goods: {error}").into()),
        (Ok(note), false) => match note {
            Note::Offer(offer) => haggling::hear_offer(trader, from, offer, turn)?,
            Note::Confirm(terms) => haggling::hear_confirm(trader.trade_mut(), from, terms, turn),
            Note::Close(how) => haggling::hear_close(trader.trade_mut(), from, how, None),
            Note::Cancel(cause) => {
                haggling::hear_close(trader.trade_mut(), from, Ending::Cancelled, Some(cause));
            }
            Note::Beat => haggling::beat(trader.trade_mut(), turn),
            Note::Probe => _ = trader.trade_mut().table_with(from).ok_or("there is no trade")?,
            Note::Pay => settling::pay_first(trader, turn)?,
            Note::Settle(terms) => settling::pay_second(trader, from, terms, turn)?,
            Note::Settled => settling::conclude(trader.trade_mut(), from, turn),
            Note::Collect => settling::collect(trader, turn)?,
        },
    }
    Ok(())
}

/// Whether `T` keeps its [`Trade`] in a saved field. Otherwise a crash could lose what was paid.
pub(crate) fn is_saved<T: Trader>() -> bool {
    let mut changed = T::default();
    changed.trade_mut().offers += 1;
    let (before, after) = (fields_of(T::default()), fields_of(changed));
    T::FIELDS.iter().enumerate().any(|(index, field)| field.saved && before[index] != after[index])
}

/// Who wants to know, if a message only asks whether the other side of a trade is still there.
pub(crate) fn prober(envelope: &Envelope) -> Option<EntityId> {
    let is_probe =
        envelope.topic == Topic::Trade && matches!(envelope.mail.decode(), Ok(Note::<()>::Probe));
    is_probe.then_some(if envelope.leg == MailStage::Returning {
        envelope.to
    } else {
        envelope.from
    })
}
