//! The UDP port, which WebTransport and KCP share. One thread reads it, and hands each packet to its
//! connection. Workers do the cryptography, and write to it themselves.

use std::io::{self, ErrorKind, IoSliceMut};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use actix::Addr;
use mio::{Events, Poll, Token, Waker};
use wtransport::quinn::udp::{BATCH_SIZE, RecvMeta};
use zonecast_protocol::transport::{Transport, TransportOffer, UdpEndpoint};
use zonecast_transport::tunnel::is_tunnel_packet;

use super::handshake::{AcceptUdp, UdpHandshake};
use super::inbox::Wakeups;
use super::quic::{Certificate, QuicConnection, QuicEndpoint};
use super::tunnel::TunnelRouter;
use crate::net::shared::{SharedState, UdpConfig, UdpOffer};
use crate::net::udp_socket::Socket;
use crate::net::worker::WorkerActor;

/// After a read, packets are left to gather, since waking this thread and a worker costs many times what a
/// packet does. The pause is this long for each packet that was read, so a quiet port hardly has one.
const PAUSE_PER_PACKET: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);
/// So many packets are worth waking a worker for. They are passed on at once, and the reading goes on.
const FULL_READ: usize = 128;
/// The kernel joins packets from one address, up to this size.
const BUFFER_BYTES: usize = 64 * 1024;
const CERTIFICATE_RENEWAL: Duration = Duration::from_hours(24);

/// Serves the port for as long as the calling thread's runtime lasts, and gives each new client to one of
/// the `workers`.
pub(crate) fn listen(
    udp: UdpConfig,
    shared: Arc<SharedState>,
    workers: Vec<Addr<WorkerActor>>,
) -> io::Result<()> {
    let UdpConfig { socket, transports, host, port, is_public } = udp;
    let endpoint_with = |key| UdpEndpoint { host: host.clone(), port, key };
    let has = |transport| transports.contains(&transport);
    let poll = Poll::new()?;
    let dropped = shared.options.metrics.udp_dropped.clone();
    let socket = Arc::new(Socket::new(socket, poll.registry(), dropped)?);
    let tunnels =
        has(Transport::Kcp).then(|| TunnelRouter::new(socket.clone(), shared.options.key_rotation));
    let certificate = has(Transport::WebTransport).then(Certificate::new);
    let offer = TransportOffer {
        webtransport: certificate.as_ref().map(|it| endpoint_with(it.hash)),
        kcp: tunnels.as_ref().map(|it| endpoint_with(it.public_key())),
    };
    let quic = certificate.map(|it| Arc::new(QuicEndpoint::new(socket.clone(), it)));
    let wakeups = Wakeups::new(workers.len());
    let reader =
        Reader { socket, tunnels, quic: quic.clone(), shared: shared.clone(), workers, wakeups };
    let thread = ReaderThread::spawn(reader, poll)?;
    *shared.udp_offer() = UdpOffer { offer, is_public };
    tokio::spawn(async move {
        let _thread = thread;
        let Some(quic) = quic else { return std::future::pending().await };
        loop {
            tokio::time::sleep(CERTIFICATE_RENEWAL).await;
            let certificate = Certificate::new();
            let hash = certificate.hash;
            quic.set_certificate(certificate);
            shared.udp_offer().offer.webtransport.iter_mut().for_each(|it| it.key = hash);
        }
    });
    Ok(())
}

/// Dropping it stops the thread, and waits for that.
struct ReaderThread {
    must_stop: Arc<AtomicBool>,
    waker: Waker,
    thread: Option<JoinHandle<()>>,
}

impl ReaderThread {
    fn spawn(reader: Reader, poll: Poll) -> io::Result<ReaderThread> {
        let (must_stop, waker) = (Arc::default(), Waker::new(poll.registry(), Token(1))?);
        let its_flag = Arc::clone(&must_stop);
        let thread =
            thread::Builder::new().name("udp".into()).spawn(move || reader.run(poll, &its_flag))?;
        Ok(ReaderThread { must_stop, waker, thread: Some(thread) })
    }
}

impl Drop for ReaderThread {
    fn drop(&mut self) {
        self.must_stop.store(true, SeqCst);
        if self.waker.wake().is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

struct Reader {
    socket: Arc<Socket>,
    tunnels: Option<TunnelRouter>,
    quic: Option<Arc<QuicEndpoint>>,
    shared: Arc<SharedState>,
    workers: Vec<Addr<WorkerActor>>,
    wakeups: Wakeups,
}

impl Reader {
    fn run(mut self, mut poll: Poll, must_stop: &AtomicBool) {
        let (mut memory, mut events) =
            (vec![0; BATCH_SIZE * BUFFER_BYTES], Events::with_capacity(2));
        let mut buffers: Vec<_> = memory.chunks_mut(BUFFER_BYTES).map(IoSliceMut::new).collect();
        while !must_stop.load(SeqCst) {
            let count = self.read(&mut buffers);
            self.wakeups.send(&self.workers);
            match count {
                // A signal may interrupt it, which costs one more read.
                0 => _ = poll.poll(&mut events, None),
                1..FULL_READ => thread::sleep(LONGEST_PAUSE.min(PAUSE_PER_PACKET * count as u32)),
                _ => {}
            }
        }
    }

    /// Routes the packets that are waiting, up to about [`FULL_READ`], and returns how many.
    fn read(&mut self, buffers: &mut [IoSliceMut]) -> usize {
        let (mut metas, mut total) = ([RecvMeta::default(); BATCH_SIZE], 0);
        while total < FULL_READ {
            let count = match self.socket.receive(buffers, &mut metas) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // Any other is about one packet, such as an earlier one that was refused.
                Err(_) => {
                    total += 1;
                    continue;
                }
                Ok(count) => count,
            };
            for (buffer, meta) in buffers.iter().zip(&metas).take(count) {
                buffer[..meta.len].chunks(meta.stride.max(1)).for_each(|it| self.route(it, meta));
            }
            total += count;
            if count < BATCH_SIZE {
                break;
            }
        }
        total
    }

    fn route(&mut self, packet: &[u8], meta: &RecvMeta) {
        let Reader { tunnels, quic, shared, workers, wakeups, .. } = self;
        let admitted = if is_tunnel_packet(packet) {
            let tunnel = tunnels.as_mut().and_then(|it| it.route(packet, meta, shared, wakeups));
            tunnel.map(|(tunnel, permit)| (UdpHandshake::Kcp(tunnel), permit))
        } else {
            let quic = quic.as_ref().and_then(|endpoint| {
                let (accepted, permit) = endpoint.route(packet, meta, shared, wakeups)?;
                Some((QuicConnection::new(accepted, endpoint.clone()), permit))
            });
            quic.map(|(quic, permit)| (UdpHandshake::WebTransport(quic.into()), permit))
        };
        if let Some((handshake, permit)) = admitted {
            workers[permit.worker].do_send(AcceptUdp(handshake, permit.into()));
        }
    }
}
