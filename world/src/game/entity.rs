//! The traits that a game implements for each kind of entity.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Body, Context, State};

/// How a handler ends. A refusal undoes everything it did, and so does a panic.
pub type Outcome = Result<(), Refusal>;

/// The reason a handler said no. For a command, the player is told it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub(crate) String);

impl<T: Into<String>> From<T> for Refusal {
    fn from(reason: T) -> Refusal {
        Refusal(reason.into())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Refuses, for this reason.
pub fn refuse(reason: impl Into<String>) -> Outcome {
    Err(reason.into().into())
}

/// A kind of thing in the world. Each one is an actor that alone owns its state, and changes
/// others only by mail.
///
/// Handlers must be deterministic: take time and randomness from the [`Context`], and keep state in
/// ordered collections such as `BTreeMap`.
pub trait Entity: State {
    /// What entities send each other and themselves: usually one enum for the whole game.
    type Mail: Serialize + DeserializeOwned;

    /// The body that each one starts with.
    const BODY: Body = Body::new();

    /// Runs once in the entity's life, when it is made. Loading it does not run this again.
    /// Refusing undoes what the handler did, but the entity stays.
    fn on_spawn(&mut self, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// Handles mail, and timers set with [`Context::after`]. Refused mail returns to its sender.
    fn on_mail(&mut self, _mail: Self::Mail, _ctx: &mut Context<Self::Mail>) -> Outcome {
        refuse("this kind takes no mail")
    }

    /// Takes back mail that was refused or had no recipient. If this refuses too, the mail is
    /// saved for the operator.
    fn on_returned(&mut self, _mail: Self::Mail, _ctx: &mut Context<Self::Mail>) -> Outcome {
        refuse("this kind takes no mail back")
    }
}

/// The kind of entity that players play.
pub trait Character: Entity {
    /// What a client may ask for: an enum marked `#[zonecast::data]`.
    type Command: DeserializeOwned;

    /// A new player's character. `name` has 1 to 24 characters, and need not be unique.
    fn new(name: &str) -> Self;

    /// Handles a command. The client chose its contents, so check them.
    fn on_command(&mut self, command: Self::Command, ctx: &mut Context<Self::Mail>) -> Outcome;
}
