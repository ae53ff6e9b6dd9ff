//! Looks after the saved world: opens and migrates it, takes its snapshots, and deletes old recordings.
//! The stores themselves are in `zonecast_persistence`.

mod backups;
pub(crate) mod expiry;
pub(crate) mod open;
pub(crate) mod progress;

pub(crate) use backups::Backups;
