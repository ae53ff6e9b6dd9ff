//! Rate and connection limits for each IP address, across all of a gateway's workers. A connection holds a
//! [`ConnectionPermit`] for as long as it is open.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tokio::sync::OwnedSemaphorePermit;
use zonecast_protocol::account::address_group;
use zonecast_protocol::close::Close;

use crate::output::TokenPurpose;
use crate::{ConnectionId, Limits, RateLimiter};

/// An address at its limit may have this many more connections open, just to be told so.
const REFUSAL_SLOTS: usize = 16;
const MINUTE: Duration = Duration::from_mins(1);

pub(super) struct ConnectionTable {
    limits: Limits,
    started: Instant,
    /// Whose limits each connection counts against, if anyone's.
    owners: Mutex<FxHashMap<ConnectionId, IpAddr>>,
    /// Clients choose these keys, so they get the keyed hash.
    usage: Mutex<HashMap<IpAddr, AddressUsage>>,
    /// How many connections each worker has.
    loads: Vec<AtomicUsize>,
    opened: AtomicU64,
}

#[derive(Default)]
struct AddressUsage {
    open: usize,
    connects: RateLimiter,
    guests: RateLimiter,
    requests: RateLimiter,
    auth_requests: RateLimiter,
}

/// A connection's entry in the table, which is removed when this is dropped.
pub(super) struct ConnectionPermit {
    pub id: ConnectionId,
    pub worker: usize,
    /// The other end of its socket.
    pub peer: IpAddr,
    /// A TCP connection's share of the process's file descriptors.
    pub descriptor: Option<OwnedSemaphorePermit>,
    table: Arc<ConnectionTable>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while holding it")
}

/// What an address has too many of, and the setting that says so.
type Excess = (&'static str, &'static str);

const REQUESTS: Excess = ("requests a minute", "limits.requests_per_minute");

fn too_many(limit: impl std::fmt::Display, (what, setting): Excess) -> Close {
    let reason = format!("over {limit} {what} from this address; try again later");
    Close::limit(Close::THROTTLED, reason, setting)
}

impl ConnectionTable {
    pub fn new(workers: usize, limits: Limits) -> Arc<ConnectionTable> {
        let loads = (0..workers).map(|_| AtomicUsize::new(0)).collect();
        let (owners, usage, opened) = Default::default();
        Arc::new(ConnectionTable { limits, started: Instant::now(), owners, usage, loads, opened })
    }

    /// Gives a connection to the worker that has the fewest. It counts against `peer` unless that
    /// `is_proxy`, and fails if that has too many, or makes them too fast, even to be answered.
    pub fn open(
        self: &Arc<ConnectionTable>,
        peer: IpAddr,
        is_proxy: bool,
    ) -> Result<ConnectionPermit, Close> {
        let id = ConnectionId(self.opened.fetch_add(1, Ordering::Relaxed));
        let load = |worker: &usize| self.loads[*worker].load(Ordering::Relaxed);
        let worker = (0..self.loads.len()).min_by_key(load).expect("there is a worker");
        self.loads[worker].fetch_add(1, Ordering::Relaxed);
        let permit = ConnectionPermit { id, worker, peer, descriptor: None, table: self.clone() };
        let open = if is_proxy { 0 } else { permit.count_against(peer) };
        if open > self.limits.connections_per_address + REFUSAL_SLOTS {
            permit.check_open_limit()?;
        }
        permit.count_connect().map(|()| permit)
    }

    fn with_usage<T>(
        &self,
        id: ConnectionId,
        read: impl FnOnce(&mut AddressUsage) -> T,
    ) -> Option<T> {
        let owner = *lock(&self.owners).get(&id)?;
        Some(read(lock(&self.usage).get_mut(&owner)?))
    }

    /// Counts a new token against a connection's address.
    pub fn admit_token(&self, id: ConnectionId, purpose: TokenPurpose) -> Result<(), Close> {
        if purpose != TokenPurpose::Guest {
            let rate = (self.limits.account_requests_per_minute, MINUTE);
            let cause = ("account requests a minute", "limits.account_requests_per_minute");
            self.count(id, |usage| &mut usage.auth_requests, rate, cause)?;
        }
        if purpose != TokenPurpose::Request {
            let rate = (self.limits.guests_per_hour, 60 * MINUTE);
            let cause = ("new guests an hour", "limits.guests_per_hour");
            self.count(id, |usage| &mut usage.guests, rate, cause)?;
        }
        Ok(())
    }

    /// Takes one from a rate limit of a connection's address, which allows `most` in each `period`.
    fn count(
        &self,
        id: ConnectionId,
        limiter: fn(&mut AddressUsage) -> &mut RateLimiter,
        (most, period): (u32, Duration),
        cause: Excess,
    ) -> Result<(), Close> {
        let now = self.started.elapsed();
        match self.with_usage(id, |usage| limiter(usage).take(now, most, period, 1)) {
            Some(false) => Err(too_many(most, cause)),
            _ => Ok(()),
        }
    }

    /// Forgets the addresses that have nothing open, and whose rate limits have refilled.
    pub fn sweep(&self) {
        let now = self.started.elapsed();
        lock(&self.usage).retain(|_, it| {
            let limiters = [&it.connects, &it.guests, &it.requests, &it.auth_requests];
            it.open > 0 || limiters.iter().any(|limiter| !limiter.is_full(now))
        });
    }
}

impl ConnectionPermit {
    /// Counts it against an address, unless it already counts. Returns how many that has open.
    fn count_against(&self, address: IpAddr) -> usize {
        let Some(owner) = address_group(address) else { return 0 };
        let is_new = lock(&self.table.owners).insert(self.id, owner).is_none();
        let mut by_address = lock(&self.table.usage);
        let usage = by_address.entry(owner).or_default();
        usage.open += usize::from(is_new);
        usage.open
    }

    /// Fails if its address has more connections than it may.
    pub fn check_open_limit(&self) -> Result<(), Close> {
        let most = self.table.limits.connections_per_address;
        match self.table.with_usage(self.id, |usage| usage.open > most) {
            Some(true) => Err(too_many(most, ("connections", "limits.connections_per_address"))),
            _ => Ok(()),
        }
    }

    /// Counts an HTTP request against its address.
    pub fn admit_request(&self) -> Result<(), Close> {
        self.check_open_limit()?;
        let rate = (self.table.limits.requests_per_minute, MINUTE);
        self.table.count(self.id, |usage| &mut usage.requests, rate, REQUESTS)
    }

    /// Counts a request for one of the game's routes against the `client` behind a proxy. Any other has been counted.
    pub fn admit_forwarded(&self, client: IpAddr) -> Result<(), Close> {
        let Some(owner) = address_group(client).filter(|_| client != self.peer) else {
            return Ok(());
        };
        let (now, most) = (self.table.started.elapsed(), self.table.limits.requests_per_minute);
        let is_allowed =
            lock(&self.table.usage).entry(owner).or_default().requests.take(now, most, MINUTE, 1);
        is_allowed.then_some(()).ok_or_else(|| too_many(most, REQUESTS))
    }

    /// Counts it against `client`, once its handshake has shown who that is: its peer, or someone behind a proxy.
    pub fn admit_socket(&self, client: IpAddr) -> Result<(), Close> {
        let is_counted = lock(&self.table.owners).contains_key(&self.id);
        self.count_against(client);
        self.check_open_limit()?;
        if is_counted { Ok(()) } else { self.count_connect() }
    }

    fn count_connect(&self) -> Result<(), Close> {
        let rate = (self.table.limits.connects_per_minute, MINUTE);
        let cause = ("new connections a minute", "limits.connects_per_minute");
        self.table.count(self.id, |usage| &mut usage.connects, rate, cause)
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        self.table.with_usage(self.id, |usage| usage.open -= 1);
        lock(&self.table.owners).remove(&self.id);
        self.table.loads[self.worker].fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_past_its_limit_is_told_so_then_dropped_and_gets_its_places_back() {
        let table =
            ConnectionTable::new(2, Limits { connections_per_address: 2, ..Limits::default() });
        let open = |address: &str| table.open(address.parse().unwrap(), false);
        let mut permits: Vec<_> = ["2001:db8::1", "2001:db8::2"].map(|it| open(it).unwrap()).into();
        assert_eq!(permits[1].check_open_limit(), Ok(()));
        permits.extend((0..REFUSAL_SLOTS).map(|_| open("2001:db8::3").unwrap()));
        assert_eq!(permits[2].check_open_limit().unwrap_err().code, Close::THROTTLED);
        let refusal = open("2001:db8::1").err().unwrap();
        assert_eq!(refusal.setting(), Some("limits.connections_per_address"));
        assert_eq!(open("2001:db8:0:1::1").unwrap().check_open_limit(), Ok(()));
        let local: Vec<_> = (0..40).map(|_| open("::ffff:127.0.0.1").unwrap()).collect();
        assert_eq!(local[39].check_open_limit(), Ok(()));

        permits.clear();
        assert_eq!(open("2001:db8::1").unwrap().check_open_limit(), Ok(()));
        assert!(lock(&table.owners).is_empty());
    }

    #[test]
    fn an_address_that_connects_or_asks_too_fast_is_refused_and_an_idle_one_is_forgotten() {
        let limits = Limits { connects_per_minute: 2, requests_per_minute: 3, ..Limits::default() };
        let (table, address) = (ConnectionTable::new(1, limits), "192.0.2.1".parse().unwrap());
        let [first, second, third] = [(); 3].map(|()| table.open(address, false));
        assert!(second.unwrap().admit_socket(address).is_ok() && third.is_err());
        let answers = [(); 4].map(|()| first.as_ref().unwrap().admit_request().is_ok());
        assert_eq!(answers, [true, true, true, false]);

        drop(first);
        lock(&table.usage).insert("192.0.2.2".parse().unwrap(), AddressUsage::default());
        table.sweep();
        assert_eq!(Vec::from_iter(lock(&table.usage).keys().copied()), [address]);
    }
}
