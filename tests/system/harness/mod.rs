//! Starts the binary and talks to it. Every wait is for a condition, and fails after [`TIMEOUT`].

mod cluster;
mod database;
pub mod http;
mod player;
mod port;
mod process;
mod relay;
mod site;
mod socket;
pub mod trading;

#[expect(dead_code, reason = "the tests need only the commands")]
#[path = "../../../demo/messages.rs"]
mod messages;

#[expect(dead_code, reason = "the tests need only what the commands hold")]
#[path = "../../../demo/items.rs"]
mod items;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use database::Database;
pub use items::{Goods, Item};
pub use messages::Command;
pub use player::Player;
pub use port::Port;
pub use process::{Process, Signal};
pub use site::{ADMIN_TOKEN, Server, Site};
pub use socket::Socket;

/// Long enough that a busy machine never reaches it, so reaching it means a promise was broken.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Tries `attempt` until it gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(started.elapsed() < TIMEOUT, "gave up waiting for {what}");
        sleep(Duration::from_millis(10));
    }
}

/// Awaits `future`, but not for ever.
pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(TIMEOUT, future).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Asserts that a message holds each of `words`.
#[track_caller]
pub fn assert_names(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.contains(word), "expected {word:?} in: {message}");
    }
}

/// Asserts that something was refused with this close code, and a reason that holds `words`.
#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, zonecast::client::Error>, code: u16, words: &str) {
    let error = outcome.err().expect("it is refused");
    assert_eq!(error.code(), Some(code), "{error}");
    assert_names(error.reason().unwrap(), &[words]);
}

/// Held by a test that loads the machine or that depends on its pace, so that no two run together.
pub static WHOLE_MACHINE: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
