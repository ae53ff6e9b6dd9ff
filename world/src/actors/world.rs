//! The world's actor. It keeps time, gathers what enters the world, and has all zones tick together.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use actix::{
    Actor, ActorContext, ActorFutureExt, Addr, ArbiterHandle, AsyncContext, Context, Handler,
    Message, WrapFuture,
};
use futures_util::future::try_join_all;
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::recorded::RecordedTick;
use zonecast_protocol::saved::Record;
use zonecast_protocol::{EntityId, Tick, ZoneKey};

use super::inbox::Inbox;
use super::tick_clock::{SharedMember, TickClock};
use super::watchdog::{Hang, Watchdog, start_watching};
use super::zone::{Find, Observer, ZoneActor};
use crate::handler::WorldView;
use crate::input::{TickInput, WorldInput};
use crate::world::World;
use crate::zone::{TickRequest, ZoneReport};

/// A tick that takes more of its time than this leaves too little for catching up.
const SLOW: f32 = 0.8;

/// Runs a world in real time.
pub struct WorldActor {
    world: World,
    arbiters: Vec<ArbiterHandle>,
    /// One for each arbiter.
    watchdogs: Vec<Arc<Watchdog>>,
    recorder: Option<Box<dyn FnMut(RecordedTick) -> bool>>,
    /// Each with the index of its arbiter. Cloning an address itself would allocate twice.
    zones: FxHashMap<ZoneKey, (usize, Arc<Addr<ZoneActor>>)>,
    observers: Arc<[Observer]>,
    before_tick: Box<dyn Fn()>,
    inbox: Inbox,
    /// As the world was last told it.
    unix_time: u64,
    zones_started: usize,
    clock: TickClock,
    /// The id limit on disk, then the higher ones on their way there.
    id_limits: VecDeque<(Tick, u64)>,
    /// Those who wait for a tick to be on disk.
    awaiting: Vec<(Tick, oneshot::Sender<()>)>,
    is_ticking: bool,
    /// What the world has yet to be told is on disk. It waits for the zones to be at rest.
    durable: Option<Tick>,
    /// What is to be looked up once the zones are at rest.
    inspections: Vec<(EntityId, oneshot::Sender<Option<Record>>)>,

    done: Option<oneshot::Sender<()>>,
}

impl WorldActor {
    /// A world whose [`World::meta`] is on disk, with its zones spread over `arbiters`.
    ///
    /// `done` is sent on [`WorldCommand::Stop`], and dropped if the world fails.
    pub fn new(
        world: World,
        inbox: Inbox,
        arbiters: Vec<ArbiterHandle>,
        observers: Arc<[Observer]>,
        done: oneshot::Sender<()>,
    ) -> WorldActor {
        WorldActor {
            id_limits: [(world.meta().tick, world.meta().id_limit)].into(),
            clock: TickClock::alone(world.rules().rate),
            world,
            watchdogs: arbiters.iter().map(|_| Arc::default()).collect(),
            arbiters,
            recorder: None,
            zones: FxHashMap::default(),
            observers,
            before_tick: Box::new(|| {}),
            inbox,
            unix_time: 0,
            zones_started: 0,
            awaiting: Vec::new(),
            is_ticking: false,
            durable: None,
            inspections: Vec::new(),

            done: Some(done),
        }
    }

    /// Keeps a world that has [joined](World::join_cluster) a cluster in step with it.
    #[must_use]
    pub fn paced_by(mut self, member: SharedMember) -> WorldActor {
        self.clock = TickClock::Shared(member);
        self
    }

    /// Calls `hook` just before each tick takes what is in the inbox.
    #[must_use]
    pub fn before_each_tick(mut self, hook: impl Fn() + 'static) -> WorldActor {
        self.before_tick = Box::new(hook);
        self
    }

    /// Gives `recorder` a recording of every tick. The first has a keyframe, and so does the next whenever
    /// `recorder` returns true. It is called on the world's thread, so it should only pass them on.
    #[must_use]
    pub fn recorded_by(
        mut self,
        recorder: impl FnMut(RecordedTick) -> bool + 'static,
    ) -> WorldActor {
        self.world.record(true);
        self.recorder = Some(Box::new(recorder));
        self
    }

    /// Logs any handler that runs for a second, and calls `give_up` for one that runs for `limit`.
    #[must_use]
    pub fn watched(
        self,
        limit: Option<Duration>,
        give_up: impl FnOnce(Hang) + Send + 'static,
    ) -> WorldActor {
        start_watching(&self.watchdogs, limit, give_up);
        self
    }

    fn await_tick(&mut self, ctx: &mut Context<Self>) {
        ctx.run_later(self.clock.wait(self.world.meta().tick), Self::begin_tick);
    }

    fn begin_tick(&mut self, ctx: &mut Context<Self>) {
        let began = Instant::now();
        if !self.world.has_ids_below(self.id_limits[0].1) {
            tracing::warn!("the world waits for the disk to reserve more ids");
            ctx.run_later(Duration::from_secs(1), Self::begin_tick);
            return;
        }
        let Some(first) = self.clock.begin(self.world.meta().tick) else {
            ctx.run_later(self.world.rules().rate.period(), Self::begin_tick);
            return;
        };
        (self.before_tick)();
        let (now, mut inputs) = (unix_time(), self.inbox.take());
        inputs.splice(..0, first);
        if std::mem::replace(&mut self.unix_time, now) != now {
            inputs.push(WorldInput::Tick(TickInput::Clock(now)));
        }

        self.durable.take().into_iter().for_each(|tick| self.world.on_durable(tick));
        let requests = self.world.begin_tick(inputs);
        self.is_ticking = true;

        let mut shares: Vec<_> = self.arbiters.iter().map(|_| Vec::new()).collect();
        let mut threads = Vec::with_capacity(requests.len());
        for request in requests {
            let (thread, zone) = self.zone(request.zone);
            threads.push(*thread);
            shares[*thread].push((zone.clone(), request));
        }
        let shares = self.arbiters.iter().zip(shares);
        let replies = try_join_all(shares.map(|(arbiter, share)| run_in_turn(arbiter, share)));
        ctx.spawn(replies.into_actor(self).map(move |replies, world, ctx| {
            // Ending the tick would save a commit with a zone missing.
            let Ok(replies) = replies else { return ctx.stop() };
            let mut replies = Vec::from_iter(replies.into_iter().map(Vec::into_iter));
            let next = |thread: usize| replies[thread].next().expect("each request has a report");
            world.end_tick(threads.into_iter().map(next).collect(), began, ctx);
        }));
    }

    fn zone(&mut self, key: ZoneKey) -> &(usize, Arc<Addr<ZoneActor>>) {
        self.zones.entry(key).or_insert_with(|| {
            self.zones_started += 1;
            let thread = self.zones_started % self.arbiters.len();
            let (observers, watchdog) = (self.observers.clone(), self.watchdogs[thread].clone());
            let start = |_: &mut _| ZoneActor::new(observers, watchdog);
            (thread, ZoneActor::start_in_arbiter(&self.arbiters[thread], start).into())
        })
    }

    fn end_tick(&mut self, reports: Vec<ZoneReport>, began: Instant, ctx: &mut Context<Self>) {
        // Or every copy of a private map would leave its actors behind.
        for report in reports.iter().filter(|report| report.due.is_none()) {
            self.zones.remove(&report.zone);
        }
        let timing = self.clock.end(self.world.meta().tick);
        let ending = Instant::now();
        let end = Arc::new(self.world.end_tick(reports, timing));
        let (late_us, took_us) =
            ((timing.late + ending.elapsed()).as_micros(), began.elapsed().as_micros());
        tracing::trace!(target: "tick", tick = end.meta.tick.0, took_us, late_us);
        if end.checkpoint {
            self.id_limits.push_back((end.meta.tick, end.meta.id_limit));
        }
        self.publish(&Feed::End(end));
        if let (Some(recorder), Some(recorded)) =
            (&mut self.recorder, self.world.take_recorded_tick())
        {
            self.world.record(recorder(recorded));
        }
        if began.elapsed() > self.world.rules().rate.period().mul_f32(SLOW) {
            self.inbox.deliver(WorldInput::Tick(TickInput::Overloaded));
        }
        self.is_ticking = false;
        self.inspect();
        if !self.world.has_stopped() {
            self.await_tick(ctx);
        }
    }

    fn on_durable(&mut self, tick: Tick) {
        while self.id_limits.get(1).is_some_and(|&(commit, _)| commit <= tick) {
            self.id_limits.pop_front();
        }
        tracing::trace!(target: "tick", commit_ticks = self.world.meta().tick.since(tick));
        self.publish(&Feed::Durable(tick));
        self.durable = Some(tick);
        self.awaiting
            .extract_if(.., |(commit, _)| *commit <= tick)
            .for_each(|(_, it)| _ = it.send(()));
    }

    fn inspect(&mut self) {
        for (id, answer) in self.inspections.drain(..) {
            let (rules, now) = (self.world.rules().clone(), self.world.meta().tick);
            match self.world.locate(id) {
                Some((zone, None)) => {
                    let found =
                        self.zones.get(&zone).map(|it| it.1.send(Find(id, rules, zone.space, now)));
                    actix::spawn(async move { answer.send(found?.await.ok()?).ok() });
                }
                found => _ = answer.send(found.and_then(|(_, record)| record)),
            }
        }
    }

    fn publish(&self, feed: &Feed) {
        self.observers.iter().for_each(|observer| observer(feed.clone()));
    }
}

/// Has an arbiter run its zones one after another, so that its other actors get their turns in between.
fn run_in_turn(
    arbiter: &ArbiterHandle,
    share: Vec<(Arc<Addr<ZoneActor>>, TickRequest)>,
) -> oneshot::Receiver<Vec<ZoneReport>> {
    let (done, reply) = oneshot::channel();
    let Some((_, first)) = share.first() else {
        _ = done.send(Vec::new());
        return reply;
    };
    // Each handler counts a reference to the view, and threads would fight over one count.
    let view = Arc::new(WorldView::clone(&first.view));
    arbiter.spawn(async move {
        let mut reports = Vec::with_capacity(share.len());
        for (zone, mut request) in share {
            request.view = view.clone();
            let Ok(report) = zone.send(request).await else { return };
            reports.push(report);
        }
        // While a view lasts, history can be written only by copying it.
        drop(view);
        _ = done.send(reports);
    });
    reply
}

#[expect(
    clippy::disallowed_methods,
    reason = "it enters the world as a recorded input, and times nothing"
)]
fn unix_time() -> u64 {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Actor for WorldActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.await_tick(ctx);
    }
}

/// What a [`WorldActor`] can be asked to do.
pub enum WorldCommand {
    /// The store has everything up to the end of this tick.
    Durable(Tick),
    /// Gives the world something for its next tick, and says when that is on disk.
    Submit(WorldInput, oneshot::Sender<()>),
    /// Reads the world, on its thread. It should be quick.
    Query(Box<dyn FnOnce(&World) + Send>),
    /// Asks for an entity that is in the world, with its unsaved fields too.
    Inspect(EntityId, oneshot::Sender<Option<Record>>),
    /// Stops, once the last tick is on disk.
    Stop,
    /// Stops at once, and drops whatever is not saved.
    Halt,
}

impl Message for WorldCommand {
    type Result = ();
}

impl Handler<WorldCommand> for WorldActor {
    type Result = ();

    fn handle(&mut self, command: WorldCommand, ctx: &mut Context<Self>) {
        match command {
            WorldCommand::Durable(tick) => self.on_durable(tick),
            WorldCommand::Submit(input, saved) => {
                self.inbox.deliver(input);
                self.inbox.deliver(WorldInput::Tick(TickInput::Commit));
                self.awaiting.push((self.world.meta().tick + 1, saved));
            }
            WorldCommand::Query(read) => read(&self.world),
            WorldCommand::Inspect(id, answer) => {
                self.inspections.push((id, answer));
                if !self.is_ticking {
                    self.inspect();
                }
            }
            WorldCommand::Stop => {
                self.done.take().map(|done| done.send(()));
                ctx.stop();
            }
            WorldCommand::Halt => ctx.stop(),
        }
    }
}
