//! Runs the lobby and each room as actors, on a thread of their own, so that a match never waits for a tick.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use actix::{
    Actor, ActorContext, Addr, Arbiter, ArbiterHandle, AsyncContext, Context, Handler, Message,
    SpawnHandle,
};
use rustc_hash::FxHashMap;
use tokio::sync::Notify;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::room::LobbyMessage;
use zonecast_protocol::{EntityId, SessionKey};

use crate::lobby::{Lobby, LobbyEffect, RoomId, WAKE_EVERY};
use crate::room::{HostedMatch, RoomEffect, RoomInput, RoomReport};
use crate::{LobbyConfig, LobbyInput, Output};

/// While this many inputs wait, what clients say is dropped. They are then offered their rooms
/// again, as after a lost connection.
const MAX_BACKLOG: usize = 100_000;

/// The rooms count as hung once [`RoomHost::is_running`] has been asked this often since the lobby last
/// woke. Time is counted in polls, so a process that was suspended does not seem to have hung.
const MAX_POLLS: usize = 120;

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
    lobby: Addr<LobbyActor>,
    backlog: Arc<InputBacklog>,
}

impl RoomHost {
    /// Starts the rooms' thread. `deliver` is called on it, so it should only pass things on.
    pub fn start(
        config: LobbyConfig,
        mut deliver: impl FnMut(Vec<Output>) + Send + 'static,
    ) -> RoomHost {
        let backlog = Arc::<InputBacklog>::default();
        let (own, arbiter) = (backlog.clone(), Arbiter::new().handle());
        let lobby = LobbyActor::start_in_arbiter(&arbiter, move |_| {
            let (started, (outputs, has_outputs)) = (Instant::now(), Default::default());
            let thread = Rc::new(RoomThread { started, outputs, has_outputs });
            let outbox = thread.clone();
            // It runs after every room that is ready has, so a gateway is woken once for them all.
            actix::spawn(async move {
                loop {
                    outbox.has_outputs.notified().await;
                    deliver(outbox.outputs.take());
                }
            });
            let (lobby, rooms) = (Lobby::new(config), FxHashMap::default());
            LobbyActor { lobby, rooms, thread, backlog: own }
        });
        RoomHost { arbiter, lobby, backlog }
    }

    /// Passes on something from the world or a gateway. It never waits.
    pub fn send_input(&self, input: LobbyInput) {
        match &input {
            LobbyInput::Feed(Feed::Zone(_)) => return,
            LobbyInput::Feed(Feed::End(end)) if end.envelopes.is_empty() => return,
            LobbyInput::Message(session, LobbyMessage::FromClient(_))
                if self.backlog.inputs.load(Relaxed) >= MAX_BACKLOG =>
            {
                self.backlog.dropped().insert(*session);
                return;
            }
            _ => {}
        }
        self.backlog.inputs.fetch_add(1, Relaxed);
        self.lobby.do_send(ToLobby::Input(input));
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
        polls < MAX_POLLS && self.lobby.connected()
    }
}

/// What the lobby's actor and the rooms' actors share.
struct RoomThread {
    started: Instant,
    outputs: RefCell<Vec<Output>>,
    has_outputs: Notify,
}

impl RoomThread {
    fn push(&self, output: Output) {
        let mut outputs = self.outputs.borrow_mut();
        if outputs.is_empty() {
            self.has_outputs.notify_one();
        }
        outputs.push(output);
    }
}

struct LobbyActor {
    lobby: Lobby,
    rooms: FxHashMap<RoomId, Addr<RoomActor>>,
    thread: Rc<RoomThread>,
    backlog: Arc<InputBacklog>,
}

impl LobbyActor {
    fn apply_effects(&mut self, ctx: &mut Context<Self>) {
        for effect in self.lobby.effects.drain(..) {
            match effect {
                LobbyEffect::Open(id, room) => {
                    let (lobby, thread) = (ctx.address(), self.thread.clone());
                    let actor = RoomActor { id, room, lobby, thread, timer: None };
                    self.rooms.insert(id, actor.start());
                }
                LobbyEffect::Send(room, id, input) => {
                    if let Some(room) = self.rooms.get(&room) {
                        room.do_send(ToMatch(id, input));
                    }
                }
                LobbyEffect::Forget(id) => _ = self.rooms.remove(&id),
                LobbyEffect::Output(output) => self.thread.push(output),
            }
        }
    }

    fn wake(&mut self, ctx: &mut Context<Self>) {
        self.backlog.polls.store(0, Relaxed);
        let (now, dropped) =
            (self.thread.started.elapsed(), std::mem::take(&mut *self.backlog.dropped()));
        dropped.into_iter().for_each(|session| self.lobby.send_status(session, now));
        self.lobby.wake(now);
        self.apply_effects(ctx);
        ctx.run_later(WAKE_EVERY, Self::wake);
    }
}

impl Actor for LobbyActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.wake(ctx);
    }
}

enum ToLobby {
    Input(LobbyInput),
    Report(RoomId, RoomReport),
}

impl Message for ToLobby {
    type Result = ();
}

impl Handler<ToLobby> for LobbyActor {
    type Result = ();

    fn handle(&mut self, message: ToLobby, ctx: &mut Context<Self>) {
        let now = self.thread.started.elapsed();
        match message {
            ToLobby::Input(input) => {
                self.backlog.inputs.fetch_sub(1, Relaxed);
                self.lobby.apply_input(input, now);
            }
            ToLobby::Report(room, report) => self.lobby.report(room, report, now),
        }
        self.apply_effects(ctx);
    }
}

struct RoomActor {
    id: RoomId,
    room: Box<HostedMatch>,
    lobby: Addr<LobbyActor>,
    thread: Rc<RoomThread>,
    timer: Option<(Duration, SpawnHandle)>,
}

impl RoomActor {
    fn run(&mut self, input: Option<(EntityId, RoomInput)>, ctx: &mut Context<Self>) {
        self.room.run(input, self.thread.started.elapsed());
        for effect in self.room.effects() {
            match effect {
                RoomEffect::Send(_, session, message) => {
                    self.thread.push(Output::Send(session, message))
                }
                RoomEffect::Report(report) => self.lobby.do_send(ToLobby::Report(self.id, report)),
            }
        }
        let Some(due) = self.room.due() else { return ctx.stop() };
        if self.timer.is_some_and(|(at, _)| at <= due) {
            return;
        }
        self.timer.take().map(|(_, timer)| ctx.cancel_future(timer));
        // With no wait at all, a referee with a long way to go would never yield to other rooms.
        let wait =
            due.saturating_sub(self.thread.started.elapsed()).max(Duration::from_micros(100));
        let timer = ctx.run_later(wait, |actor, ctx| {
            actor.timer = None;
            actor.run(None, ctx);
        });
        self.timer = Some((due, timer));
    }
}

impl Actor for RoomActor {
    type Context = Context<Self>;
}

struct ToMatch(EntityId, RoomInput);

impl Message for ToMatch {
    type Result = ();
}

impl Handler<ToMatch> for RoomActor {
    type Result = ();

    fn handle(&mut self, ToMatch(id, input): ToMatch, ctx: &mut Context<Self>) {
        self.run(Some((id, input)), ctx);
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
