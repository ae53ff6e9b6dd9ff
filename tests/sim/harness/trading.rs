//! Trades, as a client sees and makes them.

use std::collections::BTreeSet;

use serde::Deserialize;
use zonecast::{EntityId, TradeStep};

use super::{Sim, Who};
use crate::game::{Act, Goods};

#[derive(Debug, Default, Deserialize)]
pub struct Window {
    pub table: Option<OpenTrade>,
    pub ended: Option<Ended>,
    pub owed: Option<serde::de::IgnoredAny>,
}

#[derive(Debug, Deserialize)]
pub struct OpenTrade {
    pub with: EntityId,
    pub mine: Option<TradeOffer>,
    pub theirs: Option<TradeOffer>,
    pub confirmed: bool,
    pub they_confirmed: bool,
}

#[derive(Debug, Deserialize)]
pub struct TradeOffer {
    pub number: u64,
    pub goods: Goods,
}

#[derive(Debug, Deserialize)]
pub struct Ended {
    pub how: String,
    pub cause: Option<String>,
}

impl Act {
    pub fn offer(to: EntityId, gold: u32, items: impl IntoIterator<Item = u64>) -> Act {
        Act::Trade(TradeStep::Offer {
            to,
            goods: Goods { gold, items: items.into_iter().collect() },
        })
    }
}

impl Sim {
    /// Empty while the client is not playing.
    pub fn window(&self, who: Who) -> Window {
        self[who].me().map(|me| me.get("trade").unwrap()).unwrap_or_default()
    }

    pub fn items(&self, who: Who) -> BTreeSet<u64> {
        self[who].me().map(|me| me.get("items").unwrap()).unwrap_or_default()
    }

    /// The step that confirms the offer which a client is shown.
    pub fn confirmation(&self, who: Who) -> Option<Act> {
        Some(Act::Trade(TradeStep::Confirm { offer: self.window(who).table?.theirs?.number }))
    }
}
