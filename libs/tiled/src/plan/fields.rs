//! Converts an object's class and properties to an entity's kind and fields.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use glam::IVec2;
use serde_json::{Value as Json, json};
use zonecast_protocol::Raw;
use zonecast_text::{fold, snake_case};
use zonecast_world::Kinds;

use crate::document::{Property, PropertyValue};
use crate::parse::FileLine;

/// The kind that a class means: `GiantRat`, `Giant rat` and `GIANT_RAT` all mean `giant_rat`.
pub(crate) fn kind_of(class: &str, kinds: &Kinds) -> Option<String> {
    [snake_case(class), fold(class)].into_iter().find(|name| kinds.names().any(|it| it == name))
}

/// The one of `known` that `class` is likely to be a misspelling of.
pub(crate) fn likely_spelling<'a>(
    class: &str,
    known: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let spellings = [snake_case(class), fold(class)];
    let edits = |name| spellings.iter().map(|it| strsim::damerau_levenshtein(it, name)).min();
    // Any more would take an area of the class `stair` or `town` for a mistake.
    let is_near = |&(edits, name): &(usize, &str)| edits <= if name.len() < 8 { 1 } else { 2 };
    let (_, nearest) = known.filter_map(|name| Some((edits(name)?, name))).filter(is_near).min()?;
    Some(nearest)
}

/// `positions` are those of the map's objects, by id.
pub(crate) fn field(
    property: &Property,
    positions: &BTreeMap<i64, IVec2>,
) -> Result<(String, Raw)> {
    let value = convert(&property.value, &property.origin, positions)?;
    Ok((snake_case(&property.name), Raw::of(&value)))
}

fn convert(
    value: &PropertyValue,
    origin: &FileLine,
    positions: &BTreeMap<i64, IVec2>,
) -> Result<Json> {
    Ok(match value {
        PropertyValue::Text(text) => json!(text),
        PropertyValue::Bool(value) => json!(value),
        PropertyValue::Int(value) => json!(value),
        // A whole number fits both kinds of field.
        PropertyValue::Float(value) if *value as i64 as f64 == *value => json!(*value as i64),
        PropertyValue::Float(value) => json!(value),
        PropertyValue::Object(0) => Json::Null,
        PropertyValue::Object(id) => {
            let position = positions.get(id);
            json!(position.with_context(|| format!("{origin}: there is no object {id}"))?)
        }
        PropertyValue::List(items) => {
            items.iter().map(|item| convert(item, origin, positions)).collect::<Result<_>>()?
        }
        PropertyValue::Class(_, members) => {
            let member = |it: &Property| {
                Ok((snake_case(&it.name), convert(&it.value, &it.origin, positions)?))
            };
            Json::Object(members.0.iter().map(member).collect::<Result<_>>()?)
        }
    })
}
