//! Works out what each bot should own, going only by what the bots were told had happened.

use std::collections::{BTreeMap, BTreeSet};

use zonecast::EntityId;

use super::view::TradeOffer;
use crate::items::{Goods, Item};

/// One item for one gold. Each side is named with the number of its offer, so no two are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sale {
    buyer: (EntityId, u64),
    seller: (EntityId, u64),
    item: Item,
}

impl Sale {
    /// The sale that two offers make, if they make one.
    pub fn between(one: (EntityId, &TradeOffer), other: (EntityId, &TradeOffer)) -> Option<Sale> {
        [(one, other), (other, one)].into_iter().find_map(|((buyer, bid), (seller, lot))| {
            let (buyer, seller) = ((buyer, bid.number), (seller, lot.number));
            match (bid.goods.gold, &bid.goods.items[..], lot.goods.gold, &lot.goods.items[..]) {
                (1, [], 0, &[item]) => Some(Sale { buyer, seller, item }),
                _ => None,
            }
        })
    }
}

#[derive(Default)]
struct Balance {
    gold: i64,
    items: BTreeMap<Item, i64>,
}

/// How what a bot owns differs from its account.
#[derive(Debug, PartialEq, Eq)]
pub struct Audit {
    pub lost: u64,
    pub surplus: u64,
    pub lost_items: u64,
}

#[derive(Default)]
pub struct Ledger {
    accounts: BTreeMap<EntityId, Balance>,
    /// The sales of which only one side has been told so far.
    seen_by_one_side: BTreeSet<Sale>,
    closed: usize,
}

impl Ledger {
    pub fn open(&mut self, id: EntityId, goods: &Goods) {
        let mut account = Balance { gold: goods.gold.into(), ..Balance::default() };
        goods.items.iter().for_each(|&item| *account.items.entry(item).or_default() += 1);
        self.accounts.insert(id, account);
    }

    pub fn knows(&self, id: EntityId) -> bool {
        self.accounts.contains_key(&id)
    }

    fn account(&mut self, id: EntityId) -> &mut Balance {
        self.accounts.get_mut(&id).expect("bots deal only with bots")
    }

    pub fn gift(&mut self, from: EntityId, to: EntityId) {
        self.account(from).gold -= 1;
        self.account(to).gold += 1;
    }

    /// Enters a sale for both sides as soon as either is told of it. Returns whether it was new.
    pub fn sale(&mut self, sale: Sale) -> bool {
        if self.seen_by_one_side.remove(&sale) {
            return false;
        }
        self.seen_by_one_side.insert(sale);
        self.gift(sale.buyer.0, sale.seller.0);
        *self.account(sale.buyer.0).items.entry(sale.item).or_default() += 1;
        *self.account(sale.seller.0).items.entry(sale.item).or_default() -= 1;
        true
    }

    /// One more bot has nothing left to enter.
    pub fn close(&mut self) {
        self.closed += 1;
    }

    pub fn is_closed(&self) -> bool {
        self.closed == self.accounts.len()
    }

    pub fn audit(&self, id: EntityId, owned: &Goods) -> Audit {
        let (account, gold) = (&self.accounts[&id], i64::from(owned.gold));
        let excess = |of: i64, over: i64| (of - over).max(0) as u64;
        let held = |kind| owned.items.iter().filter(|&&item| item == kind).count() as i64;
        Audit {
            lost: excess(account.gold, gold),
            surplus: excess(gold, account.gold),
            lost_items: account.items.iter().map(|(&kind, &due)| excess(due, held(kind))).sum(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sale_counts_once_and_is_missed_if_it_is_undone() {
        let (ada, bo) = (EntityId(1), EntityId(2));
        let (gold, fang) =
            (Goods { gold: 1, items: vec![] }, Goods { gold: 0, items: vec![Item::Fang] });
        let mut ledger = Ledger::default();
        ledger.open(ada, &gold);
        ledger.open(bo, &fang);
        let bid = (ada, &TradeOffer { number: 4, goods: gold.clone() });
        let lot = (bo, &TradeOffer { number: 9, goods: fang.clone() });
        assert!(ledger.sale(Sale::between(bid, lot).unwrap()));
        assert!(!ledger.sale(Sale::between(lot, bid).unwrap()));

        assert_eq!(ledger.audit(ada, &fang), Audit { lost: 0, surplus: 0, lost_items: 0 });
        assert_eq!(ledger.audit(bo, &gold), Audit { lost: 0, surplus: 0, lost_items: 0 });
        assert_eq!(ledger.audit(ada, &gold), Audit { lost: 0, surplus: 1, lost_items: 1 });
        assert_eq!(ledger.audit(bo, &fang), Audit { lost: 1, surplus: 0, lost_items: 0 });
    }
}
