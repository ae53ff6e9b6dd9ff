//! Describes the structure of a serialized value, independently of Rust and of TypeScript.

use std::collections::BTreeMap;

/// A struct or an enum. Its Rust path tells it from namesakes, and `Trade<A>` from `Trade<B>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TypeName {
    pub short: &'static str,
    pub path: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TypeShape {
    /// The type decides what it is only once it has seen the data, as an untagged enum does.
    Unknown,
    Null,
    Boolean,
    Number,
    /// An integer that may be past 2^53.
    BigInteger,
    Text,
    Bytes,
    Optional(Box<TypeShape>),
    List(Box<TypeShape>),
    Map(Box<TypeShape>, Box<TypeShape>),
    Tuple(Vec<TypeShape>),
    Fields(Vec<(&'static str, TypeShape)>),
    /// Each with its contents, if it has any.
    Variants(Vec<(&'static str, Option<TypeShape>)>),
    Named(TypeName),
}

/// What each [`TypeShape::Named`] stands for.
pub(crate) type Definitions = BTreeMap<TypeName, TypeShape>;

impl TypeShape {
    /// The shapes that this one directly holds or stands for.
    pub fn parts<'a>(&'a self, definitions: &'a Definitions) -> Vec<&'a TypeShape> {
        match self {
            TypeShape::Optional(inner) | TypeShape::List(inner) => vec![inner],
            TypeShape::Map(key, value) => vec![key, value],
            TypeShape::Tuple(elements) => elements.iter().collect(),
            TypeShape::Fields(fields) => fields.iter().map(|(_, shape)| shape).collect(),
            TypeShape::Variants(variants) => variants.iter().flat_map(|(_, shape)| shape).collect(),
            TypeShape::Named(name) => vec![&definitions[name]],
            _ => Vec::new(),
        }
    }

    /// This shape, past any names.
    pub fn resolved<'a>(&'a self, definitions: &'a Definitions) -> &'a TypeShape {
        match self {
            TypeShape::Named(name) => definitions[name].resolved(definitions),
            other => other,
        }
    }
}
