//! Private servers, and databases in them. A server ends with this process, however that ends.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};
use zonecast_persistence::{PostgresStore, StoreError};

use crate::support::block_on;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/postgres");

pub struct Server {
    pub dir: PathBuf,
    /// Its host and port.
    pub address: String,
    keeper: Child,
}

impl Server {
    pub fn start() -> Server {
        let server = Server::keep(scratch());
        // No test cuts the power.
        server.configure(&["fsync = off"]);
        server
    }

    /// Starts a synchronous standby of this server.
    pub fn standby(&self) -> Server {
        let dir = scratch();
        let made = Command::new(SCRIPT).arg("standby").args([&self.dir, dir.path()]).output();
        // Even one that did not catch up has to be stopped.
        let (standby, made) = (Server::keep(dir), made.unwrap());
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        standby
    }

    fn keep(dir: TempDir) -> Server {
        let mut command = Command::new(SCRIPT);
        command.arg("run").arg(dir.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut keeper, mut url) = (command.spawn().unwrap(), String::new());
        BufReader::new(keeper.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let Some(address) = url.split(['@', '/']).nth(3) else {
            keeper.wait().unwrap();
            panic!("scripts/postgres started no server. Has scripts/install-test-tools been run?");
        };
        Server { dir: dir.keep(), address: address.into(), keeper }
    }

    /// Has the script `start`, `stop`, `kill` or `promote` it.
    pub fn order(&self, command: &str) {
        let output = Command::new(SCRIPT).arg(command).arg(&self.dir).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Makes a file in its directory that only it can read.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let (path, owner) = (self.dir.join(name), fs::metadata(&self.dir).unwrap().uid());
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(owner), None).unwrap();
    }

    /// Changes settings, and waits until new connections have them.
    pub fn configure(&self, settings: &[&str]) {
        let (url, loaded) = (self.url("postgres"), "select pg_conf_load_time()");
        let session = Session::open(&url);
        let before = session.run(loaded);
        for setting in settings {
            session.run(&format!("alter system set {setting}"));
        }
        session.run("select pg_reload_conf()");
        until("the server has its new settings", || session.run(loaded) != before);
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://postgres@{}/{database}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input first.
        _ = self.keeper.wait();
    }
}

fn scratch() -> TempDir {
    tempfile::Builder::new().prefix("zonecast-postgres-").tempdir().unwrap()
}

/// One test's part of the server that most of them share.
pub struct Database {
    pub url: String,
    /// Its server's host and port.
    pub address: &'static str,
}

impl Database {
    pub fn create() -> Database {
        static SERVER: OnceLock<Server> = OnceLock::new();
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let server = SERVER.get_or_init(Server::start);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        Session::open(&server.url("postgres")).run(&format!("create database {name}"));
        Database { url: server.url(&name), address: &server.address }
    }

    pub fn store(&self) -> PostgresStore {
        connect(&self.url).unwrap()
    }

    pub fn session(&self) -> Session {
        Session::open(&self.url)
    }
}

pub fn connect(url: &str) -> Result<PostgresStore, StoreError> {
    block_on(PostgresStore::connect(url))
}

/// An operator's connection.
pub struct Session {
    client: Client,
    runtime: Runtime,
}

impl Session {
    pub fn open(url: &str) -> Session {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (client, driver) = runtime.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
        runtime.spawn(driver);
        Session { client, runtime }
    }

    /// Returns the first column of each row.
    pub fn run(&self, sql: &str) -> Vec<String> {
        let messages = self.runtime.block_on(self.client.simple_query(sql));
        let messages = messages.unwrap_or_else(|error| panic!("{sql}: {error:?}"));
        let firsts = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().into()),
            _ => None,
        });
        firsts.collect()
    }
}

pub fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}
