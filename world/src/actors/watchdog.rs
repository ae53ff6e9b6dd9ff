//! Names a handler that does not return. Nothing can stop one, and the world waits for it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use zonecast_protocol::pack::Named;
use zonecast_protocol::{EntityId, Raw};

use crate::cell::{Stimulus, Wake};

/// Time is counted in looks, so a process that was suspended does not seem to have hung.
const LOOK: Duration = Duration::from_millis(100);
/// A handler is logged once it has run for this long.
const WARN_AFTER: Duration = Duration::from_secs(1);

/// A handler that has run for too long.
#[derive(Clone, Debug)]
pub struct Hang {
    running: Running,
    span: Duration,
}

#[derive(Clone, Debug)]
struct Running {
    kind: Arc<str>,
    id: EntityId,
    stimulus: Stimulus,
}

impl fmt::Display for Hang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Hang { running: Running { kind, id, stimulus }, span } = self;
        let variant = |mail: &Raw| Named::split(mail.bytes()).ok().map(|named| named.name);
        let (handler, subject) = match stimulus {
            Stimulus::Spawn | Stimulus::Birth => ("on_spawn", None),
            Stimulus::Notice { near } => (if *near { "on_near" } else { "on_far" }, None),
            Stimulus::Hook(hook) => (hook.name(), None),
            Stimulus::Command(command) => ("on_command", Some(command.name.clone())),
            Stimulus::Mail(mail) => ("on_mail", variant(mail)),
            Stimulus::Returned(mail) => ("on_returned", variant(mail)),
            Stimulus::Trade { .. } => ("Trader", None),
        };
        write!(f, "`{handler}` of {kind} {id}")?;
        subject.iter().try_for_each(|subject| write!(f, ", handling {subject:?},"))?;
        write!(f, " has not returned for {span:?}")
    }
}

/// What one thread is running.
#[derive(Debug, Default)]
pub(super) struct Vigil(Mutex<Option<Hang>>);

impl Vigil {
    pub fn watch<T>(&self, wake: Wake, run: impl FnOnce(Wake) -> T) -> T {
        let (turn, stimulus) = (&wake.turn, wake.stimulus.clone());
        let kind = turn.scene.rules.kind(turn.kind).name.clone();
        let running = Running { kind, id: turn.id, stimulus };
        *self.slot() = Some(Hang { running, span: Duration::ZERO });
        let woken = run(wake);
        *self.slot() = None;
        woken
    }

    fn slot(&self) -> MutexGuard<'_, Option<Hang>> {
        self.0.lock().expect("nothing panics while holding it")
    }

    /// The running handler, if this look takes it to one of `spans`.
    fn look(&self, spans: [Option<Duration>; 2]) -> Option<Hang> {
        let mut slot = self.slot();
        let hang = slot.as_mut()?;
        let (before, after) = (hang.span, hang.span + LOOK);
        hang.span = after;
        let reached = spans.into_iter().flatten().any(|span| before < span && span <= after);
        reached.then(|| hang.clone())
    }
}

/// Watches on a thread of its own, for as long as the world lives. `give_up` is called for a handler
/// that reaches `limit`.
pub(super) fn start(
    vigils: &[Arc<Vigil>],
    limit: Option<Duration>,
    give_up: impl FnOnce(Hang) + Send + 'static,
) {
    let vigils: Vec<_> = vigils.iter().map(Arc::downgrade).collect();
    std::thread::spawn(move || {
        while let Some(vigils) = vigils.iter().map(Weak::upgrade).collect::<Option<Vec<_>>>() {
            for hang in vigils.iter().filter_map(|vigil| vigil.look([Some(WARN_AFTER), limit])) {
                if limit.is_some_and(|limit| hang.span >= limit) {
                    return give_up(hang);
                }
                tracing::error!("the world is held up: {hang}");
            }
            std::thread::sleep(LOOK);
        }
    });
}
