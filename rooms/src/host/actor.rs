//! Runs the [`RoomScheduler`] as an actor on a thread of its own, so that a match never waits for a tick.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use actix::{
    Actor, Addr, Arbiter, ArbiterHandle, AsyncContext, Context, Handler, Message, SpawnHandle,
};
use zonecast_protocol::SessionKey;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::room::LobbyMessage;

use super::scheduler::RoomScheduler;
use crate::{LobbyConfig, LobbyInput, Output};

/// While this many inputs wait, what clients say is dropped. They are then offered their rooms
/// again, as after a lost connection.
const MAX_BACKLOG: usize = 100_000;

/// The rooms count as hung once [`RoomHost::is_running`] has been asked this often since they last
/// woke. Time is counted in polls, so a process that was suspended does not seem to have hung.
const MAX_POLLS: usize = 120;
/// With no wait at all, a referee with a long way to go would keep the mailbox from being read.
const MIN_WAIT: Duration = Duration::from_micros(100);

#[derive(Default)]
struct InputBacklog {
    inputs: AtomicUsize,
    polls: AtomicUsize,
    dropped: Mutex<BTreeSet<SessionKey>>,
}

impl InputBacklog {
    fn dropped(&self) -> MutexGuard<'_, BTreeSet<SessionKey>> {
        self.dropped.lock().expect("nothing panics while holding it")
    }
}

/// The way to reach a world's running rooms.
#[derive(Clone)]
pub struct RoomHost {
    arbiter: ArbiterHandle,
    actor: Addr<RoomsActor>,
    backlog: Arc<InputBacklog>,
}

impl RoomHost {
    /// Starts the rooms' thread. `deliver` is called on it, so it should only pass things on.
    pub fn start(
        config: LobbyConfig,
        deliver: impl FnMut(Vec<Output>) + Send + 'static,
    ) -> RoomHost {
        let (arbiter, backlog) = (Arbiter::new().handle(), Arc::<InputBacklog>::default());
        let actor = RoomsActor {
            scheduler: RoomScheduler::new(config),
            deliver: Box::new(deliver),
            backlog: backlog.clone(),
            started: Instant::now(),
            timer: None,
            is_wake_queued: false,
        };
        RoomHost { actor: Actor::start_in_arbiter(&arbiter, |_| actor), arbiter, backlog }
    }

    /// Passes on something from the world or a gateway. It never waits.
    pub fn send_input(&self, input: LobbyInput) {
        match &input {
            LobbyInput::Feed(Feed::Zone(_)) => return,
            LobbyInput::Feed(Feed::End(end))
                if end.envelopes.is_empty() && end.cluster_changes.is_none() =>
            {
                return;
            }
            LobbyInput::Message(session, LobbyMessage::FromClient(_))
                if self.backlog.inputs.load(Relaxed) >= MAX_BACKLOG =>
            {
                self.backlog.dropped().insert(*session);
                return;
            }
            _ => {}
        }
        self.backlog.inputs.fetch_add(1, Relaxed);
        self.actor.do_send(input);
    }

    /// Ends the rooms' thread, and every match with it.
    pub fn close(&self) {
        self.arbiter.stop();
    }

    /// Whether the rooms are still running, to be asked twice a second. Until they are closed, only a
    /// bug can stop them, such as rules that have not returned for a minute.
    pub fn is_running(&self) -> bool {
        let polls = self.backlog.polls.fetch_add(1, Relaxed);
        if polls == MAX_POLLS {
            tracing::error!(
                "a room's rules have not returned for a minute, and hold up every room"
            );
        }
        polls < MAX_POLLS && self.actor.connected()
    }
}

struct RoomsActor {
    scheduler: RoomScheduler,
    deliver: Box<dyn FnMut(Vec<Output>) + Send>,
    backlog: Arc<InputBacklog>,
    started: Instant,
    /// With when it fires.
    timer: Option<(Duration, SpawnHandle)>,
    is_wake_queued: bool,
}

impl RoomsActor {
    fn wake(&mut self, ctx: &mut Context<Self>) {
        self.backlog.polls.store(0, Relaxed);
        let (now, dropped) = (self.started.elapsed(), std::mem::take(&mut *self.backlog.dropped()));
        dropped.into_iter().for_each(|session| self.scheduler.lobby.send_status(session, now));
        let outputs = self.scheduler.wake(now);
        if !outputs.is_empty() {
            (self.deliver)(outputs);
        }
        self.set_timer(ctx);
    }

    fn set_timer(&mut self, ctx: &mut Context<Self>) {
        let due = self.scheduler.due();
        if self.timer.is_some_and(|(at, _)| at <= due) {
            return;
        }
        self.timer.take().map(|(_, timer)| ctx.cancel_future(timer));
        let wait = due.saturating_sub(self.started.elapsed()).max(MIN_WAIT);
        let timer = ctx.run_later(wait, |actor, ctx| {
            actor.timer = None;
            actor.wake(ctx);
        });
        self.timer = Some((due, timer));
    }
}

impl Actor for RoomsActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.wake(ctx);
    }
}

impl Message for LobbyInput {
    type Result = ();
}

impl Handler<LobbyInput> for RoomsActor {
    type Result = ();

    fn handle(&mut self, input: LobbyInput, ctx: &mut Context<Self>) {
        self.backlog.inputs.fetch_sub(1, Relaxed);
        self.scheduler.apply_input(input, self.started.elapsed());
        if !std::mem::replace(&mut self.is_wake_queued, true) {
            ctx.address().do_send(Wake);
        }
    }
}

/// It queues behind the inputs that are waiting, so a gateway is woken once for the answers to them all.
struct Wake;

impl Message for Wake {
    type Result = ();
}

impl Handler<Wake> for RoomsActor {
    type Result = ();

    fn handle(&mut self, _: Wake, ctx: &mut Context<Self>) {
        self.is_wake_queued = false;
        self.wake(ctx);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_thread_that_is_held_up_is_taken_for_failed_after_a_minute_of_polls() {
        actix::System::new().block_on(async {
            let (game, build, entropy) = (String::new(), String::new(), Box::new(|| [1; 4]));
            let room_host = RoomHost::start(
                LobbyConfig { game, build, epoch: 1, rooms: Vec::new(), entropy },
                drop,
            );
            let ((hang, hung), (_end, ended)) = (mpsc::channel(), mpsc::channel::<()>());
            room_host.arbiter.spawn_fn(move || _ = hang.send(()).map(|()| ended.recv()));
            hung.recv().unwrap();
            assert_eq!((0..1_000).take_while(|_| room_host.is_running()).count(), MAX_POLLS);
            room_host.close();
        });
    }
}
