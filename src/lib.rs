//! Zonecast.
