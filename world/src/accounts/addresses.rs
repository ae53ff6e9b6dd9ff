//! Where recent logins came from, so that a ban can name the address of a player who has left. It is never saved.

use std::net::IpAddr;

use rustc_hash::FxHashMap;
use zonecast_protocol::account::TokenHash;

/// At least this many characters are remembered, and at most twice as many.
const REMEMBERED: usize = 50_000;

#[derive(Debug, Default)]
pub(crate) struct RecentAddresses {
    newer: FxHashMap<TokenHash, IpAddr>,
    older: FxHashMap<TokenHash, IpAddr>,
}

impl RecentAddresses {
    pub fn note(&mut self, key: TokenHash, address: IpAddr) {
        if self.newer.len() == REMEMBERED {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(key, address);
    }

    pub fn get(&self, key: &TokenHash) -> Option<IpAddr> {
        self.newer.get(key).or_else(|| self.older.get(key)).copied()
    }
}
