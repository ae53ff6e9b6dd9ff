//! A new UDP client on its way from the port's thread to a worker, which does the cryptography.

use zonecast_transport::{UdpConnection, udp};

use super::connection::channel;
use super::tunnel::PendingTunnel;
use super::webtransport::PendingSession;
use crate::net::metrics::HANDSHAKE;
use crate::net::shared::Options;

/// A client that has proved its address, and whose handshake is still to do.
pub(crate) struct UdpHandshake(pub(super) Box<Pending>);

#[expect(clippy::large_enum_variant, reason = "it is only ever held in a box")]
pub(super) enum Pending {
    WebTransport(PendingSession),
    Kcp(PendingTunnel),
}

impl UdpHandshake {
    /// `None` if the handshake fails, which is counted as a refusal.
    pub async fn complete(self, options: &Options) -> Option<UdpConnection> {
        match *self.0 {
            Pending::WebTransport(session) => session.accept(options).await,
            Pending::Kcp(PendingTunnel { incoming, port }) => {
                let Some(tunnel) = incoming.accept() else {
                    options.metrics.count_refusal(HANDSHAKE);
                    return None;
                };
                Some(udp::connection(tunnel, port, channel(&options.limits)))
            }
        }
    }
}
