//! What keeps one entity or player from taking the whole tick, or the whole log.

mod handler;
mod log;
mod throttle;

pub use self::handler::MAX_MAIL_BYTES;
pub(crate) use self::handler::*;
pub(crate) use self::log::{log_limited, should_log};
pub(crate) use self::throttle::{CommandLoad, CommandUsage, Throttle, cost};
