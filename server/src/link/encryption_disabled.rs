//! Stands in for `encryption.rs` without the `tls` feature. No link is ever left unencrypted, so none opens.

use anyhow::Result;
use zonecast_protocol::link::Challenge;

use super::framing::LinkStream;
use crate::features::needs_feature;

pub(super) async fn start(
    _: Box<dyn LinkStream>,
    _: Option<&str>,
) -> Result<(Box<dyn LinkStream>, [Challenge; 2])> {
    Err(needs_feature("a link", "tls"))
}
