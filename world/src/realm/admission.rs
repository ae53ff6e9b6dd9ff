//! From a login to its character, which is made, read from disk, or already here.

use std::panic::catch_unwind;
use std::sync::Arc;

use glam::IVec2;
use zonecast_protocol::close::Close;
use zonecast_protocol::link::{Action, Login};
use zonecast_protocol::saved::{Character, Record};
use zonecast_protocol::{EntityId, Random, Session, Space, Tick};

use super::Realm;
use crate::cell::describe;
use crate::pilot::Pilot;
use crate::resident::Resident;

impl Realm {
    pub(super) fn request(&mut self, session: Session, action: Action) {
        let id = match &action {
            Action::Join(login) => match self.identify(login) {
                Ok(id) => {
                    self.logins.bind(session, id);
                    Some(id)
                }
                Err(close) => return self.closed.push((session, close)),
            },
            Action::Leave => self.logins.unbind(session),
            _ => self.logins.played_by(session),
        };
        if let Some(id) = id {
            self.route(id, session, action);
        }
    }

    fn route(&mut self, id: EntityId, session: Session, action: Action) {
        if let Some(&zone) = self.directory.get(&id) {
            self.intakes.entry(zone).or_default().actions.push((id, session, action));
        } else if self.logins.defer(id, session, action) {
            self.loads.push(id);
        }
    }

    /// The character that a login leads to, which is made if it is a new guest's.
    fn identify(&mut self, login: &Login) -> Result<EntityId, Close> {
        if let Some(id) = self.roster.character_of(&login.token) {
            return Ok(id);
        }
        let unknown =
            || Close::new(Close::UNKNOWN_TOKEN, "this world has no character with this token");
        let name = login.new_guest.as_deref().ok_or_else(unknown)?;
        let (rules, space) = (self.rules.clone(), Space::default());
        let (kind, create) = rules.character;
        let fields = catch_unwind(|| create(name)).map_err(|panic| {
            tracing::error!(?name, cause = ?describe(&*panic), "making a character panicked");
            Close::new(Close::BAD_NAME, "the game could not make a character of this name")
        })?;
        let id = self.new_id();
        let at = self.start_point(id, rules.movement(kind).radius);
        let mut resident = Resident::new(&rules, space, id, kind, fields, at);
        let character = Character {
            token: login.token,
            name: name.into(),
            stream: 0,
            last_call: 0,
            replies: Vec::new(),
        };
        resident.pilot = Some(Box::new(Pilot::new(character)));
        self.roster.enrol(id, Some(login.token));
        self.names.note(name, id, true);
        self.house(space, &resident).births.push(resident);
        Ok(id)
    }

    fn start_point(&self, id: EntityId, radius: i32) -> IVec2 {
        let mut random = Random::new(&[self.meta.seed, self.meta.epoch, id.0]);
        self.rules.map(Space::default()).start(radius, &mut random)
    }

    pub(super) fn loaded(&mut self, mut record: Record) {
        let id = record.id;
        let requests = self.logins.loaded(id).expect("only records that were asked for are loaded");
        let character = record.character.as_ref().expect("only characters are loaded");
        self.names.note(&character.name, id, true);
        let space = self.rules.space_of(&record);
        let is_its_copy = |(map, instance, made): &(Arc<str>, u64, Tick)| {
            (map, *instance) == (&record.map, record.instance)
                && *made <= record.standing.arrived + 1
        };
        let still_exists = record.instance == 0 || self.meta.instances.iter().any(is_its_copy);
        let space = match space.filter(|_| still_exists) {
            Some(space) => space,
            None => {
                record.position = self.start_point(id, 0).extend(0);
                Space::default()
            }
        };
        let resident = Resident::load(&self.rules, space, record)
            .expect("state is checked on opening, and whenever it changes");
        self.house(space, &resident).arrivals.push(resident);
        self.post.release(id);
        for (session, action) in requests {
            self.route(id, session, action);
        }
    }
}
