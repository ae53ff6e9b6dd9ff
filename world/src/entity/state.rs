//! One entity's game state, which its actor owns, and the running of its handlers. A handler either takes
//! effect whole or, if it refuses or panics, not at all.

use std::sync::Arc;

use zonecast_protocol::Raw;
use zonecast_protocol::diagnostics::panic_message;

use super::dispatch::{Behaviour, KindHandlers, dispatch};
use super::input::EntityInput;
use crate::handler::HandlerRun;
use crate::limits::{Exceeded, Thrown, cost, log_limited, run_handler};

/// All that a player is told of a mistake in the game.
const FAILED: &str = "the game failed to handle this";

/// A request to run one handler.
#[derive(Debug)]
pub(crate) struct HandlerCall {
    pub input: EntityInput,
    pub handlers: KindHandlers,
    /// The entity's fields as of its last handler.
    pub fields: Arc<[Raw]>,
    pub run: HandlerRun,
}

/// A handler that took effect.
#[derive(Debug)]
pub(crate) struct HandlerOutput {
    pub run: HandlerRun,
    /// All the fields, if any has changed.
    pub fields: Option<Arc<[Raw]>>,
}

/// A handler that did nothing.
#[derive(Debug)]
pub(crate) struct HandlerFailure {
    pub reason: String,
    pub cost: u32,
    /// What went wrong, if that is a mistake in the game which its sender is not told of.
    pub fault: Option<String>,
    /// Whether it is a script that ran until a limit stopped it.
    pub is_runaway: bool,
}

pub(crate) type HandlerResult = Result<HandlerOutput, HandlerFailure>;

/// What holds an entity's state while it is in a zone. A new one has none until its first handler.
pub(crate) trait EntityHost: Default {
    /// Starts to fetch what a handler will need. Each `depth` follows the pointers that the last has fetched.
    fn prefetch(&self, _depth: usize) {}
}

/// An entity's state. The encoded fields are the truth: comparing with them finds what a handler
/// changed, and decoding them again undoes it.
#[derive(Default)]
pub(crate) struct EntityState {
    /// Decoded when a handler needs it.
    state: Option<Box<dyn Behaviour>>,
}

impl EntityHost for EntityState {}

impl EntityState {
    pub fn run(&mut self, call: HandlerCall) -> HandlerResult {
        let HandlerCall { input, handlers, fields, mut run } = call;
        let size = fields.iter().map(|field| field.bytes().len()).sum();
        run.charge(cost::HANDLER + cost::of_size(size));
        let attempt = || self.attempt(&input, handlers, &fields, &mut run);
        let mut is_runaway = false;
        let (reason, fault) = match run_handler(attempt) {
            Ok(Ok(fields)) => return Ok(HandlerOutput { run, fields }),
            Ok(Err(reason)) => (reason, None),
            Err(thrown) => {
                let (kind, id) = (handlers.name, run.id.0);
                if let Some(Exceeded(cause)) = thrown.downcast_ref() {
                    log_limited!(warn, (kind, cause), kind, id, cause;
                        "a handler went past a limit and was undone");
                    let fault = || format!("a handler of {kind} {id} went past a limit: {cause}");
                    (cause.clone(), (!matches!(input, EntityInput::Command(..))).then(fault))
                } else if let Some(thrown @ Thrown { cause, .. }) = thrown.downcast_ref() {
                    is_runaway = thrown.is_runaway;
                    log_limited!(error, (kind, cause), kind, id, cause; "a handler threw and was undone");
                    run.charge(cost::PANIC);
                    (FAILED.into(), Some(format!("a handler of {kind} {id} threw: {cause}")))
                } else {
                    let cause = panic_message(&*thrown);
                    log_limited!(error, (kind, cause), kind, id, cause;
                        "a handler panicked and was undone");
                    run.charge(cost::PANIC);
                    let fault = format!("a handler of {kind} {id} panicked: {cause}");
                    (FAILED.into(), Some(fault))
                }
            }
        };
        Err(HandlerFailure { reason, cost: run.cost.get(), fault, is_runaway })
    }

    fn attempt(
        &mut self,
        input: &EntityInput,
        handlers: KindHandlers,
        fields: &[Raw],
        run: &mut HandlerRun,
    ) -> Result<Option<Arc<[Raw]>>, String> {
        // The state is put back only on success.
        let mut state = self.state.take().unwrap_or_else(|| {
            (handlers.decode)(fields).unwrap_or_else(|why| panic!("its state is unreadable: {why}"))
        });
        dispatch(&mut *state, input, handlers, run).map_err(|refusal| refusal.0)?;

        let changed = state.changed_fields(fields);
        self.state = Some(state);
        Ok(changed)
    }
}
