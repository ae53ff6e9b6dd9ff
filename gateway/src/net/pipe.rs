//! A connection as bytes that never block. A write goes straight to the kernel from whoever makes it, and
//! the connection's own task is woken only for input, or for what the kernel would not take.

use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use rustls::ServerConnection;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// What a WebSocket reads and writes.
pub(super) struct Pipe {
    pub wire: Wire,
    /// Its handshake is done.
    pub tls: Option<Box<ServerConnection>>,
}

impl Pipe {
    pub fn new(stream: TcpStream, tls: Option<ServerConnection>) -> Pipe {
        let mut tls = tls.map(Box::new);
        // The wire takes all that it is given, and its owner bounds the backlog.
        tls.iter_mut().for_each(|tls| tls.set_buffer_limit(None));
        Pipe { wire: Wire::new(stream), tls }
    }
}

/// Writes the records that are ready, as one write.
fn seal(tls: &mut ServerConnection, wire: &mut Wire) -> io::Result<()> {
    let mut records = Vec::new();
    while tls.wants_write() {
        tls.write_tls(&mut records)?;
    }
    wire.write_all(&records)
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.wire.read(buffer) };
        loop {
            match tls.reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            tls.read_tls(&mut self.wire)?;
            let processed = tls.process_new_packets();
            seal(tls, &mut self.wire)?;
            processed.map_err(io::Error::other)?;
        }
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.wire.write(bytes) };
        tls.writer().write_all(bytes)?;
        seal(tls, &mut self.wire).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.tls.iter_mut().try_for_each(|tls| seal(tls, &mut self.wire))?;
        self.wire.flush()
    }
}

/// The socket itself.
pub(super) struct Wire {
    pub stream: TcpStream,
    /// The connection's task.
    pub waker: Waker,
    /// What the kernel has yet to take, and from how many writes.
    pub backlog: Vec<u8>,
    pub writes_behind: usize,
    /// How much more it may read. Empty fragments and TLS's own messages are counted nowhere else.
    pub credit: usize,
}

impl Wire {
    fn new(stream: TcpStream) -> Wire {
        Wire {
            stream,
            waker: Waker::noop().clone(),
            backlog: Vec::new(),
            writes_behind: 0,
            credit: 0,
        }
    }

    /// Returns how much of `bytes` the kernel has taken.
    fn offer(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Asking tokio first whether it is writable costs a cache miss, and it nearly always is. Any
        // error comes up again below.
        let mut taken = SockRef::from(&self.stream).send(bytes).unwrap_or(0);
        let cx = &mut Context::from_waker(&self.waker);
        while taken < bytes.len() {
            match Pin::new(&mut self.stream).poll_write(cx, &bytes[taken..])? {
                Poll::Ready(0) => return Err(ErrorKind::WriteZero.into()),
                Poll::Ready(count) => taken += count,
                Poll::Pending => break,
            }
        }
        Ok(taken)
    }
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (cx, mut buffer) = (&mut Context::from_waker(&self.waker), ReadBuf::new(buffer));
        match Pin::new(&mut self.stream).poll_read(cx, &mut buffer)? {
            Poll::Ready(()) => {
                let count = buffer.filled().len();
                self.credit = self.credit.checked_sub(count).ok_or(ErrorKind::QuotaExceeded)?;
                Ok(count)
            }
            Poll::Pending => Err(ErrorKind::WouldBlock.into()),
        }
    }
}

/// It takes all that it is given, so that messages from two writers cannot be mixed up.
impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = if self.backlog.is_empty() { self.offer(bytes)? } else { 0 };
        if taken < bytes.len() {
            self.backlog.extend_from_slice(&bytes[taken..]);
            self.writes_behind += 1;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.backlog.is_empty() {
            return Ok(());
        }
        let mut backlog = std::mem::take(&mut self.backlog);
        backlog.drain(..self.offer(&backlog)?);
        match backlog.is_empty() {
            true => self.writes_behind = 0,
            false => self.backlog = backlog,
        }
        Ok(())
    }
}
