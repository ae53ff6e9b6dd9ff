//! How a game turns what its earlier versions saved into what it has now.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_protocol::diagnostics::panic_message;
use zonecast_protocol::pack::{self, PackError};
use zonecast_protocol::saved::{Meta, PlacedObjects, Record, Topic};
use zonecast_protocol::{EntityId, Raw};

use super::outcome::{Outcome, Refusal, refuse};

type Edit = Box<dyn Fn(&mut Saved) -> Outcome + Send + Sync>;
/// Gives `None` for mail that it does not know, and `Some(None)` for mail to drop.
type EditMail = Box<dyn Fn(&Raw) -> Option<Option<Raw>> + Send + Sync>;

/// One change to the shape of a game's saves. Its steps run in order, once for each saved entity.
///
/// A new field or kind needs none: a field that was not saved has its default. Kinds and fields are
/// named as they are saved, a kind in snake case.
///
/// ```
/// # use zonecast::Migration;
/// let migration = Migration::new()
///     .rename_kind("wolf", "beast")
///     .rename_field("beast", "life", "hp")
///     .convert("beast", "hp", |hp: u8| u16::from(hp) * 10)
///     .drop_field("player", "mana")
///     .rename_map("cave", "mine")
///     .refill_map("mine");
/// ```
#[derive(Default)]
#[must_use]
pub struct Migration {
    entities: Vec<(String, Edit)>,
    pub(crate) mail: Vec<EditMail>,
    maps: Vec<(String, String)>,
    refilled: Vec<String>,
    /// The kinds that it renames or drops.
    retired: Vec<String>,
}

impl Migration {
    /// A migration that changes nothing yet.
    ///
    /// ```
    /// # use zonecast::{Game, Migration};
    /// let game = Game::new("meadow").migration(1, Migration::new().drop_field("player", "mana"));
    /// ```
    pub fn new() -> Migration {
        Migration::default()
    }

    /// Changes each entity of a kind in any way. A refusal stops the world from starting.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// let migration = Migration::new().edit("player", |player| {
    ///     let xp: u32 = player.take("xp")?.unwrap_or(0);
    ///     player.set("level", 1 + xp / 1_000);
    ///     Ok(())
    /// });
    /// ```
    pub fn edit(
        mut self,
        kind: &str,
        edit: impl Fn(&mut Saved) -> Outcome + Send + Sync + 'static,
    ) -> Migration {
        self.entities.push((kind.into(), Box::new(edit)));
        self
    }

    /// Later steps know the kind by its new name.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// let migration = Migration::new().rename_kind("wolf", "beast").drop_field("beast", "howls");
    /// ```
    pub fn rename_kind(mut self, from: &str, to: &str) -> Migration {
        self.retired.push(from.into());
        let to: Arc<str> = to.into();
        self.edit(from, move |saved| {
            saved.kind = to.clone();
            Ok(())
        })
    }

    /// Deletes every entity of a kind. Players' characters cannot be deleted.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// let migration = Migration::new().drop_kind("snow_golem");
    /// ```
    pub fn drop_kind(mut self, kind: &str) -> Migration {
        self.retired.push(kind.into());
        self.edit(kind, Saved::delete)
    }

    /// Keeps a map's entities on it under its new name.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// let migration = Migration::new().rename_map("cave", "mine");
    /// ```
    pub fn rename_map(mut self, from: &str, to: &str) -> Migration {
        self.maps.push((from.into(), to.into()));
        self
    }

    /// Deletes the entities that a shared map placed, and those that have respawned in their stead, and
    /// places the map's entities afresh. Whatever else has been spawned there stays, such as what
    /// players have built or dropped. Edits to a Tiled map need none of this, and a map
    /// that is built in code is otherwise filled only once.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// // The town has new merchants.
    /// let migration = Migration::new().refill_map("town");
    /// ```
    pub fn refill_map(mut self, map: &str) -> Migration {
        self.refilled.push(map.into());
        self
    }

    /// Gives a field another name.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// let migration = Migration::new().rename_field("player", "coins", "gold");
    /// ```
    pub fn rename_field(self, kind: &str, from: &str, to: &str) -> Migration {
        let (from, to) = (from.to_owned(), to.to_owned());
        self.edit(kind, move |saved| {
            let value = saved.remove(&from);
            if value.is_some() && saved.remove(&to).is_some() {
                return refuse(format!("renaming `{from}` would replace `{to}`"));
            }
            saved.fields.extend(value.map(|value| (to.clone(), value)));
            Ok(())
        })
    }

    /// Deletes a field.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// let migration = Migration::new().drop_field("player", "mana");
    /// ```
    pub fn drop_field(self, kind: &str, field: &str) -> Migration {
        let field = field.to_owned();
        self.edit(kind, move |saved| {
            saved.remove(&field);
            Ok(())
        })
    }

    /// Changes a field's type or value, wherever the field was saved.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// let migration = Migration::new().convert("player", "pet", |pet: Option<String>| {
    ///     Vec::from_iter(pet)
    /// });
    /// ```
    pub fn convert<Old: DeserializeOwned, New: Serialize>(
        self,
        kind: &str,
        field: &'static str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Migration {
        self.edit(kind, move |saved| {
            if let Some(old) = saved.take(field)? {
                saved.set(field, convert(old));
            }
            Ok(())
        })
    }

    /// Changes, or with `None` drops, the messages and timers that read as `Old`. The others stay as
    /// they are, so `Old` need have only the variants that have changed. It applies to every kind's
    /// mail.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// # #[zonecast::data] enum Mail { Cents(u64) }
    /// #[zonecast::data]
    /// enum OldMail {
    ///     Gold(u32),
    ///     Thaw,
    /// }
    /// let migration = Migration::new().mail(|old: OldMail| match old {
    ///     OldMail::Gold(gold) => Some(Mail::Cents(u64::from(gold) * 100)),
    ///     OldMail::Thaw => None,
    /// });
    /// ```
    pub fn mail<Old: DeserializeOwned, New: Serialize>(
        mut self,
        convert: impl Fn(Old) -> Option<New> + Send + Sync + 'static,
    ) -> Migration {
        self.mail.push(Box::new(move |mail| {
            let old = pack::decode_whole(mail.bytes()).ok()?;
            Some(convert(old).map(|new| Raw::of(&new)))
        }));
        self
    }

    fn refills(&self, map: &str) -> bool {
        self.refilled.iter().any(|refilled| refilled == map)
    }

    fn apply_to_map<'a>(&'a self, name: &'a str) -> &'a str {
        self.maps.iter().fold(name, |name, (from, to)| if name == from { to } else { name })
    }

    fn apply_to_mail(&self, topic: Topic, mail: Raw) -> Option<Raw> {
        let mut edits = self.mail.iter().filter(|_| topic == Topic::Game);
        edits.try_fold(mail, |mail, edit| edit(&mail).unwrap_or(Some(mail)))
    }

    fn apply(&self, mut record: Record) -> Result<Option<Record>, String> {
        let mut saved = Saved::of(&record).map_err(|error| error.to_string())?;
        for (kind, edit) in &self.entities {
            if **kind == *saved.kind && !saved.deleted {
                edit(&mut saved).map_err(|refusal| refusal.0)?;
            }
        }
        record.timers.retain_mut(|timer| {
            let mail = self.apply_to_mail(timer.topic, timer.mail.clone());
            mail.map(|mail| timer.mail = mail).is_some()
        });
        let state = Raw::of_map(saved.fields.iter().map(|(name, value)| (&**name, value)));
        let map: Arc<str> = self.apply_to_map(&record.map).into();
        let is_placed = record.entity_meta.is_placed == Some(true) && !saved.is_character;
        saved.deleted |= is_placed && record.instance == 0 && self.refills(&map);
        Ok((!saved.deleted).then_some(Record { kind: saved.kind, map, state, ..record }))
    }
}

impl fmt::Debug for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Migration").finish_non_exhaustive()
    }
}

/// A saved entity, as a [`Migration`] sees it.
///
/// ```
/// # use zonecast::Migration;
/// let migration = Migration::new().edit("player", |player| {
///     let silver: u64 = player.take("silver")?.unwrap_or(0);
///     let gold: u64 = player.take("gold")?.unwrap_or(0);
///     player.set("money", gold * 100 + silver);
///     Ok(())
/// });
/// ```
#[derive(Debug)]
pub struct Saved {
    id: EntityId,
    kind: Arc<str>,
    is_character: bool,
    pub(crate) fields: Vec<(String, Raw)>,
    deleted: bool,
}

impl Saved {
    fn of(record: &Record) -> Result<Saved, PackError> {
        let pairs = pack::pairs(record.state.bytes())?.into_iter();
        let fields = pairs.map(|(name, value)| (name.into(), Raw::new(value))).collect();
        let (id, kind, is_character) = (record.id, record.kind.clone(), record.character.is_some());
        Ok(Saved { id, kind, is_character, fields, deleted: false })
    }

    /// Its id.
    ///
    /// ```
    /// # fn edit(player: &mut zonecast::Saved) -> zonecast::Outcome {
    /// // Those who were there from the start get a title.
    /// player.set("is_founder", player.id() < zonecast::EntityId(1_000));
    /// # Ok(()) }
    /// ```
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// Removes a field and returns its value; `None` if it was not saved. It refuses if the value
    /// is not a `T`, or has parts that `T` lacks.
    ///
    /// ```
    /// # fn edit(player: &mut zonecast::Saved) -> zonecast::Outcome {
    /// let sword: Option<String> = player.take("sword")?;
    /// let shield: Option<String> = player.take("shield")?;
    /// player.set("gear", Vec::from_iter(sword.into_iter().chain(shield)));
    /// # Ok(()) }
    /// ```
    pub fn take<T: DeserializeOwned>(&mut self, field: &str) -> Result<Option<T>, Refusal> {
        let value = self.remove(field).map(|value| pack::decode_whole(value.bytes()));
        value.transpose().map_err(|error| format!("field `{field}`: {error}").into())
    }

    /// Adds or replaces a field.
    ///
    /// ```
    /// # fn edit(player: &mut zonecast::Saved) -> zonecast::Outcome {
    /// player.set("talent_points", 10);
    /// # Ok(()) }
    /// ```
    pub fn set(&mut self, field: &str, value: impl Serialize) {
        self.remove(field);
        self.fields.push((field.into(), Raw::of(&value)));
    }

    /// Deletes the entity with its timers, unless it is a player's character. Mail to it goes back.
    ///
    /// ```
    /// # use zonecast::Migration;
    /// let migration = Migration::new().edit("chest", |chest| {
    ///     let is_looted = chest.take("is_looted")?.unwrap_or(false);
    ///     if is_looted { chest.delete() } else { Ok(()) }
    /// });
    /// ```
    pub fn delete(&mut self) -> Outcome {
        self.deleted = !self.is_character;
        if self.is_character { refuse("a player's character cannot be deleted") } else { Ok(()) }
    }

    fn remove(&mut self, field: &str) -> Option<Raw> {
        let index = self.fields.iter().position(|(name, _)| name == field)?;
        Some(self.fields.remove(index).1)
    }
}

/// A game's migrations, in the order it lists them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Migrations(pub Vec<(u32, Arc<Migration>)>);

impl Migrations {
    /// The version of what this game saves.
    pub fn version(&self) -> u32 {
        self.0.last().map_or(0, |&(number, _)| number)
    }

    pub fn check_order(&self) -> Result<(), String> {
        let numbers = self.0.iter().map(|&(number, _)| number);
        let first = numbers.clone().next().unwrap_or(1).max(1);
        match numbers.zip(first..).find(|(number, expected)| number != expected) {
            Some((number, expected)) => {
                Err(format!("the game lists migration {number} where {expected} should be"))
            }
            None => Ok(()),
        }
    }

    /// A step for a misspelt kind would do nothing, and leave old values to be read as new ones.
    pub fn check_kinds(&self, exists: impl Fn(&str) -> bool) -> Result<(), String> {
        for (index, (number, migration)) in self.0.iter().enumerate() {
            let retired: Vec<_> = self.0[index..].iter().flat_map(|(_, it)| &it.retired).collect();
            let mut kinds = migration.entities.iter().map(|(kind, _)| kind);
            if let Some(kind) = kinds.find(|kind| !exists(kind) && !retired.contains(kind)) {
                return Err(format!(
                    "migration {number} changes the kind `{kind}`, which the game neither has nor renames or drops"
                ));
            }
        }
        Ok(())
    }

    /// Whether these migrations lead from `version` to the game's.
    pub fn check_reach(&self, version: u32) -> Result<(), String> {
        let (latest, first) = (self.version(), self.0.first().map_or(1, |&(number, _)| number));
        if version > latest {
            Err(format!(
                "it has been through migration {version}, and this game goes only to {latest}: \
                 run the later game, or restore a snapshot from before"
            ))
        } else if version + 1 < first {
            Err(format!("it needs migration {}, which the game no longer lists", version + 1))
        } else {
            Ok(())
        }
    }

    /// Takes `value` through each migration after `version`, until one drops it.
    fn run<T>(
        &self,
        version: u32,
        value: T,
        apply: impl Fn(&Migration, T) -> Result<Option<T>, String>,
    ) -> Result<Option<T>, String> {
        self.check_reach(version)?;
        let mut value = Some(value);
        for (number, migration) in self.0.iter().filter(|&&(number, _)| number > version) {
            let Some(old) = value else { break };
            value = catch_unwind(AssertUnwindSafe(|| apply(migration, old)))
                .unwrap_or_else(|panic| Err(format!("it panicked: {}", panic_message(&*panic))))
                .map_err(|cause| format!("migration {number} failed: {cause}"))?;
        }
        Ok(value)
    }

    pub fn upgrade_meta(&self, mut meta: Meta) -> Meta {
        let version = meta.version;
        for (_, migration) in self.0.iter().filter(|(number, _)| *number > version) {
            let rename = |map: &str| migration.apply_to_map(map).to_owned();
            let instances =
                meta.instances.iter().map(|(map, copy, at)| (rename(map).into(), *copy, *at));
            meta.instances = instances.collect();
            let populated = meta.populated.iter().map(|(map, hash)| (rename(map), *hash));
            let populated = populated.filter(|(map, _)| !migration.refills(map));
            meta.populated = populated.collect();
            let objects =
                meta.objects.iter().map(|it| PlacedObjects { map: rename(&it.map), ..it.clone() });
            meta.objects = objects.filter(|it| !migration.refills(&it.map)).collect();
        }
        Meta { version: self.version(), ..meta }
    }

    pub fn upgrade(&self, record: Record) -> Result<Option<Record>, String> {
        let record = self.run(record.version, record, Migration::apply)?;
        Ok(record.map(|record| Record { version: self.version(), ..record }))
    }

    pub fn upgrade_mail(
        &self,
        version: u32,
        topic: Topic,
        mail: Raw,
    ) -> Result<Option<Raw>, String> {
        self.run(version, mail, |migration, mail| Ok(migration.apply_to_mail(topic, mail)))
    }
}
