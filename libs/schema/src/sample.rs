//! A deserializer that makes up a small value of any type, to get a probe past it.

use serde::de::value::{MapDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, EnumAccess, SeqAccess, VariantAccess, Visitor};
use serde::forward_to_deserialize_any;
use zonecast_maths::Random;

use super::stop::Stop;

/// A recursive enum ends only if the right variants are drawn. Past this depth the draw has failed.
const MAX_DEPTH: usize = 24;

pub(crate) struct Sampler<'a> {
    random: &'a mut Random,
    depth: usize,
}

impl<'a> Sampler<'a> {
    pub fn new(random: &'a mut Random) -> Sampler<'a> {
        Sampler { random, depth: 0 }
    }

    fn inner(&mut self) -> Result<Sampler<'_>, Stop> {
        let inner = Sampler { random: self.random, depth: self.depth + 1 };
        (inner.depth <= MAX_DEPTH).then_some(inner).ok_or(Stop::Rejected)
    }
}

macro_rules! constants {
    ($($($method:ident)* => $visit:ident($($value:expr)?);)*) => {$(
        constants!(@each $visit ($($value)?) $($method)*);
    )*};
    (@each $visit:ident $value:tt $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
            visitor.$visit $value
        }
    )*};
}

impl<'de> Deserializer<'de> for Sampler<'_> {
    type Error = Stop;

    // One, since some types refuse zero.
    constants! {
        deserialize_any => visit_u8(1);
        deserialize_bool => visit_bool(false);
        deserialize_char deserialize_str deserialize_string deserialize_identifier => visit_str("a");
        deserialize_bytes deserialize_byte_buf => visit_bytes(&[]);
        deserialize_option => visit_none();
        deserialize_unit => visit_unit();
    }

    forward_to_deserialize_any!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 ignored_any);

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_newtype_struct(self.inner()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_tuple(0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, left: usize, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_seq(SampleElements { sample: self, left })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        let last = variants.len().checked_sub(1).ok_or(Stop::Rejected)?;
        let name = variants[self.random.range(0..=last as i32) as usize];
        visitor.visit_enum(Variant { sample: self, name })
    }
}

struct SampleElements<'a> {
    sample: Sampler<'a>,
    left: usize,
}

impl<'de> SeqAccess<'de> for SampleElements<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(self.sample.inner()?).map(Some)
    }
}

struct Variant<'a> {
    sample: Sampler<'a>,
    name: &'static str,
}

impl<'de, 'a> EnumAccess<'de> for Variant<'a> {
    type Error = Stop;
    type Variant = Sampler<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Sampler<'a>), Stop> {
        Ok((seed.deserialize(StrDeserializer::<Stop>::new(self.name))?, self.sample))
    }
}

impl<'de> VariantAccess<'de> for Sampler<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self.inner()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_tuple(fields.len(), visitor)
    }
}
