//! A simulated store. A commit takes time, and one that a crash interrupts may or may not survive.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};

use zonecast::EntityId;
use zonecast_persistence::Image;

use crate::game::Receipt;

#[derive(Clone, Default)]
pub struct Disk(pub Image);

impl Deref for Disk {
    type Target = Image;

    fn deref(&self) -> &Image {
        &self.0
    }
}

impl DerefMut for Disk {
    fn deref_mut(&mut self) -> &mut Image {
        &mut self.0
    }
}

#[derive(Debug, Default, serde::Deserialize)]
#[serde(default)]
pub struct Purse {
    pub gold: u32,
    pub items: BTreeSet<u64>,
    pub receipts: Vec<Receipt>,
}

impl Disk {
    pub fn purse(&self, id: EntityId) -> Purse {
        self.entities[&id].state.decode().unwrap()
    }

    pub fn gold(&self, id: EntityId) -> u32 {
        self.purse(id).gold
    }

    pub fn owners_of(&self, item: u64) -> Vec<EntityId> {
        self.entities.keys().copied().filter(|&id| self.purse(id).items.contains(&item)).collect()
    }
}
