//! What a game implements to let a kind trade, and the steps that a trader takes.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zonecast_protocol::saved::{MailStage, Topic};
use zonecast_protocol::{EntityId, pack};

use super::negotiation::pay_if_agreed;
use super::state::{Terms, Trade, TradeCause, TradeMessage, TradeOffer};
use crate::game::{Context, Entity};
use crate::handler::HandlerRun;
use crate::rules::{Outcome, copy_of, refuse};

/// A kind that can trade. List it with `Game::trader`, and pass its players' [`TradeStep`]s to
/// [`Trader::trade`]. The engine does the rest.
///
/// Each side makes an offer, and confirms the other's. Changing an offer withdraws both
/// confirmations. Nothing is taken until both have confirmed, and then either both pay and receive,
/// or neither does. A trade is cancelled within a few seconds of either side going offline.
///
/// ```
/// # use zonecast::*;
/// #[derive(State, Default)]
/// struct Player {
///     #[state(owner)]
///     gold: u32,
///     #[state(owner)]
///     trade: Trade<u32>,
/// }
/// # impl Entity for Player { type Mail = (); }
///
/// impl Trader for Player {
///     type Goods = u32;
///
///     fn trade_mut(&mut self) -> &mut Trade<u32> {
///         &mut self.trade
///     }
///
///     fn pay(&mut self, gold: &u32) -> Outcome {
///         self.gold = self.gold.checked_sub(*gold).ok_or("too poor")?;
///         Ok(())
///     }
///
///     fn receive(&mut self, gold: u32) -> Outcome {
///         self.gold = self.gold.checked_add(gold).ok_or("too rich")?;
///         Ok(())
///     }
///
///     // It agrees to anything.
///     fn on_offer(&mut self, to: EntityId, ctx: &mut Context<()>) -> Outcome {
///         let (offer, _) = self.trade.their_offer().ok_or("there is no offer")?;
///         self.trade(TradeStep::Offer { to, goods: 1 }, ctx)?;
///         self.trade(TradeStep::Confirm { offer }, ctx)
///     }
/// }
/// ```
pub trait Trader: Entity {
    /// What one side puts on the table, such as some gold and a list of items; under 8 KiB.
    type Goods: Clone + Serialize + DeserializeOwned;

    /// The field that holds this entity's [`Trade`]. Mark it `#[state(owner)]`, for its player to
    /// see.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player { gold: u32, trade: Trade<u32> }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Trader for Player { type Goods = u32;
    /// # fn pay(&mut self, _: &u32) -> Outcome { Ok(()) }
    /// # fn receive(&mut self, _: u32) -> Outcome { Ok(()) }
    /// fn trade_mut(&mut self) -> &mut Trade<u32> {
    ///     &mut self.trade
    /// }
    /// # }
    /// ```
    fn trade_mut(&mut self) -> &mut Trade<Self::Goods>;

    /// Takes `goods` away, or refuses if they are not all there. A client chose them, so check
    /// them.
    ///
    /// This and `receive` are also tried on a copy, to refuse early what could not be done.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player { gold: u32, trade: Trade<u32> }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Trader for Player { type Goods = u32;
    /// # fn trade_mut(&mut self) -> &mut Trade<u32> { &mut self.trade }
    /// # fn receive(&mut self, _: u32) -> Outcome { Ok(()) }
    /// fn pay(&mut self, gold: &u32) -> Outcome {
    ///     self.gold = self.gold.checked_sub(*gold).ok_or("too poor")?;
    ///     Ok(())
    /// }
    /// # }
    /// # assert_eq!(Player::default().pay(&1), refuse("too poor"));
    /// ```
    fn pay(&mut self, goods: &Self::Goods) -> Outcome;

    /// Adds `goods`, or refuses if there is no room. If room runs out in the moment between paying
    /// and receiving, the goods wait in the [`Trade`] and this is tried again every two seconds.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player { gold: u32, trade: Trade<u32> }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Trader for Player { type Goods = u32;
    /// # fn trade_mut(&mut self) -> &mut Trade<u32> { &mut self.trade }
    /// # fn pay(&mut self, _: &u32) -> Outcome { Ok(()) }
    /// fn receive(&mut self, gold: u32) -> Outcome {
    ///     self.gold = self.gold.checked_add(gold).ok_or("too rich")?;
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn receive(&mut self, goods: Self::Goods) -> Outcome;

    /// Whether to let `from` open a trade with this entity.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player { gold: u32, trade: Trade<u32> }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Trader for Player { type Goods = u32;
    /// # fn trade_mut(&mut self) -> &mut Trade<u32> { &mut self.trade }
    /// # fn pay(&mut self, _: &u32) -> Outcome { Ok(()) }
    /// # fn receive(&mut self, _: u32) -> Outcome { Ok(()) }
    /// fn welcomes(&self, from: EntityId, ctx: &Context<()>) -> bool {
    ///     ctx.find(from).is_some_and(|other| ctx.distance_to(other.position) <= metres(10))
    /// }
    /// # }
    /// ```
    fn welcomes(&self, _from: EntityId, _ctx: &Context<Self::Mail>) -> bool {
        true
    }

    /// Runs when the other side makes or changes its offer. An NPC answers here, with
    /// [`Trader::trade`] and [`Trade::their_offer`]. Refusing ends the trade.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Trapper { trade: Trade<Vec<String>> }
    /// # impl Entity for Trapper { type Mail = (); }
    /// # impl Trader for Trapper { type Goods = Vec<String>;
    /// # fn trade_mut(&mut self) -> &mut Trade<Vec<String>> { &mut self.trade }
    /// # fn pay(&mut self, _: &Vec<String>) -> Outcome { Ok(()) }
    /// # fn receive(&mut self, _: Vec<String>) -> Outcome { Ok(()) }
    /// // A trapper gives an arrow for each pelt.
    /// fn on_offer(&mut self, to: EntityId, ctx: &mut Context<()>) -> Outcome {
    ///     let (offer, items) = self.trade.their_offer().ok_or("there is no offer")?;
    ///     let pelts = items.iter().filter(|item| *item == "pelt").count();
    ///     self.trade(TradeStep::Offer { to, goods: vec!["arrow".into(); pelts] }, ctx)?;
    ///     self.trade(TradeStep::Confirm { offer }, ctx)
    /// }
    /// # }
    /// ```
    fn on_offer(&mut self, _from: EntityId, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// Runs once on each side of a finished trade, together with its `receive`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Event { Receipt { with: EntityId, paid: u32, got: u32 } }
    /// # #[derive(State, Default)] struct Player { gold: u32, trade: Trade<u32> }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Trader for Player { type Goods = u32;
    /// # fn trade_mut(&mut self) -> &mut Trade<u32> { &mut self.trade }
    /// # fn pay(&mut self, _: &u32) -> Outcome { Ok(()) }
    /// # fn receive(&mut self, _: u32) -> Outcome { Ok(()) }
    /// fn on_traded(&mut self, with: EntityId, &paid: &u32, &got: &u32, ctx: &mut Context<()>) {
    ///     ctx.emit(Audience::Player(ctx.id()), Event::Receipt { with, paid, got });
    /// }
    /// # }
    /// ```
    fn on_traded(
        &mut self,
        _with: EntityId,
        _paid: &Self::Goods,
        _received: &Self::Goods,
        _ctx: &mut Context<Self::Mail>,
    ) {
    }

    /// Takes a step in a trade. Pass its refusal on, so that the handler is undone.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn on_death<T: Trader>(player: &mut T, ctx: &mut Context<T::Mail>) -> Outcome {
    /// player.trade(TradeStep::Cancel, ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    /// If the game does not list this kind with `Game::trader`.
    fn trade(&mut self, step: TradeStep<Self::Goods>, ctx: &mut Context<Self::Mail>) -> Outcome {
        let listed = ctx.run.view.rules.kind(ctx.run.kind).is_trader;
        assert!(listed, "the game does not list `{}` with `Game::trader`", Self::KIND);
        take_step(self, step, ctx.run)
    }
}

/// What a player does in a trade. Make it the contents of a command.
///
/// ```
/// # use zonecast::*;
/// #[zonecast::data]
/// enum Command {
///     Trade(TradeStep<u32>),
/// }
/// # fn on_command<T>(player: &mut T, command: Command, ctx: &mut Context<T::Mail>) -> Outcome
/// # where T: Trader<Goods = u32> {
/// match command {
///     Command::Trade(step) => player.trade(step, ctx),
/// }
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TradeStep<G> {
    /// Opens a trade, answers an invitation, or replaces an earlier offer.
    Offer {
        /// The other side.
        to: EntityId,
        /// What this side would give. It may be nothing.
        goods: G,
    },
    /// Agrees to the exchange. It is refused if the other side has changed its offer meanwhile.
    Confirm {
        /// The `number` of the other side's offer, as the player saw it.
        offer: u64,
    },
    /// Leaves the trade, or declines an invitation.
    Cancel,
}

/// One side of a trade, whether its rules are a [`Trader`]'s or a script's. Each method is that trait's.
pub(crate) trait Party {
    type Goods: Clone + Serialize + DeserializeOwned;

    fn trade_mut(&mut self) -> &mut Trade<Self::Goods>;
    /// One on which to try a payment.
    fn copy(&self) -> Self;
    fn pay(&mut self, goods: &Self::Goods) -> Outcome;
    fn receive(&mut self, goods: Self::Goods) -> Outcome;
    fn welcomes(&self, from: EntityId, run: &mut HandlerRun) -> bool;
    fn on_offer(&mut self, from: EntityId, run: &mut HandlerRun) -> Outcome;
    fn on_traded(
        &mut self,
        with: EntityId,
        paid: &Self::Goods,
        received: &Self::Goods,
        run: &mut HandlerRun,
    ) -> Outcome;
}

impl<T: Trader> Party for T {
    type Goods = T::Goods;

    fn trade_mut(&mut self) -> &mut Trade<<T as Trader>::Goods> {
        Trader::trade_mut(self)
    }

    fn copy(&self) -> T {
        copy_of(self)
    }

    fn pay(&mut self, goods: &T::Goods) -> Outcome {
        Trader::pay(self, goods)
    }

    fn receive(&mut self, goods: T::Goods) -> Outcome {
        Trader::receive(self, goods)
    }

    fn welcomes(&self, from: EntityId, run: &mut HandlerRun) -> bool {
        Trader::welcomes(self, from, &Context::new(run))
    }

    fn on_offer(&mut self, from: EntityId, run: &mut HandlerRun) -> Outcome {
        Trader::on_offer(self, from, &mut Context::new(run))
    }

    fn on_traded(
        &mut self,
        with: EntityId,
        paid: &T::Goods,
        received: &T::Goods,
        run: &mut HandlerRun,
    ) -> Outcome {
        Trader::on_traded(self, with, paid, received, &mut Context::new(run));
        Ok(())
    }
}

/// Both offers have to fit the one field that a player is sent.
const MAX_GOODS_BYTES: usize = 8 * 1024 - 256;

pub(crate) fn take_step<T: Party>(
    trader: &mut T,
    step: TradeStep<T::Goods>,
    run: &mut HandlerRun,
) -> Outcome {
    if trader.trade_mut().table.as_ref().is_some_and(|table| table.paid) {
        return refuse("the trade is already being carried out");
    }
    match step {
        TradeStep::Offer { to, goods } => offer(trader, to, goods, run),
        TradeStep::Confirm { offer } => confirm(trader, offer, run),
        TradeStep::Cancel => {
            let trade = trader.trade_mut();
            let theirs = if trade.has_offered() { TradeCause::Left } else { TradeCause::Declined };
            trade.cancel(None, theirs, run);
            Ok(())
        }
    }
}

fn offer<T: Party>(trader: &mut T, to: EntityId, goods: T::Goods, run: &mut HandlerRun) -> Outcome {
    let bytes = pack::encode(&goods).len();
    if bytes > MAX_GOODS_BYTES {
        return refuse(format!("the offer has {bytes} bytes, over the limit of {MAX_GOODS_BYTES}"));
    }
    if to == run.id {
        return refuse("a trade takes two");
    }
    trader.copy().pay(&goods)?;
    let trade = trader.trade_mut();
    trade.offers += 1;
    let offer = TradeOffer { number: trade.offers, goods };
    run.send_mail(to, MailStage::Prompt, Topic::Trade, &TradeMessage::Offer(offer.clone()));
    trade.open_table(to, run)?.mine = Some(offer);
    Ok(())
}

fn confirm<T: Party>(trader: &mut T, seen: u64, run: &mut HandlerRun) -> Outcome {
    let mut copy = trader.copy();
    let table = trader.trade_mut().table.as_mut().ok_or("there is no trade to confirm")?;
    let (mine, theirs) = table.offers().ok_or("both sides have to make an offer first")?;
    if theirs.number != seen {
        return refuse("the other side has changed its offer");
    }
    copy.pay(&mine.goods)?;
    copy.receive(theirs.goods.clone())?;
    let terms = Terms(theirs.number, mine.number);
    TradeMessage::Confirm(terms).send(table.with, MailStage::Prompt, run);
    table.confirmed = true;
    pay_if_agreed(table, run);
    Ok(())
}
