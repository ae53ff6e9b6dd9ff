//! The UDP port, which WebTransport and KCP share. One thread reads it, and hands each packet to its
//! connection. Workers do the cryptography, and write to it themselves.

use std::future::poll_fn;
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use actix::Addr;
use wtransport::quinn::udp::{RecvMeta, Transmit};
use wtransport::quinn::{AsyncUdpSocket, Runtime, TokioRuntime, UdpPoller};
use zonecast_protocol::transport::{Transport, TransportOffer, UdpEndpoint};
use zonecast_transport::tunnel::is_tunnel_packet;

use super::handshake::{AcceptUdp, UdpHandshake};
use super::tunnel::TunnelRouter;
use super::webtransport::{self, Certificate};
use crate::net::permits::ConnectionPermit;
use crate::net::shared::{SharedState, UdpConfig, UdpOffer};
use crate::net::worker::WorkerActor;

/// What the kernel is asked to hold each way. A tick's frames leave at once, for every client.
const KERNEL_BYTES: usize = 4 << 20;

/// Serves the port on the calling thread, and gives each new client to one of the `workers`.
pub(crate) fn listen(
    udp: UdpConfig,
    shared: Arc<SharedState>,
    workers: Vec<Addr<WorkerActor>>,
) -> io::Result<()> {
    let UdpConfig { socket, transports, host, port, is_public } = udp;
    let options = socket2::SockRef::from(&socket);
    // The kernel may allow less, or refuse, and its default then serves.
    _ = (options.set_recv_buffer_size(KERNEL_BYTES), options.set_send_buffer_size(KERNEL_BYTES));
    socket.set_nonblocking(true)?;
    let endpoint_with = |key| UdpEndpoint { host: host.clone(), port, key };
    let has = |transport| transports.contains(&transport);
    let socket = TokioRuntime.wrap_udp_socket(socket)?;
    let tunnels =
        has(Transport::Kcp).then(|| TunnelRouter::new(socket.clone(), shared.options.key_rotation));
    let certificate = has(Transport::WebTransport).then(Certificate::new);
    let offer = TransportOffer {
        webtransport: certificate.as_ref().map(|it| endpoint_with(it.hash)),
        kcp: tunnels.as_ref().map(|it| endpoint_with(it.public_key())),
    };
    let demux = Arc::new(DemuxSocket {
        socket,
        tunnels: tunnels.map(Mutex::new),
        shared: shared.clone(),
        workers,
    });
    match certificate {
        Some(certificate) => {
            let endpoint = webtransport::bind(demux.clone(), &certificate)?;
            let on_session =
                move |it, permit| demux.send_to_worker(UdpHandshake::WebTransport(it), permit);
            let shared = shared.clone();
            tokio::spawn(webtransport::accept_sessions(endpoint, certificate, shared, on_session));
        }
        None => _ = tokio::spawn(demux.read_without_quic()),
    }
    *shared.udp_offer() = UdpOffer { offer, is_public };
    Ok(())
}

/// The socket as QUIC sees it: the packets of tunnels have been taken out.
struct DemuxSocket {
    socket: Arc<dyn AsyncUdpSocket>,
    tunnels: Option<Mutex<TunnelRouter>>,
    shared: Arc<SharedState>,
    workers: Vec<Addr<WorkerActor>>,
}

impl DemuxSocket {
    /// Reads the port when there is no QUIC to do so.
    async fn read_without_quic(self: Arc<Self>) {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let (buffers, metas) =
                (&mut [IoSliceMut::new(&mut buffer)], &mut [RecvMeta::default()]);
            _ = poll_fn(|cx| self.poll_recv(cx, buffers, metas)).await;
        }
    }

    fn send_to_worker(&self, handshake: UdpHandshake, permit: Arc<ConnectionPermit>) {
        self.workers[permit.worker].do_send(AcceptUdp(handshake.into(), permit));
    }

    fn route_to_tunnel(&self, packet: &[u8], meta: &RecvMeta) {
        let Some(tunnels) = &self.tunnels else { return };
        let mut tunnels = tunnels.lock().expect("nothing panics while holding it");
        if let Some((tunnel, permit)) = tunnels.route(packet, meta, &self.shared) {
            self.send_to_worker(UdpHandshake::Kcp(tunnel), permit.into());
        }
    }
}

impl std::fmt::Debug for DemuxSocket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.socket.fmt(f)
    }
}

impl AsyncUdpSocket for DemuxSocket {
    fn poll_recv(
        &self,
        cx: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        // The socket's own reads never yield, and a flood would starve the thread's other tasks.
        let turn = ready!(tokio::task::coop::poll_proceed(cx));
        let count = ready!(self.socket.poll_recv(cx, buffers, metas))?;
        turn.made_progress();
        for (buffer, meta) in buffers.iter().zip(metas).take(count) {
            // The kernel joins packets only if they are from one address, and so of one protocol.
            if is_tunnel_packet(&buffer[..meta.len]) {
                let packets = buffer[..meta.len].chunks(meta.stride.max(1));
                packets.for_each(|packet| self.route_to_tunnel(packet, meta));
                meta.len = 0;
            }
        }
        Poll::Ready(Ok(count))
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        self.socket.clone().create_io_poller()
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        self.socket.try_send(transmit)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn max_transmit_segments(&self) -> usize {
        self.socket.max_transmit_segments()
    }

    fn max_receive_segments(&self) -> usize {
        self.socket.max_receive_segments()
    }

    fn may_fragment(&self) -> bool {
        self.socket.may_fragment()
    }
}
