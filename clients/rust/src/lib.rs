//! The native Zonecast client.
