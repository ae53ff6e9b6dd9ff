//! The type of a field, a command, a piece of mail or an event, as a script declares it. Values are encoded as the
//! matching Rust types are, so that clients, saves and Rust kinds cannot tell the difference.

use std::fmt;

use rmpv::Value;
use serde::Deserialize;
use zonecast_protocol::{PackError, Raw, Tick, pack};

/// The largest whole number that JavaScript holds exactly.
const MAX_EXACT: i64 = (1 << 53) - 1;
/// A message shows this much of a value.
const SHOWN_CHARS: usize = 40;

/// What a value has to be.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// Nil.
    None,
    /// Whatever MessagePack holds.
    Any,
    /// True or false.
    Bool,
    /// A whole number in this range.
    Int(i64, i64),
    /// A finite number.
    Float,
    /// A [`Tick`], which a change of the tick rate moves.
    Tick,
    /// Up to this many characters.
    Text(usize),
    /// Binary data.
    Bytes,
    /// That, or nil.
    Optional(Box<Type>),
    /// Up to this many of that.
    List(Box<Type>, usize),
    /// One of each.
    Tuple(Vec<Type>),
    /// A map from text to that.
    Record(Box<Type>),
    /// A map with these members and no others.
    Object(Vec<Member>),
    /// One of these: its name if it has no contents, or else a map from its name to them.
    Variant(Vec<Member>),
}

/// A named part of a [`Type`].
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub of: Type,
    /// What an object that lacks it is taken to have.
    #[serde(default)]
    pub default: Option<Value>,
}

/// Where a value differs from its type, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeError {
    path: String,
    problem: String,
}

impl fmt::Display for TypeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.is_empty() {
            true => f.write_str(&self.problem),
            false => write!(f, "{}: {}", self.path, self.problem),
        }
    }
}

impl From<TypeError> for PackError {
    fn from(error: TypeError) -> PackError {
        PackError::Shape(error.to_string())
    }
}

impl TypeError {
    fn new(problem: String) -> TypeError {
        TypeError { path: String::new(), problem }
    }

    fn within(self, part: impl fmt::Display) -> TypeError {
        let dot = if self.path.is_empty() { "" } else { "." };
        TypeError { path: format!("{}{dot}{}", shorten(part), self.path), ..self }
    }
}

fn shorten(value: impl fmt::Display) -> String {
    let text = value.to_string();
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

impl Type {
    /// The one encoding of a value of this type, with the defaults of members that it lacks.
    pub fn read(&self, bytes: &[u8]) -> Result<Raw, PackError> {
        Ok(Raw::of(&self.check(pack::decode(bytes)?)?))
    }

    /// The same, for a value that has been decoded.
    pub fn check(&self, value: Value) -> Result<Value, TypeError> {
        match (self, value) {
            (Type::None | Type::Optional(_), Value::Nil) => Ok(Value::Nil),
            (Type::Optional(inner), value) => inner.check(value),
            (Type::Any, value)
            | (Type::Bool, value @ Value::Boolean(_))
            | (Type::Bytes, value @ Value::Binary(_)) => Ok(value),
            (&Type::Int(least, most), value) if is_within(&value, least, most) => Ok(value),
            (Type::Tick, value) if is_within(&value, 0, MAX_EXACT) => {
                // Decoding is what moves a tick to another rate.
                let tick: Tick = rmpv::ext::from_value(value).expect("it is a whole number");
                Ok(tick.0.into())
            }
            (Type::Float, value) if value.as_f64().is_some_and(f64::is_finite) => Ok(value),
            (&Type::Text(most), value)
                if value.as_str().is_some_and(|it| it.chars().count() <= most) =>
            {
                Ok(value)
            }
            (Type::List(inner, most), Value::Array(items)) if items.len() <= *most => {
                check_items(std::iter::repeat(&**inner), items)
            }
            (Type::Tuple(types), Value::Array(items)) if items.len() == types.len() => {
                check_items(types.iter(), items)
            }
            (Type::Record(inner), Value::Map(pairs)) => check_record(inner, pairs),
            (Type::Object(members), Value::Map(pairs)) => check_object(members, pairs),
            (Type::Variant(_), Value::String(name)) if name.is_str() => {
                self.variant(name.as_str().unwrap_or_default(), Value::Nil)
            }
            (Type::Variant(_), Value::Map(mut pair)) if pair.len() == 1 => {
                let (name, contents) = pair.remove(0);
                self.variant(&key_text(name), contents)
            }
            (_, Value::Nil) => Err(TypeError::new(format!("expected {self}, not null"))),
            (_, value) => Err(TypeError::new(format!("expected {self}, not {}", shorten(value)))),
        }
    }

    /// The variant of this name, with these contents.
    pub fn variant(&self, name: &str, contents: Value) -> Result<Value, TypeError> {
        let unknown = || TypeError::new(format!("expected {self}, not `{}`", shorten(name)));
        let of = self.member(name).ok_or_else(unknown)?;
        let contents = of.check(contents).map_err(|error| error.within(name))?;
        Ok(if *of == Type::None { name.into() } else { vec![(name.into(), contents)].into() })
    }

    /// The type of an object's member, or of a variant's contents.
    pub fn member(&self, name: &str) -> Option<&Type> {
        let (Type::Object(members) | Type::Variant(members)) = self else { return None };
        members.iter().find(|member| member.name == name).map(|member| &member.of)
    }
}

fn is_within(value: &Value, least: i64, most: i64) -> bool {
    value.as_i64().is_some_and(|number| (least..=most).contains(&number))
}

/// JavaScript has only text for keys, where Rust may have sent an id.
fn key_text(key: Value) -> String {
    key.as_str().map_or_else(|| key.to_string(), String::from)
}

fn check_items<'a>(
    types: impl Iterator<Item = &'a Type>,
    items: Vec<Value>,
) -> Result<Value, TypeError> {
    let check = |(index, (of, item)): (usize, (&Type, Value))| {
        of.check(item).map_err(|error| error.within(index))
    };
    types.zip(items).enumerate().map(check).collect::<Result<_, _>>().map(Value::Array)
}

fn check_record(of: &Type, pairs: Vec<(Value, Value)>) -> Result<Value, TypeError> {
    let check = |(key, value)| {
        let key = key_text(key);
        let value = of.check(value).map_err(|error| error.within(&key))?;
        Ok((key.into(), value))
    };
    pairs.into_iter().map(check).collect::<Result<_, _>>().map(Value::Map)
}

fn check_object(members: &[Member], mut pairs: Vec<(Value, Value)>) -> Result<Value, TypeError> {
    let mut checked = Vec::with_capacity(members.len());
    for Member { name, of, default } in members {
        let given = pairs.iter().position(|(key, _)| key.as_str() == Some(name));
        let given = given.map(|index| pairs.swap_remove(index).1).or_else(|| default.clone());
        let value = given.or_else(|| matches!(of, Type::Optional(_)).then_some(Value::Nil));
        let value = value.ok_or_else(|| TypeError::new(format!("missing field `{name}`")))?;
        checked.push((name.as_str().into(), of.check(value).map_err(|it| it.within(name))?));
    }
    match pairs.pop() {
        Some((key, _)) => {
            Err(TypeError::new(format!("unknown field `{}`", shorten(key_text(key)))))
        }
        None => Ok(Value::Map(checked)),
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |members: &[Member]| {
            Vec::from_iter(members.iter().map(|it| format!("`{}`", it.name))).join(", ")
        };
        match self {
            Type::None => f.write_str("nothing"),
            Type::Any => f.write_str("anything"),
            Type::Bool => f.write_str("true or false"),
            Type::Int(least, most) => write!(f, "a whole number from {least} to {most}"),
            Type::Float => f.write_str("a number"),
            Type::Tick => f.write_str("a tick"),
            Type::Text(most) => write!(f, "text of up to {most} characters"),
            Type::Bytes => f.write_str("bytes"),
            Type::Optional(inner) => write!(f, "{inner}, or null"),
            Type::List(_, most) => write!(f, "a list of up to {most}"),
            Type::Tuple(types) => write!(f, "a list of {}", types.len()),
            Type::Record(_) => f.write_str("an object"),
            Type::Object(members) => write!(f, "an object with {}", names(members)),
            Type::Variant(members) if members.is_empty() => f.write_str("one that is declared"),
            Type::Variant(members) => write!(f, "one of {}", names(members)),
        }
    }
}
