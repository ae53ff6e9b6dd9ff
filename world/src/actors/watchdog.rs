//! Names a handler that does not return. Nothing can stop one, and the world waits for it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use zonecast_protocol::saved::Topic;
use zonecast_protocol::{EntityId, Named, Raw};

use crate::entity::{EntityInput, HandlerCall};

/// Time is counted in polls, so a process that was suspended does not seem to have hung.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A handler is logged once it has run for this long.
const WARN_AFTER: Duration = Duration::from_secs(1);

/// A handler that has run for too long.
#[derive(Clone, Debug)]
pub struct Hang {
    kind: &'static str,
    id: EntityId,
    input: EntityInput,
    span: Duration,
}

impl fmt::Display for Hang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Hang { kind, id, input, span } = self;
        let variant = |mail: &Raw| Named::split(mail.bytes()).ok().map(|named| named.name);
        let (handler, subject) = match (input, input.mail()) {
            (EntityInput::Hook(hook), _) => (hook.name(), None),
            (EntityInput::Command(_, command), _) => ("on_command", Some(command.name.clone())),
            (_, Some((Topic::Game, mail, false))) => ("on_mail", variant(mail)),
            (_, Some((Topic::Game, mail, true))) => ("on_returned", variant(mail)),
            (_, Some((Topic::Proximity, mail, _))) if mail.decode() == Ok(true) => {
                ("on_near", None)
            }
            (_, Some((Topic::Proximity, ..))) => ("on_far", None),
            (_, Some((Topic::Trade, ..))) => ("Trader", None),
            _ => ("on_spawn", None),
        };
        write!(f, "`{handler}` of {kind} {id}")?;
        subject.iter().try_for_each(|subject| write!(f, ", handling {subject:?},"))?;
        write!(f, " has not returned for {span:?}")
    }
}

/// What one thread is running.
#[derive(Debug, Default)]
pub(super) struct Watchdog(Mutex<Option<Hang>>);

impl Watchdog {
    pub fn watch<T>(&self, call: HandlerCall, handle: impl FnOnce(HandlerCall) -> T) -> T {
        let (kind, id, input) = (call.handlers.name, call.run.id, call.input.clone());
        *self.slot() = Some(Hang { kind, id, input, span: Duration::ZERO });
        let result = handle(call);
        *self.slot() = None;
        result
    }

    fn slot(&self) -> MutexGuard<'_, Option<Hang>> {
        self.0.lock().expect("nothing panics while holding it")
    }

    /// The running handler, if this poll takes it to one of `spans`.
    fn poll(&self, spans: [Option<Duration>; 2]) -> Option<Hang> {
        let mut slot = self.slot();
        let hang = slot.as_mut()?;
        let (before, after) = (hang.span, hang.span + POLL_INTERVAL);
        hang.span = after;
        let reached = spans.into_iter().flatten().any(|span| before < span && span <= after);
        reached.then(|| hang.clone())
    }
}

/// Watches on a thread of its own, for as long as the world lives. `give_up` is called for a handler
/// that reaches `limit`.
pub(super) fn start_watching(
    watchdogs: &[Arc<Watchdog>],
    limit: Option<Duration>,
    give_up: impl FnOnce(Hang) + Send + 'static,
) {
    let watchdogs: Vec<_> = watchdogs.iter().map(Arc::downgrade).collect();
    std::thread::spawn(move || {
        while let Some(watchdogs) = watchdogs.iter().map(Weak::upgrade).collect::<Option<Vec<_>>>()
        {
            for hang in
                watchdogs.iter().filter_map(|watchdog| watchdog.poll([Some(WARN_AFTER), limit]))
            {
                if limit.is_some_and(|limit| hang.span >= limit) {
                    return give_up(hang);
                }
                tracing::error!("the world is held up: {hang}");
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    });
}
