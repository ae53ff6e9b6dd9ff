//! Zonecast's derives.
