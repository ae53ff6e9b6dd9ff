//! A world's side of what a gateway watches. It keeps a link's traffic in step with that gateway's
//! players, and not with the size of the world.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use zonecast_maths::map::Layout;
use zonecast_protocol::changes::{Audience, Change, Feed};
use zonecast_protocol::cluster::WorldRoles;
use zonecast_protocol::link::{ToGateway, WorldUpdate};
use zonecast_protocol::{GatewayId, ZoneKey};

/// The zones that the gateway on one link needs. It starts with none.
#[derive(Clone, Debug, Default)]
pub struct ZoneSubscription {
    watched: FxHashSet<ZoneKey>,
    /// Those that have been removed once.
    fading: FxHashSet<ZoneKey>,
    /// As the gateway was last told them.
    roles: WorldRoles,
}

impl ZoneSubscription {
    /// Takes a [`ToWorld::Watch`](zonecast_protocol::link::ToWorld::Watch).
    ///
    /// A zone's departures are still sent until it is removed a second time. Otherwise a gateway that
    /// soon wants it back could get an arrival that was already on its way, and never of its end.
    pub fn watch(&mut self, add: Vec<ZoneKey>, remove: Vec<ZoneKey>) {
        for zone in remove {
            match self.watched.remove(&zone) {
                true => self.fading.insert(zone),
                false => self.fading.remove(&zone),
            };
        }
        for zone in add {
            self.fading.remove(&zone);
            self.watched.insert(zone);
        }
    }

    /// What to send the gateway for one item of the world's feed.
    pub fn messages<'a>(
        &mut self,
        feed: &'a Feed,
        gateway: GatewayId,
        maps: &[Layout],
    ) -> impl Iterator<Item = ToGateway<'a>> + use<'a> {
        let roles = match feed {
            Feed::End(end) => end.cluster_changes.as_ref().map(|it| it.roles),
            _ => None,
        };
        let roles = roles.filter(|&now| std::mem::replace(&mut self.roles, now) != now);
        let update = self.update(feed, gateway, maps).map(ToGateway::WorldUpdate);
        update.into_iter().chain(roles.map(ToGateway::WorldRoles))
    }

    /// As [`WorldUpdate::of`], but of a zone that is not watched it keeps only what can matter to players
    /// elsewhere. `None` if that is nothing.
    pub(super) fn update<'a>(
        &self,
        feed: &'a Feed,
        gateway: GatewayId,
        maps: &[Layout],
    ) -> Option<WorldUpdate<'a>> {
        let mut update = WorldUpdate::of(feed, gateway);
        if let WorldUpdate::Zone { zone, changes, private, .. } = &mut update {
            if !self.watched.contains(zone) {
                let kept = changes.iter().filter(|change| self.matters(change, *zone, maps));
                *changes = Cow::Owned(kept.cloned().collect());
            }
            if changes.is_empty() && private.is_empty() {
                return None;
            }
        }
        Some(update)
    }

    fn matters(&self, change: &Change, zone: ZoneKey, maps: &[Layout]) -> bool {
        match change {
            Change::Event(event) => match event.audience {
                Audience::Viewers => false,
                // Every point that a view reaches is in a watched zone.
                Audience::Near(point) => maps
                    .get(usize::from(zone.space.map))
                    .is_some_and(|map| self.watched.contains(&ZoneKey::at(map, zone.space, point))),
                _ => true,
            },
            Change::Left(..) | Change::Gone(_) => self.fading.contains(&zone),
            _ => false,
        }
    }
}
