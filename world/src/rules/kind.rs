//! What the engine knows of one kind of entity without its Rust type: its fields, body and triggers.

use std::fmt::Debug;
use std::sync::Arc;

use zonecast_protocol::Raw;
use zonecast_protocol::pack::{self, PackError};

use super::field::{Field, Visibility};
use super::mismatch::Mismatch;
use crate::space::{Body, metres};

/// Each zone looks this far past its borders for entities that might notice its players.
pub(crate) const MAX_TRIGGER_RADIUS: i32 = metres(64);

/// The types of a kind's fields and mail. Each method refuses a value of which it would leave a part out.
pub(crate) trait KindTypes: Debug + Send + Sync {
    /// A field's value, as the kind's handlers are to be given it.
    fn read_field(&self, index: usize, bytes: &[u8]) -> Result<Raw, PackError>;

    /// Decodes a field by its type, and encodes it again.
    fn recode_field(&self, index: usize, value: &Raw) -> Result<Raw, PackError> {
        self.read_field(index, value.bytes())
    }

    /// The same for a piece of mail.
    fn recode_mail(&self, mail: &Raw) -> Result<Raw, PackError>;
}

#[derive(Clone, Debug)]
pub(crate) struct KindRules {
    pub name: Arc<str>,
    pub fields: &'static [Field],
    pub body: Body,
    pub defaults: Arc<[Raw]>,
    pub types: Arc<dyn KindTypes>,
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

    /// `values` with the fields of these names replaced.
    pub fn with_fields<'a>(
        &self,
        values: &[Raw],
        changes: impl IntoIterator<Item = (&'a str, &'a [u8])>,
    ) -> Result<Arc<[Raw]>, String> {
        let mut values = values.to_vec();
        for (name, value) in changes {
            let index =
                self.fields.iter().position(|known| known.name == name).ok_or_else(|| {
                    let known: Vec<_> = self.fields.iter().map(|known| known.name).collect();
                    format!("a `{}` has no field `{name}`, only: {}", self.name, known.join(", "))
                })?;
            if value != values[index].bytes() {
                let misfit = |error| format!("field `{name}` does not fit its type: {error}");
                values[index] = self.types.read_field(index, value).map_err(misfit)?;
            }
        }
        Ok(values.into())
    }

    /// The same, for changes that are a map by name.
    pub fn with_map(&self, values: &[Raw], changes: &Raw) -> Result<Arc<[Raw]>, String> {
        let pairs = pack::pairs(changes.bytes()).map_err(|error| error.to_string())?;
        self.with_fields(values, pairs)
    }

    /// As many of its fields as there are `values`, as a map by name.
    pub fn to_map(&self, values: &[Raw]) -> Raw {
        Raw::of_map(self.fields.iter().map(|field| field.name).zip(values))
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
        for (name, value) in pack::pairs(saved.bytes()).map_err(damaged)? {
            let index = self.fields.iter().position(|field| field.name == name && field.saved);
            match index.map(|index| (index, self.types.read_field(index, value))) {
                Some((index, Ok(value))) => values[index] = value,
                Some((_, Err(error))) => {
                    mismatches.push(Mismatch::changed_field(&self.name, name, &error))
                }
                None => mismatches.push(Mismatch::lost_field(&self.name, name)),
            }
        }
        if mismatches.is_empty() { Ok(values.into()) } else { Err(mismatches) }
    }
}
