//! The open connections of all a gateway's workers, and what each address has used of its limits.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use tokio::sync::OwnedSemaphorePermit;
use zonecast_protocol::account::address_group;
use zonecast_protocol::close::Close;

use crate::limits::RateLimiter;
use crate::{ConnectionId, Limits, TokenPurpose};

/// An address at its limit may have this many more connections open, just to be told so.
const TO_BE_TOLD: usize = 16;

pub(super) struct Registry {
    limits: Limits,
    started: Instant,
    /// Whose limits each connection counts against, if anyone's.
    owners: DashMap<ConnectionId, IpAddr, FxBuildHasher>,
    /// Strangers choose these keys, so they get the keyed hash.
    usage: DashMap<IpAddr, Usage>,
    /// How many connections each worker has.
    loads: Vec<AtomicUsize>,
    opened: AtomicU64,
}

#[derive(Default)]
struct Usage {
    open: usize,
    connects: RateLimiter,
    guests: RateLimiter,
    requests: RateLimiter,
    auth_requests: RateLimiter,
}

/// A connection's entry, which lasts as long as this does.
pub(super) struct Lease {
    pub id: ConnectionId,
    pub worker: usize,
    /// The other end of its socket.
    pub peer: IpAddr,
    /// A TCP connection's share of the process's file descriptors.
    pub descriptor: Option<OwnedSemaphorePermit>,
    registry: Arc<Registry>,
}

/// What an address has too many of, and the setting that says so.
type Cause = (&'static str, &'static str);

fn too_many(limit: impl std::fmt::Display, (what, setting): Cause) -> Close {
    let reason = format!("over {limit} {what} from this address; try again later");
    Close::limit(Close::THROTTLED, reason, setting)
}

impl Registry {
    pub fn new(workers: usize, limits: Limits) -> Arc<Registry> {
        let loads = (0..workers).map(|_| AtomicUsize::new(0)).collect();
        let (owners, usage, opened) = Default::default();
        Arc::new(Registry { limits, started: Instant::now(), owners, usage, loads, opened })
    }

    /// Gives a connection to the worker that has the fewest. It counts against `peer` unless that
    /// `is_proxy`, and fails if that has too many, or makes them too fast, even to be answered.
    pub fn open(self: &Arc<Registry>, peer: IpAddr, is_proxy: bool) -> Result<Lease, Close> {
        let id = ConnectionId(self.opened.fetch_add(1, Ordering::Relaxed));
        let load = |worker: &usize| self.loads[*worker].load(Ordering::Relaxed);
        let worker = (0..self.loads.len()).min_by_key(load).expect("there is a worker");
        self.loads[worker].fetch_add(1, Ordering::Relaxed);
        let lease = Lease { id, worker, peer, descriptor: None, registry: self.clone() };
        let open = if is_proxy { 0 } else { lease.count_against(peer) };
        if open > self.limits.connections_per_address + TO_BE_TOLD {
            lease.check_crowding()?;
        }
        lease.count_connect().map(|()| lease)
    }

    fn with_usage<T>(&self, id: ConnectionId, read: impl FnOnce(&mut Usage) -> T) -> Option<T> {
        let owner = *self.owners.get(&id)?;
        Some(read(&mut *self.usage.get_mut(&owner)?))
    }

    /// Counts a new token against a connection's address.
    pub fn admit(&self, id: ConnectionId, purpose: TokenPurpose) -> Result<(), Close> {
        let Limits { guests_per_hour, account_requests_per_minute, .. } = self.limits;
        let (now, minute) = (self.started.elapsed(), Duration::from_mins(1));
        let take = |usage: &mut Usage| {
            let most = account_requests_per_minute;
            if purpose != TokenPurpose::Guest && !usage.auth_requests.take(now, most, minute, 1) {
                let cause = ("account requests a minute", "limits.account_requests_per_minute");
                return Err(too_many(most, cause));
            }
            if purpose != TokenPurpose::Request
                && !usage.guests.take(now, guests_per_hour, 60 * minute, 1)
            {
                return Err(too_many(
                    guests_per_hour,
                    ("new guests an hour", "limits.guests_per_hour"),
                ));
            }
            Ok(())
        };
        self.with_usage(id, take).unwrap_or(Ok(()))
    }

    /// Forgets the addresses that have nothing open and owe nothing.
    pub fn sweep(&self) {
        let now = self.started.elapsed();
        let owes = |it: &Usage| {
            [&it.connects, &it.guests, &it.requests, &it.auth_requests]
                .iter()
                .any(|it| !it.is_full(now))
        };
        self.usage.retain(|_, it| it.open > 0 || owes(it));
    }
}

impl Lease {
    /// Counts it against an address, unless it already counts. Returns how many that has open.
    fn count_against(&self, address: IpAddr) -> usize {
        let Some(owner) = address_group(address) else { return 0 };
        let is_new = self.registry.owners.insert(self.id, owner).is_none();
        let mut usage = self.registry.usage.entry(owner).or_default();
        usage.open += usize::from(is_new);
        usage.open
    }

    /// Whether its address has more connections than it may.
    pub fn check_crowding(&self) -> Result<(), Close> {
        let most = self.registry.limits.connections_per_address;
        match self.registry.with_usage(self.id, |usage| usage.open > most) {
            Some(true) => Err(too_many(most, ("connections", "limits.connections_per_address"))),
            _ => Ok(()),
        }
    }

    /// Counts an HTTP request against its address.
    pub fn admit_request(&self) -> Result<(), Close> {
        self.check_crowding()?;
        self.count(
            |usage| &mut usage.requests,
            self.registry.limits.requests_per_minute,
            ("requests a minute", "limits.requests_per_minute"),
        )
    }

    /// It becomes a WebSocket for `client`, who is its peer or whom a proxy speaks for.
    pub fn admit_socket(&self, client: IpAddr) -> Result<(), Close> {
        let is_counted = self.registry.owners.contains_key(&self.id);
        self.count_against(client);
        self.check_crowding()?;
        if is_counted { Ok(()) } else { self.count_connect() }
    }

    fn count_connect(&self) -> Result<(), Close> {
        self.count(
            |usage| &mut usage.connects,
            self.registry.limits.connects_per_minute,
            ("new connections a minute", "limits.connects_per_minute"),
        )
    }

    /// Takes one of the `most` that its address has of an allowance in a minute.
    fn count(
        &self,
        allowance: fn(&mut Usage) -> &mut RateLimiter,
        most: u32,
        cause: Cause,
    ) -> Result<(), Close> {
        let (now, minute) = (self.registry.started.elapsed(), Duration::from_mins(1));
        let take = |usage: &mut Usage| allowance(usage).take(now, most, minute, 1);
        match self.registry.with_usage(self.id, take) {
            Some(false) => Err(too_many(most, cause)),
            _ => Ok(()),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.registry.with_usage(self.id, |usage| usage.open -= 1);
        self.registry.owners.remove(&self.id);
        self.registry.loads[self.worker].fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_past_its_limit_is_told_so_then_dropped_and_gets_its_places_back() {
        let registry = Registry::new(2, Limits { connections_per_address: 2, ..Limits::default() });
        let open = |address: &str| registry.open(address.parse().unwrap(), false);
        let mut leases: Vec<_> = ["2001:db8::1", "2001:db8::2"].map(|it| open(it).unwrap()).into();
        assert_eq!(leases[1].check_crowding(), Ok(()));
        leases.extend((0..TO_BE_TOLD).map(|_| open("2001:db8::3").unwrap()));
        assert_eq!(leases[2].check_crowding().unwrap_err().code, Close::THROTTLED);
        let refusal = open("2001:db8::1").err().unwrap();
        assert_eq!(refusal.setting(), Some("limits.connections_per_address"));
        assert_eq!(open("2001:db8:0:1::1").unwrap().check_crowding(), Ok(()));
        let local: Vec<_> = (0..40).map(|_| open("::ffff:127.0.0.1").unwrap()).collect();
        assert_eq!(local[39].check_crowding(), Ok(()));

        leases.clear();
        assert_eq!(open("2001:db8::1").unwrap().check_crowding(), Ok(()));
        assert!(registry.owners.is_empty());
    }

    #[test]
    fn an_address_that_connects_or_asks_too_fast_is_refused_and_one_that_owes_nothing_is_forgotten()
    {
        let limits = Limits { connects_per_minute: 2, requests_per_minute: 3, ..Limits::default() };
        let (registry, address) = (Registry::new(1, limits), "192.0.2.1".parse().unwrap());
        let [first, second, third] = [(); 3].map(|()| registry.open(address, false));
        assert!(second.unwrap().admit_socket(address).is_ok() && third.is_err());
        let answers = [(); 4].map(|()| first.as_ref().unwrap().admit_request().is_ok());
        assert_eq!(answers, [true, true, true, false]);

        drop(first);
        registry.usage.insert("192.0.2.2".parse().unwrap(), Usage::default());
        registry.sweep();
        assert_eq!(Vec::from_iter(registry.usage.iter().map(|it| *it.key())), [address]);
    }
}
