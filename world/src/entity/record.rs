//! Between a live entity and what is saved of it.

use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::changes::Batch;
use zonecast_protocol::saved::{EntityMeta, Record, SavedCharacter, Topic, TransformDelta};
use zonecast_protocol::{KindId, Raw, Space, Tick};

use super::controller::PlayerController;
use super::live::LiveEntity;
use crate::rules::{Mismatch, RuleTables, lost_tile_kinds, read_square};
use crate::space::{BodyState, free_if_shut_in};

impl LiveEntity {
    /// Brings a saved entity back. If the map has changed under it, it moves to the nearest free place,
    /// and a character who has been shut in moves to a start.
    pub fn load(
        rules: &RuleTables,
        space: Space,
        record: Record,
    ) -> Result<LiveEntity, Vec<Mismatch>> {
        let (kind, fields) = check_record(rules, &record)?;
        let (map, mut at) = (rules.map(space), record.position.truncate());
        if let Some(grid) = rules.grid(space).filter(|_| Some(kind) == rules.tiles_kind) {
            // The size of a tile may have changed.
            at = grid.centre_of_square(read_square(&fields).0);
        }
        let mut entity = LiveEntity::new(rules, space, record.id, kind, fields, at);
        let body = &mut entity.body;
        let saved = BodyState {
            movement: record.movement.unwrap_or(body.movement),
            hittable: record.hittable,
            ..body.clone()
        };
        let mut meta = EntityMeta {
            is_placed: Some(rules.is_placed(&record)),
            own_body: record.entity_meta.own_body.or(Some(saved.differences(body))),
            ..EntityMeta::clone(&record.entity_meta)
        };
        body.take_parts(&saved, meta.own_body.unwrap_or_default());
        (body.intent.facing, body.intent.direction) = (record.facing, record.direction);
        body.is_fixed |= meta.own_solid.as_ref().is_some_and(|it| it.is_solid == Some(true));
        let mut ground = body.place_for(at, &map.terrain.view());
        if record.character.is_some() {
            ground = free_if_shut_in(map, record.id, ground, body.movement.radius, &mut meta.walls);
        }
        body.kinetics.position = ground.extend(0);
        entity.is_outdated = meta != *record.entity_meta;
        entity.unsaved = ground != at
            || record.map != map.name
            || entity.is_outdated && record.character.is_some();
        entity.is_loaded = true;
        entity.is_spawn_pending |= record.timers.iter().any(|timer| timer.topic == Topic::Spawn);
        (entity.timers, entity.meta) = (record.timers.into_iter().collect(), Arc::new(meta));
        entity.controller =
            record.character.map(|character| Box::new(PlayerController::new(character)));
        Ok(entity)
    }

    pub fn record(&mut self, rules: &RuleTables, space: Space) -> Record {
        let (kind, TransformDelta { position, facing, direction, timers }) =
            (rules.kind(self.kind), self.delta());
        (self.unsaved, self.is_outdated) = (false, false);
        Record {
            id: self.id,
            kind: kind.name.clone(),
            version: rules.migrations.version(),
            map: rules.map(space).name.clone(),
            instance: space.instance,
            position,
            facing,
            direction,
            movement: Some(self.body.movement).filter(|own| *own != rules.movement(self.kind)),
            hittable: self.body.hittable,
            state: kind.to_saved(&self.fields),
            entity_meta: self.meta.clone(),
            timers: timers.into_vec(),
            character: (self.controller.as_ref()).map(|it| SavedCharacter {
                scores: rules.scores(&self.fields),
                ..it.character.clone()
            }),
        }
    }

    /// Its record at the end of `now`, with its unsaved fields too.
    pub fn inspect(&self, rules: &RuleTables, space: Space, now: Tick) -> Record {
        let record = self.clone().record(rules, space);

        let position = self.ground_at(now).extend(record.position.z);
        Record { position, state: rules.kind(self.kind).to_map(&self.fields), ..record }
    }

    pub fn delta(&mut self) -> TransformDelta {
        (self.steered, self.moved_since_save) = (false, false);
        TransformDelta {
            position: self.body.position(),
            facing: self.body.intent.facing,
            direction: if self.controller.is_some() {
                IVec2::ZERO
            } else {
                self.body.intent.direction
            },
            timers: self.timers.clone(),
        }
    }

    /// Adds what the disk lacks of it to the tick's commit.
    pub fn save(&mut self, rules: &RuleTables, checkpoint: bool, batch: &mut Batch) {
        let is_wanted = std::mem::take(&mut self.has_acted) || checkpoint;
        if self.unsaved {
            batch.saves.push((self.id, Some(self.record(rules, batch.zone.space))));
        } else if is_wanted && self.steered || checkpoint && self.moved_since_save {
            batch.deltas.push((self.id, self.delta()));
        }
    }
}

/// A record's kind and fields, if the game can read it without losing anything.
pub(crate) fn check_record(
    rules: &RuleTables,
    record: &Record,
) -> Result<(KindId, Arc<[Raw]>), Vec<Mismatch>> {
    // It is ahead of the world if a later game was stopped in the middle of a migration.
    rules.migrations.check_reach(record.version).map_err(|cause| vec![Mismatch::other(cause)])?;
    if record.entity_meta.rate != rules.rate {
        let saved = record.entity_meta.rate.per_second();
        return Err(vec![Mismatch::other(format!(
            "a change to {saved} ticks a second was cut short: start once at that rate to finish it"
        ))]);
    }
    let kind =
        rules.kind_named(&record.kind).ok_or_else(|| vec![Mismatch::lost_kind(&record.kind)])?;
    if record.character.is_some() && kind != rules.character.0 {
        let cause = "it is a player's character, and this is no longer the players' kind";
        return Err(vec![Mismatch::other(cause.into())]);
    }
    let timers = record.timers.iter().filter(|timer| timer.topic == Topic::Game);
    let errors = timers.filter_map(|timer| rules.kind(kind).types.recode_mail(&timer.mail).err());
    let mut mismatches: Vec<_> =
        errors.map(|it| Mismatch::changed_mail("a timer's mail", &it)).collect();
    let restored = rules.kind(kind).restore(&record.state);
    if let (Ok(fields), true) = (&restored, Some(kind) == rules.tiles_kind) {
        let grid = rules.grid(Space::default()).expect("every map has the same kinds of tile");
        mismatches.extend(lost_tile_kinds(fields, grid));
    }
    match restored {
        Ok(fields) if mismatches.is_empty() => Ok((kind, fields)),
        restored => Err([restored.err().unwrap_or_default(), mismatches].concat()),
    }
}
