//! Zonecast's connections, zone replicas and client views.
