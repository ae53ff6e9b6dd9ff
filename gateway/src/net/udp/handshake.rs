//! A new UDP client on its way from the port's thread to a worker, which does the cryptography.

use std::sync::Arc;

use actix::{Context, Handler, Message};
use zonecast_transport::{UdpConnection, udp};

use super::connection::{UdpClient, channel};
use super::quic::QuicConnection;
use super::tunnel::PendingTunnel;
use super::webtransport;
use crate::net::metrics::HANDSHAKE;
use crate::net::permits::ConnectionPermit;
use crate::net::proxy::ClientInfo;
use crate::net::shared::Options;
use crate::net::worker::WorkerActor;

/// A client that has proved its address, and whose handshake is still to do.
pub(super) enum UdpHandshake {
    WebTransport(Box<QuicConnection>),
    Kcp(PendingTunnel),
}

impl UdpHandshake {
    /// `None` if the handshake fails, which is counted as a refusal.
    async fn complete(self, options: &Options) -> Option<UdpConnection> {
        match self {
            UdpHandshake::WebTransport(quic) => webtransport::accept(*quic, options).await,
            UdpHandshake::Kcp(PendingTunnel { incoming, port }) => {
                let Some(tunnel) = incoming.accept() else {
                    options.metrics.count_refusal(HANDSHAKE);
                    return None;
                };
                Some(udp::connection(tunnel, port, channel(&options.limits)))
            }
        }
    }
}

pub(super) struct AcceptUdp(pub UdpHandshake, pub Arc<ConnectionPermit>);

impl Message for AcceptUdp {
    type Result = ();
}

impl Handler<AcceptUdp> for WorkerActor {
    type Result = ();

    fn handle(&mut self, AcceptUdp(handshake, permit): AcceptUdp, _: &mut Context<Self>) {
        let worker = self.0.clone();
        actix::spawn(async move {
            let options = &worker.shared.options;
            let Some(connection) = handshake.complete(options).await else { return };
            let connection = UdpClient::new(connection, &options.limits, worker.now());
            let client = ClientInfo {
                address: permit.peer,
                is_relayed: false,
                is_cleartext: false,
                udp_port: None,
            };
            worker.spawn(worker.clone().serve(Box::new(connection), permit, client));
        });
    }
}
