//! What an entity does to the terrain, and the rest of what other entities may know of it.

use zonecast_maths::terrain::Solid;
use zonecast_protocol::Tick;
use zonecast_protocol::changes::Footprint;

use super::live::LiveEntity;
use crate::rules::RuleTables;
use crate::space::{PublicState, solid_shape};

impl LiveEntity {
    fn solid(&self, rules: &RuleTables) -> Option<Solid> {
        let (usual, own) = (
            &rules.kind(self.kind).body,
            self.meta.own_solid.as_deref().copied().unwrap_or_default(),
        );
        let (blocks, is_shown) =
            (own.is_solid.unwrap_or(usual.is_solid), self.meta.visible_to.is_none());
        let shape =
            solid_shape(own.half_size.unwrap_or(usual.half_size), self.body.movement.radius);
        let passable_for = own.passable_for.map(|group| group.number());
        ((blocks || usual.is_solid) && is_shown && usual.is_on_map()).then(|| Solid {
            blocks,
            passable_for,
            ..Solid::new(self.body.ground(), shape)
        })
    }

    /// Whether it has a solid, though that may be open.
    pub fn has_solid(&self) -> bool {
        self.footprint.as_ref().is_some_and(|it| it.solid.is_some())
    }

    /// Brings its footprint up to date, from the tick `since` on. Returns whether that has changed.
    pub fn update_footprint(&mut self, rules: &RuleTables, since: Tick) -> bool {
        let solid = self.solid(rules).filter(|_| !self.is_spawn_pending);
        self.body.is_fixed = solid.is_some() || rules.is_fixed(self.kind);
        let has_changed = match &self.footprint {
            Some(footprint) => footprint.solid != solid,
            None => (self.body.is_fixed || self.is_tiles) && !self.is_spawn_pending,
        };
        if has_changed {
            self.footprint = Some(Footprint { since, solid }.into());
        }
        has_changed
    }

    pub fn public_state(&self, rules: &RuleTables) -> Option<PublicState> {
        let (kind, is_tiles, count) =
            (self.kind, self.is_tiles, rules.kind(self.kind).public_count());
        ((count > 0 || self.footprint.is_some()) && !self.is_spawn_pending).then(|| PublicState {
            kind,
            fields: self.fields[..count].into(),
            footprint: self.footprint.clone(),
            is_tiles,
        })
    }
}
