//! The handlers of a kind whose rules are in Rust. The engine holds an entity's state without knowing its type, and
//! this is where the type comes back.

use std::sync::Arc;

use zonecast_protocol::Raw;

use super::ability::after_paying;
use super::dispatch::{Behaviour, GameHandler, KindHandlers, bad_command, foreign_mail};
use crate::game::{Character, Context, Entity};
use crate::handler::HandlerRun;
use crate::rules::{Outcome, changed_fields, refuse};

/// A state, with [`handle_common`] or [`handle_character`] for its type.
pub(crate) struct Typed<E>(
    pub E,
    pub fn(&mut E, GameHandler, KindHandlers, &mut HandlerRun) -> Outcome,
);

impl<E: Entity> Behaviour for Typed<E> {
    fn handle(
        &mut self,
        handler: GameHandler,
        kind: KindHandlers,
        run: &mut HandlerRun,
    ) -> Outcome {
        self.1(&mut self.0, handler, kind, run)
    }

    fn changed_fields(&mut self, before: &[Raw]) -> Option<Arc<[Raw]>> {
        changed_fields(&mut self.0, before)
    }
}

/// Runs the handlers that every kind has.
pub(crate) fn handle_common<E: Entity>(
    entity: &mut E,
    handler: GameHandler,
    kind: KindHandlers,
    run: &mut HandlerRun,
) -> Outcome {
    let (ctx, foreign) = (&mut Context::new(run), |error| foreign_mail(E::KIND, error));
    match handler {
        GameHandler::Spawn => entity.on_spawn(ctx),
        GameHandler::Mail(mail) => entity.on_mail(mail.decode().map_err(foreign)?, ctx),
        GameHandler::Returned(mail) => entity.on_returned(mail.decode().map_err(foreign)?, ctx),
        GameHandler::Near(player) => entity.on_near(player, ctx),
        GameHandler::Far(player) => entity.on_far(player, ctx),
        GameHandler::Walked(how) => entity.on_walked(how, ctx),
        GameHandler::Trade(message, is_returned) => {
            kind.trade.ok_or("this kind does not trade")?(entity, message, is_returned, run)
        }
        _ => refuse("this kind is not a player's"),
    }
}

/// Runs those and the ones that only a player's character has.
pub(crate) fn handle_character<C: Character>(
    character: &mut C,
    handler: GameHandler,
    kind: KindHandlers,
    run: &mut HandlerRun,
) -> Outcome {
    let ctx = &mut Context::new(run);
    match handler {
        GameHandler::Command(command) => {
            character.on_command(command.decode().map_err(bad_command)?, ctx)
        }
        GameHandler::Ability(ability) => {
            let encode = |index| {
                let mut bytes = Vec::new();
                character.put_field(index, &mut bytes);
                Raw::new(&bytes)
            };
            if let Some((index, left)) = after_paying(ability, C::FIELDS, encode)? {
                character.set_field(index, left.bytes()).map_err(|error| error.to_string())?;
            }
            character.on_ability(&ability.name, ctx)
        }
        GameHandler::Join => character.on_join(ctx),
        GameHandler::Leave => character.on_leave(ctx),
        GameHandler::Enter(area) => character.on_enter(area, ctx),
        GameHandler::Exit(area) => character.on_exit(area, ctx),
        _ => handle_common(character, handler, kind, run),
    }
}
