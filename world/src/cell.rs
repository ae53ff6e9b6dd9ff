//! One entity's game state, and the running of its handlers. A handler either takes effect whole or,
//! if it refuses or panics, not at all.

use std::any::Any;

use std::sync::Arc;

use zonecast_protocol::Raw;
use zonecast_protocol::pack::{Named, PackError};
use zonecast_protocol::saved::Topic;

use crate::game::{Area, Character, Context, Entity, Outcome, Turn, Walked, accept_field, refuse};
use crate::limits::{Exceeded, run_handler};
use crate::log_limit;
use crate::throttle::cost;

/// Which handler to run, and on what.
#[derive(Clone, Debug)]
pub(crate) enum Stimulus {
    Spawn,
    Command(Named),
    Mail(Raw),
    Returned(Raw),
    /// A note about a trade, which the engine handles.
    Trade {
        note: Raw,
        returned: bool,
    },
    /// The time has come for an entity that was spawned with a delay.
    Birth,
    Notice {
        near: bool,
    },
    Hook(Hook),
}

/// Something that the zone has seen happen to an entity.
#[derive(Clone, Debug)]
pub(crate) enum Hook {
    Join,
    Leave,
    /// The area with this number.
    Enter(u32),
    /// It may be on another map by now, or no longer exist.
    Exit(Arc<Area>),
    Walked(Walked),
}

impl Hook {
    pub fn name(&self) -> &'static str {
        match self {
            Hook::Join => "on_join",
            Hook::Leave => "on_leave",
            Hook::Enter(_) => "on_enter",
            Hook::Exit(_) => "on_exit",
            Hook::Walked(_) => "on_walked",
        }
    }
}

impl Stimulus {
    pub fn mail(topic: Topic, mail: Raw, returned: bool) -> Stimulus {
        match topic {
            Topic::Game if returned => Stimulus::Returned(mail),
            Topic::Game => Stimulus::Mail(mail),
            Topic::Trade => Stimulus::Trade { note: mail, returned },
            Topic::Birth => Stimulus::Birth,
            Topic::Notice => Stimulus::Notice { near: mail.decode() == Ok(true) },
            Topic::Service | Topic::Room | Topic::SessionCommand => {
                unreachable!("the post keeps requests until they are answered")
            }
        }
    }
}

/// A kind's handlers and state, with its type erased.
pub(crate) trait Behaviour: Send {
    fn handle(&mut self, stimulus: &Stimulus, turn: &mut Turn) -> Outcome;
    fn put_field(&self, index: usize, out: &mut Vec<u8>);
    fn accept_field(&mut self, index: usize, bytes: &[u8]);
}

/// An entity that takes no commands.
pub(crate) struct Npc<E>(pub E);

/// An entity that does.
pub(crate) struct Player<C>(pub C);

fn handle<E: Entity>(entity: &mut E, stimulus: &Stimulus, turn: &mut Turn) -> Outcome {
    let ctx = &mut Context::new(turn);
    let foreign = |error: PackError| {
        let cause = error.to_string();
        if let Some(repeats) = log_limit::admit(E::KIND, &cause) {
            tracing::warn!(
                kind = E::KIND,
                cause,
                repeats,
                "an entity got mail that is not of its type"
            );
        }
        format!("not this kind's mail: {error}")
    };
    match stimulus {
        Stimulus::Spawn | Stimulus::Birth => entity.on_spawn(ctx),
        Stimulus::Notice { near } => {
            let player = ctx.sender().expect("a notice comes from a player");
            if !near {
                return entity.on_far(player, ctx);
            }
            let players = &mut ctx.turn.entity_meta_mut().near;
            players.insert(players.partition_point(|&other| other < player), player);
            entity.on_near(player, ctx)
        }
        Stimulus::Hook(Hook::Walked(how)) => entity.on_walked(*how, ctx),
        Stimulus::Mail(mail) => entity.on_mail(mail.decode().map_err(foreign)?, ctx),
        Stimulus::Returned(mail) => entity.on_returned(mail.decode().map_err(foreign)?, ctx),
        Stimulus::Command(_) | Stimulus::Hook(_) => refuse("this kind is not a player's"),
        Stimulus::Trade { note, returned } => {
            let hear = turn.scene.rules.kind(turn.kind).trade.ok_or("this kind does not trade")?;
            hear(entity, note, *returned, turn)
        }
    }
}

impl<E: Entity> Behaviour for Npc<E> {
    fn handle(&mut self, stimulus: &Stimulus, turn: &mut Turn) -> Outcome {
        handle(&mut self.0, stimulus, turn)
    }

    fn put_field(&self, index: usize, out: &mut Vec<u8>) {
        self.0.put_field(index, out);
    }

    fn accept_field(&mut self, index: usize, bytes: &[u8]) {
        accept_field(&mut self.0, index, bytes);
    }
}

impl<C: Character> Behaviour for Player<C> {
    fn handle(&mut self, stimulus: &Stimulus, turn: &mut Turn) -> Outcome {
        let (scene, space) = (turn.scene.clone(), turn.space);

        let (character, ctx) = (&mut self.0, &mut Context::new(turn));
        match *stimulus {
            Stimulus::Command(ref command) => {
                let command = command.decode().map_err(|error| format!("bad command: {error}"))?;
                character.on_command(command, ctx)
            }
            Stimulus::Hook(Hook::Join) => {
                tracing::debug!("a player has joined");
                character.on_join(ctx)
            }
            Stimulus::Hook(Hook::Leave) => {
                tracing::debug!("a player has left");
                character.on_leave(ctx)
            }
            Stimulus::Hook(Hook::Exit(ref area)) => character.on_exit(area, ctx),
            Stimulus::Hook(Hook::Enter(number)) => {
                let area = &scene.rules.map(space).sites.areas[number as usize];
                ctx.turn.entity_meta_mut().areas.push((area.tag.clone(), area.name.clone()));
                character.on_enter(area, ctx)?;
                area.entrance.iter().try_for_each(|entrance| ctx.travel(&area.name, entrance))
            }
            _ => handle(character, stimulus, turn),
        }
    }

    fn put_field(&self, index: usize, out: &mut Vec<u8>) {
        self.0.put_field(index, out);
    }

    fn accept_field(&mut self, index: usize, bytes: &[u8]) {
        accept_field(&mut self.0, index, bytes);
    }
}

/// A request to run one handler.
#[derive(Debug)]
pub(crate) struct Wake {
    pub stimulus: Stimulus,
    pub turn: Turn,
}

/// A handler that took effect.
#[derive(Debug)]
pub(crate) struct Done {
    pub turn: Turn,
    /// All the fields, if any has changed.
    pub fields: Option<Arc<[Raw]>>,
}

/// A handler that did nothing.
#[derive(Debug)]
pub(crate) struct Undone {
    pub reason: String,
    pub cost: u32,
    /// What went wrong, if that is a mistake in the game which its sender is not told of.
    pub fault: Option<String>,
}

pub(crate) type Woken = Result<Done, Undone>;

/// An entity's state. The encoded fields are the truth: comparing with them finds what a handler
/// changed, and decoding them again undoes it.
pub(crate) struct Cell {
    fields: Arc<[Raw]>,
    /// Decoded when a handler needs it.
    state: Option<Box<dyn Behaviour>>,
}

impl Cell {
    pub fn new(fields: Arc<[Raw]>) -> Cell {
        Cell { fields, state: None }
    }

    pub fn run(&mut self, wake: Wake) -> Woken {
        let Wake { stimulus, mut turn } = wake;
        let size = self.fields.iter().map(|field| field.bytes().len()).sum();
        turn.charge(cost::HANDLER + cost::of_size(size));
        let (reason, fault) = match run_handler(|| self.attempt(&stimulus, &mut turn)) {
            Ok(Ok(fields)) => return Ok(Done { turn, fields }),
            Ok(Err(reason)) => (reason, None),
            Err(thrown) => {
                let (kind, id) = (&*turn.scene.rules.kind(turn.kind).name, turn.id.0);
                if let Some(Exceeded(cause)) = thrown.downcast_ref() {
                    if let Some(repeats) = log_limit::admit(kind, cause) {
                        tracing::warn!(
                            kind,
                            id,
                            cause,
                            repeats,
                            "a handler went past a limit and was undone"
                        );
                    }
                    let fault = || format!("a handler of {kind} {id} went past a limit: {cause}");
                    (cause.clone(), (!matches!(stimulus, Stimulus::Command(_))).then(fault))
                } else {
                    let cause = describe(&*thrown);
                    if let Some(repeats) = log_limit::admit(kind, cause) {
                        tracing::error!(
                            kind,
                            id,
                            cause,
                            repeats,
                            "a handler panicked and was undone"
                        );
                    }
                    turn.charge(cost::PANIC);
                    let fault = format!("a handler of {kind} {id} panicked: {cause}");
                    ("the game failed to handle this".into(), Some(fault))
                }
            }
        };
        Err(Undone { reason, cost: turn.cost.get(), fault })
    }

    fn attempt(
        &mut self,
        stimulus: &Stimulus,
        turn: &mut Turn,
    ) -> Result<Option<Arc<[Raw]>>, String> {
        let scene = turn.scene.clone();
        let kind = scene.rules.kind(turn.kind);
        // The state is put back only on success.
        let mut state = self.state.take().unwrap_or_else(|| {
            (kind.revive)(&self.fields)
                .unwrap_or_else(|why| panic!("its state is unreadable: {why}"))
        });
        state.handle(stimulus, turn).map_err(|refusal| refusal.0)?;

        let (mut bytes, mut changed) = (Vec::with_capacity(64), None);
        for index in 0..kind.fields.len() {
            bytes.clear();
            state.put_field(index, &mut bytes);
            if bytes != self.fields[index].bytes() {
                state.accept_field(index, &bytes);
                changed.get_or_insert_with(|| self.fields.to_vec())[index] = Raw::new(&bytes);
            }
        }
        self.state = Some(state);
        Ok(changed.map(|fields| {
            self.fields = fields.into();
            self.fields.clone()
        }))
    }
}

/// The message of a caught panic.
pub(crate) fn describe(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
