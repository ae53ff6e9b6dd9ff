//! Makes the engine's own kinds, abilities, tiles, maps and migrations of those that a script declares.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use rmpv::Value;
use zonecast_protocol::{Named, PackError, Raw, pack};
use zonecast_scripting::declaration::{self as declared, MapPart, MigrationStep, Presence, Shape};
use zonecast_scripting::{NoHost, Script, Type};

use super::arguments::change_body;
use super::entity::ScriptedState;
use crate::entity::KindHandlers;
use crate::game::{
    Ability, Body, Field, Map, Migration, Outcome, Saved, Surface, Tile, Visibility,
};
use crate::rules::{KindRules, KindTypes, MAX_TRIGGER_RADIUS};

/// As many as a field's number on the wire allows.
const MAX_FIELDS: usize = 64;

#[derive(Debug)]
struct ScriptTypes {
    fields: Vec<Type>,
    mail: Type,
}

impl KindTypes for ScriptTypes {
    fn read_field(&self, index: usize, bytes: &[u8]) -> Result<Raw, PackError> {
        self.fields[index].read(bytes)
    }

    fn recode_mail(&self, mail: &Raw) -> Result<Raw, PackError> {
        self.mail.read(mail.bytes())
    }
}

/// A kind's names last as long as the process, as a Rust kind's do. A swap makes no new ones.
fn lasting(name: &str) -> &'static str {
    name.to_owned().leak()
}

pub(crate) fn kind_of(
    kind: &declared::Kind,
    shape: &Shape,
) -> Result<(KindRules, KindHandlers), String> {
    let mistake = |what: String| format!("the kind `{}`: {what}", kind.name);
    if kind.state.len() > MAX_FIELDS {
        return Err(mistake(format!("it has over {MAX_FIELDS} fields")));
    }
    let field = |it: &declared::Field| {
        let visibility = match it.visibility {
            declared::Visibility::Public => Visibility::Public,
            declared::Visibility::Owner => Visibility::Owner,
            declared::Visibility::Server => Visibility::Server,
        };
        Field { name: lasting(&it.name), visibility, saved: it.saved }
    };
    let default = |it: &declared::Field| match it.of.check(it.default.clone()) {
        Ok(value) => Ok(Raw::of(&value)),
        Err(error) => {
            Err(mistake(format!("the default of `{}` does not fit its type: {error}", it.name)))
        }
    };
    let types = ScriptTypes {
        fields: kind.state.iter().map(|it| it.of.clone()).collect(),
        mail: shape.mail.clone(),
    };
    let rules = KindRules {
        name: kind.name.as_str().into(),
        fields: Vec::from_iter(kind.state.iter().map(field)).leak(),
        body: match kind.presence {
            Presence::Map => change_body(Body::new(), kind.body),
            Presence::None => Body::NONE,
            Presence::Everywhere => Body::EVERYWHERE,
        },
        defaults: kind.state.iter().map(default).collect::<Result<_, _>>()?,
        types: Arc::new(types),
        is_trader: kind.trade.is_some(),
        trigger_radius: kind.senses.clamp(0, MAX_TRIGGER_RADIUS),
        is_singleton: kind.singleton,
        increment: |number| number.strict_add(1),
    };
    let decode = |fields: &[Raw]| Ok(Box::new(ScriptedState(fields.into())) as _);
    Ok((rules, KindHandlers { name: lasting(&kind.name), decode, trade: None }))
}

pub(crate) fn ability_of(it: &declared::Ability) -> Result<Ability, String> {
    let (name, lasts) = (lasting(&it.name), Duration::from_millis(it.lasts.unwrap_or(0)));
    let ability = match (it.dash, it.blink, it.double_jump, it.sprint, it.root) {
        (Some(speed), None, None, None, None) => Ability::dash(name, speed, lasts),
        (None, Some(distance), None, None, None) => Ability::blink(name, distance),
        (None, None, Some(speed), None, None) => Ability::double_jump(name, speed),
        (None, None, None, Some(percent), None) => Ability::sprint(name, percent, lasts),
        (None, None, None, None, Some(true)) => Ability::root(name, lasts),
        _ => {
            return Err(format!(
                "the ability `{name}` needs just one of dash, blink, doubleJump, sprint and root"
            ));
        }
    };
    let ability = ability.cooldown(Duration::from_millis(it.cooldown.unwrap_or(0)));
    Ok(it.cost.as_ref().map_or(ability, |(field, amount)| ability.cost(lasting(field), *amount)))
}

fn surface_of(declared::Surface { speed, friction, current }: declared::Surface) -> Surface {
    let plain = Surface::new();
    Surface {
        speed: speed.unwrap_or(plain.speed),
        friction: friction.unwrap_or(plain.friction),
        current: current.unwrap_or(plain.current),
    }
}

pub(crate) fn tile_of(tile: &declared::Tile) -> Tile {
    let plain = if tile.is_wall { Tile::WALL } else { Tile::FLOOR };
    tile.surface.map_or(plain, |surface| Tile::surface(surface_of(surface)))
}

/// A map that a script has built.
pub fn map_of(name: &str, min: IVec2, max: IVec2, parts: &[MapPart]) -> Map {
    let mut map = Map::between(name, min, max);
    for part in parts {
        match part {
            MapPart::Wall(tag, corners) => map.wall(tag, corners.clone()),
            MapPart::Block(tag, from, to) => map.block(tag, *from, *to),
            MapPart::Surface(tag, corners, surface) => {
                map.surface(tag, corners.clone(), surface_of(*surface))
            }
            MapPart::Fill(tile, from, to) => map.fill(tile, *from, *to),
            MapPart::Landmark(tag, name, at, radius) => map.landmark(tag, name, *at, *radius),
            MapPart::Start(at) => map.start(*at),
            MapPart::Entrance(name, at) => map.entrance(name, *at),
            MapPart::Area(tag, name, corners) => map.area(tag, name, corners.clone()),
            MapPart::Portal(corners, to, entrance) => map.portal(corners.clone(), to, entrance),
            MapPart::Private => map.private(),
            MapPart::Place(kind, at, state) => {
                let fields =
                    state.iter().map(|(name, value)| (name.clone(), Raw::of(value))).collect();
                map.place_described(kind, fields, *at, format!("the `{kind}` at {at}"), None);
                &mut map
            }
        };
    }
    map
}

pub(crate) fn migration_of(declared: &declared::Migration, script: &Script) -> Migration {
    let add = |mut migration: Migration, (index, step): (usize, &MigrationStep)| {
        let (script, place) = (script.clone(), (declared.number, index));
        match step {
            MigrationStep::RenameKind(from, to) => migration.rename_kind(from, to),
            MigrationStep::DropKind(kind) => migration.drop_kind(kind),
            MigrationStep::RenameMap(from, to) => migration.rename_map(from, to),
            MigrationStep::RefillMap(map) => migration.refill_map(map),
            MigrationStep::RenameField(kind, from, to) => migration.rename_field(kind, from, to),
            MigrationStep::DropField(kind, field) => migration.drop_field(kind, field),
            MigrationStep::Edit(kind) => {
                migration.edit(kind, move |saved| edit_entity(&script, place, saved))
            }
            MigrationStep::Mail(name) => {
                let name = name.clone();
                migration.mail.push(Box::new(move |mail| {
                    let old = Named::split(mail.bytes()).ok().filter(|it| it.name == name)?;
                    Some(edit_mail(&script, place, &old.data))
                }));
                migration
            }
        }
    };
    declared.steps.iter().enumerate().fold(Migration::new(), add)
}

/// Calls the function of a migration's step.
fn run_step(
    script: &Script,
    function: &str,
    (number, index): (u32, usize),
    given: &[Raw],
) -> Result<Raw, String> {
    let arguments = Raw::of_list(&[&[Raw::of(&number), Raw::of(&index)], given].concat());
    script
        .call(function, arguments.bytes(), || NoHost)
        .result
        .map_err(|failure| failure.to_string())
}

fn edit_entity(script: &Script, step: (u32, usize), saved: &mut Saved) -> Outcome {
    let fields = Raw::of_map(saved.fields.iter().map(|(name, value)| (&**name, value)));
    let edited = run_step(script, "migrateEntity", step, &[Raw::of(&saved.id()), fields])?;
    if edited == Raw::nil() {
        return saved.delete();
    }
    let pairs = pack::pairs(edited.bytes()).map_err(|error| error.to_string())?;
    saved.fields = pairs.into_iter().map(|(name, value)| (name.into(), Raw::new(value))).collect();
    Ok(())
}

/// `None` drops it. A failure unwinds, as one in Rust would.
fn edit_mail(script: &Script, step: (u32, usize), contents: &Raw) -> Option<Raw> {
    let edited = run_step(script, "migrateMail", step, std::slice::from_ref(contents));
    let edited = edited.and_then(|it| it.decode().map_err(|error| error.to_string()));
    let edited: Option<(String, Value)> =
        edited.unwrap_or_else(|cause| resume_unwind(Box::new(cause)));
    edited.map(|(name, contents)| match contents {
        Value::Nil => Raw::of(&name),
        contents => Raw::of(&Value::Map(vec![(name.into(), contents)])),
    })
}
