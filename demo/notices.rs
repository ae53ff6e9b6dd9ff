//! What has happened to a player's gold and goods. Unlike an event, a notice is saved until the page
//! says that it has shown it, so it also reaches a player who was away.

use zonecast::EntityId;

use crate::items::Goods;

const MOST: usize = 20;

#[zonecast::data]
pub enum Notice {
    Gift {
        from: String,
        gold: u32,
    },
    /// A gift found nobody to take it.
    Returned {
        gold: u32,
    },
    Traded {
        with: EntityId,
        gave: Goods,
        got: Goods,
    },
    Won {
        gold: u32,
    },
    Lost {
        gold: u32,
    },
    /// A stake has come back.
    Refunded {
        gold: u32,
    },
}

#[zonecast::data]
#[derive(Default)]
pub struct Notices {
    /// The number of the newest.
    count: u64,
    unread: Vec<(u64, Notice)>,
}

impl Notices {
    pub fn add(&mut self, notice: Notice) {
        self.count += 1;
        self.unread.push((self.count, notice));
        if self.unread.len() > MOST {
            // Anyone can send gifts, so those make way first.
            let gift = self.unread.iter().position(|(_, it)| matches!(it, Notice::Gift { .. }));
            self.unread.remove(gift.unwrap_or(0));
        }
    }

    pub fn read(&mut self, through: u64) {
        self.unread.retain(|&(number, _)| number > through);
    }
}
