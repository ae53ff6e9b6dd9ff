//! The `schema` command, which writes TypeScript types for a game's state, commands, replies and events.
//!
//! The types are found by running the `Deserialize` that each already has, so they follow its serde
//! attributes.

mod probe;
mod sample;
mod shape;
mod stop;
#[cfg(test)]
mod tests;
mod trace;
mod typescript;

use std::any::type_name;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use serde::de::{DeserializeOwned, SeqAccess};

use zonecast_protocol::{EntityId, PackError, Raw};
use zonecast_world::game::{Body, Channel, Character, Entity, Field, Visibility};

use crate::probe::Parts;
use crate::shape::{Definitions, TypeShape};
use crate::stop::Stop;
use crate::trace::trace;
use crate::typescript::{Direction, TypeWriter, member, object, quoted};

/// The events that the engine itself sends.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum EngineEvent {
    Chat { id: EntityId, name: String, to: Channel, text: String },
    Announcement { text: String },
    Muted { reason: String, until: Option<u64> },
    Unmuted,
}

/// The types that a game has listed.
#[derive(Default)]
pub struct Schema {
    kinds: Vec<EntityKind>,
    shared: Vec<EntityKind>,
    /// By command.
    replies: BTreeMap<String, (ReadElement, CheckReply)>,
    /// The players' kind, and their commands.
    player: Option<(EntityKind, MessageEnum)>,
    events: Vec<MessageEnum>,
}

type ReadElement = fn(Parts<'_>) -> Result<(), Stop>;
type CheckReply = fn(&Raw) -> Result<(), PackError>;

impl Schema {
    /// Lists a kind of entity, if clients can see it.
    pub fn add_kind<E: Entity>(&mut self) {
        if E::BODY == Body::EVERYWHERE {
            self.shared.push(EntityKind::of::<E>());
        } else if E::BODY != Body::NONE {
            self.kinds.push(EntityKind::of::<E>());
        }
    }

    /// Lists the players' kind and their commands.
    pub fn add_player<C: Character>(&mut self) {
        self.add_kind::<C>();
        self.player = Some((EntityKind::of::<C>(), MessageEnum::of::<C::Command>()));
    }

    /// Lists an enum of events.
    pub fn add_events<E: DeserializeOwned>(&mut self) {
        self.events.push(MessageEnum::of::<E>());
    }

    /// Lists what a command returns.
    pub fn add_reply<T: DeserializeOwned>(&mut self, command: &str) {
        let read: ReadElement = |mut from| from.next_element::<T>().map(drop);
        self.replies.insert(command.into(), (read, |reply| reply.decode::<T>().map(drop)));
    }

    /// Fails if a command's reply is not of the type that is listed for it.
    pub fn check_reply(&self, command: &str, reply: &Raw) -> Result<(), PackError> {
        self.replies.get(command).map_or(Ok(()), |(_, check)| check(reply))
    }

    /// The declarations, as the text of a `.d.ts` file.
    pub fn typescript(&self) -> Result<String> {
        let (player, commands) =
            self.player.as_ref().context("the game has no kind for players: call `player`")?;
        let mut definitions = Definitions::new();
        let mut public =
            |kind: &EntityKind| (kind.name, kind.trace(Visibility::Public, &mut definitions));
        let [kinds, shared] =
            [&self.kinds, &self.shared].map(|all| Vec::from_iter(all.iter().map(&mut public)));
        let owner = player.trace(Visibility::Owner, &mut definitions);
        let commands = commands.trace(&mut definitions)?;
        if let Some(unknown) =
            self.replies.keys().find(|&name| commands.iter().all(|it| it.0 != name))
        {
            bail!("the game lists a reply for `{unknown}`, which is not one of its commands");
        }
        let replies = Vec::from_iter(
            self.replies.iter().map(|(name, (read, _))| (&**name, trace(read, &mut definitions))),
        );
        let mut events = BTreeMap::<_, Vec<_>>::new();
        for messages in self.events.iter().chain([&MessageEnum::of::<EngineEvent>()]) {
            for (name, shape) in messages.trace(&mut definitions)? {
                events.entry(name).or_default().push(shape);
            }
        }

        let mut writer = TypeWriter::new(&definitions);
        let [kinds, shared] = [kinds, shared].map(|all| {
            Vec::from_iter(all.iter().map(|(name, fields)| {
                member(name, &object(&writer.members(fields, Direction::ToClient), Some(2)))
            }))
        });
        let owner = writer.members(&owner, Direction::ToClient);
        let commands = writer.members(&commands, Direction::ToServer);
        let replies = writer.members(&replies, Direction::ToClient);
        let events = events.iter().map(|(name, shapes)| {
            let shapes: Vec<_> =
                shapes.iter().map(|it| writer.write(it, Direction::ToClient)).collect();
            member(name, &shapes.join(" | "))
        });
        let game = [
            member("kinds", &object(&kinds, Some(1))),
            member("shared", &object(&shared, Some(1))),
            member("player", &quoted(player.name)),
            member("owner", &object(&owner, Some(1))),
            member("commands", &object(&commands, Some(1))),
            member("replies", &object(&replies, Some(1))),
            member("events", &object(&events.collect::<Vec<_>>(), Some(1))),
        ];
        let head = [
            "// Written by the game's `schema` command. Use it as `connect<Game>(url)`.".into(),
            format!("export type Game = {};", object(&game, Some(0))),
        ];
        Ok([&head[..], &writer.declarations()].concat().join("\n\n") + "\n")
    }
}

struct EntityKind {
    name: &'static str,
    fields: &'static [Field],
    read: fn(usize, Parts<'_>) -> Result<(), Stop>,
}

impl EntityKind {
    fn of<E: Entity>() -> EntityKind {
        Self { name: E::KIND, fields: E::FIELDS, read: |index, from| E::read_shown(index, from) }
    }

    fn trace(&self, shown: Visibility, known: &mut Definitions) -> Vec<(&'static str, TypeShape)> {
        let fields = self.fields.iter().enumerate().filter(|(_, field)| field.visibility == shown);
        let mut shape = |index| trace(&|from| (self.read)(index, from), known);
        fields.map(|(index, field)| (field.name, shape(index))).collect()
    }
}

/// An enum whose variants are commands or events.
struct MessageEnum {
    name: &'static str,
    read: ReadElement,
}

impl MessageEnum {
    fn of<T: DeserializeOwned>() -> MessageEnum {
        MessageEnum { name: type_name::<T>(), read: |mut from| from.next_element::<T>().map(drop) }
    }

    /// Each one's name and data.
    fn trace(&self, known: &mut Definitions) -> Result<Vec<(&'static str, TypeShape)>> {
        let data = |(name, data): &(_, Option<TypeShape>)| {
            (*name, data.clone().unwrap_or(TypeShape::Null))
        };
        match trace(&self.read, known).resolved(known) {
            TypeShape::Variants(variants) => Ok(variants.iter().map(data).collect()),
            TypeShape::Null => Ok(Vec::new()),
            _ => bail!(
                "commands and events are variants of an enum without a `tag` or `untagged` \
                 attribute, and `{}` is not one",
                self.name
            ),
        }
    }
}
