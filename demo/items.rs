//! What characters carry and trade.

use zonecast::{Outcome, refuse};

/// How many items a bag holds. Each takes one slot.
pub const BAG_SLOTS: usize = 12;

#[zonecast::data]
#[derive(Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    #[default]
    Potion,
    Apple,
    Fang,
    Crystal,
}

impl Item {
    /// The health that using it restores, if it can be used.
    pub fn healing(self) -> Option<u16> {
        match self {
            Item::Potion => Some(50),
            Item::Apple => Some(15),
            Item::Fang | Item::Crystal => None,
        }
    }
}

/// What one side of a trade gives.
#[zonecast::data]
#[derive(Default)]
pub struct Goods {
    pub gold: u32,
    pub items: Vec<Item>,
}

/// Items in order of kind. A refusal may leave it half changed, and the engine undoes that.
#[zonecast::data]
#[derive(Default)]
pub struct Bag(Vec<Item>);

impl Bag {
    pub fn of_a_newcomer() -> Bag {
        Bag(vec![Item::Potion, Item::Potion, Item::Apple, Item::Apple, Item::Crystal])
    }

    pub fn put(&mut self, item: Item) -> Outcome {
        if self.0.len() >= BAG_SLOTS {
            return refuse(format!("Your bag holds only {BAG_SLOTS} items"));
        }
        self.0.insert(self.0.partition_point(|&held| held <= item), item);
        Ok(())
    }

    pub fn take(&mut self, item: Item) -> Outcome {
        let slot = self.0.iter().position(|&held| held == item);
        self.0.remove(slot.ok_or("That is not in your bag")?);
        Ok(())
    }
}
