//! The traits that a game implements for each kind of entity.

use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_protocol::EntityId;

use super::context::Context;
use crate::rules::{Ability, Outcome, State, refuse};
use crate::space::{Area, Body};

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
    /// What this kind is sent, by others and by its own timers. A small game has one enum for all its kinds. Kinds
    /// with different ones reach each other by [`Address`](crate::game::Address).
    type Mail: Serialize + DeserializeOwned;

    /// The body that each one starts with.
    const BODY: Body = Body::new();

    /// How near a player has to come for [`Entity::on_near`], up to 64 m. An entity that waits for
    /// that, and has no timer, costs next to nothing.
    const SENSES: i32 = 0;

    /// Runs once in the entity's life, when it is made. Loading it does not run this again.
    /// Refusing undoes what the handler did, but the entity stays.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # #[zonecast::data] enum Mail { BurnOut }
    /// # #[derive(State, Default)] struct Campfire {}
    /// # impl Entity for Campfire { type Mail = Mail;
    /// fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
    ///     ctx.after(Duration::from_secs(300), Mail::BurnOut);
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_spawn(&mut self, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// Handles mail, and timers set with [`Context::after`]. Refused mail returns to its sender.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit { damage: u16 }, Gold(u32) }
    /// # #[derive(State, Default)] struct Wolf { hp: u16 }
    /// # impl Entity for Wolf { type Mail = Mail;
    /// fn on_mail(&mut self, mail: Mail, _: &mut Context<Mail>) -> Outcome {
    ///     let Mail::Hit { damage } = mail else { return refuse("a wolf has no use for that") };
    ///     self.hp = self.hp.saturating_sub(damage);
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_mail(&mut self, _mail: Self::Mail, _ctx: &mut Context<Self::Mail>) -> Outcome {
        refuse("this kind takes no mail")
    }

    /// Takes back mail that was refused or had no recipient, as [`Context::why_returned`] says. If this refuses
    /// too, the mail is saved for the operator.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit, Gold(u32) }
    /// # #[derive(State, Default)] struct Player { gold: u32 }
    /// # impl Entity for Player { type Mail = Mail;
    /// fn on_returned(&mut self, mail: Mail, _: &mut Context<Mail>) -> Outcome {
    ///     if let Mail::Gold(gift) = mail {
    ///         self.gold = self.gold.checked_add(gift).ok_or("too rich")?;
    ///     }
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_returned(&mut self, _mail: Self::Mail, _ctx: &mut Context<Self::Mail>) -> Outcome {
        refuse("this kind takes no mail back")
    }

    /// A player who is not hidden has come within [`Entity::SENSES`], in the last 0.15 s. Walls do
    /// not matter.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Wolf {}
    /// # impl Entity for Wolf { type Mail = ();
    /// const SENSES: i32 = metres(12);
    ///
    /// fn on_near(&mut self, player: EntityId, ctx: &mut Context<()>) -> Outcome {
    ///     ctx.follow(player, metres(1));
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_near(&mut self, _player: EntityId, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// That player is a tenth farther away again, or has hidden or left. It runs once for each `on_near`
    /// that did not refuse. After a restart it runs for everyone, and those who come back are near again.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Wolf {}
    /// # impl Entity for Wolf { type Mail = (); const SENSES: i32 = metres(12);
    /// fn on_far(&mut self, player: EntityId, ctx: &mut Context<()>) -> Outcome {
    ///     if ctx.following() == Some(player) {
    ///         ctx.walk_to(ctx.home());
    ///     }
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_far(&mut self, _player: EntityId, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// [`Context::walk_to`] or [`Context::follow`] has come to an end.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Guard { route: Vec<IVec2> }
    /// # impl Entity for Guard { type Mail = ();
    /// fn on_walked(&mut self, how: Walked, ctx: &mut Context<()>) -> Outcome {
    ///     if how == Walked::Arrived {
    ///         self.route.rotate_left(1);
    ///         ctx.walk_to(self.route[0]);
    ///     }
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_walked(&mut self, _how: Walked, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }
}

/// How a walk ended.
///
/// ```
/// # use zonecast::*;
/// # fn on_walked(how: Walked, ctx: &mut Context<()>) {
/// match how {
///     Walked::Lost => ctx.walk_to(ctx.home()),
///     Walked::Blocked => ctx.teleport(ctx.home()),
///     _ => {}
/// }
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Walked {
    /// It is at its goal.
    Arrived,
    /// There is no way there, or none that a search of reasonable size finds. A character sets out for
    /// the nearest point that it can reach, and any other entity stays where it is.
    Blocked,
    /// The entity that it followed has gone, hidden, or got out of range.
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

    /// What a player can do to its motion, with prediction. A page starts one with `world.use(name)`.
    const ABILITIES: &'static [Ability] = &[];

    /// A new player's character. `name` has 1 to 24 characters. By default no other character has it.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player { name: String, hp: u16 }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Character for Player { type Command = ();
    /// fn new(name: &str) -> Player {
    ///     Player { name: name.into(), hp: 100 }
    /// }
    /// # fn on_command(&mut self, _: (), _: &mut Context<()>) -> Outcome { Ok(()) } }
    /// ```
    fn new(name: &str) -> Self;

    /// Handles a command. The client chose its contents, so check them.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Command { Discard { slot: usize } }
    /// # #[derive(State, Default)] struct Player { bag: Vec<String> }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Character for Player { type Command = Command;
    /// # fn new(_: &str) -> Player { Player::default() }
    /// fn on_command(&mut self, command: Command, _: &mut Context<()>) -> Outcome {
    ///     match command {
    ///         Command::Discard { slot } if slot < self.bag.len() => _ = self.bag.remove(slot),
    ///         Command::Discard { .. } => return refuse("that slot is empty"),
    ///     }
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_command(&mut self, command: Self::Command, ctx: &mut Context<Self::Mail>) -> Outcome;

    /// One of its [abilities](Character::ABILITIES) starts. Its cooldown has been checked and its cost paid.
    /// Refusing undoes all that, and the client takes the motion back.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # #[derive(State, Default)] struct Player { is_carrying_flag: bool }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Character for Player { type Command = (); fn new(_: &str) -> Self { Self::default() }
    /// # fn on_command(&mut self, _: (), _: &mut Context<()>) -> Outcome { Ok(()) }
    /// const ABILITIES: &[Ability] = &[Ability::blink("blink", metres(6)).cooldown(Duration::from_secs(5))];
    ///
    /// fn on_ability(&mut self, _name: &str, _: &mut Context<()>) -> Outcome {
    ///     if self.is_carrying_flag { refuse("the flag is too heavy") } else { Ok(()) }
    /// }
    /// # }
    /// ```
    fn on_ability(&mut self, _name: &str, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// The character has come into the world, before any mail that waited for it. A reconnection
    /// while it lingers is not a join, and coming back after a restart is.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Event { MemberOnline { id: EntityId } }
    /// # #[derive(State, Default)] struct Player { guild: Option<Group> }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Character for Player { type Command = (); fn new(_: &str) -> Self { Self::default() }
    /// # fn on_command(&mut self, _: (), _: &mut Context<()>) -> Outcome { Ok(()) }
    /// fn on_join(&mut self, ctx: &mut Context<()>) -> Outcome {
    ///     if let Some(guild) = self.guild {
    ///         ctx.emit(Audience::Group(guild), Event::MemberOnline { id: ctx.id() });
    ///     }
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_join(&mut self, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// Its player has gone, it has lingered, and it is about to go offline. [`Context::linger`]
    /// puts that off, and this then runs again. It does not run when the world stops.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player { resting_since: u64 }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Character for Player { type Command = (); fn new(_: &str) -> Self { Self::default() }
    /// # fn on_command(&mut self, _: (), _: &mut Context<()>) -> Outcome { Ok(()) }
    /// fn on_leave(&mut self, ctx: &mut Context<()>) -> Outcome {
    ///     self.resting_since = ctx.unix_time();
    ///     ctx.set_party(None);
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_leave(&mut self, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// It has walked into an area, or arrived in one. Refusing keeps it from passing a portal.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player { level: u8 }
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Character for Player { type Command = (); fn new(_: &str) -> Self { Self::default() }
    /// # fn on_command(&mut self, _: (), _: &mut Context<()>) -> Outcome { Ok(()) }
    /// fn on_enter(&mut self, area: &Area, ctx: &mut Context<()>) -> Outcome {
    ///     if area.tag == "portal" && self.level < 5 { refuse("come back at level 5") } else { Ok(()) }
    /// }
    /// # }
    /// ```
    fn on_enter(&mut self, _area: &Area, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }

    /// It has left an area, by walking out, travelling or going offline. It runs once for each `on_enter`
    /// that did not refuse, even if the world stops in between: then it runs when the character is
    /// back. After a travel it runs on the new map.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Player {}
    /// # impl Entity for Player { type Mail = (); }
    /// # impl Character for Player { type Command = (); fn new(_: &str) -> Self { Self::default() }
    /// # fn on_command(&mut self, _: (), _: &mut Context<()>) -> Outcome { Ok(()) }
    /// fn on_exit(&mut self, area: &Area, ctx: &mut Context<()>) -> Outcome {
    ///     if area.tag == "guild hall" {
    ///         ctx.leave_group("guild hall");
    ///     }
    ///     Ok(())
    /// }
    /// # }
    /// ```
    fn on_exit(&mut self, _area: &Area, _ctx: &mut Context<Self::Mail>) -> Outcome {
        Ok(())
    }
}
