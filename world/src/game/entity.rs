//! The traits that a game implements for each kind of entity.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use zonecast_protocol::EntityId;

use super::{Area, Body, Context, State};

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
///
/// ```
/// # use zonecast::*;
/// #[derive(State, Default)]
/// struct Coin {}
///
/// impl Entity for Coin {
///     type Mail = u32;
///     const BODY: Body = Body::new().hittable(false);
///     const SENSES: i32 = metres(1);
///
///     fn on_near(&mut self, player: EntityId, ctx: &mut Context<u32>) -> Outcome {
///         ctx.send(player, 5);
///         ctx.despawn();
///         Ok(())
///     }
///
///     fn on_walked(&mut self, how: Walked, _: &mut Context<u32>) -> Outcome {
///         if how == Walked::Arrived { Ok(()) } else { refuse("it rolls no farther") }
///     }
/// }
/// ```
pub trait Entity: State {
    /// What entities send each other and themselves: usually one enum for the whole game.
    type Mail: Serialize + DeserializeOwned;

    /// The body that each one starts with.
    const BODY: Body = Body::new();

    /// How near a player has to come for [`Entity::on_near`], up to 64 m. An entity that waits for
    /// that, and has no timer, costs next to nothing.
    const SENSES: i32 = 0;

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

    /// A player who is not hidden has come within [`Entity::SENSES`], in the last 0.15 s. Walls do not
    /// matter. It runs again after a restart, for those who are still there.
    fn on_near(&mut self, _player: EntityId, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// That player is a tenth farther away again, or has hidden or left. A restart skips this.
    fn on_far(&mut self, _player: EntityId, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// [`Context::walk_to`] or [`Context::follow`] has come to an end.
    fn on_walked(&mut self, _how: Walked, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }
}

/// How a walk ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Walked {
    /// It is at its goal.
    Arrived,
    /// There is no way there, or none that a search of reasonable size finds.
    Blocked,
    /// The entity that it followed has gone, hidden, or got more than a zone's width away.
    Lost,
}

/// The kind of entity that players play.
///
/// ```
/// # use zonecast::*;
/// # #[derive(State, Default)] struct Player { has_key: bool }
/// # impl Entity for Player { type Mail = (); }
/// #[zonecast::data]
/// enum Command {
///     Go { to: IVec2 },
/// }
///
/// impl Character for Player {
///     type Command = Command;
///
///     fn new(_name: &str) -> Player {
///         Player::default()
///     }
///
///     fn on_command(&mut self, Command::Go { to }: Command, ctx: &mut Context<()>) -> Outcome {
///         ctx.walk_to(to);
///         Ok(())
///     }
///
///     fn on_enter(&mut self, area: &Area, _: &mut Context<()>) -> Outcome {
///         if area.name == "vault" && !self.has_key { refuse("it is locked") } else { Ok(()) }
///     }
/// }
/// ```
pub trait Character: Entity {
    /// What a client may ask for: an enum marked `#[zonecast::data]`.
    type Command: DeserializeOwned;

    /// A new player's character. `name` has 1 to 24 characters, and need not be unique.
    fn new(name: &str) -> Self;

    /// Handles a command. The client chose its contents, so check them.
    fn on_command(&mut self, command: Self::Command, ctx: &mut Context<Self::Mail>) -> Outcome;

    /// The character has come into the world, before any mail that waited for it. A reconnection
    /// while it lingers is not a join, and coming back after a restart is.
    fn on_join(&mut self, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// Its player has gone, it has lingered, and it is about to go offline. [`Context::linger`] puts
    /// that off, and this then runs again. It does not run when the world stops.
    fn on_leave(&mut self, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// It has walked into an area, or arrived in one. Refusing keeps it from passing a portal.
    fn on_enter(&mut self, _area: &Area, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// It has left an area for another part of the same map.
    fn on_exit(&mut self, _area: &Area, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }
}
