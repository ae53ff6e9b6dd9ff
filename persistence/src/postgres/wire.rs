//! A socket that notes when it last carried anything, which tells a long answer from none.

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

use super::lock;
use super::url::Url;

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// When a wire last carried anything.
pub type Pulse = Arc<Mutex<Instant>>;

pub struct Wire {
    socket: Box<dyn Socket>,
    pub pulse: Pulse,
}

impl Wire {
    /// Connects to one of the URL's hosts.
    pub async fn open(url: &Url, index: usize) -> io::Result<Wire> {
        let (host, port) = &url.hosts[index];
        let socket: Box<dyn Socket> = match host {
            Host::Tcp(name) => {
                let socket = match url.config.get_hostaddrs().get(index) {
                    Some(address) => TcpStream::connect((*address, *port)).await?,
                    None => TcpStream::connect((name.as_str(), *port)).await?,
                };
                set_options(SockRef::from(&socket), &url.config)?;
                Box::new(socket)
            }
            #[cfg(unix)]
            Host::Unix(dir) => Box::new(
                tokio::net::UnixStream::connect(dir.join(format!(".s.PGSQL.{port}"))).await?,
            ),
        };
        Ok(Wire { socket, pulse: Arc::new(Mutex::new(Instant::now())) })
    }

    fn note<T>(&self, poll: Poll<T>) -> Poll<T> {
        if poll.is_ready() {
            *lock(&self.pulse) = Instant::now();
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

impl AsyncRead for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.socket).poll_read(cx, buffer);
        self.note(poll)
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.socket).poll_write(cx, bytes);
        self.note(poll)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
