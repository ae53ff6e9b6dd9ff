//! What the engine knows of one kind of entity without its Rust type: its fields, body and triggers.

use std::sync::Arc;

use zonecast_protocol::Raw;
use zonecast_protocol::pack::{Elements, PackError};

use super::mismatch::Mismatch;
use super::state::{Field, Visibility};
use crate::space::{Body, metres};

/// Each zone looks this far past its borders for entities that might notice its players.
pub(crate) const MAX_TRIGGER_RADIUS: i32 = metres(64);

#[derive(Clone, Debug)]
pub(crate) struct KindRules {
    pub name: Arc<str>,
    pub fields: &'static [Field],
    pub body: Body,
    pub defaults: Arc<[Raw]>,
    pub check_field: fn(usize, &[u8]) -> Result<(), PackError>,
    /// Whether it reads this mail without leaving any part out.
    pub check_mail: fn(&Raw) -> Result<(), PackError>,
    /// These decode a field or a piece of mail by its type, and encode it again.
    pub recode_field: fn(usize, &Raw) -> Result<Raw, PackError>,
    pub recode_mail: fn(&Raw) -> Result<Raw, PackError>,
    pub is_trader: bool,
    /// How near a player has to come for it to notice; 0 if it never does.
    pub trigger_radius: i32,
    /// Whether the world always has exactly one.
    pub is_singleton: bool,
    /// Adds one in the game's own crate, which shows whether that checks for overflow.
    pub increment: fn(u8) -> u8,
}

impl KindRules {
    /// The values, out of all of an entity's, that have this visibility.
    pub fn visible(&self, values: &[Raw], visibility: Visibility) -> Vec<Raw> {
        let pairs = self.fields.iter().zip(values);
        pairs.filter(|(field, _)| field.visibility == visibility).map(|(_, v)| v.clone()).collect()
    }

    /// How many of its fields, from the first, are public.
    pub fn public_count(&self) -> usize {
        self.fields.iter().take_while(|field| field.visibility == Visibility::Public).count()
    }

    /// The saved fields, as a map by name.
    pub fn to_saved(&self, values: &[Raw]) -> Raw {
        let saved = self.fields.iter().zip(values).filter(|(field, _)| field.saved);
        Raw::of_map(saved.map(|(field, value)| (field.name, value)))
    }

    /// All fields, with defaults for those that `saved` lacks. Refuses to drop or misread any.
    pub fn restore(&self, saved: &Raw) -> Result<Arc<[Raw]>, Vec<Mismatch>> {
        let damaged = |error: PackError| vec![Mismatch::other(error.to_string())];
        let (mut values, mut mismatches) = (self.defaults.to_vec(), Vec::new());
        let mut pairs = Elements::of_map(saved.bytes()).map_err(damaged)?;
        while !pairs.is_empty() {
            let name: &str = pairs.take("field name").map_err(damaged)?;
            let value = pairs.raw().map_err(damaged)?;
            let index = self.fields.iter().position(|field| field.name == name && field.saved);
            match index.map(|index| (index, (self.check_field)(index, value))) {
                Some((index, Ok(()))) => values[index] = Raw::new(value),
                Some((_, Err(error))) => {
                    mismatches.push(Mismatch::changed_field(&self.name, name, &error))
                }
                None => mismatches.push(Mismatch::lost_field(&self.name, name)),
            }
        }
        if mismatches.is_empty() { Ok(values.into()) } else { Err(mismatches) }
    }
}
