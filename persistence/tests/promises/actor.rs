//! The persistence actor reports a tick only once it is saved, however slow or broken its store is.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use actix::{Actor, Addr, Arbiter, System};
use futures_util::future::BoxFuture;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use zonecast_persistence::{
    Commit, Cut, PersistenceActor, SaveFeed, SledStore, Store, StoreError, StoreReport,
};
use zonecast_protocol::changes::Feed;
use zonecast_protocol::saved::{EnvelopeId, Record};
use zonecast_protocol::{EntityId, Tick};

use crate::support::*;

/// Ends a commit with the outcome that is sent through it.
type Gate = oneshot::Sender<io::Result<()>>;

/// A store in memory, each of whose commits waits for the test.
struct SlowStore {
    disk: Mutex<Model>,
    gates: UnboundedSender<Gate>,
}

impl Store for SlowStore {
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async move {
            let (gate, outcome) = oneshot::channel();
            self.gates.send(gate).unwrap();
            outcome.await.unwrap().map_err(|error| StoreError::io(Path::new("memory"), error))?;
            self.disk.lock().unwrap().apply(&commit);
            Ok(())
        })
    }

    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>> {
        Box::pin(async move { Ok(self.disk.lock().unwrap().entities.get(&id).cloned()) })
    }

    fn cut(&self) -> Cut {
        Box::new(self.disk.lock().unwrap().entries().into_iter().map(Ok))
    }
}

struct Rig {
    actor: Addr<PersistenceActor>,
    reports: UnboundedReceiver<StoreReport>,
}

impl Rig {
    fn new(store: Arc<dyn Store>) -> Rig {
        let (sender, reports) = unbounded_channel();
        let actor = PersistenceActor::new(store, Box::new(move |report| drop(sender.send(report))));
        Rig { actor: PersistenceActor::start_in_arbiter(&Arbiter::current(), |_| actor), reports }
    }

    fn slow() -> (Rig, UnboundedReceiver<Gate>) {
        let (gates, commits) = unbounded_channel();
        (Rig::new(Arc::new(SlowStore { disk: Mutex::default(), gates })), commits)
    }

    async fn feed(&self, feeds: impl IntoIterator<Item = Feed>) {
        for feed in feeds {
            self.actor.send(SaveFeed(vec![feed])).await.unwrap();
        }
    }

    async fn next(&mut self) -> StoreReport {
        self.reports.recv().await.unwrap()
    }

    /// Lets the actor stop, and says whether it did so without another report.
    async fn ends_in_silence(mut self) -> bool {
        drop(self.actor);
        self.reports.recv().await.is_none()
    }
}

#[test]
fn a_tick_is_durable_only_once_its_commit_has_ended_and_the_next_follows_at_once() {
    System::new().block_on(async {
        let (mut rig, mut commits) = Rig::slow();
        rig.feed([save(1, record(2, 1), true), end(1, |_| {})]).await;
        let first = commits.recv().await.unwrap();
        rig.feed([save(2, record(2, 2), true), end(2, |_| {}), end(3, |_| {})]).await;
        rig.feed([Feed::Durable(Tick(3))]).await;
        assert!(rig.reports.is_empty() && commits.is_empty());

        first.send(Ok(())).unwrap();
        assert!(matches!(rig.next().await, StoreReport::Durable(Tick(1))));
        commits.recv().await.unwrap().send(Ok(())).unwrap();
        assert!(matches!(rig.next().await, StoreReport::Durable(Tick(3))));
        assert!(rig.ends_in_silence().await);
    });
}

#[test]
fn a_character_who_returns_while_being_saved_has_what_they_left_with() {
    System::new().block_on(async {
        let (mut rig, mut commits) = Rig::slow();
        rig.feed([save(1, record(2, 10), true), end(1, |_| {})]).await;
        let in_flight = commits.recv().await.unwrap();
        let loads = vec![EntityId(2), EntityId(4)];
        rig.feed([save(2, record(4, 20), false), end(2, |end| end.loads = loads)]).await;
        assert!(matches!(rig.next().await, StoreReport::Loaded(found) if *found == record(4, 20)));

        in_flight.send(Ok(())).unwrap();
        assert!(matches!(rig.next().await, StoreReport::Durable(Tick(1))));
        assert!(matches!(rig.next().await, StoreReport::Loaded(found) if *found == record(2, 10)));
    });
}

#[test]
fn nothing_is_written_or_acknowledged_after_a_failed_commit() {
    System::new().block_on(async {
        let (mut rig, mut commits) = Rig::slow();
        rig.feed([end(1, |end| end.checkpoint = true)]).await;
        let first = commits.recv().await.unwrap();
        rig.feed([save(2, record(2, 1), true), end(2, |_| {})]).await;
        first.send(Err(io::ErrorKind::StorageFull.into())).unwrap();
        assert!(matches!(rig.next().await, StoreReport::Failed(StoreError::Io { .. })));

        rig.feed([save(3, record(2, 2), true), end(3, |end| end.loads.push(EntityId(2)))]).await;
        assert!(rig.ends_in_silence().await);
        assert!(commits.recv().await.is_none());
    });
}

#[test]
fn a_commit_in_flight_is_not_acknowledged_after_another_failure() {
    System::new().block_on(async {
        let (mut rig, mut commits) = Rig::slow();
        rig.feed([end(1, |end| end.checkpoint = true)]).await;
        let in_flight = commits.recv().await.unwrap();
        let deletion = batch(2, vec![(EntityId(2), None)], false);
        rig.feed([deletion, end(2, |end| end.loads.push(EntityId(2)))]).await;
        assert!(matches!(rig.next().await, StoreReport::Failed(StoreError::NoRecord(_))));
        in_flight.send(Ok(())).unwrap();
        assert!(rig.ends_in_silence().await);
    });
}

#[test]
fn a_character_without_a_record_is_a_failure() {
    System::new().block_on(async {
        let (mut rig, _commits) = Rig::slow();
        rig.feed([end(1, |end| end.loads.push(EntityId(8)))]).await;
        assert!(matches!(rig.next().await, StoreReport::Failed(StoreError::NoRecord(EntityId(8)))));
    });
}

#[test]
fn a_envelope_saved_before_a_restart_is_gone_once_delivered() {
    let dir = tempfile::tempdir().unwrap();
    let store = Arc::new(SledStore::open(dir.path()).unwrap());
    let mut model = Model::default();
    let envelopes = [(EnvelopeId(5), Some(envelope(2, 30)))].into();
    model.commit(&store, Commit { envelopes, ..saving(1, [record(2, 100)]) });

    System::new().block_on(async {
        let mut rig = Rig::new(store.clone());
        let delivery = end(2, |end| end.envelopes.push((EnvelopeId(5), None)));
        rig.feed([save(2, record(2, 130), true), delivery]).await;
        assert!(matches!(rig.next().await, StoreReport::Durable(Tick(2))));
    });
    model.apply(&Commit {
        envelopes: [(EnvelopeId(5), None)].into(),
        ..saving(2, [record(2, 130)])
    });
    assert_eq!(contents(&store), model.entries());
}
