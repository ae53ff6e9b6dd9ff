//! Area and proximity triggers: what a character sets off by being where it is (`on_enter`, `on_near` and their
//! opposites). It is worked out from the player's side, so that entities which wait for one need not run.

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::geometry::distance_squared;
use zonecast_protocol::saved::{Envelope, MailStage, Topic};
use zonecast_protocol::{EntityId, Raw, ZoneKey};

use super::input::Hook;
use crate::handler::WorldView;
use crate::space::MapRules;

/// An entity that notices players, where it stood on the last tick.
pub(crate) struct Watcher {
    id: EntityId,
    at: IVec2,
    radius: i64,
}

impl Watcher {
    /// Whether it starts to notice a character who stands at `point`.
    pub fn reaches(&self, point: IVec2) -> bool {
        distance_squared(self.at, point) <= self.radius.pow(2)
    }
}

/// Those that could notice someone in `zone`, in order of id.
pub(crate) fn watchers_near(view: &WorldView, zone: ZoneKey) -> Vec<Watcher> {
    let rules = &view.rules;
    let Some(reach) = rules.kinds.iter().map(|kind| kind.trigger_radius).max().filter(|&it| it > 0)
    else {
        return Vec::new();
    };
    let layout = rules.map(zone.space).terrain.layout();
    let corner = zone.corner(layout);
    let margin = reach + reach / 10;
    let (min, max) = (corner - margin, corner + layout.zone_size + margin);
    let zones = view.zones(zone.space, min, max).filter(|zone| zone.has_watchers());
    let poses = zones.flat_map(|zone| zone.within(view.latest(), min, max));
    let watchers = poses.filter(|pose| pose.is_spawned()).map(|pose| Watcher {
        id: pose.id,
        at: pose.position.truncate(),
        radius: rules.kind(pose.kind).trigger_radius.into(),
    });
    let reaches = |Watcher { at, radius, .. }: &Watcher| {
        let nearest = at.clamp(corner, corner + layout.zone_size);
        *radius > 0 && distance_squared(*at, nearest) <= (radius * 11 / 10).pow(2)
    };
    let mut watchers: Vec<_> = watchers.filter(reaches).collect();
    watchers.sort_by_key(|watcher| watcher.id);
    watchers
}

/// Tells a watcher that a player has come near, or has gone.
pub(crate) fn proximity_notice(player: EntityId, watcher: EntityId, is_near: bool) -> Envelope {
    Envelope::new(player, watcher, MailStage::Signal, Topic::Proximity, Raw::of(&is_near))
}

/// The areas that one character is in, and the entities that have noticed it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TriggerState {
    /// `None` when it has just come to its map.
    areas: Option<Vec<u32>>,
    noticed_by: Vec<EntityId>,
}

impl TriggerState {
    /// The hooks for the areas that it has left and entered. On coming to a map, it first leaves all
    /// that it had `entered` before. A portal that it has arrived in does not count, or it would bounce
    /// straight back.
    pub fn update_areas(
        &mut self,
        map: &MapRules,
        at: IVec2,
        entered: &[(String, String)],
    ) -> Vec<Hook> {
        let area = |number: &u32| &map.features.areas[*number as usize];
        let earlier = if self.areas.is_none() { entered } else { &[] };
        let is_portal = |number: &u32| area(number).entrance.is_some();
        let was = self.areas.get_or_insert_with(|| map.areas_at(at).filter(is_portal).collect());
        let now: Vec<_> = map.areas_at(at).collect();
        let left = was.iter().filter(|it| !now.contains(it)).map(area);
        let left = earlier.iter().cloned().chain(left.map(|it| (it.tag.clone(), it.name.clone())));
        let entries = now.iter().filter(|area| !was.contains(area)).map(|&area| Hook::Enter(area));
        let hooks = left.map(Hook::exit).chain(entries).collect();
        *was = now;
        hooks
    }

    pub fn is_outside_all_areas(&self) -> bool {
        self.areas.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn is_noticed(&self) -> bool {
        !self.noticed_by.is_empty()
    }

    pub fn forget_areas(&mut self) {
        self.areas = None;
    }

    /// Tells those of `watchers` that have come to notice the character, and any others that had.
    pub fn update_proximity(
        &mut self,
        id: EntityId,
        at: IVec2,
        watchers: &[Watcher],
        out: &mut Vec<Envelope>,
    ) {
        let was = |watcher: &EntityId| self.noticed_by.binary_search(watcher).is_ok();
        let notices = |watcher: &&Watcher| {
            let distance = distance_squared(watcher.at, at);
            distance <= (watcher.radius * 11 / 10).pow(2)
                && watcher.id != id
                && (distance <= watcher.radius.pow(2) || was(&watcher.id))
        };
        let now: Vec<_> = watchers.iter().filter(notices).map(|watcher| watcher.id).collect();
        let far = self
            .noticed_by
            .iter()
            .filter(|old| now.binary_search(old).is_err())
            .map(|&to| (to, false));
        let near = now.iter().filter(|new| !was(new)).map(|&to| (to, true));
        out.extend(far.chain(near).map(|(to, near)| proximity_notice(id, to, near)));
        self.noticed_by = now;
    }
}
