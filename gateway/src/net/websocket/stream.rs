//! The byte stream under a WebSocket, which never blocks. A write goes straight to the kernel from whoever
//! makes it, and the connection's own task is woken only for input, or for what the kernel would not take.

use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::net::tls::TlsSession;

/// What a WebSocket reads and writes.
pub(crate) struct ClientStream {
    pub(super) socket: BufferedSocket,
    pub(super) tls: Option<TlsSession>,
}

impl ClientStream {
    pub fn new(tcp: TcpStream, tls: Option<TlsSession>) -> ClientStream {
        let waker = Waker::noop().clone();
        let socket =
            BufferedSocket { tcp, waker, backlog: Vec::new(), writes_behind: 0, credit: 0 };
        ClientStream { socket, tls }
    }

    pub fn tcp(&self) -> &TcpStream {
        &self.socket.tcp
    }
}

impl Read for ClientStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => tls.read(&mut self.socket, buffer),
            None => self.socket.read(buffer),
        }
    }
}

impl Write for ClientStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => tls.write(&mut self.socket, bytes),
            None => self.socket.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.tls.iter_mut().try_for_each(|tls| tls.flush(&mut self.socket))?;
        self.socket.flush()
    }
}

/// A TCP socket, with a buffer for what the kernel would not take.
pub(super) struct BufferedSocket {
    pub tcp: TcpStream,
    /// The connection's task.
    pub waker: Waker,
    /// What the kernel has yet to take, and from how many writes.
    pub backlog: Vec<u8>,
    pub writes_behind: usize,
    /// How much more it may read. Empty fragments and TLS's own messages are counted nowhere else.
    pub credit: usize,
}

impl BufferedSocket {
    /// Returns how much of `bytes` the kernel has taken.
    fn try_write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Asking tokio first whether it is writable costs a cache miss, and it nearly always is. Any
        // error comes up again below.
        let mut taken = SockRef::from(&self.tcp).send(bytes).unwrap_or(0);
        let cx = &mut Context::from_waker(&self.waker);
        while taken < bytes.len() {
            match Pin::new(&mut self.tcp).poll_write(cx, &bytes[taken..])? {
                Poll::Ready(0) => return Err(ErrorKind::WriteZero.into()),
                Poll::Ready(count) => taken += count,
                Poll::Pending => break,
            }
        }
        Ok(taken)
    }
}

impl Read for BufferedSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (cx, mut buffer) = (&mut Context::from_waker(&self.waker), ReadBuf::new(buffer));
        match Pin::new(&mut self.tcp).poll_read(cx, &mut buffer)? {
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
impl Write for BufferedSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = if self.backlog.is_empty() { self.try_write(bytes)? } else { 0 };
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
        backlog.drain(..self.try_write(&backlog)?);
        match backlog.is_empty() {
            true => self.writes_behind = 0,
            false => self.backlog = backlog,
        }
        Ok(())
    }
}
