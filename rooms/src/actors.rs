//! The lobby and each room as actors, on a thread of their own, so that a match never waits for a tick.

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
use zonecast_protocol::{EntityId, Session};

use crate::lobby::{Lobby, Order, RoomId, WAKE_EVERY};
use crate::room::{Effect, Match, Report, Word};
use crate::{LobbyConfig, LobbyInput, Output};

/// While this many errands wait, what clients say is dropped. They are then offered their rooms
/// again, as after a lost connection.
const MAX_BACKLOG: usize = 100_000;

/// The rooms count as hung once [`RoomHost::is_running`] has been asked this often since the lobby last
/// woke. Time is counted in looks, so a process that was suspended does not seem to have hung.
const MAX_LOOKS: usize = 120;

#[derive(Default)]
struct Backlog {
    errands: AtomicUsize,
    looks: AtomicUsize,
    unheard: Mutex<BTreeSet<Session>>,
}

impl Backlog {
    fn unheard(&self) -> MutexGuard<'_, BTreeSet<Session>> {
        self.unheard.lock().expect("nothing panics while holding it")
    }
}

/// The way to reach a world's running rooms.
#[derive(Clone)]
pub struct RoomHost {
    arbiter: ArbiterHandle,
    lobby: Addr<LobbyActor>,
    backlog: Arc<Backlog>,
}

impl RoomHost {
    /// Starts the rooms' thread. `deliver` is called on it, so it should only pass things on.
    pub fn start(
        config: LobbyConfig,
        mut deliver: impl FnMut(Vec<Output>) + Send + 'static,
    ) -> RoomHost {
        let backlog = Arc::<Backlog>::default();
        let (own, arbiter) = (backlog.clone(), Arbiter::new().handle());
        let lobby = LobbyActor::start_in_arbiter(&arbiter, move |_| {
            let shared = Rc::new(Shared {
                started: Instant::now(),
                outputs: RefCell::default(),
                has_outputs: Notify::new(),
            });
            let courier = shared.clone();
            // It runs after every room that is ready has, so a gateway is woken once for them all.
            actix::spawn(async move {
                loop {
                    courier.has_outputs.notified().await;
                    deliver(courier.outputs.take());
                }
            });
            LobbyActor {
                lobby: Lobby::new(config),
                rooms: FxHashMap::default(),
                shared,
                backlog: own,
            }
        });
        RoomHost { arbiter, lobby, backlog }
    }

    /// Passes on something from the world or a gateway. It never waits.
    pub fn send_input(&self, lobby_input: LobbyInput) {
        match &lobby_input {
            LobbyInput::Feed(Feed::Zone(_)) => return,
            LobbyInput::Feed(Feed::End(end)) if end.envelopes.is_empty() => return,
            LobbyInput::Message(session, LobbyMessage::FromClient(_))
                if self.backlog.errands.load(Relaxed) >= MAX_BACKLOG =>
            {
                self.backlog.unheard().insert(*session);
                return;
            }
            _ => {}
        }
        self.backlog.errands.fetch_add(1, Relaxed);
        self.lobby.do_send(Heard(lobby_input));
    }

    /// Ends the rooms' thread, and every match with it.
    pub fn close(&self) {
        self.arbiter.stop();
    }

    /// Whether the rooms are still running, to be asked twice a second. Until they are closed, only a
    /// bug can stop them, such as rules that have not returned for a minute.
    pub fn is_running(&self) -> bool {
        let looks = self.backlog.looks.fetch_add(1, Relaxed);
        if looks == MAX_LOOKS {
            tracing::error!(
                "a room's rules have not returned for a minute, and hold up every room"
            );
        }
        looks < MAX_LOOKS && self.lobby.connected()
    }
}

struct Shared {
    started: Instant,
    outputs: RefCell<Vec<Output>>,
    has_outputs: Notify,
}

impl Shared {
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
    shared: Rc<Shared>,
    backlog: Arc<Backlog>,
}

impl LobbyActor {
    fn obey(&mut self, ctx: &mut Context<Self>) {
        for order in self.lobby.orders.drain(..) {
            match order {
                Order::Open(id, room) => {
                    let (lobby, shared) = (ctx.address(), self.shared.clone());
                    self.rooms
                        .insert(id, RoomActor { id, room, lobby, shared, alarm: None }.start());
                }
                Order::Tell(room, id, word) => {
                    self.rooms
                        .get(&room)
                        .into_iter()
                        .zip([word])
                        .for_each(|(room, word)| room.do_send(Told(id, word)));
                }
                Order::Forget(id) => _ = self.rooms.remove(&id),
                Order::Output(output) => self.shared.push(output),
            }
        }
    }

    fn wake(&mut self, ctx: &mut Context<Self>) {
        self.backlog.looks.store(0, Relaxed);
        let (now, unheard) =
            (self.shared.started.elapsed(), std::mem::take(&mut *self.backlog.unheard()));
        unheard.into_iter().for_each(|session| self.lobby.remind(session, now));
        self.lobby.wake(now);
        self.obey(ctx);
        ctx.run_later(WAKE_EVERY, Self::wake);
    }
}

impl Actor for LobbyActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.wake(ctx);
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct Heard(LobbyInput);

impl Handler<Heard> for LobbyActor {
    type Result = ();

    fn handle(&mut self, Heard(lobby_input): Heard, ctx: &mut Context<Self>) {
        self.backlog.errands.fetch_sub(1, Relaxed);
        self.lobby.apply_input(lobby_input, self.shared.started.elapsed());
        self.obey(ctx);
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct Reported(RoomId, Report);

impl Handler<Reported> for LobbyActor {
    type Result = ();

    fn handle(&mut self, Reported(room, report): Reported, ctx: &mut Context<Self>) {
        self.lobby.report(room, report, self.shared.started.elapsed());
        self.obey(ctx);
    }
}

struct RoomActor {
    id: RoomId,
    room: Box<Match>,
    lobby: Addr<LobbyActor>,
    shared: Rc<Shared>,
    alarm: Option<(Duration, SpawnHandle)>,
}

impl RoomActor {
    fn run(&mut self, word: Option<(EntityId, Word)>, ctx: &mut Context<Self>) {
        self.room.run(word, self.shared.started.elapsed());
        for effect in self.room.effects() {
            match effect {
                Effect::Send(_, session, message) => {
                    self.shared.push(Output::Send(session, message))
                }
                Effect::Report(report) => self.lobby.do_send(Reported(self.id, report)),
            }
        }
        let Some(due) = self.room.due() else { return ctx.stop() };
        if self.alarm.is_some_and(|(at, _)| at <= due) {
            return;
        }
        self.alarm.take().map(|(_, alarm)| ctx.cancel_future(alarm));
        // With no wait at all, a referee with a long way to go would never give way to other rooms.
        let wait =
            due.saturating_sub(self.shared.started.elapsed()).max(Duration::from_micros(100));
        let alarm = ctx.run_later(wait, |actor, ctx| {
            actor.alarm = None;
            actor.run(None, ctx);
        });
        self.alarm = Some((due, alarm));
    }
}

impl Actor for RoomActor {
    type Context = Context<Self>;
}

#[derive(Message)]
#[rtype(result = "()")]
struct Told(EntityId, Word);

impl Handler<Told> for RoomActor {
    type Result = ();

    fn handle(&mut self, Told(id, word): Told, ctx: &mut Context<Self>) {
        self.run(Some((id, word)), ctx);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_thread_that_is_held_up_is_taken_for_failed_after_a_minute_of_looks() {
        actix::System::new().block_on(async {
            let (game, build, entropy) = (String::new(), String::new(), Box::new(|| [1; 4]));
            let room_host = RoomHost::start(
                LobbyConfig { game, build, epoch: 1, rooms: Vec::new(), entropy },
                drop,
            );
            let ((hang, hung), (_end, ended)) = (mpsc::channel(), mpsc::channel::<()>());
            room_host.arbiter.spawn_fn(move || _ = hang.send(()).map(|()| ended.recv()));
            hung.recv().unwrap();
            assert_eq!((0..1_000).take_while(|_| room_host.is_running()).count(), MAX_LOOKS);
            room_host.close();
        });
    }
}
