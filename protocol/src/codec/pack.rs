//! MessagePack handling. Bytes from outside pass [`clean`] before anything decodes them, because
//! rmp-serde accepts NaN and trailing bytes, and a recursive type bypasses its depth limit.

use std::fmt;
use std::sync::Arc;

use rmp::Marker;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The deepest nesting of arrays and maps that a client may send.
pub const MAX_DEPTH: usize = 16;

/// Why some bytes are not an acceptable message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PackError {
    /// The value runs past the end of the bytes.
    #[error("the message ends in the middle of a value")]
    Truncated,
    /// There is more after the value.
    #[error("the message has {0} bytes after its end")]
    Trailing(usize),
    /// Nested deeper than [`MAX_DEPTH`].
    #[error("the message is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    /// NaN or an infinity.
    #[error("the message holds a number that is not finite")]
    NotFinite,
    /// An extension type or the reserved marker.
    #[error("the message holds MessagePack type {0:#04x}, which the protocol does not use")]
    Unsupported(u8),
    /// Valid MessagePack of the wrong shape.
    #[error("{0}")]
    Shape(String),
}

/// One encoded value that is passed along without being understood. Cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Raw(RawBytes);

/// Most fields and mail fit in this, and so cost no allocation and no second cache line.
const SHORT: usize = 22;

/// Each value has one form, so comparing forms compares values.
#[derive(Clone, PartialEq, Eq)]
enum RawBytes {
    /// Its length, and then it, padded with zeros.
    Short(u8, [u8; SHORT]),
    Long(Arc<[u8]>),
}

impl Raw {
    /// Wraps bytes that hold exactly one value.
    pub fn new(bytes: &[u8]) -> Raw {
        let mut short = [0; SHORT];
        let Some(start) = short.get_mut(..bytes.len()) else {
            return Raw(RawBytes::Long(bytes.into()));
        };
        start.copy_from_slice(bytes);
        Raw(RawBytes::Short(bytes.len() as u8, short))
    }

    /// The encoding of nil.
    pub fn nil() -> Raw {
        Raw::new(&[NIL])
    }

    /// Encodes `value`, with struct fields named.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Raw {
        Raw::new(&encode(value))
    }

    /// A list of values that are already encoded.
    pub fn of_list(values: &[Raw]) -> Raw {
        let mut out = Vec::new();
        put_array(&mut out, values.len());
        values.iter().for_each(|value| out.extend_from_slice(value.bytes()));
        Raw::new(&out)
    }

    /// A map of values that are already encoded.
    pub fn of_map<'a>(pairs: impl Iterator<Item = (&'a str, &'a Raw)> + Clone) -> Raw {
        let mut out = Vec::new();
        put_map(&mut out, pairs.clone().count());
        for (name, value) in pairs {
            put(&mut out, name);
            out.extend_from_slice(value.bytes());
        }
        Raw::new(&out)
    }

    /// The encoded bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match &self.0 {
            RawBytes::Short(length, bytes) => &bytes[..usize::from(*length)],
            RawBytes::Long(bytes) => bytes,
        }
    }

    /// Decodes the value.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, PackError> {
        decode(self.bytes())
    }
}

impl std::hash::Hash for Raw {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.bytes().hash(state);
    }
}

impl fmt::Debug for Raw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Raw({:02x?})", self.bytes())
    }
}

impl Serialize for Raw {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.bytes())
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Raw, D::Error> {
        Ok(Raw::new(&serde_bytes::ByteBuf::deserialize(deserializer)?))
    }
}

/// The one byte of nil.
pub const NIL: u8 = 0xc0;

/// Appends `value`, with struct fields named.
///
/// # Panics
/// If the type's own `Serialize` fails, which no derived one does.
pub fn put<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    rmp_serde::encode::write_named(out, value).expect("the value could not be serialised");
}

/// Appends the header of an array of `length` values.
pub fn put_array(out: &mut Vec<u8>, length: usize) {
    rmp::encode::write_array_len(out, length as u32).expect("a Vec accepts any write");
}

/// Appends the header of a map of `length` pairs.
pub fn put_map(out: &mut Vec<u8>, length: usize) {
    rmp::encode::write_map_len(out, length as u32).expect("a Vec accepts any write");
}

/// Appends `bytes` as a `bin`.
pub fn put_bin(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, serde_bytes::Bytes::new(bytes));
}

/// Appends the start of a binary value, whose bytes are to follow.
pub fn put_bin_length(out: &mut Vec<u8>, length: usize) {
    rmp::encode::write_bin_len(out, length as u32).expect("a Vec accepts any write");
}

/// Encodes `value`, with struct fields named.
pub fn encode<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut out = Vec::with_capacity(32);
    put(&mut out, value);
    out
}

/// Appends `value` with structs as arrays, for readers known to have the same types.
pub fn put_compact<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    rmp_serde::encode::write(out, value).expect("the value could not be serialised");
}

/// Encodes `value` as [`put_compact`] does.
pub fn encode_compact<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut out = Vec::new();
    put_compact(&mut out, value);
    out
}

/// Decodes one value from bytes that are ours, or that have passed [`clean`].
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, PackError> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(4 * MAX_DEPTH);
    T::deserialize(&mut deserializer).map_err(|error| PackError::Shape(error.to_string()))
}

/// Like [`decode`], but refuses a value that has a part which `T` would skip.
pub fn decode_whole<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, PackError> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(4 * MAX_DEPTH);
    let mut skipped = None;
    let value = serde_ignored::deserialize(&mut deserializer, |path| {
        skipped.get_or_insert_with(|| path.to_string().replace("?.", ""));
    });
    match (value, skipped) {
        (Ok(value), None) => Ok(value),
        (Ok(_), Some(path)) => Err(PackError::Shape(format!("its part `{path}` would be lost"))),
        (Err(error), _) => Err(explain::<T>(bytes).unwrap_or(PackError::Shape(error.to_string()))),
    }
}

/// Why `bytes` are not a `T`, with the field and the type it should have. rmp-serde names neither,
/// so this tries again by way of JSON, which is slower.
fn explain<T: DeserializeOwned>(bytes: &[u8]) -> Option<PackError> {
    let value: serde_json::Value = decode(bytes).ok()?;
    let error = serde_path_to_error::deserialize::<_, T>(value).err()?;
    Some(PackError::Shape(error.to_string()))
}

/// The start of a value: its marker, its own size, and how many values it contains directly.
struct Head {
    marker: Marker,
    bytes: usize,
    children: usize,
}

fn head(bytes: &[u8]) -> Result<Head, PackError> {
    use Marker::*;
    let first = *bytes.first().ok_or(PackError::Truncated)?;
    let count = |width: usize| {
        let digits = bytes.get(1..=width).ok_or(PackError::Truncated)?;
        Ok(digits.iter().fold(0, |sum, &digit| sum << 8 | usize::from(digit)))
    };
    let marker = Marker::from_u8(first);
    let (size, children) = match marker {
        FixPos(_) | FixNeg(_) | Null | True | False => (1, 0),
        U8 | I8 => (2, 0),
        U16 | I16 => (3, 0),
        U32 | I32 | F32 => (5, 0),
        U64 | I64 | F64 => (9, 0),
        FixStr(length) => (1 + usize::from(length), 0),
        Str8 | Bin8 => (2 + count(1)?, 0),
        Str16 | Bin16 => (3 + count(2)?, 0),
        Str32 | Bin32 => (count(4)?.saturating_add(5), 0),
        FixArray(length) => (1, length.into()),
        Array16 => (3, count(2)?),
        Array32 => (5, count(4)?),
        FixMap(length) => (1, 2 * usize::from(length)),
        Map16 => (3, 2 * count(2)?),
        Map32 => (5, count(4)?.saturating_mul(2)),
        _ => return Err(PackError::Unsupported(first)),
    };
    if size > bytes.len() {
        return Err(PackError::Truncated);
    }
    Ok(Head { marker, bytes: size, children })
}

/// The size of the first value in `bytes`.
pub fn value_length(bytes: &[u8]) -> Result<usize, PackError> {
    let (mut at, mut wanted) = (0, 1usize);
    while wanted > 0 {
        let head = head(&bytes[at..])?;
        at += head.bytes;
        wanted = (wanted - 1).saturating_add(head.children);
    }
    Ok(at)
}

/// Checks that `bytes` are one finite, shallow value, and rewrites whole floats as integers, which
/// is how many JavaScript encoders send large ones.
pub fn clean(bytes: &[u8]) -> Result<Vec<u8>, PackError> {
    clean_within(bytes, MAX_DEPTH)
}

/// [`clean`], for a value that may be nested only so deep.
pub(crate) fn clean_within(bytes: &[u8], depth: usize) -> Result<Vec<u8>, PackError> {
    let mut out = Vec::with_capacity(bytes.len());
    match clean_value(bytes, depth.min(MAX_DEPTH), &mut out)?.len() {
        0 => Ok(out),
        extra => Err(PackError::Trailing(extra)),
    }
}

fn clean_value<'a>(
    bytes: &'a [u8],
    depth_left: usize,
    out: &mut Vec<u8>,
) -> Result<&'a [u8], PackError> {
    const EXACT_IN_JAVASCRIPT: f64 = (1u64 << 53) as f64;
    let head = head(bytes)?;
    let (own, mut rest) = bytes.split_at(head.bytes);
    let float = matches!(head.marker, Marker::F32 | Marker::F64).then(|| decode::<f64>(own));
    match float.transpose()? {
        Some(number) if !number.is_finite() => return Err(PackError::NotFinite),
        Some(number) if number.fract() == 0.0 && number.abs() <= EXACT_IN_JAVASCRIPT => {
            put(out, &(number as i64));
        }
        _ => out.extend_from_slice(own),
    }
    for _ in 0..head.children {
        rest = clean_value(rest, depth_left.checked_sub(1).ok_or(PackError::TooDeep)?, out)?;
    }
    Ok(rest)
}

/// Whether every integer in some [`clean`] bytes is one that JavaScript holds as a number.
pub fn is_exact_in_javascript(mut bytes: &[u8]) -> bool {
    while let Ok(Head { marker, bytes: size, .. }) = head(bytes) {
        let is_small = || decode::<i64>(&bytes[..size]).is_ok_and(|it| it.unsigned_abs() < 1 << 53);
        if matches!(marker, Marker::U64 | Marker::I64) && !is_small() {
            return false;
        }
        bytes = &bytes[size..];
    }
    true
}

/// The one encoding of a value: each header and whole number is in its shortest form, other numbers are
/// 64-bit floats, integer keys are decimal text, and a map's pairs are in the order of their bytes.
pub fn canonical(bytes: &[u8]) -> Result<Vec<u8>, PackError> {
    let mut out = Vec::with_capacity(bytes.len());
    put_canonical(&clean(bytes)?, &mut out)?;
    Ok(out)
}

fn put_canonical<'a>(bytes: &'a [u8], out: &mut Vec<u8>) -> Result<&'a [u8], PackError> {
    use Marker::*;
    let head = head(bytes)?;
    let (own, mut rest) = bytes.split_at(head.bytes);
    match head.marker {
        U8 | U16 | U32 | U64 => put(out, &decode::<u64>(own)?),
        I8 | I16 | I32 | I64 => put(out, &decode::<i64>(own)?),
        F32 | F64 => put(out, &decode::<f64>(own)?),
        Str8 | Str16 | Str32 => put(out, decode::<&str>(own)?),
        Bin8 | Bin16 | Bin32 => put_bin(out, decode(own)?),
        FixArray(_) | Array16 | Array32 => {
            put_array(out, head.children);
            for _ in 0..head.children {
                rest = put_canonical(rest, out)?;
            }
        }
        FixMap(_) | Map16 | Map32 => {
            let (mut loose, mut pairs) = (Vec::new(), Vec::with_capacity(head.children / 2));
            for _ in 0..head.children / 2 {
                let start = loose.len();
                rest = put_canonical(rest, &mut loose)?;
                if matches!(loose[start], 0..=0x7f | 0xcc..=0xd3 | 0xe0..) {
                    let key = loose.split_off(start);
                    let unsigned = decode::<u64>(&key).map(|key| key.to_string());
                    put(&mut loose, &unsigned.or(decode::<i64>(&key).map(|key| key.to_string()))?);
                }
                rest = put_canonical(rest, &mut loose)?;
                pairs.push(start..loose.len());
            }
            pairs.sort_unstable_by_key(|pair| &loose[pair.clone()]);
            put_map(out, pairs.len());
            pairs.into_iter().for_each(|pair| out.extend_from_slice(&loose[pair]));
        }
        _ => out.extend_from_slice(own),
    }
    Ok(rest)
}

/// The keys of a map, which are text, each with its value still encoded.
pub fn pairs(bytes: &[u8]) -> Result<Vec<(&str, &[u8])>, PackError> {
    let (mut elements, mut pairs) = (Elements::of_map(bytes)?, Vec::new());
    while !elements.is_empty() {
        pairs.push((elements.take("field name")?, elements.raw()?));
    }
    Ok(pairs)
}

/// Reads the elements of an array, or the keys and values of a map, one at a time.
#[derive(Clone, Debug)]
pub struct Elements<'a> {
    rest: &'a [u8],
    left: usize,
}

impl<'a> Elements<'a> {
    /// Opens the array that `bytes` start with.
    pub fn of_array(bytes: &'a [u8]) -> Result<Elements<'a>, PackError> {
        let head = head(bytes)?;
        match head.marker {
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                Ok(Elements { rest: &bytes[head.bytes..], left: head.children })
            }
            _ => Err(PackError::Shape("expected an array".into())),
        }
    }

    /// Opens the map that `bytes` start with.
    pub fn of_map(bytes: &'a [u8]) -> Result<Elements<'a>, PackError> {
        let head = head(bytes)?;
        match head.marker {
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                Ok(Elements { rest: &bytes[head.bytes..], left: head.children })
            }
            _ => Err(PackError::Shape("expected a map".into())),
        }
    }

    /// Whether every element has been read.
    pub fn is_empty(&self) -> bool {
        self.left == 0
    }

    /// The next element, still encoded. Past the end, it is nil.
    pub fn raw(&mut self) -> Result<&'a [u8], PackError> {
        if self.is_empty() {
            return Ok(&[NIL]);
        }
        let (value, rest) = self.rest.split_at(value_length(self.rest)?);
        (self.rest, self.left) = (rest, self.left - 1);
        Ok(value)
    }

    /// Reads all that are left, with `read`.
    pub(crate) fn rest<T>(
        mut self,
        read: impl Fn(&mut Self) -> Result<T, PackError>,
    ) -> Result<Vec<T>, PackError> {
        std::iter::from_fn(|| (!self.is_empty()).then(|| read(&mut self))).collect()
    }

    /// Decodes the next element. An error calls it `name`.
    pub fn take<T: Deserialize<'a>>(&mut self, name: &str) -> Result<T, PackError> {
        decode(self.raw()?).map_err(|error| PackError::Shape(format!("bad {name}: {error}")))
    }
}

/// A name with its data: a command or an event, which a game sees as one variant of an enum.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    /// The variant.
    pub name: String,
    /// Its contents; nil for a variant that has none.
    pub data: Raw,
}

impl Named {
    /// Splits an enum's value into variant and contents.
    pub fn of<T: Serialize>(variant: &T) -> Result<Named, PackError> {
        Named::split(&encode(variant))
    }

    /// The same, for a value that is already encoded.
    pub fn split(bytes: &[u8]) -> Result<Named, PackError> {
        if let Ok(name) = decode(bytes) {
            return Ok(Named { name, data: Raw::nil() });
        }
        match Elements::of_map(bytes) {
            Ok(mut pair) if pair.left == 2 => {
                Ok(Named { name: pair.take("variant")?, data: Raw::new(pair.raw()?) })
            }
            _ => Err(PackError::Shape("expected a variant of an enum".into())),
        }
    }

    /// Joins variant and contents into an enum's value.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, PackError> {
        let mut bytes = Vec::new();
        put_map(&mut bytes, 1);
        put(&mut bytes, &self.name);
        bytes.extend_from_slice(self.data.bytes());
        decode(&bytes).map_err(|error| explain::<T>(&bytes).unwrap_or(error))
    }

    /// Reads the next two elements as a name and its data.
    pub fn take(elements: &mut Elements<'_>) -> Result<Named, PackError> {
        Ok(Named { name: elements.take("name")?, data: Raw::new(elements.raw()?) })
    }

    /// Appends the name and the data, as two values.
    pub fn put(&self, out: &mut Vec<u8>) {
        put(out, &self.name);
        out.extend_from_slice(self.data.bytes());
    }
}
