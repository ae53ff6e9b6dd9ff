//! Stands in for this folder without the `udp` feature. No handshake exists, so no [`UdpClient`] does.

mod connection;

use std::io;
use std::sync::Arc;

pub(super) use connection::UdpClient;
use zonecast_transport::UdpConnection;

use crate::net::permits::ConnectionPermit;
use crate::net::shared::{Options, Shared, UdpConfig};

pub(crate) struct UdpHandshake(std::convert::Infallible);

impl UdpHandshake {
    pub async fn complete(self, _: &Options) -> Option<UdpConnection> {
        match self.0 {}
    }
}

pub(super) fn listen(
    _: UdpConfig,
    _: Arc<Shared>,
    _: impl Fn(UdpHandshake, Arc<ConnectionPermit>),
) -> io::Result<()> {
    Err(io::Error::other("this build lacks the `udp` feature"))
}
