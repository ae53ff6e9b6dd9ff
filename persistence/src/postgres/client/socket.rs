//! A socket that records when it last read or wrote, so that a long answer is not mistaken for a timeout.

use std::io;

use std::sync::{Arc, Mutex};

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::Instant;
use tokio_postgres::Config;
use tokio_postgres::config::Host;
use tokio_util::io::{InspectReader, InspectWriter};

use crate::system::lock;

pub trait PostgresSocket: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> PostgresSocket for T {}

/// When a socket last read or wrote anything.
pub type LastActivity = Arc<Mutex<Instant>>;

/// Connects to the host that has this index in `config`.
pub async fn connect(
    (host, port): &(Host, u16),
    index: usize,
    config: &Config,
) -> io::Result<(impl PostgresSocket + use<>, LastActivity)> {
    let socket: Box<dyn PostgresSocket> = match host {
        Host::Tcp(name) => {
            let socket = match config.get_hostaddrs().get(index) {
                Some(address) => TcpStream::connect((*address, *port)).await?,
                None => TcpStream::connect((name.as_str(), *port)).await?,
            };
            set_options(SockRef::from(&socket), config)?;
            Box::new(socket)
        }
        #[cfg(unix)]
        Host::Unix(dir) => {
            Box::new(tokio::net::UnixStream::connect(dir.join(format!(".s.PGSQL.{port}"))).await?)
        }
    };
    let last_activity = Arc::new(Mutex::new(Instant::now()));
    let shared = last_activity.clone();
    let record = move |_: &[u8]| *lock(&shared) = Instant::now();
    Ok((InspectWriter::new(InspectReader::new(socket, record.clone()), record), last_activity))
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
    zonecast_linux::limit_unacknowledged(&socket, config.get_tcp_user_timeout().copied())?;
    socket.set_tcp_nodelay(true)
}
