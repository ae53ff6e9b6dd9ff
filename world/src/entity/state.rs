//! One entity's game state, which its actor owns, and the running of its handlers. A handler either takes
//! effect whole or, if it refuses or panics, not at all.

use std::sync::Arc;

use zonecast_protocol::Raw;
use zonecast_protocol::diagnostics::panic_message;

use super::dispatch::{Behaviour, KindHandlers};
use super::input::EntityInput;
use crate::handler::HandlerRun;
use crate::limits::{Exceeded, cost, log_limited, run_handler};

/// A request to run one handler.
#[derive(Debug)]
pub(crate) struct HandlerCall {
    pub input: EntityInput,
    pub handlers: KindHandlers,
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
}

pub(crate) type HandlerResult = Result<HandlerOutput, HandlerFailure>;

/// An entity's state. The encoded fields are the truth: comparing with them finds what a handler
/// changed, and decoding them again undoes it.
pub(crate) struct EntityState {
    fields: Arc<[Raw]>,
    /// Decoded when a handler needs it.
    state: Option<Box<dyn Behaviour>>,
}

impl EntityState {
    pub fn new(fields: Arc<[Raw]>) -> EntityState {
        EntityState { fields, state: None }
    }

    pub fn run(&mut self, call: HandlerCall) -> HandlerResult {
        let HandlerCall { input, handlers, mut run } = call;
        let size = self.fields.iter().map(|field| field.bytes().len()).sum();
        run.charge(cost::HANDLER + cost::of_size(size));
        let (reason, fault) = match run_handler(|| self.attempt(&input, handlers, &mut run)) {
            Ok(Ok(fields)) => return Ok(HandlerOutput { run, fields }),
            Ok(Err(reason)) => (reason, None),
            Err(thrown) => {
                let (kind, id) = (&*run.view.rules.kind(run.kind).name, run.id.0);
                if let Some(Exceeded(cause)) = thrown.downcast_ref() {
                    log_limited!(warn, (kind, cause), kind, id, cause;
                        "a handler went past a limit and was undone");
                    let fault = || format!("a handler of {kind} {id} went past a limit: {cause}");
                    (cause.clone(), (!matches!(input, EntityInput::Command(..))).then(fault))
                } else {
                    let cause = panic_message(&*thrown);
                    log_limited!(error, (kind, cause), kind, id, cause;
                        "a handler panicked and was undone");
                    run.charge(cost::PANIC);
                    let fault = format!("a handler of {kind} {id} panicked: {cause}");
                    ("the game failed to handle this".into(), Some(fault))
                }
            }
        };
        Err(HandlerFailure { reason, cost: run.cost.get(), fault })
    }

    fn attempt(
        &mut self,
        input: &EntityInput,
        handlers: KindHandlers,
        run: &mut HandlerRun,
    ) -> Result<Option<Arc<[Raw]>>, String> {
        let view = run.view.clone();
        let kind = view.rules.kind(run.kind);
        // The state is put back only on success.
        let mut state = self.state.take().unwrap_or_else(|| {
            (handlers.decode)(&self.fields)
                .unwrap_or_else(|why| panic!("its state is unreadable: {why}"))
        });
        state.handle(input, handlers, run).map_err(|refusal| refusal.0)?;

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
