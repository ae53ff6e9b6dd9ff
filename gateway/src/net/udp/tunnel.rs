//! Routes the packets of KCP's encrypted tunnels to their connections, and admits new ones.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use wtransport::quinn::udp::{RecvMeta, Transmit};
use zonecast_transport::tunnel::{AcceptDecision, Acceptor, Incoming, MAX_PACKET_BYTES};
use zonecast_transport::udp::Port;

use super::inbox::{InboxRoute, PacketInbox, Wakeups};
use crate::net::permits::ConnectionPermit;
use crate::net::shared::SharedState;
use crate::net::udp_socket::Socket;

/// The routes of connections that have ended are forgotten this often.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

/// A tunnel whose client has proved its address.
pub(super) struct PendingTunnel {
    pub incoming: Incoming,
    pub port: TunnelPort,
}

pub(super) struct TunnelRouter {
    acceptor: Acceptor,
    socket: Arc<Socket>,
    routes: HashMap<SocketAddr, InboxRoute<Vec<u8>>>,
    started: Instant,
    sweep_at: Duration,
}

impl TunnelRouter {
    pub fn new(socket: Arc<Socket>, key_rotation: Option<Duration>) -> TunnelRouter {
        let (acceptor, started) = (Acceptor::new(key_rotation), Instant::now());
        TunnelRouter { acceptor, socket, routes: HashMap::new(), started, sweep_at: Duration::ZERO }
    }

    /// The key by which clients recognise this server.
    pub fn public_key(&self) -> [u8; 32] {
        self.acceptor.public_key()
    }

    /// Passes a packet to its connection. Returns a new tunnel, if the packet opens one.
    pub fn route(
        &mut self,
        packet: &[u8],
        meta: &RecvMeta,
        shared: &SharedState,
        wakeups: &mut Wakeups,
    ) -> Option<(PendingTunnel, ConnectionPermit)> {
        if packet.len() > MAX_PACKET_BYTES {
            return None;
        }
        if let Some(route) = self.routes.get(&meta.addr).filter(|route| route.is_open()) {
            route.push(packet.into(), false, wakeups);
            return None;
        }
        let now = self.started.elapsed();
        let path = ReturnPath { socket: self.socket.clone(), to: meta.addr, from: meta.dst_ip };
        match self.acceptor.receive(packet, meta.addr, now)? {
            AcceptDecision::Reply(reply) => {
                path.send(&reply);
                None
            }
            AcceptDecision::Admit(incoming) => {
                let Some(permit) = shared.admit_connection(meta.addr.ip(), false) else {
                    self.acceptor.refuse(incoming);
                    return None;
                };
                if now >= self.sweep_at {
                    self.routes.retain(|_, route| route.is_open());
                    self.sweep_at = now + SWEEP_INTERVAL;
                }
                let (inbox, route) = PacketInbox::new(permit.worker);
                self.routes.insert(meta.addr, route);
                Some((PendingTunnel { incoming, port: TunnelPort { path, inbox } }, permit))
            }
        }
    }
}

/// Where a client's packets are sent. On a machine with several addresses, a reply must leave from the one
/// that the client used.
struct ReturnPath {
    socket: Arc<Socket>,
    to: SocketAddr,
    from: Option<IpAddr>,
}

impl ReturnPath {
    fn send(&self, contents: &[u8]) {
        let (destination, src_ip) = (self.to, self.from);
        let transmit = Transmit { destination, src_ip, contents, ecn: None, segment_size: None };
        self.socket.send(&transmit);
    }
}

/// One tunnel's share of the port.
pub(super) struct TunnelPort {
    path: ReturnPath,
    inbox: PacketInbox<Vec<u8>>,
}

impl Port for TunnelPort {
    fn send(&self, packet: &[u8]) -> io::Result<()> {
        self.path.send(packet);
        Ok(())
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Vec<u8>>> {
        self.inbox.poll_receive(cx).map(Ok)
    }
}
