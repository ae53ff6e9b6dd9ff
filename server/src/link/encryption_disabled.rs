//! Stands in for `encryption.rs` without the `tls` feature. No link is ever left unencrypted, so none opens.

use anyhow::Result;
use zonecast_protocol::link::Challenge;

use super::framing::Stream;
use crate::features::needs_feature;

pub(super) async fn start(
    _: Box<dyn Stream>,
    _: Option<&str>,
) -> Result<(Box<dyn Stream>, [Challenge; 2])> {
    Err(needs_feature("a link", "tls"))
}
