//! Taking saved entries through a game's migrations.

use std::sync::Arc;

use zonecast_protocol::EntityId;
use zonecast_protocol::saved::{Entry, Leg, Letter, LetterId, Meta, Record, Request, Topic};

use crate::misfits::Misfit;
use crate::opening::OpenError;
use crate::post::{bounce, void};
use crate::resident::check;
use crate::rules::Rules;

/// What to put in the place of a saved entry. `None` deletes it.
#[derive(Debug)]
pub enum Upgraded {
    /// The world's meta. Commit it together with the letters, and after the entities.
    Meta(Meta),
    /// A letter.
    Letter(LetterId, Option<Letter>),
    /// An entity. These can be committed a few at a time, since each notes its own version.
    Entity(EntityId, Option<Record>),
    /// Nothing: it is not the game's.
    Unchanged,
}

/// One pass over a saved world, which gives only what the game can load.
#[derive(Debug)]
pub struct Upgrade<'a> {
    rules: &'a Rules,
    /// The version of the world's letters.
    version: u32,
}

impl Upgrade<'_> {
    /// Starts a pass, if the world that has this meta needs one.
    pub fn needed<'a>(rules: &'a Rules, meta: &Meta) -> Result<Option<Upgrade<'a>>, OpenError> {
        check_world(rules, meta)?;
        Ok((meta.version < rules.migrations.version())
            .then_some(Upgrade { rules, version: meta.version }))
    }

    /// The version that it leads to.
    pub fn version(&self) -> u32 {
        self.rules.migrations.version()
    }

    /// Upgrades one entry.
    pub fn entry(&self, entry: Entry) -> Result<Upgraded, OpenError> {
        let Upgrade { rules, version } = *self;
        match entry {
            Entry::Meta(meta) => Ok(Upgraded::Meta(rules.migrations.upgrade_meta(meta))),
            Entry::Account(..) => Ok(Upgraded::Unchanged),
            // An offer has its goods in their old form. Going back ends its trade cleanly.
            Entry::Letter(id, letter) if letter.leg == Leg::Prompt => {
                Ok(Upgraded::Letter(id, bounce(letter, "the game has changed")))
            }
            Entry::Letter(id, letter) if letter.topic == Topic::Room => match void(&letter) {
                Some(mail) => self.entry(Entry::Letter(id, mail)),
                None => Ok(Upgraded::Letter(id, None)),
            },
            Entry::Letter(id, letter) => {
                let mail =
                    rules.migrations.upgrade_mail(version, letter.topic, letter.mail.clone());
                let mail =
                    mail.map_err(|cause| OpenError::letter(&letter, Misfit::other(cause)))?;
                let letter = mail.map(|mail| Letter { mail, ..letter });
                letter.iter().try_for_each(|letter| check_letter(rules, letter))?;
                Ok(Upgraded::Letter(id, letter))
            }
            Entry::Entity(mut record) => {
                let (id, kind) = (record.id, record.kind.clone());
                Arc::make_mut(&mut record.standing).is_placed = Some(rules.is_placed(&record));
                let upgraded =
                    rules.migrations.upgrade(record).map_err(|it| vec![Misfit::other(it)]);
                let upgraded = upgraded.and_then(|record| {
                    record.iter().try_for_each(|record| check(rules, record).map(drop))?;
                    Ok(Upgraded::Entity(id, record))
                });
                upgraded.map_err(|misfits| OpenError::Entity { id, kind, misfits })
            }
        }
    }
}

/// Whether a world is this game's, and within reach of its migrations.
pub(crate) fn check_world(rules: &Rules, meta: &Meta) -> Result<(), OpenError> {
    if meta.game != rules.game {
        let (saved, running) = (meta.game.clone(), rules.game.clone());
        return Err(OpenError::OtherGame { saved, running });
    }
    rules.migrations.check_reach(meta.version).map_err(OpenError::Version)
}

/// Mail of the wrong kind for its recipient just goes back, but some kind has to be able to read it.
pub(crate) fn check_letter(rules: &Rules, letter: &Letter) -> Result<(), OpenError> {
    if letter.topic == Topic::Room {
        return void(letter).iter().try_for_each(|mail| check_letter(rules, mail));
    }
    if letter.topic == Topic::Service {
        let request = letter
            .mail
            .decode::<Request>()
            .map_err(|it| OpenError::letter(letter, Misfit::other(it.to_string())))?;
        if !rules.services.contains(&request.service) {
            let cause = format!(
                "it waits for the service `{}`, which the game no longer has",
                request.service
            );
            return Err(OpenError::letter(letter, Misfit::other(cause)));
        }
    }
    if letter.topic != Topic::Game || letter.leg == Leg::Undelivered {
        return Ok(());
    }
    match (rules.kind(rules.character.0).check_mail)(&letter.mail) {
        Err(error) if !rules.kinds.iter().any(|kind| (kind.check_mail)(&letter.mail).is_ok()) => {
            Err(OpenError::letter(letter, Misfit::changed_mail("it", &error)))
        }
        _ => Ok(()),
    }
}
