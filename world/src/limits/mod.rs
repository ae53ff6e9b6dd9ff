//! What keeps one entity or player from taking the whole tick, or the whole log.

mod handler;
mod log;
mod throttle;

pub(crate) use self::handler::{
    Exceeded, HandlerQuota, MAX_FIELD_BYTES, MAX_FLASH_BYTES, MAX_GROUPS, MAX_INSTANCES,
    MAX_MAIL_BYTES, MAX_MARKS, MAX_REPLY_BYTES, MAX_REQUESTS, MAX_SHOWN_BYTES, MAX_TIMERS, Quota,
    REQUEST_SHARE, check_limit, check_size, panic_message, run_handler,
};
pub(crate) use self::log::{log_limited, should_log};
pub(crate) use self::throttle::{Demand, Throttle, Usage, cost};
