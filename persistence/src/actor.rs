//! The shell that runs a [`Journal`]'s jobs on a [`Store`]. It never blocks its arbiter, and it
//! empties its mailbox however slow the store is.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use actix::prelude::*;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::saved::{Entry, LetterId, Record};
use zonecast_protocol::{EntityId, Tick};

use crate::{Cut, Job, Journal, Store, StoreError};

/// Some of the world's feed, in order. [`Feed::Durable`] is ignored.
#[derive(Debug)]
pub struct Observe(pub Vec<Feed>);

impl Message for Observe {
    type Result = ();
}

/// What the actor has to say.
#[derive(Clone, Debug)]
pub enum Report {
    /// Everything up to the end of this tick is on disk.
    Durable(Tick),
    /// A record that the world asked for, as of the tick on which it asked.
    Loaded(Record),
    /// The world must stop. This is the last report.
    Failed(StoreError),
}

/// Saves what a world publishes, and reports how far the disk has got.
pub struct PersistenceActor {
    store: Arc<dyn Store>,
    report: Box<dyn Fn(Report) + Send>,
    journal: Journal,
    failed: bool,
}

impl PersistenceActor {
    /// An actor that is the only writer of `store` once started. `report` runs on its arbiter.
    pub fn new(store: Arc<dyn Store>, report: Box<dyn Fn(Report) + Send>) -> PersistenceActor {
        PersistenceActor { store, report, journal: Journal::default(), failed: false }
    }

    /// What a world calls with its feed. The actor is woken once a tick, and not for every zone.
    pub fn observer(actor: Addr<PersistenceActor>) -> impl Fn(Feed) + Send + Sync {
        let tick = Mutex::new(Vec::new());
        move |item| {
            let mut tick = tick.lock().expect("nothing panics while holding it");
            let is_last = matches!(item, Feed::End(_));
            tick.push(item);
            if is_last {
                actor.do_send(Observe(std::mem::take(&mut tick)));
            }
        }
    }

    fn start_job(&mut self, ctx: &mut Context<Self>) {
        let Some(Job { loads, commit }) = self.journal.start_job() else { return };
        self.after(load(self.store.clone(), loads), ctx, |actor, records, ctx| {
            actor.report_loaded(records);
            let Some(commit) = commit else { return actor.finish_job(ctx) };
            let (store, tick) = (actor.store.clone(), commit.meta.tick);
            actor.after(async move { store.commit(commit).await }, ctx, move |actor, (), ctx| {
                (actor.report)(Report::Durable(tick));
                actor.finish_job(ctx);
            });
        });
    }

    fn finish_job(&mut self, ctx: &mut Context<Self>) {
        self.journal.finish_job();
        self.start_job(ctx);
    }

    /// Runs `work` alongside the mailbox, and then `next` unless it failed.
    fn after<T>(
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
        records.into_iter().for_each(|record| (self.report)(Report::Loaded(record)));
    }

    fn fail(&mut self, error: StoreError) {
        (self.report)(Report::Failed(error));
        self.failed = true;
    }
}

impl Actor for PersistenceActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        let cut = self.store.cut();
        let reading = tokio::task::spawn_blocking(|| stored_letters(cut));
        ctx.wait(reading.into_actor(self).map(|letters, actor, _| {
            match letters.expect("a cut reports its failures as errors") {
                Ok(letters) => actor.journal = Journal::new(letters),
                Err(error) => actor.fail(error),
            }
        }));
    }
}

impl Handler<Observe> for PersistenceActor {
    type Result = ();

    fn handle(&mut self, Observe(feed): Observe, ctx: &mut Context<Self>) {
        if self.failed {
            return;
        }
        for item in feed {
            match self.journal.observe(item) {
                Ok(records) => self.report_loaded(records),
                Err(error) => return self.fail(error),
            }
        }
        self.start_job(ctx);
    }
}

async fn load(store: Arc<dyn Store>, ids: Vec<EntityId>) -> Result<Vec<Record>, StoreError> {
    let mut records = Vec::new();
    for id in ids {
        records.push(store.load(id).await?.ok_or(StoreError::NoRecord(id))?);
    }
    Ok(records)
}

fn stored_letters(cut: Cut) -> Result<BTreeSet<LetterId>, StoreError> {
    let mut letters = BTreeSet::new();
    for entry in cut {
        match entry? {
            Entry::Meta(_) => {}
            Entry::Letter(id, _) => letters.extend([id]),
            Entry::Entity(_) | Entry::Account(..) => break,
        }
    }
    Ok(letters)
}
