//! An entity's game state, as the engine sees it: a list of separately encoded fields.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::{DeserializeOwned, SeqAccess};
use zonecast_protocol::{PackError, Raw, pack};

use super::field::Field;
use super::kind::KindTypes;

/// The state of one kind of entity. Derive it; do not implement it by hand.
///
/// ```
/// # use zonecast::State;
/// #[derive(State, Default)]
/// struct Player {
///     #[state(public)]
///     hp: u16,
///     #[state(owner)]
///     bag: Vec<String>,
///     #[state(unsaved)]
///     combo: u8,
/// }
/// assert_eq!(Player::KIND, "player");
/// ```
pub trait State: Default + Send + 'static {
    /// The kind's name, in saves and for clients.
    const KIND: &'static str;

    /// A struct of its public fields alone, which [`Context::read`](crate::game::Context::read) gives.
    type Public;

    #[doc(hidden)]
    fn read_public(fields: &[Raw]) -> Result<Self::Public, PackError>;

    /// Public fields first, then the owner's, then the server's.
    #[doc(hidden)]
    const FIELDS: &'static [Field];

    /// Adds one, as the game's own code would.
    #[doc(hidden)]
    fn increment(number: u8) -> u8;

    #[doc(hidden)]
    fn put_field(&self, index: usize, out: &mut Vec<u8>);

    /// Where a [`Tracked`](super::Tracked) field keeps its encoding.
    #[doc(hidden)]
    fn known_encoding(&mut self, index: usize) -> Option<&mut Option<Raw>>;

    #[doc(hidden)]
    fn set_field(&mut self, index: usize, bytes: &[u8]) -> Result<(), PackError>;

    /// Whether the field's type reads `bytes` without leaving any part out.
    #[doc(hidden)]
    fn check_field(index: usize, bytes: &[u8]) -> Result<(), PackError>;

    /// Reads one element of the type of a public or owner's field, which tells `from` that type's
    /// shape.
    #[doc(hidden)]
    fn read_shown<'de, A: SeqAccess<'de>>(index: usize, from: A) -> Result<(), A::Error>;
}

/// Gives a field its own encoding back, so that nothing is saved that could not be loaded.
///
/// # Panics
/// If it does not decode, or outside a handler, if it is too large.
fn accept_field<S: State>(state: &mut S, index: usize, bytes: &[u8]) {
    let field @ Field { name, .. } = S::FIELDS[index];
    field.check_size(bytes);
    if let Err(error) = state.set_field(index, bytes) {
        panic!("field `{name}` of `{}` could not be read back: {error}", S::KIND);
    }
}

/// All of a state's fields, if any differs from those `before`.
pub(crate) fn changed_fields<S: State>(state: &mut S, before: &[Raw]) -> Option<Arc<[Raw]>> {
    let (mut bytes, mut changed) = (Vec::new(), None);
    for (index, mut field) in before.iter().enumerate() {
        if state.known_encoding(index).is_some_and(|it| it.as_ref() == Some(field)) {
            continue;
        }
        bytes.clear();
        state.put_field(index, &mut bytes);
        if bytes != field.bytes() {
            accept_field(state, index, &bytes);
            let fields = changed.get_or_insert_with(|| before.to_vec());
            fields[index] = Raw::new(&bytes);
            field = &fields[index];
        }
        if let Some(known) = state.known_encoding(index) {
            *known = Some(field.clone());
        }
    }
    changed.map(Arc::from)
}

pub(crate) fn fields_of<S: State>(mut state: S) -> Arc<[Raw]> {
    let mut bytes = Vec::new();
    let encode = |index| {
        bytes.clear();
        state.put_field(index, &mut bytes);
        accept_field(&mut state, index, &bytes);
        Raw::new(&bytes)
    };
    (0..S::FIELDS.len()).map(encode).collect()
}

/// The types of a kind whose state is `S`, and whose mail is `M`.
pub(crate) struct RustTypes<S, M>(pub PhantomData<fn() -> (S, M)>);

impl<S: State, M> fmt::Debug for RustTypes<S, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(S::KIND)
    }
}

impl<S: State, M: Serialize + DeserializeOwned> KindTypes for RustTypes<S, M> {
    fn read_field(&self, index: usize, bytes: &[u8]) -> Result<Raw, PackError> {
        S::check_field(index, bytes).map(|()| Raw::new(bytes))
    }

    fn recode_field(&self, index: usize, value: &Raw) -> Result<Raw, PackError> {
        let (mut state, mut bytes) = (S::default(), Vec::new());
        state.set_field(index, value.bytes())?;
        state.put_field(index, &mut bytes);
        Ok(Raw::new(&bytes))
    }

    fn recode_mail(&self, mail: &Raw) -> Result<Raw, PackError> {
        pack::decode_whole::<M>(mail.bytes()).map(|it| Raw::of(&it))
    }
}

/// The error names the field that did not decode.
pub(crate) fn state_from<S: State>(fields: &[Raw]) -> Result<S, String> {
    let mut state = S::default();
    for (index, (value, field)) in fields.iter().zip(S::FIELDS).enumerate() {
        state
            .set_field(index, value.bytes())
            .map_err(|error| format!("field `{}` does not fit its type: {error}", field.name))?;
    }
    Ok(state)
}

/// A state that need not be `Clone`, copied by way of its fields.
pub(crate) fn copy_of<S: State>(state: &S) -> S {
    let encode = |index| {
        let mut bytes = Vec::new();
        state.put_field(index, &mut bytes);
        Raw::new(&bytes)
    };
    let fields: Vec<_> = (0..S::FIELDS.len()).map(encode).collect();
    state_from(&fields).unwrap_or_else(|why| panic!("{why}"))
}
