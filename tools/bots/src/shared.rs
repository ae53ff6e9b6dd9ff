//! The state that the bots of one run share.

use std::cell::{Cell, RefCell};

use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;

use crate::Options;
use crate::report::Counters;

/// The time that is measured. It is known once the last bot has logged in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MeasuredTime {
    pub(crate) start: Instant,
    pub(crate) end: Instant,
}

/// What the bots of one run share.
pub(crate) struct LoadTest {
    pub(crate) options: Options,
    pub(crate) client: u32,
    pub(crate) logins: Semaphore,
    pub(crate) logged_in: Cell<u32>,
    pub(crate) window: watch::Sender<Option<MeasuredTime>>,
    pub(crate) counters: RefCell<Counters>,
}
