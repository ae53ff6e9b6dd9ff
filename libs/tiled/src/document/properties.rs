//! Custom properties. Their names are matched in any letter case.

use std::collections::BTreeSet;

use anyhow::Result;
use zonecast_text::fold;

use crate::parse::{FileLine, TmxNode, parse_bool, parse_finite};

#[derive(Clone, Debug)]
pub(crate) enum PropertyValue {
    Text(String),
    Bool(bool),
    Int(i64),
    Float(f64),
    /// The id of an object, or 0.
    Object(i64),
    /// The name of the class, which JSON gives only at the top, and its members.
    Class(String, Properties),
    List(Vec<PropertyValue>),
}

#[derive(Clone, Debug)]
pub(crate) struct Property {
    pub name: String,
    /// Its name, folded.
    pub key: String,
    pub value: PropertyValue,
    pub origin: FileLine,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Properties(pub Vec<Property>);

impl PropertyValue {
    fn read(node: &TmxNode) -> Result<PropertyValue> {
        let text = node.get("value").or(node.get("default")).unwrap_or(&node.text);
        let kind = node.word("type");
        let whole = || {
            let float = || parse_finite(text).filter(|number| number.fract() == 0.0);
            text.trim().parse().ok().or_else(|| float().map(|number| number as i64))
        };
        let value = match &*kind {
            "" | "string" | "color" | "file" => Some(PropertyValue::Text(text.into())),
            "bool" => parse_bool(text).map(PropertyValue::Bool),
            "int" => whole().map(PropertyValue::Int),
            "float" => parse_finite(text).map(PropertyValue::Float),
            "object" => whole().map(PropertyValue::Object),
            "class" => {
                let class = node.get("propertytype").unwrap_or_default().trim();
                Some(PropertyValue::Class(class.into(), Properties::of(node)?))
            }
            "list" => Some(PropertyValue::List(
                node.all("item").map(PropertyValue::read).collect::<Result<_>>()?,
            )),
            _ => return Err(node.origin.error(format!("the property type `{kind}` is unknown"))),
        };
        value.ok_or_else(|| node.origin.error(format!("{text:?} is not of the type `{kind}`")))
    }

    fn bytes(&self) -> usize {
        match self {
            PropertyValue::Text(text) => text.len(),
            PropertyValue::Class(class, members) => class.len() + members.bytes(),
            PropertyValue::List(items) => {
                items.iter().map(|it| size_of::<PropertyValue>() + it.bytes()).sum()
            }
            PropertyValue::Bool(_)
            | PropertyValue::Int(_)
            | PropertyValue::Float(_)
            | PropertyValue::Object(_) => 0,
        }
    }

    /// A plain value as text, since people do not always give a property its type.
    pub fn text(&self) -> Option<String> {
        match self {
            PropertyValue::Text(text) => Some(text.trim().into()),
            PropertyValue::Bool(value) => Some(value.to_string()),
            PropertyValue::Int(value) => Some(value.to_string()),
            PropertyValue::Float(value) => Some(value.to_string()),
            PropertyValue::Object(_) | PropertyValue::Class(..) | PropertyValue::List(_) => None,
        }
    }
}

impl Property {
    /// The value, if `read` can make sense of it. Otherwise the error says that it must be `what`.
    pub fn parse<T>(&self, what: &str, read: impl Fn(&str) -> Option<T>) -> Result<T> {
        let text = self.value.text();
        text.as_deref().and_then(read).ok_or_else(|| {
            let found = text.map_or(String::new(), |text| format!(", not {text:?}"));
            self.origin.error(format!("the property `{}` must be {what}{found}", self.name))
        })
    }
}

impl Properties {
    pub fn of(owner: &TmxNode) -> Result<Properties> {
        Properties::read(owner.all("properties").flat_map(|properties| properties.all("property")))
    }

    pub fn read<'a>(nodes: impl Iterator<Item = &'a TmxNode>) -> Result<Properties> {
        let read = |node: &TmxNode| {
            let name = node.get("name").ok_or_else(|| node.missing("name"))?.trim();
            let (value, origin) = (PropertyValue::read(node)?, node.origin.clone());
            Ok(Property { name: name.into(), key: fold(name), value, origin })
        };
        nodes.map(read).collect::<Result<_>>().map(Properties)
    }

    pub fn get(&self, name: &str) -> Option<&Property> {
        let key = fold(name);
        self.0.iter().find(|property| property.key == key)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.get(name).map(|it| it.parse("text", |text| Some(text.into()))).transpose()
    }

    pub fn is_true(&self, name: &str) -> Result<bool> {
        self.get(name).map_or(Ok(false), |property| property.parse("true or false", parse_bool))
    }

    /// Adds those of `others` that these do not override.
    pub fn inherit(&mut self, others: &Properties) {
        let mut known: BTreeSet<_> = self.0.iter().map(|property| &property.key).collect();
        let new: Vec<_> = others.0.iter().filter(|it| known.insert(&it.key)).cloned().collect();
        self.0.extend(new);
    }

    /// About how much a copy takes.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|it| size_of::<Property>() + 2 * it.name.len() + it.value.bytes()).sum()
    }
}
