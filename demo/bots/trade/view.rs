//! What a client is told of its own gold, bag and trade.

use zonecast::EntityId;
use zonecast::client::{Entity, Error};

use crate::items::Goods;

pub struct OwnState {
    pub id: EntityId,
    pub goods: Goods,
    pub trade: Trade,
}

impl OwnState {
    pub fn of(me: &Entity) -> Result<OwnState, Error> {
        let missing = |field| Error::Decode(format!("the character has no readable `{field}`"));
        let gold = me.get("gold").ok_or_else(|| missing("gold"))?;
        let items = me.get("bag").ok_or_else(|| missing("bag"))?;
        let trade = me.get("trade").ok_or_else(|| missing("trade"))?;
        Ok(OwnState { id: me.id(), goods: Goods { gold, items }, trade })
    }
}

#[zonecast::data]
pub struct Trade {
    pub table: Option<OpenTrade>,
    pub ended: Option<Ended>,
    pub owed: Option<OwedGoods>,
}

#[zonecast::data]
pub struct OpenTrade {
    pub with: EntityId,
    pub mine: Option<TradeOffer>,
    pub theirs: Option<TradeOffer>,
    pub confirmed: bool,
}

#[zonecast::data]
pub struct TradeOffer {
    pub number: u64,
    pub goods: Goods,
}

#[zonecast::data]
pub struct Ended {
    pub with: EntityId,
    pub offer: u64,
    pub how: TradeEnding,
}

#[zonecast::data]
pub enum TradeEnding {
    Done,
    Cancelled,
    Failed,
}

#[zonecast::data]
pub struct OwedGoods {
    pub goods: Goods,
}
