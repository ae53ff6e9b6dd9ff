//! A socket that records when it last read or wrote, so that a long answer is not mistaken for a timeout.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Instant;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use crate::system::threads::lock;

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// When a socket last read or wrote anything.
pub type LastActivity = Arc<Mutex<Instant>>;

pub struct TrackedSocket {
    socket: Box<dyn Socket>,
    pub last_activity: LastActivity,
}

impl TrackedSocket {
    /// Connects to the host that has this index in `config`.
    pub async fn open(
        (host, port): &(Host, u16),
        index: usize,
        config: &Config,
    ) -> io::Result<TrackedSocket> {
        let socket: Box<dyn Socket> = match host {
            Host::Tcp(name) => {
                let socket = match config.get_hostaddrs().get(index) {
                    Some(address) => TcpStream::connect((*address, *port)).await?,
                    None => TcpStream::connect((name.as_str(), *port)).await?,
                };
                set_options(SockRef::from(&socket), config)?;
                Box::new(socket)
            }
            #[cfg(unix)]
            Host::Unix(dir) => Box::new(
                tokio::net::UnixStream::connect(dir.join(format!(".s.PGSQL.{port}"))).await?,
            ),
        };
        Ok(TrackedSocket { socket, last_activity: Arc::new(Mutex::new(Instant::now())) })
    }

    fn record_activity<T>(&self, poll: Poll<T>) -> Poll<T> {
        if poll.is_ready() {
            *lock(&self.last_activity) = Instant::now();
        }
        poll
    }
}

fn set_options(socket: SockRef<'_>, config: &Config) -> io::Result<()> {
    if config.get_keepalives() {
        let probes = TcpKeepalive::new().with_time(config.get_keepalives_idle());
        let probes =
            config.get_keepalives_interval().into_iter().fold(probes, TcpKeepalive::with_interval);
        let retries = config.get_keepalives_retries().filter(|count| *count > 0);
        socket.set_tcp_keepalive(&retries.into_iter().fold(probes, TcpKeepalive::with_retries))?;
    }
    // libpq, too, ignores it where the system has no such option.
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(config.get_tcp_user_timeout().copied())?;
    socket.set_tcp_nodelay(true)
}

impl AsyncRead for TrackedSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.socket).poll_read(cx, buffer);
        self.record_activity(poll)
    }
}

impl AsyncWrite for TrackedSocket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.socket).poll_write(cx, bytes);
        self.record_activity(poll)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
