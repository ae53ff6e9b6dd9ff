//! Runs a game inside another program, on threads of its own. The `serve` command is built on this too.

mod options;
#[cfg(test)]
mod tests;

use std::fmt;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::anyhow;
use tokio_util::sync::CancellationToken;

pub use self::options::ServerOptions;
use crate::game::{GameDefinition, PreparedGame};
use crate::startup::{self, Addresses, Process, ServeConfig};

/// As much as a main thread has, since a game's migrations run on the server's.
const STACK_BYTES: usize = 8 << 20;
/// A server that has failed may have a disk that hangs, and so never release it.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(5);

/// Why a [`Server`] could not start, or has failed. It displays as a sentence for an operator.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ServerError(String);

impl ServerError {
    fn new(error: anyhow::Error) -> ServerError {
        ServerError(format!("{error:#}"))
    }
}

/// The same as `Display`, since this is what a `main` that returns it prints.
impl fmt::Debug for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A game that is running inside your program. `Game::start` returns one.
///
/// Dropping it stops the game as [`Server::stop`] does. It can be shared between threads, so one may
/// [`wait`](Server::wait) while another stops it.
///
/// ```no_run
/// # use zonecast::*;
/// # fn run(game: Game) -> Result<(), ServerError> {
/// let server = game.start(ServerOptions::new("data"))?;
/// println!("play at {}", server.url());
/// server.stop()
/// # }
/// ```
#[derive(Debug)]
#[must_use = "dropping a server stops it"]
pub struct Server {
    addresses: Addresses,
    stopping: CancellationToken,
    thread: ServerThread,
}

#[derive(Debug)]
struct ServerThread {
    outcome: Arc<OnceLock<Result<(), ServerError>>>,
    /// Disconnects once the thread has released the ports and the data directory.
    released: Mutex<Receiver<()>>,
}

impl ServerThread {
    fn wait(&self) -> Result<(), ServerError> {
        let outcome = self.outcome.wait();
        let timeout = if outcome.is_ok() { Duration::MAX } else { RELEASE_TIMEOUT };
        _ = self.released.lock().map(|released| released.recv_timeout(timeout));
        outcome.clone()
    }
}

impl Server {
    /// What `Game::start` calls.
    #[doc(hidden)]
    pub fn start(game: GameDefinition, options: ServerOptions) -> Result<Server, ServerError> {
        let (game, config, process) = options.resolve(game).map_err(ServerError::new)?;
        Server::spawn(game, config, process)
    }

    /// Starts the server's main thread, and blocks until players can connect.
    pub(crate) fn spawn(
        game: PreparedGame,
        config: ServeConfig,
        process: Process,
    ) -> Result<Server, ServerError> {
        let ((ready, addresses), (release, released)) = (mpsc::channel(), mpsc::channel());
        let thread = ServerThread { outcome: Arc::default(), released: released.into() };
        let (outcome, stopping) = (thread.outcome.clone(), process.stopping.clone());
        let run = move || {
            let mut system = None;
            let ended = catch_unwind(AssertUnwindSafe(|| {
                let serving = startup::serve(game, config, &process, move |it| _ = ready.send(it));
                system.insert(actix::System::new()).block_on(serving)
            }));
            let ended = ended.unwrap_or_else(|_| Err(anyhow!("the server panicked")));
            _ = outcome.set(ended.map_err(ServerError::new));
            match system {
                // This stops every actor's thread, and drops every task with what it holds.
                Some(system) if process.is_embedded => {
                    actix::System::current().stop();
                    _ = system.run();
                }
                // The process is about to end. Dropping the runtime would wait for a disk that has hung.
                system => std::mem::forget(system),
            }
            drop::<mpsc::Sender<()>>(release);
        };
        let builder = std::thread::Builder::new().name("zonecast".into()).stack_size(STACK_BYTES);
        builder
            .spawn(run)
            .map_err(|error| ServerError(format!("cannot start a thread: {error}")))?;
        match addresses.recv() {
            Ok(addresses) => Ok(Server { addresses, stopping, thread }),
            Err(_) => Err(thread.wait().expect_err("only a failure ends it before it is ready")),
        }
    }

    /// The TCP address that it listens on for players, with the real port if that was given as 0.
    pub fn address(&self) -> SocketAddr {
        self.addresses.tcp
    }

    /// The address for WebTransport and KCP, unless the setting `udp.transports` is `none`.
    pub fn udp_address(&self) -> Option<SocketAddr> {
        self.addresses.udp
    }

    /// The address of the admin listener, if [`ServerOptions::admin`] asked for one.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.addresses.admin
    }

    /// The game's page as this machine reaches it, such as `http://127.0.0.1:7777/`.
    pub fn url(&self) -> &str {
        &self.addresses.url
    }

    /// What a client on this machine connects to, such as `ws://127.0.0.1:7777/ws`.
    pub fn socket_url(&self) -> String {
        format!("{}ws", self.url().replacen("http", "ws", 1))
    }

    /// Whether it has neither stopped nor failed.
    pub fn is_running(&self) -> bool {
        self.thread.outcome.get().is_none()
    }

    /// Saves everything, disconnects the players, and blocks until the ports and the data directory are
    /// free again. If the server had already ended, this returns how it did.
    pub fn stop(&self) -> Result<(), ServerError> {
        self.stopping.cancel();
        self.wait()
    }

    /// Blocks until another thread has stopped the server, or it has failed, as when its disk is full.
    pub fn wait(&self) -> Result<(), ServerError> {
        self.thread.wait()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.is_running()
            && let Err(error) = self.stop()
        {
            tracing::error!("{error}");
        }
    }
}
