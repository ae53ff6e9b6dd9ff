//! Zones: the squares of a map, each of which runs its entities' tick by itself.

mod border_crossing;
mod effects;
mod entity_table;
mod fact_log;
mod messages;
mod prepare;
mod scheduler;
mod steering;
mod tick;
mod tiles;
mod work;

pub(crate) use self::fact_log::FactLog;
pub(crate) use self::messages::{TickOptions, TickRequest, ZoneInbox, ZoneReport};
pub(crate) use self::scheduler::ZoneScheduler;
pub(crate) use self::tick::Zone;
