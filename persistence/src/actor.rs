//! The persistence actor. It runs a [`CommitQueue`]'s jobs on a [`Store`] or a [`ClusterSession`], and reports
//! each tick that has become durable, which is what replies to players wait for. It never blocks its thread,
//! and it empties its mailbox however slow the store is.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use actix::prelude::*;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::StoreDelivery;
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Tick};

use crate::{ClusterSession, Commit, CommitQueue, Job, Store, StoreError, envelopes_in};

/// Some of the world's feed, in order. [`Feed::Durable`] is ignored.
#[derive(Debug)]
pub struct SaveFeed(pub Vec<Feed>);

impl Message for SaveFeed {
    type Result = ();
}

/// What the actor reports to the node that runs it.
#[derive(Clone, Debug)]
pub enum StoreReport {
    /// Everything up to the end of this tick is on disk.
    Durable(Tick),
    /// A record that the world asked for, as of the tick on which it asked.
    Loaded(Box<Record>),
    /// In a cluster, the leases, entities and mail that this world has been given.
    Delivered(Box<StoreDelivery>),
    /// The world must stop. This is the last report.
    Failed(StoreError),
}

#[derive(Clone)]
enum Backend {
    Single(Arc<dyn Store>),
    /// With the length of a tick.
    Cluster(Arc<ClusterSession>, Duration),
}

impl Backend {
    async fn load(self, ids: Vec<EntityId>) -> Result<Vec<Record>, StoreError> {
        let mut records = Vec::new();
        for id in ids {
            let record = match &self {
                Backend::Single(store) => store.load(id).await?,
                Backend::Cluster(session, _) => session.load(id).await?,
            };
            records.push(record.ok_or(StoreError::NoRecord(id))?);
        }
        Ok(records)
    }

    async fn exchange(self, commit: Option<Commit>) -> Result<Option<StoreDelivery>, StoreError> {
        match (self, commit) {
            (Backend::Single(_), None) => Ok(None),
            (Backend::Single(store), Some(commit)) => store.commit(commit).await.map(|()| None),
            (Backend::Cluster(session, _), commit) => session.exchange(commit).await.map(Some),
        }
    }
}

/// Saves what a world publishes, and reports how far the disk has got.
pub struct PersistenceActor {
    backend: Backend,
    report: Box<dyn Fn(StoreReport) + Send>,
    commits: CommitQueue,
    failed: bool,
}

impl PersistenceActor {
    /// An actor that is the only writer of `store` once started. `report` runs on its arbiter.
    pub fn new(store: Arc<dyn Store>, report: Box<dyn Fn(StoreReport) + Send>) -> PersistenceActor {
        let (backend, commits) = (Backend::Single(store), CommitQueue::default());
        PersistenceActor { backend, report, commits, failed: false }
    }

    /// One for a world of a cluster, whose ticks are `period` apart.
    pub fn in_cluster(
        session: Arc<ClusterSession>,
        period: Duration,
        report: Box<dyn Fn(StoreReport) + Send>,
    ) -> PersistenceActor {
        let (backend, commits) = (Backend::Cluster(session, period), CommitQueue::in_cluster());
        PersistenceActor { backend, report, commits, failed: false }
    }

    /// Returns the observer that passes a world's feed to the actor. It sends once a tick, not once for each
    /// zone.
    pub fn observer(actor: Addr<PersistenceActor>) -> impl Fn(Feed) + Send + Sync {
        let tick = Mutex::new(Vec::new());
        move |item| {
            let mut tick = tick.lock().expect("nothing panics while holding it");
            let is_last = matches!(item, Feed::End(_));
            tick.push(item);
            if is_last {
                actor.do_send(SaveFeed(std::mem::take(&mut tick)));
            }
        }
    }

    fn start_job(&mut self, ctx: &mut Context<Self>) {
        let Some(Job { loads, commit }) = self.commits.start_job() else { return };
        self.spawn_then(self.backend.clone().load(loads), ctx, |actor, records, ctx| {
            actor.report_loaded(records);
            let durable = commit.as_ref().map(|commit| StoreReport::Durable(commit.meta.tick));
            let exchange = actor.backend.clone().exchange(commit);
            actor.spawn_then(exchange, ctx, |actor, delivery, ctx| {
                let delivered = delivery.map(|it| StoreReport::Delivered(Box::new(it)));
                durable.into_iter().chain(delivered).for_each(&actor.report);
                actor.commits.finish_job();
                actor.start_job(ctx);
            });
        });
    }

    /// Runs `work` alongside the mailbox, and then `next` unless it failed.
    fn spawn_then<T>(
        &self,
        work: impl Future<Output = Result<T, StoreError>> + 'static,
        ctx: &mut Context<Self>,
        next: impl FnOnce(&mut Self, T, &mut Context<Self>) + 'static,
    ) {
        ctx.spawn(work.into_actor(self).map(|outcome, actor, ctx| match outcome {
            _ if actor.failed => {}
            Ok(value) => next(actor, value, ctx),
            Err(error) => actor.fail(error),
        }));
    }

    fn report_loaded(&self, records: Vec<Record>) {
        records.into_iter().for_each(|record| (self.report)(StoreReport::Loaded(record.into())));
    }

    fn fail(&mut self, error: StoreError) {
        (self.report)(StoreReport::Failed(error));
        self.failed = true;
    }
}

impl Actor for PersistenceActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        let Backend::Single(store) = &self.backend else { return };
        let ids = envelopes_in(store.cut()).map(|stored| stored.map(|(id, _)| id));
        let reading = tokio::task::spawn_blocking(|| ids.collect::<Result<_, _>>());
        ctx.wait(reading.into_actor(self).map(|envelopes, actor, _| {
            match envelopes.expect("a cut reports its failures as errors") {
                Ok(envelopes) => actor.commits = CommitQueue::new(envelopes),
                Err(error) => actor.fail(error),
            }
        }));
    }
}

impl Handler<SaveFeed> for PersistenceActor {
    type Result = ();

    fn handle(&mut self, SaveFeed(feed): SaveFeed, ctx: &mut Context<Self>) {
        if self.failed {
            return;
        }
        for item in feed {
            match self.commits.observe(item) {
                Ok(records) => self.report_loaded(records),
                Err(error) => return self.fail(error),
            }
        }
        self.start_job(ctx);
        // By then the other worlds have committed this tick, and there is still time before the next.
        if let Backend::Cluster(_, period) = self.backend {
            ctx.run_later(period / 2, |actor, ctx| {
                actor.commits.ask_for_fetch();
                actor.start_job(ctx);
            });
        }
    }
}
