//! An operator's move of a character. It goes by post, which finds the character in any world of a cluster.

use std::sync::Arc;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_protocol::saved::{EnvelopeId, Record};
use zonecast_protocol::{EntityId, Space, ZoneKey};

use super::World;
use super::sharing::SessionCommand;

/// Where an operator sends a character. With neither field, that is a start of the first map.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    /// A shared map. The default for a `position` is where the character is.
    pub map: Option<String>,
    /// The default is one of the map's starts.
    pub position: Option<IVec2>,
}

impl World {
    /// Says why the character of this record cannot be sent there, if it cannot.
    pub fn check_destination(&self, record: &Record, to: &Destination) -> Result<(), String> {
        let here = self.rules.space_of(record).unwrap_or_default();
        let (space, at) = self.resolve(record.id, here, to)?;
        let layout = self.rules.map(space).terrain.layout();
        let (min, max) = (layout.min, layout.max);
        match at == at.clamp(min, max) {
            true => Ok(()),
            false => {
                Err(format!("{at} is off the map, which is from {min} to {max} in millimetres"))
            }
        }
    }

    fn resolve(
        &self,
        id: EntityId,
        here: Space,
        to: &Destination,
    ) -> Result<(Space, IVec2), String> {
        let space = match &to.map {
            Some(name) => Space { map: self.rules.destination(name, "")?.0, instance: 0 },
            None if to.position.is_some() => here,
            None => Space::default(),
        };
        if to.map.is_some() && self.rules.map(space).sites.is_private {
            return Err("that map is private; leave `map` out to move a player within it".into());
        }
        Ok((space, to.position.unwrap_or_else(|| self.start_point(space, id, 0))))
    }

    /// It was checked when it was ordered, but the maps may have changed at a restart since.
    fn resolve_or_log(
        &self,
        id: EntityId,
        here: Space,
        to: &Destination,
    ) -> Option<(Space, IVec2)> {
        let log = |cause: &String| tracing::error!(id = id.0, cause, "a character was not moved");
        self.resolve(id, here, to).inspect_err(log).ok()
    }

    pub(super) fn move_live(&mut self, id: EntityId, zone: ZoneKey, to: &Destination) {
        if let Some((space, at)) = self.resolve_or_log(id, zone.space, to) {
            self.intakes.entry(zone).or_default().moves.push((id, space, at));
        }
    }

    /// Whether a login is in the post for this character.
    pub(super) fn is_summoned_to_play(&self, id: EntityId) -> bool {
        self.summonses_for(id).any(|(_, summons)| matches!(summons, SessionCommand::Join { .. }))
    }

    /// Changes and saves a record that was read only to be moved. The character does not enter the world.
    pub(super) fn move_saved(&mut self, mut record: Record) {
        for (envelope, summons) in Vec::from_iter(self.summonses_for(record.id)) {
            let SessionCommand::Move { to } = summons else { continue };
            self.post.discharge(envelope);
            let here = self.rules.space_of(&record).unwrap_or_default();
            let Some((space, at)) = self.resolve_or_log(record.id, here, &to) else { continue };
            let usual = self.rules.movement(self.rules.character.0);
            let (map, radius) = (self.rules.map(space), record.movement.unwrap_or(usual).radius);
            (record.map, record.instance) = (map.name.clone(), space.instance);
            record.position = map.spot(at, radius).extend(0);
            Arc::make_mut(&mut record.entity_meta).goal = None;
        }
        self.nowhere().saves.push(record);
        self.wants_commit = true;
    }

    fn summonses_for(&self, id: EntityId) -> impl Iterator<Item = (EnvelopeId, SessionCommand)> {
        let own = self.post.summonses().into_iter().filter(move |(_, envelope)| envelope.to == id);
        own.filter_map(|(id, envelope)| Some((id, envelope.mail.decode().ok()?)))
    }
}
