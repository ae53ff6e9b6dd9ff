//! A deserializer that leads a type down one path, and stops to report what the type asks for there.
//!
//! It never finishes a value, so recursive types and types that check their contents are no obstacle.

use std::any::type_name;

use serde::de::value::StrDeserializer;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use zonecast_maths::Random;
use zonecast_protocol::{EntityId, Tick};

use super::sample::Sampler;
use super::shape::{TypeName, TypeShape};
use super::stop::{ProbeNode, Stop};

#[derive(Clone, Copy, Debug)]
pub(crate) enum ProbeStep {
    /// Into the element, field or variant of this number. A map's key is 0, and its value 1.
    Into(usize),
    /// Gives a struct the field of this number twice, so that it complains by the field's real name.
    Repeat(usize),
}

pub(crate) struct Probe<'a> {
    path: &'a [ProbeStep],
    /// The Rust type that is being read, as far as it is known.
    reading: &'static str,
    random: &'a mut Random,
}

impl<'a> Probe<'a> {
    /// A sequence whose first element is probed along `path`.
    pub fn start(path: &'a [ProbeStep], random: &'a mut Random) -> Parts<'a> {
        Probe { path, reading: "", random }.parts(ProbeStep::Into(0), &[])
    }

    /// Takes the next step, or reports `node` if the path ends here.
    fn step(&mut self, node: ProbeNode, name: Option<TypeName>) -> Result<ProbeStep, Stop> {
        let (&step, rest) = self.path.split_first().ok_or(Stop::Found(node, name))?;
        self.path = rest;
        Ok(step)
    }

    fn parts(self, step: ProbeStep, names: &'static [&'static str]) -> Parts<'a> {
        Parts { probe: self, step, names, given: 0 }
    }

    /// Steps into a sequence, map, struct or enum.
    fn enter(mut self, node: ProbeNode, name: Option<TypeName>) -> Result<Parts<'a>, Stop> {
        let names = if let ProbeNode::Fields(names) | ProbeNode::Variants(names) = node {
            names
        } else {
            &[]
        };
        let step = self.step(node, name)?;
        Ok(self.parts(step, names))
    }

    fn read<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        let reading = type_name::<S::Value>();
        seed.deserialize(Probe { path: self.path, reading, random: self.random })
    }
}

fn named<T>(short: &'static str) -> Option<TypeName> {
    Some(TypeName { short, path: type_name::<T>() })
}

fn leaf<T>(shape: TypeShape) -> Result<T, Stop> {
    Err(Stop::Found(ProbeNode::Leaf(shape), None))
}

macro_rules! leaves {
    ($($shape:ident: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
            leaf(TypeShape::$shape)
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    leaves! {
        Unknown: deserialize_any deserialize_ignored_any;
        Null: deserialize_unit;
        Boolean: deserialize_bool;
        Number: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_f32 deserialize_f64;
        Number: deserialize_i8 deserialize_i16 deserialize_i32;
        BigInteger: deserialize_i64;
        Text: deserialize_char deserialize_str deserialize_string deserialize_identifier;
        Bytes: deserialize_bytes deserialize_byte_buf deserialize_i128 deserialize_u128;
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_u64<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        // Ids and ticks stay exact in JavaScript. They may be inside an `Option` or a `Box`.
        let innermost = self.reading.trim_end_matches('>');
        let exact = [type_name::<EntityId>(), type_name::<Tick>()];
        let is_exact = exact.iter().any(|name| innermost.ends_with(name));
        leaf(if is_exact { TypeShape::Number } else { TypeShape::BigInteger })
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: V,
    ) -> Result<V::Value, Stop> {
        leaf(TypeShape::Tuple(Vec::new()))
    }

    fn deserialize_option<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Stop> {
        self.step(ProbeNode::Optional, None)?;
        visitor.visit_some(Probe { reading: type_name::<V::Value>(), ..self })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        mut self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.step(ProbeNode::Newtype, named::<V::Value>(name))?;
        visitor.visit_newtype_struct(Probe { reading: "", ..self })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_seq(self.enter(ProbeNode::List, None)?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_seq(self.enter(ProbeNode::Tuple(len), None)?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_seq(self.enter(ProbeNode::Tuple(len), named::<V::Value>(name))?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_map(self.enter(ProbeNode::Map, None)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_map(self.enter(ProbeNode::Fields(fields), named::<V::Value>(name))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_enum(self.enter(ProbeNode::Variants(variants), named::<V::Value>(name))?)
    }
}

/// The parts of a value, of which one is probed. Those that have to come before it are samples.
pub(crate) struct Parts<'a> {
    probe: Probe<'a>,
    step: ProbeStep,
    /// Those of a struct's fields or an enum's variants.
    names: &'static [&'static str],
    given: usize,
}

impl Parts<'_> {
    fn name(&self) -> Option<StrDeserializer<'static, Stop>> {
        let (ProbeStep::Into(index) | ProbeStep::Repeat(index)) = self.step;
        self.names.get(index).map(|name| StrDeserializer::new(name))
    }

    fn next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        self.given += 1;
        match self.step {
            ProbeStep::Into(index) if self.given > index || !self.names.is_empty() => {
                self.probe.read(seed)
            }
            // A visitor that takes a field twice would take it for ever.
            ProbeStep::Repeat(_) if self.given > 1 => Err(Stop::Rejected),
            _ => seed.deserialize(Sampler::new(self.probe.random)),
        }
    }
}

impl<'de> SeqAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.next(seed).map(Some)
    }
}

impl<'de> MapAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        match self.name() {
            Some(name) => seed.deserialize(name).map(Some),
            None => self.next(seed).map(Some),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        self.next(seed)
    }
}

impl<'de, 'a> EnumAccess<'de> for Parts<'a> {
    type Error = Stop;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'a>), Stop> {
        Ok((seed.deserialize(self.name().ok_or(Stop::Rejected)?)?, self.probe))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        Err(Stop::Found(ProbeNode::UnitVariant, None))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<S::Value, Stop> {
        self.read(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_map(self.enter(ProbeNode::Fields(fields), None)?)
    }
}
