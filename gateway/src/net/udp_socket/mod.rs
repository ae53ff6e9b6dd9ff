//! The UDP socket, which one thread reads and every worker writes to.

use std::cell::RefCell;
use std::io::{self, IoSliceMut};
use std::ops::Range;
use std::sync::Arc;

use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};
use prometheus_client::metrics::counter::Counter;
use wtransport::quinn::udp::{RecvMeta, Transmit, UdpSocketState};

use zonecast_linux::send_some;

/// What the kernel is asked to hold each way. A tick's frames leave at once, for every client.
const KERNEL_BYTES: usize = 4 << 20;

/// The packets that wait for the end of [`batch_sends`]. A worker has one port, so they are for one socket.
#[derive(Default)]
struct PendingPackets {
    socket: Option<Arc<Socket>>,
    /// Each with where in `bytes` its contents are.
    packets: Vec<(Transmit<'static>, Range<usize>)>,
    bytes: Vec<u8>,
}

thread_local! {
    static PENDING: RefCell<Option<PendingPackets>> = const { RefCell::new(None) };
}

/// Runs `work`, and sends together the packets that it has made on this thread.
pub(super) fn batch_sends<T>(work: impl FnOnce() -> T) -> T {
    PENDING.set(Some(PendingPackets::default()));
    let result = work();
    let Some(PendingPackets { socket: Some(socket), packets, bytes }) = PENDING.take() else {
        return result;
    };
    let fill = |(transmit, range)| Transmit { contents: &bytes[range], ..transmit };
    let mut rest = &Vec::from_iter(packets.into_iter().map(fill))[..];
    while let [first, ..] = rest {
        let sent = send_some(&socket.socket, rest);
        if sent == 0 {
            socket.send_now(first);
        }
        rest = &rest[sent.max(1)..];
    }
    result
}

pub(super) struct Socket {
    socket: UdpSocket,
    state: UdpSocketState,
    dropped: Counter,
}

impl Socket {
    /// `registry` is told when it can be read. tokio would also ask when it can be written, and so be
    /// woken by each packet that leaves.
    pub fn new(
        socket: std::net::UdpSocket,
        registry: &Registry,
        dropped: Counter,
    ) -> io::Result<Socket> {
        let state = UdpSocketState::new((&socket).into())?;
        // The kernel may allow less, or refuse, and its default then serves.
        _ = state.set_recv_buffer_size((&socket).into(), KERNEL_BYTES);
        _ = state.set_send_buffer_size((&socket).into(), KERNEL_BYTES);
        let mut socket = UdpSocket::from_std(socket);
        registry.register(&mut socket, Token(0), Interest::READABLE)?;
        Ok(Socket { socket, state, dropped })
    }

    /// Fills as many buffers as one system call can, and returns how many.
    pub fn receive(&self, buffers: &mut [IoSliceMut], metas: &mut [RecvMeta]) -> io::Result<usize> {
        self.socket.try_io(|| self.state.recv((&self.socket).into(), buffers, metas))
    }

    /// Sends a packet, or within [`batch_sends`], keeps it for the end of that.
    pub fn send(self: &Arc<Self>, transmit: &Transmit) {
        PENDING.with_borrow_mut(|pending| {
            let Some(PendingPackets { socket, packets, bytes }) = pending else {
                return self.send_now(transmit);
            };
            socket.get_or_insert_with(|| self.clone());
            let &Transmit { destination, ecn, contents, segment_size, src_ip } = transmit;
            let empty = Transmit { destination, ecn, contents: &[], segment_size, src_ip };
            packets.push((empty, bytes.len()..bytes.len() + contents.len()));
            bytes.extend_from_slice(contents);
        });
    }

    /// What the kernel has no room for is lost.
    fn send_now(&self, transmit: &Transmit) {
        if self.state.send((&self.socket).into(), transmit).is_err() {
            self.dropped.inc();
        }
    }

    /// How many packets to one address a send can hold.
    pub fn max_segments(&self) -> usize {
        self.state.max_gso_segments()
    }
}
