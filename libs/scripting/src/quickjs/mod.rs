//! Runs calls on each thread's own QuickJS interpreter, so that a limit is met at the same point everywhere.
//!
//! An interpreter that has run other calls is not quite like a new one. QuickJS counts steps in rounds that carry on
//! from call to call, and its heap has free space here and there. That does not matter to a call which stays far from
//! the limits, as nearly all do. Any other is stopped and made again where it does not matter either: at the start of
//! a round if it was long, and in a new interpreter if it was large.

mod advice;
mod interpreter;
mod memory;
mod values;

use std::cell::RefCell;
use std::sync::Arc;

use self::interpreter::{Attempt, Interpreter, Limits, STEPS_PER_ROUND, Stop};
use crate::bundle::Bundle;
use crate::call::{Failure, Finished, Host};

const MIB: usize = 1 << 20;
const CALL: Limits =
    Limits { rounds: 100, heap_bytes: 16 * MIB, host_calls: 20_000, items: 10_000_000 };
/// What a call may use before it matters where it runs.
const QUICK: Limits = Limits { rounds: 2, heap_bytes: CALL.heap_bytes / 2, ..CALL };
/// For loading modules, and for tests.
const AMPLE: Limits =
    Limits { rounds: 20_000, heap_bytes: 256 * MIB, host_calls: 10_000_000, items: 1_000_000_000 };
/// Enough for the rules before and after a swap, and for a test and its game.
const KEPT_INTERPRETERS: usize = 3;

thread_local! {
    /// Each with its bundle's version. The last was used last. One that is running is not here.
    static INTERPRETERS: RefCell<Vec<(u64, Interpreter)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Program {
    bundle: Arc<Bundle>,
    version: u64,
}

impl Program {
    pub fn load(bundle: Bundle, version: u64) -> Result<Program, Failure> {
        let program = Program { bundle: Arc::new(bundle), version };
        let interpreter = match program.take_kept() {
            Some(interpreter) => interpreter,
            None => {
                let (interpreter, logged) = Interpreter::load(&program.bundle, AMPLE);
                log(logged);
                interpreter?
            }
        };
        program.keep(interpreter);
        Ok(program)
    }

    pub fn call<H: Host>(
        &self,
        function: &str,
        arguments: &[u8],
        host: impl Fn() -> H,
    ) -> Finished<H> {
        let mut interpreter = self.take_kept().unwrap_or_else(|| self.start());
        let mut attempt = interpreter.run(function, arguments, host(), QUICK);
        if attempt.stop == Some(Stop::Steps) {
            if !interpreter.is_reusable() {
                interpreter = self.start();
            }
            interpreter.end_round();
            attempt = interpreter.run(
                function,
                arguments,
                host(),
                Limits { rounds: CALL.rounds, ..QUICK },
            );
        }
        if attempt.stop == Some(Stop::Memory) {
            interpreter = self.start();
            interpreter.end_round();
            attempt = interpreter.run(function, arguments, host(), CALL);
        }
        self.finish(interpreter, attempt)
    }

    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    pub fn call_once<H: Host>(&self, function: &str, arguments: &[u8], host: H) -> Finished<H> {
        let interpreter = self.take_kept().unwrap_or_else(|| self.start());
        let attempt = interpreter.run(function, arguments, host, AMPLE);
        self.finish(interpreter, attempt)
    }

    fn finish<H>(&self, interpreter: Interpreter, attempt: Attempt<H>) -> Finished<H> {
        if interpreter.is_reusable() {
            self.keep(interpreter);
        }
        log(attempt.logged);
        // Whether a call of fewer rounds is made again depends on where it starts.
        let rounds = attempt.rounds.saturating_sub(QUICK.rounds + 1);
        let Attempt { result, host, is_runaway, .. } = attempt;
        Finished { result, host, steps: rounds * STEPS_PER_ROUND, is_runaway }
    }

    fn start(&self) -> Interpreter {
        let (interpreter, _) = Interpreter::load(&self.bundle, AMPLE);
        interpreter.expect("loading does the same every time, and has worked before")
    }

    fn take_kept(&self) -> Option<Interpreter> {
        INTERPRETERS.with_borrow_mut(|kept| {
            let index = kept.iter().rposition(|(version, _)| *version == self.version)?;
            Some(kept.remove(index).1)
        })
    }

    fn keep(&self, interpreter: Interpreter) {
        INTERPRETERS.with_borrow_mut(|kept| {
            kept.drain(..kept.len().saturating_sub(KEPT_INTERPRETERS - 1));
            kept.push((self.version, interpreter));
        });
    }
}

fn log(lines: Vec<(String, String)>) {
    for (level, text) in lines {
        match &*level {
            "error" => tracing::error!(target: "rules", "{text}"),
            "warn" => tracing::warn!(target: "rules", "{text}"),
            "debug" => tracing::debug!(target: "rules", "{text}"),
            _ => tracing::info!(target: "rules", "{text}"),
        }
    }
}
