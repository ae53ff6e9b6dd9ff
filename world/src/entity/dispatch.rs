//! From an [`EntityInput`] to the game's handler for it. The engine holds an entity's state without knowing
//! its type, and this is where the type comes back.

use std::sync::Arc;

use zonecast_protocol::downstream::BAD_COMMAND;
use zonecast_protocol::saved::Topic;
use zonecast_protocol::{PackError, Raw};

use super::ability::use_ability;
use super::input::{EntityInput, Hook};
use crate::game::{Character, Context, Entity};
use crate::handler::HandlerRun;
use crate::limits::log_limited;
use crate::rules::{Outcome, changed_fields, refuse};
use crate::trade::TradeHandler;

/// The code of one kind of entity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KindHandlers {
    pub name: &'static str,
    pub decode: DecodeState,
    /// Present if it trades.
    pub trade: Option<TradeHandler>,
}

/// Rebuilds an entity's state from its fields.
pub(crate) type DecodeState = fn(&[Raw]) -> Result<Box<dyn Behaviour>, String>;

/// An entity's state and handlers, with its type erased.
pub(crate) trait Behaviour: Send {
    fn handle(&mut self, input: &EntityInput, kind: KindHandlers, run: &mut HandlerRun) -> Outcome;
    fn changed_fields(&mut self, before: &[Raw]) -> Option<Arc<[Raw]>>;
}

/// A state, with [`handle_common`] or [`handle_character`] for its type.
pub(crate) struct Typed<E>(
    pub E,
    pub fn(&mut E, &EntityInput, KindHandlers, &mut HandlerRun) -> Outcome,
);

/// The engine's own kinds have no handlers.
pub(crate) struct Inert;

impl Behaviour for Inert {
    fn handle(&mut self, _: &EntityInput, _: KindHandlers, _: &mut HandlerRun) -> Outcome {
        refuse("this kind takes no mail")
    }

    fn changed_fields(&mut self, _: &[Raw]) -> Option<Arc<[Raw]>> {
        None
    }
}

/// Runs the handlers that every kind has.
pub(crate) fn handle_common<E: Entity>(
    entity: &mut E,
    input: &EntityInput,
    kind: KindHandlers,
    run: &mut HandlerRun,
) -> Outcome {
    let ctx = &mut Context::new(run);
    let Some((topic, mail, is_returned)) = input.mail() else {
        return match input {
            EntityInput::Spawn { .. } => entity.on_spawn(ctx),
            EntityInput::Hook(Hook::Walked(how)) => entity.on_walked(*how, ctx),
            _ => refuse("this kind is not a player's"),
        };
    };
    let foreign = |error: PackError| {
        let cause = error.to_string();
        log_limited!(warn, (E::KIND, &cause), kind = E::KIND, cause;
            "an entity got mail that is not of its type");
        format!("not this kind's mail: {error}")
    };
    match topic {
        Topic::Game if is_returned => entity.on_returned(mail.decode().map_err(foreign)?, ctx),
        Topic::Game => entity.on_mail(mail.decode().map_err(foreign)?, ctx),
        Topic::Trade => {
            kind.trade.ok_or("this kind does not trade")?(entity, mail, is_returned, run)
        }
        // The time has come for an entity that was spawned with a delay.
        Topic::Spawn => entity.on_spawn(ctx),
        Topic::Proximity => {
            let player = ctx.sender().expect("a notice comes from a player");
            if mail.decode() != Ok(true) {
                return entity.on_far(player, ctx);
            }
            let players = &mut ctx.run.meta_mut().near;
            players.insert(players.partition_point(|&other| other < player), player);
            entity.on_near(player, ctx)
        }
        Topic::Service | Topic::Room | Topic::SessionCommand | Topic::Answer => {
            unreachable!("these reach no handler")
        }
    }
}

impl<E: Entity> Behaviour for Typed<E> {
    fn handle(&mut self, input: &EntityInput, kind: KindHandlers, run: &mut HandlerRun) -> Outcome {
        self.1(&mut self.0, input, kind, run)
    }

    fn changed_fields(&mut self, before: &[Raw]) -> Option<Arc<[Raw]>> {
        changed_fields(&mut self.0, before)
    }
}

/// Runs those and the ones that only a player's character has.
pub(crate) fn handle_character<C: Character>(
    character: &mut C,
    input: &EntityInput,
    kind: KindHandlers,
    run: &mut HandlerRun,
) -> Outcome {
    let ctx = &mut Context::new(run);
    match input {
        EntityInput::Command(_, command) => {
            let command = command.decode().map_err(|error| format!("{BAD_COMMAND}{error}"))?;
            character.on_command(command, ctx)
        }
        EntityInput::Hook(Hook::Join) => {
            tracing::debug!("a player has joined");
            character.on_join(ctx)
        }
        EntityInput::Hook(Hook::Leave) => {
            tracing::debug!("a player has left");
            character.on_leave(ctx)
        }
        EntityInput::Hook(Hook::Ability(index, tick)) => use_ability(character, *index, *tick, ctx),
        EntityInput::Hook(Hook::Exit(area)) => character.on_exit(area, ctx),
        EntityInput::Hook(Hook::Enter(number)) => {
            let (view, space) = (ctx.run.view.clone(), ctx.run.space);
            let area = &view.rules.map(space).features.areas[*number as usize];
            ctx.run.meta_mut().areas.push((area.tag.clone(), area.name.clone()));
            character.on_enter(area, ctx)?;
            area.entrance.iter().try_for_each(|entrance| ctx.travel(&area.name, entrance))
        }
        _ => handle_common(character, input, kind, run),
    }
}
