//! The UDP socket, which one thread reads and every worker writes to.

use std::io::{self, IoSliceMut};

use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};
use wtransport::quinn::udp::{RecvMeta, Transmit, UdpSocketState};

/// What the kernel is asked to hold each way. A tick's frames leave at once, for every client.
const KERNEL_BYTES: usize = 4 << 20;

pub(super) struct Socket {
    socket: UdpSocket,
    state: UdpSocketState,
}

impl Socket {
    /// `registry` is told when it can be read. tokio would also ask when it can be written, and so be
    /// woken by each packet that leaves.
    pub fn new(socket: std::net::UdpSocket, registry: &Registry) -> io::Result<Socket> {
        let state = UdpSocketState::new((&socket).into())?;
        // The kernel may allow less, or refuse, and its default then serves.
        _ = state.set_recv_buffer_size((&socket).into(), KERNEL_BYTES);
        _ = state.set_send_buffer_size((&socket).into(), KERNEL_BYTES);
        let mut socket = UdpSocket::from_std(socket);
        registry.register(&mut socket, Token(0), Interest::READABLE)?;
        Ok(Socket { socket, state })
    }

    /// Fills as many buffers as one system call can, and returns how many.
    pub fn receive(&self, buffers: &mut [IoSliceMut], metas: &mut [RecvMeta]) -> io::Result<usize> {
        self.socket.try_io(|| self.state.recv((&self.socket).into(), buffers, metas))
    }

    /// What cannot go at once is lost.
    pub fn send(&self, transmit: &Transmit) {
        _ = self.state.send((&self.socket).into(), transmit);
    }

    /// How many packets to one address a send can hold.
    pub fn max_segments(&self) -> usize {
        self.state.max_gso_segments()
    }
}
