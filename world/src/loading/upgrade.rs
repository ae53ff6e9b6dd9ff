//! Taking saved entries through a game's migrations and the edits of its maps, and to its tick rate.

use std::sync::Arc;

use zonecast_protocol::saved::{
    ComesBack, Envelope, EnvelopeId, MailStage, Meta, Record, Returned, SavedEntry, ServiceRequest,
    Topic,
};
use zonecast_protocol::{EntityId, RateChange, Raw};

use super::error::OpenError;
use super::map_edit::MapEdit;
use super::rate_change::{change_mail, change_meta, change_record};
use crate::entity::check_record;
use crate::handler::OUTSIDE;
use crate::mail::{bounce, refund_mail};
use crate::rules::Mismatch;
use crate::setup::Rules;

/// What to put in the place of a saved entry. `None` deletes it.
#[derive(Debug)]
pub enum Upgraded {
    /// The world's meta, and the entities that its maps have gained. Commit them together with the messages, and
    /// after the other entities.
    Meta(Meta, Vec<Record>),
    /// A message.
    Envelope(EnvelopeId, Option<Envelope>),
    /// An entity. These can be committed a few at a time, since each notes its own version.
    Entity(EntityId, Option<Record>),
    /// Nothing: it stays as it is.
    Unchanged,
}

/// One pass over a saved world, which gives only what the game can load.
#[derive(Debug)]
pub struct Upgrade<'a> {
    /// What it leads to.
    pub rules: &'a Rules,
    /// The version of the world's messages.
    version: u32,
    rate_change: Option<RateChange>,
    map_edits: Vec<MapEdit<'a>>,
}

impl Upgrade<'_> {
    /// Starts a pass, if the world that has this meta needs one.
    pub fn needed<'a>(rules: &'a Rules, meta: &Meta) -> Result<Option<Upgrade<'a>>, OpenError> {
        check_world(rules, meta)?;
        let rate_change = (meta.rate != rules.rate).then_some(RateChange {
            from: meta.rate,
            to: rules.rate,
            now: meta.tick,
        });
        let map_edits = MapEdit::all(rules, &rules.migrations.upgrade_meta(meta.clone()));
        let is_reranked = meta.rankings != rules.ranked_fields();
        let upgrade = Upgrade { rules, version: meta.version, rate_change, map_edits };
        Ok((upgrade.changes_everything() || is_reranked || !upgrade.map_edits.is_empty())
            .then_some(upgrade))
    }

    fn changes_everything(&self) -> bool {
        self.version < self.version() || self.rate_change.is_some()
    }

    /// What it does, in a few words that can be a part of a file's name.
    pub fn name(&self) -> String {
        match self.rate_change.filter(|_| self.version == self.version()) {
            _ if !self.changes_everything() && self.map_edits.is_empty() => "rankings".into(),
            _ if !self.changes_everything() => "map-edit".into(),
            Some(change) => format!("tick-rate-{}", change.to.per_second()),
            None => format!("migration-{}", self.version()),
        }
    }

    /// Whether an earlier start, which was cut short, has taken this record through it.
    pub fn has_reached(&self, record: &Record) -> bool {
        record.version > self.version
            || self.rate_change.is_some_and(|it| it.to == record.entity_meta.rate)
    }

    /// The version that it leads to.
    pub fn version(&self) -> u32 {
        self.rules.migrations.version()
    }

    /// Upgrades one entry.
    pub fn entry(&self, entry: SavedEntry) -> Result<Upgraded, OpenError> {
        let Upgrade { rules, rate_change, .. } = *self;
        match entry {
            SavedEntry::Meta(meta) => {
                let meta =
                    Meta { rankings: rules.ranked_fields(), ..rules.migrations.upgrade_meta(meta) };
                let mut meta = rate_change.into_iter().fold(meta, |meta, it| change_meta(it, meta));
                let added =
                    self.map_edits.iter().flat_map(|it| it.apply_to_meta(&mut meta)).collect();
                Ok(Upgraded::Meta(meta, added))
            }
            SavedEntry::Account(..) => Ok(Upgraded::Unchanged),
            SavedEntry::Envelope(..) if !self.changes_everything() => Ok(Upgraded::Unchanged),
            // An offer has its goods in their old form. Going back ends its trade cleanly.
            SavedEntry::Envelope(id, envelope)
                if envelope.stage == MailStage::Prompt && envelope.topic == Topic::Trade =>
            {
                Ok(Upgraded::Envelope(id, bounce(envelope, Returned::Gone).next()))
            }
            SavedEntry::Envelope(id, envelope) if envelope.topic == Topic::Room => {
                match refund_mail(&envelope) {
                    Some(mail) => self.entry(SavedEntry::Envelope(id, mail)),
                    None => Ok(Upgraded::Envelope(id, None)),
                }
            }
            SavedEntry::Envelope(id, envelope) => {
                let failed = |cause| OpenError::envelope(&envelope, Mismatch::other(cause));
                let envelope = self.envelope(envelope.clone()).map_err(failed)?;
                envelope.iter().try_for_each(|envelope| check_envelope(rules, envelope))?;
                Ok(Upgraded::Envelope(id, envelope))
            }
            SavedEntry::Entity(mut record) => {
                let (id, kind) = (record.id, record.kind.clone());
                let before = (!self.changes_everything()).then(|| record.clone());
                Arc::make_mut(&mut record.entity_meta).is_placed = Some(rules.is_placed(&record));
                let failed = |cause| OpenError::entity(id, &kind, vec![Mismatch::other(cause)]);
                let mut record = rules.migrations.upgrade(record).map_err(failed)?;
                if let Some(change) = rate_change {
                    let changed = record.map(|it| change_record(change, rules, it)).transpose();
                    record = changed.map_err(|it| OpenError::entity(id, &kind, it))?;
                }
                if let Some(edit) = self
                    .map_edits
                    .iter()
                    .find(|edit| record.as_ref().is_some_and(|it| edit.concerns(it)))
                {
                    let edited = record.map(|it| edit.apply_to_record(it)).transpose();
                    record = edited.map_err(|it| OpenError::entity(id, &kind, it))?.flatten();
                }
                if let Some(record) = &mut record {
                    let (_, fields) = check_record(rules, record)
                        .map_err(|it| OpenError::entity(id, &kind, it))?;
                    record.character.iter_mut().for_each(|it| it.scores = rules.scores(&fields));
                }
                Ok(if before.is_some() && before == record {
                    Upgraded::Unchanged
                } else {
                    Upgraded::Entity(id, record)
                })
            }
        }
    }

    /// `None` if a migration drops it.
    fn mail(&self, topic: Topic, mail: Raw) -> Result<Option<Raw>, String> {
        match (self.rules.migrations.upgrade_mail(self.version, topic, mail)?, self.rate_change) {
            (Some(mail), Some(change)) if topic == Topic::Game => {
                change_mail(change, self.rules, &mail).map(Some)
            }
            (mail, _) => Ok(mail),
        }
    }

    fn envelope(&self, mut envelope: Envelope) -> Result<Option<Envelope>, String> {
        if let Some(otherwise) = envelope.otherwise().cloned() {
            let comes_back =
                self.mail(Topic::Game, otherwise)?.map_or(ComesBack::Never, ComesBack::As);
            envelope.details.get_or_insert_default().comes_back = comes_back;
        }
        if let Some(details) = &mut envelope.details {
            for (to, mail) in std::mem::take(&mut details.refunds) {
                details.refunds.extend(self.mail(Topic::Game, mail)?.map(|mail| (to, mail)));
            }
        }
        Ok(match self.mail(envelope.topic, envelope.mail.clone())? {
            Some(mail) => Some(Envelope { mail, ..envelope }),
            // Someone waits for an answer, or is owed a refund. Mail to nobody brings both about.
            None if envelope.otherwise().is_some() || envelope.reply_to().is_some() => {
                Some(Envelope { to: OUTSIDE, mail: Raw::nil(), ..envelope })
            }
            None => None,
        })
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
pub(crate) fn check_envelope(rules: &Rules, envelope: &Envelope) -> Result<(), OpenError> {
    if envelope.topic == Topic::Room {
        return refund_mail(envelope).iter().try_for_each(|mail| check_envelope(rules, mail));
    }
    if envelope.topic == Topic::Service {
        let failed = |cause| OpenError::envelope(envelope, Mismatch::other(cause));
        let ServiceRequest { service, .. } =
            envelope.mail.decode().map_err(|it| failed(it.to_string()))?;
        if !rules.services.contains(&service) {
            let cause =
                format!("it waits for the service `{service}`, which the game no longer has");
            return Err(failed(cause));
        }
    }
    if envelope.topic != Topic::Game || envelope.stage == MailStage::Undelivered {
        return Ok(());
    }
    let check = |mail: &Raw| match rules.kind(rules.character.0).types.recode_mail(mail) {
        Err(error) if !rules.kinds.iter().any(|kind| kind.types.recode_mail(mail).is_ok()) => {
            Err(OpenError::envelope(envelope, Mismatch::changed_mail("it", &error)))
        }
        _ => Ok(()),
    };
    let is_read = envelope.to != OUTSIDE || envelope.details.is_none();
    let refunds = envelope.details.iter().flat_map(|it| &it.refunds).map(|it| &it.1);
    is_read
        .then_some(&envelope.mail)
        .into_iter()
        .chain(envelope.otherwise())
        .chain(refunds)
        .try_for_each(check)
}
