//! `bots --scenario trade`: walkers who give each other gold and buy each other's items, one gold at
//! a time. At the end, each compares what it owns with everything that the bots were told.

mod ledger;
mod view;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use zonecast::client::{Entity, Error, Event, Status};
use zonecast::{Bot, EntityId, IVec2, TradeStep};

use self::ledger::{Ledger, Sale};
use self::view::{OpenTrade, OwnState, TradeEnding};
use crate::entities::player::TRADE_RANGE;
use crate::items::Goods;
use crate::messages::Command;

/// Bots start nothing for this long before they leave.
const CLOSING: Duration = Duration::from_secs(1);
/// How long after the end a bot may take to settle. It has to outlast a restart and a back-off.
const OVERTIME: Duration = Duration::from_secs(30);
/// How long a bot waits for a partner before it cancels.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL_EVERY: Duration = Duration::from_millis(25);
const FIGURES: [&str; 6] =
    ["acknowledged", "gifts", "trades", "border_trades", "border_crossings", "refused"];

/// The scenario, with one ledger for all the bots of the process.
pub fn scenario() -> impl AsyncFn(&mut Bot) -> Result<(), Error> {
    let ledger = RefCell::new(Ledger::default());
    async move |bot: &mut Bot| {
        bot.allow_overtime(OVERTIME);
        FIGURES.into_iter().for_each(|name| bot.count(name, 0));
        let view = own_state(bot).await?;
        ledger.borrow_mut().open(view.id, &view.goods);
        let mut merchant = Merchant { bot, ledger: &ledger, zone: None, agreed: None };
        merchant.deal().await?;
        merchant.settle().await
    }
}

/// The bot's own state, once it is playing.
async fn own_state(bot: &mut Bot) -> Result<OwnState, Error> {
    loop {
        match bot.me().filter(|_| bot.status() == Status::Playing) {
            Some(me) => return OwnState::of(me),
            None => bot.wander(POLL_EVERY).await?,
        }
    }
}

struct Merchant<'a> {
    bot: &'a mut Bot,
    ledger: &'a RefCell<Ledger>,
    zone: Option<IVec2>,
    /// What it last confirmed, and the number of its own offer in that.
    agreed: Option<(u64, Sale)>,
}

impl Merchant<'_> {
    async fn deal(&mut self) -> Result<(), Error> {
        let (mut idle_at, mut starts_at) = (Instant::now(), Instant::now());
        while self.bot.time_left() > CLOSING {
            let view = self.observe().await?;
            match &view.trade.table {
                Some(table) if idle_at.elapsed() < PATIENCE => self.negotiate(&view, table).await?,
                Some(_) => _ = self.step(TradeStep::Cancel).await?,
                None => {
                    if Instant::now() >= starts_at {
                        self.approach().await?;
                        let rest = self.bot.random().range(200..=1_200) as u64;
                        starts_at = Instant::now() + Duration::from_millis(rest);
                    }
                    idle_at = Instant::now();
                }
            }
            self.walk().await?;
        }
        Ok(())
    }

    /// Gives a gold to another bot nearby, or offers one for any item.
    async fn approach(&mut self) -> Result<(), Error> {
        let Some(to) = self.neighbour() else { return Ok(()) };
        if self.bot.random().chance(50) {
            let goods = Goods { gold: 1, items: Vec::new() };
            self.step(TradeStep::Offer { to, goods }).await?;
        } else if self.call(Command::Give { to, gold: 1 }).await? {
            let from = own_state(self.bot).await?.id;
            self.ledger.borrow_mut().gift(from, to);
            self.bot.count("gifts", 1);
            self.bot.count("acknowledged", 1);
        }
        Ok(())
    }

    fn neighbour(&mut self) -> Option<EntityId> {
        let choice = self.bot.random().range(0..=i32::MAX) as usize;
        let here = self.bot.me()?.position().as_dvec3();
        let is_near = |other: &&Entity| {
            other.position().as_dvec3().distance(here) < f64::from(TRADE_RANGE) * 0.8
        };
        let mut near: Vec<_> = self.bot.entities().filter(is_near).map(Entity::id).collect();
        near.retain(|&id| self.ledger.borrow().knows(id));
        near.get(choice % near.len().max(1)).copied()
    }

    /// Takes the next step at an open table, and leaves one that is not an item for a gold.
    async fn negotiate(&mut self, view: &OwnState, table: &OpenTrade) -> Result<(), Error> {
        let Some(theirs) = table.theirs.as_ref().filter(|_| !table.confirmed) else {
            return Ok(());
        };
        let step = match &table.mine {
            _ if !self.ledger.borrow().knows(table.with) => None,
            None => {
                let items = &view.goods.items;
                let slot = self.bot.random().range(0..=items.len() as i32 - 1) as usize;
                items.get(slot).filter(|_| theirs.goods.gold == 1).map(|&item| TradeStep::Offer {
                    to: table.with,
                    goods: Goods { gold: 0, items: vec![item] },
                })
            }
            Some(mine) => Sale::between((view.id, mine), (table.with, theirs)).map(|sale| {
                self.agreed = Some((mine.number, sale));
                TradeStep::Confirm { offer: theirs.number }
            }),
        };
        let goes_on = match step {
            Some(step) => self.step(step).await?,
            None => false,
        };
        if !goes_on {
            self.step(TradeStep::Cancel).await?;
        }
        Ok(())
    }

    /// Looks at its state, and enters in the ledger a trade that it shows as done.
    async fn observe(&mut self) -> Result<OwnState, Error> {
        let view = own_state(self.bot).await?;
        if let Some(ended) = &view.trade.ended
            && let Some((_, sale)) = self.agreed.take_if(|(offer, _)| *offer == ended.offer)
            && matches!(ended.how, TradeEnding::Done)
            && self.ledger.borrow_mut().sale(sale)
        {
            let across = self.zone_of(ended.with).is_some_and(|zone| Some(zone) != self.zone);
            self.bot.count("trades", 1);
            self.bot.count("border_trades", across.into());
            self.bot.count("acknowledged", 1);
        }
        Ok(view)
    }

    /// Finishes its business, waits for the others to finish theirs, and checks its account.
    async fn settle(&mut self) -> Result<(), Error> {
        let closed_at = Instant::now();
        loop {
            self.step(TradeStep::Cancel).await?;
            let trade = self.observe().await?.trade;
            if trade.table.is_none() && trade.owed.is_none() {
                break;
            }
        }
        self.ledger.borrow_mut().close();
        while !self.ledger.borrow().is_closed() || closed_at.elapsed() < CLOSING {
            self.walk().await?;
        }
        // The last gift may still be on its way. It is delivered by the tick after the first of
        // these calls, and the reply to the second follows the fields that it changed.
        for _ in 0..2 {
            self.step(TradeStep::Cancel).await?;
        }
        let view = own_state(self.bot).await?;
        let audit = self.ledger.borrow().audit(view.id, &view.goods);
        self.bot.count_fault("lost", audit.lost);
        self.bot.count("surplus", audit.surplus);
        self.bot.count_fault("lost_items", audit.lost_items);
        Ok(())
    }

    async fn step(&mut self, step: TradeStep<Goods>) -> Result<bool, Error> {
        self.call(Command::Trade(step)).await
    }

    /// Walks until the reply, and says whether the game agreed. A call with no reply leaves the
    /// ledger in doubt, so it is an error.
    async fn call(&mut self, command: Command) -> Result<bool, Error> {
        let ticket = self.bot.call(&command);
        loop {
            match self.bot.poll_event() {
                Some(Event::Reply { ticket: answered, result }) if answered == ticket => {
                    let is_refused = matches!(result, Err(Error::Refused(_)));
                    self.bot.count("refused", is_refused.into());
                    return if is_refused { Ok(false) } else { result.map(|_| true) };
                }
                Some(_) => {}
                None => self.walk().await?,
            }
        }
    }

    async fn walk(&mut self) -> Result<(), Error> {
        self.bot.wander(POLL_EVERY).await?;
        // A restart can put a bot back over a border, which is no crossing.
        let me = self.bot.me().filter(|_| self.bot.status() == Status::Playing);
        let zone = me.and_then(|me| self.zone_of(me.id()));
        let before = std::mem::replace(&mut self.zone, zone);
        let has_crossed = before.zip(zone).is_some_and(|(before, now)| before != now);
        self.bot.count("border_crossings", has_crossed.into());
        Ok(())
    }

    fn zone_of(&self, id: EntityId) -> Option<IVec2> {
        Some(self.bot.entity(id)?.position().truncate() / self.bot.terrain()?.layout().zone_size)
    }
}
