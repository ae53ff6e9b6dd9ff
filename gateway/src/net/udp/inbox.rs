//! Packets on their way from the port's thread to their connections. A worker is woken once for all that
//! were read together, and wakes the connections' tasks itself, which takes no system call.

use actix::{Addr, Context, Handler, Message};
use quinn_proto::ConnectionEvent;
use tokio::sync::mpsc::{self, OwnedPermit};

use crate::net::worker::WorkerActor;

/// How many packets may wait for one connection. More are lost.
const INBOX_PACKETS: usize = 256;

/// The way to one connection's inbox.
pub(super) struct Route<T> {
    worker: usize,
    sender: mpsc::Sender<T>,
}

impl<T> Route<T> {
    pub fn new(worker: usize) -> (Route<T>, mpsc::Receiver<T>) {
        let (sender, inbox) = mpsc::channel(INBOX_PACKETS);
        (Route { worker, sender }, inbox)
    }

    /// Whether its connection still exists.
    pub fn is_open(&self) -> bool {
        !self.sender.is_closed()
    }
}

/// A packet, and the place that is reserved for it in an inbox.
pub(super) enum Delivery {
    Quic(OwnedPermit<ConnectionEvent>, ConnectionEvent),
    Tunnel(OwnedPermit<Vec<u8>>, Vec<u8>),
}

/// What has been read for each worker, and not yet sent to it.
pub(super) struct Deliveries(Vec<Vec<Delivery>>);

impl Deliveries {
    pub fn new(workers: usize) -> Deliveries {
        Deliveries((0..workers).map(|_| Vec::new()).collect())
    }

    pub fn push<T>(&mut self, route: &Route<T>, delivery: impl FnOnce(OwnedPermit<T>) -> Delivery) {
        self.0[route.worker].extend(route.sender.clone().try_reserve_owned().ok().map(delivery));
    }

    pub fn send(&mut self, workers: &[Addr<WorkerActor>]) {
        for (batch, worker) in self.0.iter_mut().zip(workers).filter(|it| !it.0.is_empty()) {
            worker.do_send(Deliver(batch.drain(..).collect()));
        }
    }
}

struct Deliver(Vec<Delivery>);

impl Message for Deliver {
    type Result = ();
}

impl Handler<Deliver> for WorkerActor {
    type Result = ();

    fn handle(&mut self, Deliver(batch): Deliver, _: &mut Context<Self>) {
        for delivery in batch {
            match delivery {
                Delivery::Quic(place, packet) => drop(place.send(packet)),
                Delivery::Tunnel(place, packet) => drop(place.send(packet)),
            }
        }
    }
}
