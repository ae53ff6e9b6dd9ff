//! Zonecast's zone and entity actors.
