//! Mail between entities, and between entities and the outside: services, rooms and the operator.

mod bounce;
mod mailbox;
mod queue;
mod tickets;

pub(crate) use self::bounce::{answer, bounce, refund_mail};
pub(crate) use self::queue::{EntityLocation, MailQueue};
