//! From an [`EntityInput`] to the game's handler for it, with what the engine does around that. This is the seam behind
//! which a kind's rules are in Rust or in a script.

use std::sync::Arc;

use zonecast_protocol::downstream::BAD_COMMAND;
use zonecast_protocol::saved::Topic;
use zonecast_protocol::schema::AbilitySchema;
use zonecast_protocol::{EntityId, Named, PackError, Raw};

use super::ability::start_ability;
use super::input::{EntityInput, Hook};
use crate::game::{Context, Walked};
use crate::handler::HandlerRun;
use crate::limits::log_limited;
use crate::rules::{Outcome, Refusal, refuse};
use crate::space::Area;
use crate::trade::TradeHandler;

/// The code of one kind of entity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KindHandlers {
    pub name: &'static str,
    pub decode: DecodeState,
    /// Present if it trades, and its rules are in Rust.
    pub trade: Option<TradeHandler>,
}

/// Rebuilds an entity's state from its fields.
pub(crate) type DecodeState = fn(&[Raw]) -> Result<Box<dyn Behaviour>, String>;

/// One of a kind's handlers, with what it is given.
#[derive(Clone, Copy, Debug)]
pub(crate) enum GameHandler<'a> {
    Spawn,
    Mail(&'a Raw),
    Returned(&'a Raw),
    Near(EntityId),
    Far(EntityId),
    Walked(Walked),
    /// With whether the message is coming back.
    Trade(&'a Raw, bool),
    Command(&'a Named),
    /// Its cost has yet to be paid.
    Ability(&'a AbilitySchema),
    Join,
    Leave,
    Enter(&'a Area),
    Exit(&'a Area),
}

/// An entity's state and handlers, with its type erased.
pub(crate) trait Behaviour: Send {
    fn handle(&mut self, handler: GameHandler, kind: KindHandlers, run: &mut HandlerRun)
    -> Outcome;
    fn changed_fields(&mut self, before: &[Raw]) -> Option<Arc<[Raw]>>;
}

/// The engine's own kinds have no handlers.
pub(crate) struct Inert;

impl Behaviour for Inert {
    fn handle(&mut self, _: GameHandler, _: KindHandlers, _: &mut HandlerRun) -> Outcome {
        refuse("this kind takes no mail")
    }

    fn changed_fields(&mut self, _: &[Raw]) -> Option<Arc<[Raw]>> {
        None
    }
}

pub(super) fn dispatch(
    entity: &mut dyn Behaviour,
    input: &EntityInput,
    kind: KindHandlers,
    run: &mut HandlerRun,
) -> Outcome {
    let handler = match (input, input.mail()) {
        (_, Some((Topic::Game, mail, false))) => GameHandler::Mail(mail),
        (_, Some((Topic::Game, mail, true))) => GameHandler::Returned(mail),
        (_, Some((Topic::Trade, mail, is_returned))) => GameHandler::Trade(mail, is_returned),
        // The second is for an entity that was spawned with a delay.
        (EntityInput::Spawn { .. }, _) | (_, Some((Topic::Spawn, ..))) => GameHandler::Spawn,
        (_, Some((Topic::Proximity, mail, _))) => note_proximity(mail, run),
        (EntityInput::Timer(_) | EntityInput::Mail(_), _) => unreachable!("these reach no handler"),
        (EntityInput::Command(_, command), _) => GameHandler::Command(command),
        (EntityInput::Hook(Hook::Walked(how)), _) => GameHandler::Walked(*how),
        (EntityInput::Hook(Hook::Exit(area)), _) => GameHandler::Exit(area),
        (EntityInput::Hook(Hook::Join), _) => {
            tracing::debug!("a player has joined");
            GameHandler::Join
        }
        (EntityInput::Hook(Hook::Leave), _) => {
            tracing::debug!("a player has left");
            GameHandler::Leave
        }
        (EntityInput::Hook(Hook::Ability(index, tick)), _) => {
            let rules = run.view.rules.clone();
            let ability = &rules.abilities[usize::from(*index)];
            start_ability(ability, *tick, run)?;
            return entity.handle(GameHandler::Ability(ability), kind, run);
        }
        (EntityInput::Hook(Hook::Enter(number)), _) => {
            let rules = run.view.rules.clone();
            let area = &rules.map(run.space).features.areas[*number as usize];
            run.meta_mut().areas.push((area.tag.clone(), area.name.clone()));
            entity.handle(GameHandler::Enter(area), kind, run)?;
            let mut ctx = Context::<()>::new(run);
            return area.entrance.iter().try_for_each(|entrance| ctx.travel(&area.name, entrance));
        }
    };
    entity.handle(handler, kind, run)
}

fn note_proximity(notice: &Raw, run: &mut HandlerRun) -> GameHandler<'static> {
    let player = run.sender.expect("a notice comes from a player");
    if notice.decode() != Ok(true) {
        return GameHandler::Far(player);
    }
    let players = &mut run.meta_mut().near;
    players.insert(players.partition_point(|&other| other < player), player);
    GameHandler::Near(player)
}

/// For mail that is not of its recipient's type.
pub(crate) fn foreign_mail(kind: &str, error: PackError) -> Refusal {
    let cause = error.to_string();
    log_limited!(warn, (kind, &cause), kind, cause; "an entity got mail that is not of its type");
    format!("not this kind's mail: {error}").into()
}

/// For a command that is none of the game's.
pub(crate) fn bad_command(error: PackError) -> Refusal {
    format!("{BAD_COMMAND}{error}").into()
}
