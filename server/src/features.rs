//! The Cargo features that a flag, command or setting can need. What needs one that is off is refused.

use anyhow::{Error, Result, anyhow};

pub(crate) struct Feature {
    name: &'static str,
    pub is_on: bool,
}

pub(crate) const JWT: Feature = Feature { name: "jwt", is_on: cfg!(feature = "jwt") };
pub(crate) const POSTGRES: Feature =
    Feature { name: "postgres", is_on: cfg!(feature = "postgres") };
pub(crate) const ROOMS: Feature = Feature { name: "rooms", is_on: cfg!(feature = "rooms") };
pub(crate) const SCRIPTS: Feature = Feature { name: "scripts", is_on: cfg!(feature = "scripts") };
pub(crate) const TLS: Feature = Feature { name: "tls", is_on: cfg!(feature = "tls") };
pub(crate) const UDP: Feature = Feature { name: "udp", is_on: cfg!(feature = "udp") };

impl Feature {
    /// Refuses `what` if the feature is off.
    pub fn require(&self, what: &str) -> Result<()> {
        if self.is_on { Ok(()) } else { Err(needs_feature(what, self.name)) }
    }
}

pub(crate) fn needs_feature(what: &str, feature: &str) -> Error {
    anyhow!("{what} needs the `{feature}` feature: add it to zonecast's `features` in Cargo.toml")
}
