//! A loopback address that stays a test's own while nothing listens on it.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpSocket;

/// For a process that is restarted, or whose address is needed before it starts.
pub struct Port {
    address: SocketAddr,
    /// Linux hands a bound port to nobody else, yet lets a server listen on it. Other systems
    /// would refuse the server too, so there the port is only known to have been free.
    _claim: Option<TcpSocket>,
}

impl Port {
    pub fn reserve() -> Port {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let address = socket.local_addr().unwrap();
        Port { address, _claim: cfg!(target_os = "linux").then_some(socket) }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
