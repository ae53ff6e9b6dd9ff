//! A TCP relay that can hold traffic back, as a network that drops every packet does.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{sleep, spawn};
use std::time::Duration;

/// Says whether to hold a connection's traffic, given the first bytes that its caller sent.
type Gate = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// More than a link's handshake.
const OPENING_BYTES: usize = 1_024;

pub struct Relay {
    pub address: String,
    is_dropped: Arc<AtomicBool>,
}

impl Relay {
    pub fn to(target: String, holds: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, is_dropped) =
            (listener.local_addr().unwrap().to_string(), Arc::<AtomicBool>::default());
        let (ends, ended) = (is_dropped.clone(), is_dropped.clone());
        let gate: Gate = Arc::new(move |opening| !ended.load(Relaxed) && holds(opening));
        spawn(move || {
            for caller in listener.incoming().flatten().take_while(|_| !ends.load(Relaxed)) {
                let Ok(callee) = TcpStream::connect(&target) else { continue };
                let (back, gate) =
                    ([&callee, &caller].map(|it| it.try_clone().unwrap()), gate.clone());
                let own = gate.clone();
                spawn(move || copy([caller, callee], &gate, OPENING_BYTES));
                spawn(move || copy(back, &own, 0));
            }
        });
        Relay { address, is_dropped }
    }
}

fn copy([mut from, mut to]: [TcpStream; 2], gate: &Gate, opening_bytes: usize) {
    let (mut buffer, mut opening) = ([0; 16_384], Vec::new());
    _ = to.set_nodelay(true);
    loop {
        let length = from.read(&mut buffer).unwrap_or(0);
        opening.extend(buffer[..length].iter().take(opening_bytes - opening.len()));
        while gate(&opening) {
            sleep(Duration::from_millis(5));
        }
        if length == 0 || to.write_all(&buffer[..length]).is_err() {
            _ = to.shutdown(Shutdown::Write);
            return;
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.is_dropped.store(true, Relaxed);
        _ = TcpStream::connect(&self.address);
    }
}
