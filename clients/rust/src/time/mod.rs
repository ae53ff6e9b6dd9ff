//! Clock synchronisation, and the times at which the world is predicted and drawn.

mod arrivals;
mod clock;
pub(crate) mod timeline;
