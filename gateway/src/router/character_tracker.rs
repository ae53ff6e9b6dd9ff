//! Tracks which world has a session's character, and puts its updates in order. Each move to
//! another world starts a new hop. Worlds have links of their own, so a later hop's updates can
//! arrive first.

use std::collections::VecDeque;

use zonecast_protocol::changes::Private;
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::{Tick, ZoneKey};

/// Where an update came from.
#[derive(Clone, Copy)]
pub(super) struct UpdateSource {
    pub node: ClusterNodeId,
    pub tick: Tick,
}

/// A character's time in one world.
struct Hop {
    node: ClusterNodeId,
    /// `None` until the end of its first tick.
    hop: Option<u64>,
    is_over: bool,
    buffered: VecDeque<(Tick, Private)>,
}

/// The latest that is known of a character's place.
#[derive(Clone, Copy)]
struct CharacterLocation {
    hop: u64,
    /// `None` in transit.
    world: Option<ClusterNodeId>,
    zone: ZoneKey,
}

#[derive(Default)]
pub(super) struct CharacterTracker {
    /// Those that have not been delivered to their end.
    hops: Vec<Hop>,
    /// The hop whose turn it is.
    delivering: u64,
    location: Option<CharacterLocation>,
}

impl CharacterTracker {
    /// The world that has the character, unless it is in transit or has yet to be found.
    pub fn world(&self) -> Option<ClusterNodeId> {
        self.location?.world
    }

    /// The zone that it is in, or on its way to.
    pub fn zone(&self) -> Option<ZoneKey> {
        Some(self.location?.zone)
    }

    /// The latest on which it has been located.
    fn hop(&self) -> u64 {
        self.location.map_or(0, |it| it.hop)
    }

    /// Whether it is in a world, and no earlier one has more to send.
    pub fn is_settled(&self) -> bool {
        self.world().is_some() && self.hop() == self.delivering
    }

    /// Whether this world has more to send.
    pub fn depends_on(&self, node: ClusterNodeId) -> bool {
        self.hops.iter().any(|entry| entry.node == node && !entry.is_over)
    }

    /// The tick of a world's newest buffered update that has to wait for the disk.
    pub fn newest_for_disk(&self, node: ClusterNodeId) -> Option<Tick> {
        let buffered = self.hops.iter().filter(|it| it.node == node).flat_map(|it| &it.buffered);
        buffered.filter(|(_, update)| update.waits_for_disk()).map(|&(tick, _)| tick).max()
    }

    /// Whether two worlds have had the character on one hop. The first has lost its lease, and all that it did.
    pub fn has_repeated_hop(&self) -> bool {
        let hops = || self.hops.iter().filter_map(|entry| entry.hop);
        hops().any(|hop| hop < self.delivering || hops().filter(|&it| it == hop).count() > 1)
    }

    pub fn buffered(&self) -> usize {
        self.hops.iter().map(|entry| entry.buffered.len()).sum()
    }

    /// Takes a world's update. If that puts the character on a new hop, returns how many of its
    /// requests have been taken.
    pub fn receive(&mut self, node: ClusterNodeId, tick: Tick, update: Private) -> Option<u64> {
        let open = self.hops.iter().position(|entry| entry.node == node && !entry.is_over);
        let index = open.unwrap_or_else(|| {
            self.hops.push(Hop { node, hop: None, is_over: false, buffered: VecDeque::new() });
            self.hops.len() - 1
        });
        let (entry, latest) = (&mut self.hops[index], self.location.map(|it| it.hop));
        let mut arrival = None;
        match update {
            // The answer to an account request is all that there is of its session.
            Private::Attached { .. } | Private::Profile { .. } => entry.hop = Some(0),
            Private::Located { zone, hop, taken } => {
                entry.hop = Some(hop);
                if entry.hop >= latest {
                    self.location = Some(CharacterLocation { hop, world: Some(node), zone });
                }
                arrival = (entry.hop > latest).then_some(taken);
            }
            Private::HandedOff(zone) => {
                entry.is_over = true;
                if let Some(hop) = entry.hop.filter(|_| entry.hop >= latest) {
                    self.location = Some(CharacterLocation { hop, world: None, zone });
                }
            }
            _ => {}
        }
        entry.buffered.push_back((tick, update));
        arrival
    }

    /// The next update, unless something earlier has yet to come.
    pub fn next(&mut self) -> Option<(UpdateSource, Private)> {
        let hop = self.delivering;
        let index = self.hops.iter().position(|entry| entry.hop == Some(hop))?;
        let entry = &mut self.hops[index];
        let (node, (tick, update)) = (entry.node, entry.buffered.pop_front()?);
        if let Private::HandedOff(_) = update {
            self.hops.remove(index);
            self.delivering += 1;
        }
        Some((UpdateSource { node, tick }, update))
    }
}
