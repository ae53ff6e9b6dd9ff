//! The result of a probe, which travels as a serde error.

use std::fmt;

use serde::de;

use super::shape::{TypeName, TypeShape};

/// What a type asked for.
#[derive(Debug)]
pub(crate) enum ProbeNode {
    Leaf(TypeShape),
    Optional,
    List,
    Map,
    Newtype,
    Tuple(usize),
    Fields(&'static [&'static str]),
    Variants(&'static [&'static str]),
    UnitVariant,
}

/// How a probe ends. It is serde's error, which is the only way out of a value that is half read.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub(crate) enum Stop {
    Found(ProbeNode, Option<TypeName>),
    Repeated(&'static str),
    /// The type did not accept a sample.
    Rejected,
}

impl de::Error for Stop {
    fn custom<T: fmt::Display>(_: T) -> Stop {
        Stop::Rejected
    }

    fn duplicate_field(field: &'static str) -> Stop {
        Stop::Repeated(field)
    }
}
