//! Routes QUIC's packets to their connections, and admits new ones.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use quinn_proto::{
    Connection, ConnectionEvent, ConnectionHandle, DatagramEvent, EcnCodepoint, Endpoint,
    EndpointConfig, EndpointEvent, Incoming, Transmit,
};
use rustc_hash::FxHashMap;
use wtransport::quinn::udp::{self, RecvMeta};

use super::certificate::Certificate;
use crate::net::metrics::HANDSHAKE;
use crate::net::permits::ConnectionPermit;
use crate::net::shared::SharedState;
use crate::net::udp::inbox::{InboxRoute, PacketInbox, Wakeups};
use crate::net::udp_socket::Socket;

/// Clients are told to send no more than fits an Ethernet frame. Larger packets would only fill inboxes.
const MAX_PACKET_BYTES: usize = 1500;
/// A packet with nothing but QUIC's acknowledgement is seldom longer, and one with an input or a ping is
/// never this short.
const MAX_ACK_BYTES: usize = 40;

/// Workers lock it only when a connection ends, or changes its ids.
pub(crate) struct QuicEndpoint {
    pub(super) socket: Arc<Socket>,
    state: Mutex<State>,
}

struct State {
    endpoint: Endpoint,
    routes: FxHashMap<ConnectionHandle, InboxRoute<ConnectionEvent>>,
}

/// A connection whose client has proved its address.
pub(crate) struct Accepted {
    pub(super) handle: ConnectionHandle,
    pub(super) state: Connection,
    pub(super) inbox: PacketInbox<ConnectionEvent>,
}

impl QuicEndpoint {
    pub fn new(socket: Arc<Socket>, certificate: Certificate) -> QuicEndpoint {
        let mut config = EndpointConfig::default();
        // That bit tells QUIC's packets from a tunnel's.
        config.grease_quic_bit(false);
        let endpoint = Endpoint::new(config.into(), Some(certificate.config), false, None);
        QuicEndpoint { socket, state: State { endpoint, routes: FxHashMap::default() }.into() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while holding it")
    }

    pub fn set_certificate(&self, certificate: Certificate) {
        self.lock().endpoint.set_server_config(Some(certificate.config));
    }

    /// Passes a packet to its connection. Returns a new connection, if the packet opens one.
    pub fn route(
        &self,
        packet: &[u8],
        meta: &RecvMeta,
        shared: &SharedState,
        wakeups: &mut Wakeups,
    ) -> Option<(Accepted, ConnectionPermit)> {
        if packet.len() > MAX_PACKET_BYTES {
            return None;
        }
        let (state, mut reply) = (&mut *self.lock(), Vec::new());
        let (now, ecn) =
            (Instant::now(), meta.ecn.and_then(|it| EcnCodepoint::from_bits(it as u8)));
        match state.endpoint.handle(now, meta.addr, meta.dst_ip, ecn, packet.into(), &mut reply)? {
            DatagramEvent::ConnectionEvent(handle, event) => {
                state.routes.get(&handle)?.push(event, packet.len() <= MAX_ACK_BYTES, wakeups);
            }
            DatagramEvent::Response(transmit) => self.send(&transmit, &reply),
            DatagramEvent::NewConnection(incoming) => {
                match state.admit(incoming, shared, &mut reply) {
                    Ok(admitted) => return Some(admitted),
                    Err(transmit) => self.send(&transmit?, &reply),
                }
            }
        }
        None
    }

    pub(super) fn send(&self, transmit: &Transmit, buffer: &[u8]) {
        let &Transmit { destination, ecn, size, segment_size, src_ip } = transmit;
        let (contents, ecn) =
            (&buffer[..size], ecn.and_then(|it| udp::EcnCodepoint::from_bits(it as u8)));
        self.socket.send(&udp::Transmit { destination, ecn, contents, segment_size, src_ip });
    }

    pub(super) fn handle_event(
        &self,
        handle: ConnectionHandle,
        event: EndpointEvent,
    ) -> Option<ConnectionEvent> {
        self.lock().endpoint.handle_event(handle, event)
    }

    /// Forgets a connection. Its handle may then be given to another.
    pub(super) fn remove(&self, handle: ConnectionHandle) {
        let state = &mut *self.lock();
        state.endpoint.handle_event(handle, EndpointEvent::drained());
        state.routes.remove(&handle);
    }
}

impl State {
    /// The error is the answer that has been written to `reply`, if there is one.
    fn admit(
        &mut self,
        incoming: Incoming,
        shared: &SharedState,
        reply: &mut Vec<u8>,
    ) -> Result<(Accepted, ConnectionPermit), Option<Transmit>> {
        if !incoming.remote_address_validated() {
            let retry = self.endpoint.retry(incoming, reply);
            return Err(retry.map_err(|error| self.endpoint.ignore(error.into_incoming())).ok());
        }
        let Some(permit) = shared.admit_connection(incoming.remote_address().ip(), false) else {
            return Err(Some(self.endpoint.refuse(incoming, reply)));
        };
        let (handle, state) =
            self.endpoint.accept(incoming, Instant::now(), reply, None).map_err(|error| {
                shared.options.metrics.count_refusal(HANDSHAKE);
                error.response
            })?;
        let (inbox, route) = PacketInbox::new(permit.worker);
        self.routes.insert(handle, route);
        Ok((Accepted { handle, state, inbox }, permit))
    }
}
