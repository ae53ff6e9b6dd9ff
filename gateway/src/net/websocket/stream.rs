//! The byte stream under a WebSocket, which never blocks. A write is only queued, and whoever made it
//! flushes it. The connection's own task is woken only for input, or for what the kernel would not take.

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
        let socket = BufferedSocket { tcp, waker, unsent: Vec::new(), writes_behind: 0, credit: 0 };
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

/// A TCP socket, with a buffer for what the kernel has yet to take.
pub(super) struct BufferedSocket {
    pub tcp: TcpStream,
    /// The connection's task.
    pub waker: Waker,
    pub unsent: Vec<u8>,
    /// How many writes wait because the socket is full. All that it refused at first count as one.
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
        self.unsent.extend_from_slice(bytes);
        self.writes_behind += usize::from(self.writes_behind > 0);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        // It is freed once it is empty, or it would stay as large as a welcome.
        let mut unsent = std::mem::take(&mut self.unsent);
        if !unsent.is_empty() {
            unsent.drain(..self.try_write(&unsent)?);
        }
        match unsent.is_empty() {
            true => self.writes_behind = 0,
            false => (self.unsent, self.writes_behind) = (unsent, self.writes_behind.max(1)),
        }
        Ok(())
    }
}
