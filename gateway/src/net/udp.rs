//! The UDP port, which WebTransport and KCP share. One thread reads it, and hands each packet to its
//! connection. Workers do the cryptography, and write to it themselves.

use std::collections::HashMap;
use std::future::poll_fn;
use std::io::{self, IoSliceMut};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use wtransport::quinn::udp::{RecvMeta, Transmit};
use wtransport::quinn::{AsyncUdpSocket, Runtime, TokioRuntime, UdpPoller};
use zonecast_protocol::transport::{Offer, Transport, UdpEndpoint};
use zonecast_transport::tunnel::{Acceptor, Admission, MAX_PACKET_BYTES, is_tunnel_packet};
use zonecast_transport::udp::Port;

use super::handle::Crew;
use super::webtransport::{self, Certificate};
use super::worker::Call;

/// How many packets may wait for one connection's worker. More are lost.
const INBOX_PACKETS: usize = 256;
/// What the kernel is asked to hold each way. A tick's frames leave at once, for every client.
const KERNEL_BYTES: usize = 4 << 20;
/// The routes of connections that have ended are forgotten this often.
const SWEEP: Duration = Duration::from_secs(30);

/// What a gateway offers beside WebSocket.
#[derive(Debug)]
pub struct Udp {
    /// It is bound.
    pub socket: UdpSocket,
    /// Which to serve on it.
    pub transports: Vec<Transport>,
    /// Where clients are told that it is. `None` is where they found the WebSocket.
    pub host: Option<String>,
    /// Likewise.
    pub port: Option<u16>,
    /// Whether that is right for those who come through a proxy too.
    pub is_public: bool,
}

/// Serves the port, on the thread that calls it.
pub(super) fn open(udp: Udp, crew: Crew) -> io::Result<()> {
    let Udp { socket, transports, host, port, is_public } = udp;
    let options = socket2::SockRef::from(&socket);
    // The kernel may allow less, or refuse, and its default then serves.
    _ = (options.set_recv_buffer_size(KERNEL_BYTES), options.set_send_buffer_size(KERNEL_BYTES));
    socket.set_nonblocking(true)?;
    let entrance = |key| UdpEndpoint { host: host.clone(), port, key };
    let has = |transport| transports.contains(&transport);
    let acceptor = has(Transport::Kcp).then(|| Acceptor::new(crew.door.options.key_rotation));
    let certificate = has(Transport::WebTransport).then(Certificate::new);
    let offer = Offer {
        webtransport: certificate.as_ref().map(|it| entrance(it.hash)),
        kcp: acceptor.as_ref().map(|it| entrance(it.public_key())),
    };
    *crew.door.offer() = (offer, is_public);
    let switchboard = Arc::new(Switchboard {
        socket: TokioRuntime.wrap_udp_socket(socket)?,
        tunnels: acceptor.map(|acceptor| {
            Mutex::new(Tunnels { acceptor, routes: HashMap::new(), sweep_at: Duration::ZERO })
        }),
        crew: crew.clone(),
        started: Instant::now(),
    });
    match certificate {
        Some(certificate) => webtransport::listen(switchboard, certificate, crew)?,
        None => _ = tokio::spawn(switchboard.read_alone()),
    }
    Ok(())
}

struct Tunnels {
    acceptor: Acceptor,
    routes: HashMap<SocketAddr, mpsc::Sender<Vec<u8>>>,
    sweep_at: Duration,
}

/// The socket as QUIC sees it: whatever is for a tunnel has been taken out.
struct Switchboard {
    socket: Arc<dyn AsyncUdpSocket>,
    tunnels: Option<Mutex<Tunnels>>,
    crew: Crew,
    started: Instant,
}

impl Switchboard {
    /// Reads the port when there is no QUIC to do so.
    async fn read_alone(self: Arc<Self>) {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let (buffers, metas) =
                (&mut [IoSliceMut::new(&mut buffer)], &mut [RecvMeta::default()]);
            _ = poll_fn(|cx| self.poll_recv(cx, buffers, metas)).await;
        }
    }

    fn route(&self, packet: &[u8], meta: &RecvMeta) {
        let Some(tunnels) = self.tunnels.as_ref().filter(|_| packet.len() <= MAX_PACKET_BYTES)
        else {
            return;
        };
        let Tunnels { acceptor, routes, sweep_at } =
            &mut *tunnels.lock().expect("nothing panics while holding it");
        if let Some(route) = routes.get(&meta.addr).filter(|route| !route.is_closed()) {
            _ = route.try_send(packet.into());
            return;
        }
        let now = self.started.elapsed();
        let way = || Way { socket: self.socket.clone(), to: meta.addr, from: meta.dst_ip };
        match acceptor.receive(packet, meta.addr, now) {
            Some(Admission::Reply(reply)) => way().send(&reply),
            Some(Admission::Admit(caller)) => {
                let Some((worker, lease)) = self.crew.assign(meta.addr.ip(), false) else {
                    return acceptor.refuse(caller);
                };
                if now >= *sweep_at {
                    routes.retain(|_, route| !route.is_closed());
                    *sweep_at = now + SWEEP;
                }
                let (route, inbox) = mpsc::channel(INBOX_PACKETS);
                routes.insert(meta.addr, route);
                worker.do_send(Call::Tunnel(caller, Extension { way: way(), inbox }, lease));
            }
            None => {}
        }
    }
}

impl std::fmt::Debug for Switchboard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.socket.fmt(f)
    }
}

impl AsyncUdpSocket for Switchboard {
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
                packets.for_each(|packet| self.route(packet, meta));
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

/// The way back to a client. On a machine with several addresses, a reply must leave from the one
/// that was called.
struct Way {
    socket: Arc<dyn AsyncUdpSocket>,
    to: SocketAddr,
    from: Option<IpAddr>,
}

impl Way {
    fn send(&self, contents: &[u8]) {
        let (destination, src_ip) = (self.to, self.from);
        let transmit = Transmit { destination, src_ip, contents, ecn: None, segment_size: None };
        _ = self.socket.try_send(&transmit);
    }
}

/// One tunnel's share of the port.
pub(super) struct Extension {
    way: Way,
    inbox: mpsc::Receiver<Vec<u8>>,
}

impl Port for Extension {
    fn send(&self, packet: &[u8]) -> io::Result<()> {
        self.way.send(packet);
        Ok(())
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Vec<u8>>> {
        self.inbox.poll_recv(cx).map(|packet| packet.ok_or(io::ErrorKind::BrokenPipe.into()))
    }
}
