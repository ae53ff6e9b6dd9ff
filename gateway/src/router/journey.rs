//! Where a session's character is, and its news in the order that it happened. Each world's part comes
//! on a link of its own, so a later part can come first.

use std::collections::VecDeque;

use zonecast_protocol::changes::Private;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::{Tick, ZoneKey};

/// Who said something, and when.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub node: NodeId,
    pub tick: Tick,
    pub hop: u64,
}

/// One stay in one world.
struct MailStage {
    node: NodeId,
    /// `None` until the end of its first tick.
    hop: Option<u64>,
    is_over: bool,
    untold: VecDeque<(Tick, Private)>,
}

/// The latest that is known of a character's place.
#[derive(Clone, Copy)]
struct Whereabouts {
    hop: u64,
    /// `None` in transit.
    world: Option<NodeId>,
    zone: ZoneKey,
}

#[derive(Default)]
pub(super) struct Journey {
    /// Those that have not been told to their end.
    legs: Vec<MailStage>,
    /// The hop whose turn it is.
    telling: u64,
    whereabouts: Option<Whereabouts>,
}

impl Journey {
    /// The world that has the character, unless it is in transit or has yet to be found.
    pub fn world(&self) -> Option<NodeId> {
        self.whereabouts?.world
    }

    /// The zone that it is in, or on its way to.
    pub fn zone(&self) -> Option<ZoneKey> {
        Some(self.whereabouts?.zone)
    }

    /// The latest on which it has been located.
    pub fn hop(&self) -> u64 {
        self.whereabouts.map_or(0, |it| it.hop)
    }

    /// Whether it is in a world, and no earlier one has more to say.
    pub fn is_settled(&self) -> bool {
        self.world().is_some() && self.hop() == self.telling
    }

    /// Whether this world has yet to say its last word.
    pub fn depends_on(&self, node: NodeId) -> bool {
        self.legs.iter().any(|leg| leg.node == node && !leg.is_over)
    }

    pub fn untold(&self) -> usize {
        self.legs.iter().map(|leg| leg.untold.len()).sum()
    }

    /// Takes a world's news. If that puts the character on a new hop, returns how many of its
    /// requests have been taken.
    pub fn hear(&mut self, node: NodeId, tick: Tick, news: Private) -> Option<u64> {
        let open = self.legs.iter().position(|leg| leg.node == node && !leg.is_over);
        let index = open.unwrap_or_else(|| {
            self.legs.push(MailStage { node, hop: None, is_over: false, untold: VecDeque::new() });
            self.legs.len() - 1
        });
        let (leg, latest) = (&mut self.legs[index], self.whereabouts.map(|it| it.hop));
        let mut arrival = None;
        match news {
            // The answer to an account request is all that there is of its journey.
            Private::Attached { .. } | Private::Profile { .. } => leg.hop = Some(0),
            Private::Located { zone, hop, heard } => {
                leg.hop = Some(hop);
                if leg.hop >= latest {
                    self.whereabouts = Some(Whereabouts { hop, world: Some(node), zone });
                }
                arrival = (leg.hop > latest).then_some(heard);
            }
            Private::Abroad(zone) => {
                leg.is_over = true;
                if let Some(hop) = leg.hop.filter(|_| leg.hop >= latest) {
                    self.whereabouts = Some(Whereabouts { hop, world: None, zone });
                }
            }
            _ => {}
        }
        leg.untold.push_back((tick, news));
        arrival
    }

    /// The next news, unless something earlier has yet to come.
    pub fn next(&mut self) -> Option<(Source, Private)> {
        let hop = self.telling;
        let index = self.legs.iter().position(|leg| leg.hop == Some(hop))?;
        let leg = &mut self.legs[index];
        let (node, (tick, news)) = (leg.node, leg.untold.pop_front()?);
        if let Private::Abroad(_) = news {
            self.legs.remove(index);
            self.telling += 1;
        }
        Some((Source { node, tick, hop }, news))
    }
}
