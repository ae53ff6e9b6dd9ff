//! What a world of a cluster decides outside its ticks: when they are due, and who should have which lease.
//! What comes of that enters the [`World`](crate::World) as plain inputs, so it replays like any other world.

mod member;
mod plan;
mod timeline;

pub use member::Member;
pub(crate) use plan::lease_of;
pub use plan::{Plan, fingerprint, leases};
