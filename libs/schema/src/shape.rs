//! Describes the structure of a serialized value, independently of Rust and of TypeScript.

use std::collections::BTreeMap;

/// A struct or an enum. Its Rust path tells it from namesakes, and `Trade<A>` from `Trade<B>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TypeName {
    pub short: &'static str,
    pub path: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// The type decides what it is only once it has seen the data, as an untagged enum does.
    Unknown,
    Null,
    Boolean,
    Number,
    /// An integer that may be past 2^53.
    BigInteger,
    Text,
    Bytes,
    Optional(Box<Shape>),
    List(Box<Shape>),
    Map(Box<Shape>, Box<Shape>),
    Tuple(Vec<Shape>),
    Fields(Vec<(&'static str, Shape)>),
    /// Each with its contents, if it has any.
    Variants(Vec<(&'static str, Option<Shape>)>),
    Named(TypeName),
}

/// What each [`Shape::Named`] stands for.
pub(crate) type Definitions = BTreeMap<TypeName, Shape>;

impl Shape {
    /// The shapes that this one directly holds or stands for.
    pub fn parts<'a>(&'a self, definitions: &'a Definitions) -> Vec<&'a Shape> {
        match self {
            Shape::Optional(inner) | Shape::List(inner) => vec![inner],
            Shape::Map(key, value) => vec![key, value],
            Shape::Tuple(elements) => elements.iter().collect(),
            Shape::Fields(fields) => fields.iter().map(|(_, shape)| shape).collect(),
            Shape::Variants(variants) => variants.iter().flat_map(|(_, shape)| shape).collect(),
            Shape::Named(name) => vec![&definitions[name]],
            _ => Vec::new(),
        }
    }

    /// This shape, past any names.
    pub fn resolved<'a>(&'a self, definitions: &'a Definitions) -> &'a Shape {
        match self {
            Shape::Named(name) => definitions[name].resolved(definitions),
            other => other,
        }
    }
}
