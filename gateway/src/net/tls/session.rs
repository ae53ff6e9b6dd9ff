//! One connection's TLS after its handshake. It is driven by hand, and not by a task, so that whoever makes a
//! frame can encrypt and write it at once.

use std::io::{self, ErrorKind, Read, Write};

use rustls::ServerConnection;
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;

pub(crate) struct TlsSession(Box<ServerConnection>);

impl TlsSession {
    /// Takes a connection apart.
    pub fn split(stream: TlsStream<TcpStream>) -> (TcpStream, TlsSession) {
        let (stream, mut session) = stream.into_inner();
        // The socket's buffer takes all that it is given, and its owner bounds the backlog.
        session.set_buffer_limit(None);
        (stream, TlsSession(session.into()))
    }

    pub fn read(&mut self, socket: &mut (impl Read + Write), out: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.reader().read(out) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            self.0.read_tls(socket)?;
            let processed = self.0.process_new_packets();
            self.flush(socket)?;
            socket.flush()?;
            processed.map_err(io::Error::other)?;
        }
    }

    pub fn write(&mut self, socket: &mut impl Write, bytes: &[u8]) -> io::Result<usize> {
        self.0.writer().write_all(bytes)?;
        self.flush(socket).map(|()| bytes.len())
    }

    /// Writes the records that are ready, as one write.
    pub fn flush(&mut self, socket: &mut impl Write) -> io::Result<()> {
        let mut records = Vec::new();
        while self.0.wants_write() {
            self.0.write_tls(&mut records)?;
        }
        socket.write_all(&records)
    }

    /// Queues a key update, and returns whether that worked.
    pub fn rotate_keys(&mut self) -> bool {
        self.0.refresh_traffic_keys().is_ok()
    }

    /// Queues TLS's own close message.
    pub fn close(&mut self) {
        self.0.send_close_notify();
    }
}
