//! Zonecast's persistence actor, store and snapshots.
