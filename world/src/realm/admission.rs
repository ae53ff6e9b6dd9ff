//! From a login to its character, which is made, read from disk, or already here; and the ends of both.

use std::panic::catch_unwind;
use std::sync::Arc;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::Random;
use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::saved::{Character, Record, TokenHash};
use zonecast_protocol::{EntityId, Session, Space, Tick};

use super::World;
use super::sharing::SessionCommand;
use crate::cell::describe;
use crate::pilot::Pilot;
use crate::post::Whereabouts;
use crate::resident::Resident;
use zonecast_protocol::link::SessionMessage;

/// A login's right to a character.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Admission {
    /// The character's key.
    pub key: TokenHash,
    /// Its name, if it is to be made.
    pub newborn: Option<String>,
    /// The stream to resume; `None` starts a new one.
    pub stream: Option<u64>,
}

pub(super) fn deleted() -> Close {
    Close::new(Close::UNKNOWN_TOKEN, "this character has been deleted")
}

impl World {
    pub(super) fn admit(&mut self, session: Session, admission: Admission) {
        match self.identify(&admission) {
            Ok(id) if self.share.is_some() => {
                self.summon(id, &SessionCommand::Join { session, stream: admission.stream });
            }
            Ok(id) => {
                self.logins.bind(session, id);
                self.route(id, session, SessionMessage::Admitted { stream: admission.stream });
            }
            Err(close) => {
                self.accounts.disown(admission.key);
                self.private.push((session, Private::Closed(close)));
            }
        }
    }

    pub(super) fn act(&mut self, session: Session, act: SessionMessage) {
        let id = match act {
            SessionMessage::Leave => {
                self.forget_login(session);
                self.logins.unbind(session)
            }
            _ => self.logins.played_by(session),
        };
        if let Some(id) = id {
            self.route(id, session, act);
        }
    }

    fn route(&mut self, id: EntityId, session: Session, act: SessionMessage) {
        if let Some(&zone) = self.directory.get(&id) {
            self.intakes.entry(zone).or_default().actions.push((id, session, act));
        } else if self.logins.defer(id, session, act) {
            self.loads.push(id);
        }
    }

    pub(super) fn dismiss(&mut self, key: &TokenHash, close: &Close) {
        match self.roster.character_of(key) {
            Some(id) if self.share.is_some() => {
                self.summon(id, &SessionCommand::Dismiss { close: close.clone() })
            }
            Some(id) => self.dismiss_here(id, close),
            None => {}
        }
    }

    pub(super) fn dismiss_here(&mut self, id: EntityId, close: &Close) {
        for session in self.logins.playing(id) {
            self.private.push((session, Private::Closed(close.clone())));
            self.act(session, SessionMessage::Leave);
        }
    }

    pub(super) fn erase(&mut self, key: &TokenHash) {
        let Some(id) = self.roster.character_of(key) else { return };
        if let Whereabouts::Elsewhere = self.whereabouts(id) {
            self.strike(key);
            return self.summon(id, &SessionCommand::Erase { key: *key });
        }
        self.erase_here(id, key);
    }

    fn strike(&mut self, key: &TokenHash) {
        self.roster.strike(key).into_iter().for_each(|(id, name)| self.names.forget(&name, id));
    }

    /// Deletes a character on this very tick, whether it is here, offline or being read.
    pub(super) fn erase_here(&mut self, id: EntityId, key: &TokenHash) {
        self.dismiss_here(id, &deleted());
        self.strike(key);
        self.roster.remove(id);
        self.logins.loaded(id);
        self.loads.retain(|wanted| *wanted != id);
        self.post.release(id);
        match self.directory.remove(&id) {
            Some(zone) => self.intakes.entry(zone).or_default().erased.push(id),
            None => self.nowhere().erased.push(id),
        }
    }

    /// The character that a login leads to, which is made if it is new.
    fn identify(&mut self, Admission { key, newborn, .. }: &Admission) -> Result<EntityId, Close> {
        if let Some(id) = self.roster.character_of(key) {
            return Ok(id);
        }
        let name = newborn.as_deref().ok_or_else(deleted)?;
        let (rules, space) = (self.rules.clone(), Space::default());
        let (kind, create) = rules.character;
        let fields = catch_unwind(|| create(name)).map_err(|panic| {
            tracing::error!(name, cause = describe(&*panic), "making a character panicked");
            Close::new(Close::BAD_NAME, "the game could not make a character of this name")
        })?;
        let id = self.new_id();
        let at = self.start_point(space, id, rules.movement(kind).radius);
        let mut resident = Resident::new(&rules, space, id, kind, fields, at);
        let character = Character {
            token: *key,
            name: name.into(),
            stream: 0,
            last_call: 0,
            replies: Vec::new(),
        };
        self.roster.enrol(id, Some((*key, character.name.clone())));
        resident.pilot = Some(Box::new(Pilot::new(character)));
        self.names.note(name, id, true);
        self.introduce(space, resident, true);
        Ok(id)
    }

    pub(super) fn start_point(&self, space: Space, id: EntityId, radius: i32) -> IVec2 {
        let mut random = Random::new(&[self.meta.seed, self.meta.epoch, id.0]);
        self.rules.map(space).start(radius, &mut random)
    }

    pub(super) fn loaded(&mut self, record: Record) {
        let id = record.id;
        // It may have been deleted while it was read.
        let Some(requests) = self.logins.loaded(id) else { return };
        self.post.release(id);
        if requests.is_empty() && !self.is_summoned_to_play(id) {
            return self.move_saved(record);
        }
        let name = record.character.as_ref().expect("only characters are loaded").name.clone();
        let (space, resident) = match self.revive_character(record) {
            Ok(revived) => revived,
            Err(cause) => return self.give_up_on(id, &cause),
        };
        self.names.note(&name, id, true);
        self.introduce(space, resident, false);
        for (session, action) in requests {
            self.route(id, session, action);
        }
    }

    /// Brings a saved character back: where it was, or at a start if that place has gone.
    pub(super) fn revive_character(&self, mut record: Record) -> Result<(Space, Resident), String> {
        let space = self.rules.space_of(&record);
        let is_its_copy = |(map, instance, made): &(Arc<str>, u64, Tick)| {
            (map, *instance) == (&record.map, record.instance)
                && *made <= record.entity_meta.arrived + 1
        };
        let still_exists = record.instance == 0 || self.meta.instances.iter().any(is_its_copy);
        let space = match space.filter(|_| still_exists) {
            Some(space) => space,
            None => {
                record.position = self.start_point(Space::default(), record.id, 0).extend(0);
                Space::default()
            }
        };
        Ok((
            space,
            Resident::load(&self.rules, space, record).map_err(|it| crate::misfits::list(&it))?,
        ))
    }
}
