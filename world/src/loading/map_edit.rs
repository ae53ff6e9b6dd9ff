//! Brings a saved world in line with maps whose objects have been added, moved, changed or removed in their editor.
//! Only what differs from the last time is touched: all that players have done since stays, and an entity that they
//! have destroyed does not come back.

use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;
use zonecast_protocol::saved::{MapObject, Meta, PlacedObjects, Record};
use zonecast_protocol::{EntityId, Space};

use crate::entity::LiveEntity;
use crate::rules::{Mismatch, RuleTables};
use crate::space::Placed;

/// What has to be done for one map.
#[derive(Debug)]
pub(super) struct MapEdit<'a> {
    rules: &'a RuleTables,
    space: Space,
    /// What the world will have placed afterwards.
    placed: PlacedObjects,
    by_id: FxHashMap<u32, &'a Placed>,
    added: Vec<&'a Placed>,
    /// For a world that has yet to note its entities' objects, which it finds by kind and home.
    by_home: FxHashMap<IVec2, Vec<&'a MapObject>>,
}

fn object_of(placed: &Placed) -> &MapObject {
    placed.object.as_ref().expect("its map has object ids")
}

impl<'a> MapEdit<'a> {
    /// One for each shared map that has been edited since a world placed its objects.
    pub fn all(rules: &'a RuleTables, meta: &Meta) -> Vec<MapEdit<'a>> {
        let edit = |(name, hash): &(String, u64)| {
            let space = rules.shared_map(name).ok()?;
            let map = rules.map(space);
            let (placed, objects) = (rules.placed_objects(map)?, map.placements.iter());
            let (mut added, mut by_home) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
            match meta.objects.iter().find(|it| it.map == *name) {
                Some(before) if before.hash == placed.hash => return None,
                Some(PlacedObjects { runs, .. }) => {
                    let ends = Vec::from_iter(runs.iter().scan(0, |end, run| {
                        *end += run;
                        Some(*end)
                    }));
                    let is_new = |id| ends.partition_point(|&end| end <= id) % 2 == 0;
                    added.extend(objects.clone().filter(|it| is_new(object_of(it).id)));
                }
                None if rules.has_placements(map, *hash) => {
                    for it in objects.clone() {
                        by_home
                            .entry(map.spot(it.at, rules.movement(it.kind).radius))
                            .or_default()
                            .push(object_of(it));
                    }
                }
                // There is no telling what was edited from what players did.
                None => return None,
            }
            let by_id = objects.map(|it| (object_of(it).id, it)).collect();
            Some(MapEdit { rules, space, placed, by_id, added, by_home })
        };
        meta.populated.iter().filter_map(edit).collect()
    }

    pub fn concerns(&self, record: &Record) -> bool {
        *record.map == self.placed.map && record.instance == 0 && record.character.is_none()
    }

    /// Notes the edit, and returns the entities that it adds.
    pub fn apply_to_meta(&self, meta: &mut Meta) -> Vec<Record> {
        let (name, hash) =
            (&self.placed.map, self.rules.placements_hash(self.rules.map(self.space)));
        let others = meta.objects.iter().filter(|it| it.map != *name).cloned();
        meta.objects = others.chain([self.placed.clone()]).collect();
        let populated = meta
            .populated
            .iter()
            .map(|(map, old)| (map.clone(), if map == name { hash } else { *old }));
        meta.populated = populated.collect();
        let ids = meta.id_limit..;
        meta.id_limit += self.added.len() as u64;
        ids.zip(&self.added).map(|(id, placed)| self.fresh_record(EntityId(id), placed)).collect()
    }

    /// Its spawn hook runs on the first tick.
    fn fresh_record(&self, id: EntityId, placed: &Placed) -> Record {
        let mut entity = LiveEntity::placed(self.rules, self.space, id, placed.clone());
        entity.delay_spawn(Default::default());
        entity.record(self.rules, self.space)
    }

    /// `None` deletes it. Doing this twice is the same as doing it once.
    pub fn apply_to_record(&self, mut record: Record) -> Result<Option<Record>, Vec<Mismatch>> {
        let Some(before) = record.entity_meta.object.clone() else {
            let here = self
                .by_home
                .get(&record.entity_meta.home)
                .filter(|_| self.rules.is_placed(&record));
            // It may have respawned as another kind.
            let of_its_kind = here.into_iter().flatten().find(|it| it.kind == record.kind);
            if let Some(&object) = of_its_kind.or(here.and_then(|it| it.first())) {
                Arc::make_mut(&mut record.entity_meta).object = Some(object.clone().into());
            }
            return Ok(Some(record));
        };
        let Some(&placed) = self.by_id.get(&before.id) else { return Ok(None) };
        let (object, kind) = (object_of(placed), self.rules.kind(placed.kind));
        // A migration may have renamed its kind, and it may have respawned as another.
        if object.kind != before.kind && object.kind != record.kind {
            return Ok(Some(self.fresh_record(record.id, placed)));
        }
        if object.kind == record.kind && object.properties != before.properties {
            let mut values = kind.restore(&record.state)?.to_vec();
            let is_field = |name: &str| kind.fields.iter().any(|field| field.name == name);
            let hash_in = |object: &MapObject, name| {
                object.properties.iter().find(|it| it.0 == name).map(|it| it.1)
            };
            for (index, field) in kind.fields.iter().enumerate() {
                let (old, new) = (hash_in(&before, field.name), hash_in(object, field.name));
                let is_renamed = old.is_none()
                    && before
                        .properties
                        .iter()
                        .any(|(name, hash)| Some(*hash) == new && !is_field(name));
                if old != new && !is_renamed {
                    values[index] = placed.fields[index].clone();
                }
            }
            record.state = kind.to_saved(&values);
        }
        let meta = Arc::make_mut(&mut record.entity_meta);
        if object.at != before.at {
            meta.home = self.fresh_record(record.id, placed).entity_meta.home;
            (record.position, meta.goal) = (meta.home.extend(0), None);
        }
        meta.object = Some(object.clone().into());
        Ok(Some(record))
    }
}
