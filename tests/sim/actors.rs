//! The actors that ship and the single-threaded loop that the simulator uses are two drivers of one world.

use std::sync::{Arc, Mutex};

use actix::{Actor, Arbiter, System};
use tokio::sync::{mpsc, oneshot};
use zonecast::{Context, Entity, EntityId, IVec2, Outcome, State};
use zonecast_maths::controller::Intent;
use zonecast_protocol::account::TokenHash;
use zonecast_protocol::changes::{Batch, Change, Feed, Private, TickEnd, Timing};
use zonecast_protocol::link::{ClientView, Login, PlayerCommand, SessionMessage, VisibleSet};
use zonecast_protocol::pack::Named;
use zonecast_protocol::upstream::{Delivery, Input};
use zonecast_protocol::{GatewayId, Raw, SessionId, SessionKey, Tick};
use zonecast_world::actors::{Inbox, WorldActor};
use zonecast_world::{InlineWorld, MailInput, TickInput, WorldInput};

use crate::building::game::Wolf;
use crate::game::{Act, Dummy};
use crate::harness::{Setup, at, ms, open};

const TICKS: u64 = 50;
const PLAYERS: u64 = 6;
const NPCS: u64 = 200;

fn login(player: u64) -> SessionMessage {
    SessionMessage::Join(Box::new(Login {
        token: TokenHash([player as u8; 32]),
        is_new: true,
        name: Some(format!("player {player}")),
        character: None,
        id: None,
        is_repeat: false,
        address: None,
        stream: None,
    }))
}

/// What a player does on a tick: it logs in, then walks across a zone border while it shoots and sends
/// mail, and leaves.
fn message(player: u64, tick: u64) -> Option<SessionMessage> {
    let (npc, step) = (EntityId(1 + (player * 31 + tick) % NPCS), tick / 4);
    let command = |delivery, act: Act| {
        let (now, shown) = (Tick(tick).into(), VisibleSet::Within(50_000, Vec::new()));
        let view =
            ClientView { at: now, seen: Tick(tick - 2).into(), shown, drawn_elsewhere: Vec::new() };
        let (command, client_view) = (Named::of(&act).unwrap(), Box::new(view));
        SessionMessage::Command(PlayerCommand { delivery, command, client_view })
    };
    Some(match (tick, tick % 4) {
        (1, _) => login(player),
        (2 | 3 | 47.., _) => return None,
        (46, _) => SessionMessage::Leave,
        (_, 0) => {
            let act = if step == 1 { Act::Teleport(at(61, 63)) } else { Act::Give(npc, 1) };
            command(Delivery::Durable { seq: step, ack: step - 1 }, act)
        }
        (_, 1) => {
            let direction = IVec2::new(900, 100 * player as i32);
            let intent = Intent { direction, ..Intent::default() };
            SessionMessage::Input(Input { seq: step, tick: Tick(tick), intent, ability: None })
        }
        (_, 2) => command(Delivery::Volatile { reference: step as u32 }, Act::Strike(at(64, 64))),
        _ => return None,
    })
}

fn inputs(tick: u64) -> Vec<WorldInput> {
    let messages = (1..=PLAYERS).filter_map(|player| {
        let session = SessionKey { gateway: GatewayId(1), id: SessionId(player) };
        Some(WorldInput::Message(session, message(player, tick)?))
    });
    let mail = MailInput::Send(EntityId(tick), Raw::of(&Act::Note(tick.to_string())));
    // The actor adds `Overloaded` after a slow tick. With one on every tick, the machine's speed changes nothing.
    messages.chain([WorldInput::Mail(mail), WorldInput::Tick(TickInput::Overloaded)]).collect()
}

/// The zones' batches in a fixed order, and the ends of the ticks.
fn split(feed: Vec<Feed>) -> (Vec<Arc<Batch>>, Vec<Arc<TickEnd>>) {
    let (mut batches, mut ends) = (Vec::new(), Vec::new());
    for item in feed {
        match item {
            Feed::Zone(batch) => batches.push(batch),
            Feed::End(end) => ends.push(end),
            Feed::Durable(_) => {}
        }
    }
    batches.sort_by_key(|batch| (batch.tick, batch.zone));
    (batches, ends)
}

fn run_inline(setup: &Setup) -> Vec<Feed> {
    let mut world = InlineWorld::new(open(setup, &setup.disk).unwrap().1.world);
    (1..=TICKS).flat_map(|tick| world.tick(inputs(tick), Timing::default())).collect()
}

fn run_on_threads(setup: &Setup, threads: usize) -> Vec<Feed> {
    System::new().block_on(async {
        let ((sender, mut receiver), inbox) = (mpsc::unbounded_channel(), Inbox::default());
        let arbiters = (0..threads).map(|_| Arbiter::new().handle()).collect();
        let world = open(setup, &setup.disk).unwrap().1.world;
        let waiting = inbox.clone();
        let deliver = move |tick| inputs(tick).into_iter().for_each(|input| waiting.deliver(input));
        deliver(1);
        // The end of a tick is published before the next one begins, so each input meets its tick.
        let observer = move |feed: Feed| {
            if let Feed::End(end) = &feed {
                deliver(end.meta.tick.0 + 1);
            }
            _ = sender.send(feed);
        };
        let observers = Arc::new([Arc::new(observer) as _]);
        let _world =
            WorldActor::new(world, inbox, arbiters, observers, oneshot::channel().0).start();
        let mut feed = Vec::new();
        while !matches!(feed.last(), Some(Feed::End(end)) if end.meta.tick.0 == TICKS) {
            feed.push(receiver.recv().await.unwrap());
        }
        System::current().stop();
        feed
    })
}

#[test]
fn zones_on_three_threads_publish_exactly_what_the_plain_loop_does() {
    let mut setup = Setup::default();
    for n in 0..NPCS {
        let place = IVec2::new(62_000 + n as i32 % 20 * 200, 62_000 + n as i32 / 20 * 400);
        let spawn = Act::Spawn(place, Box::new(Act::Wander)).to(EntityId(NPCS - n));
        setup.map.place(Dummy::doing(Act::All(vec![Act::Wander, spawn.after(n * 5)])), place);
    }
    let (batches, ends) = split(run_inline(&setup));

    // The comparison would show little if the world had refused the players' inputs.
    let private = || batches.iter().flat_map(|batch| batch.private.iter().map(|it| &it.1));
    let replies = private().filter(|it| matches!(it, Private::Reply(_, Ok(_)))).count();
    let hits = private().filter(|it| matches!(it, Private::Answer(_, Ok(_)))).count();
    assert!(replies as u64 == 11 * PLAYERS && hits > 0, "{replies} replies and {hits} hits");
    let saves = batches.iter().flat_map(|batch| &batch.saves).filter_map(|it| it.1.as_ref());
    let mut characters = saves.filter(|record| record.character.is_some());
    assert!(characters.any(|it| it.position.x > 65_000), "no player crossed the border");

    let (actor_batches, actor_ends) = split(run_on_threads(&setup, 3));
    assert_eq!((actor_batches.len(), actor_ends.len()), (batches.len(), ends.len()));
    for (actual, expected) in actor_batches.iter().zip(&batches) {
        assert_eq!(actual, expected);
    }
    for (actual, expected) in actor_ends.iter().zip(&ends) {
        assert_eq!(
            (&actual.meta, &actual.private, &actual.envelopes, &actual.accounts),
            (&expected.meta, &expected.private, &expected.envelopes, &expected.accounts)
        );
    }
}

#[test]
fn twenty_wolves_on_one_player_move_alike_on_one_thread_and_on_two() {
    let hunting = |prey| {
        let mut setup = crate::building::setup(Setup::default());
        (0..20).for_each(|n| _ = setup.map.place(Wolf::hunting(prey), at(62 + n % 4, 62 + n / 4)));
        setup
    };
    let saves = |batches: &[Arc<Batch>]| {
        Vec::from_iter(batches.iter().flat_map(|it| &it.saves).filter_map(|it| it.1.clone()))
    };
    let trial = saves(&split(run_inline(&hunting(EntityId(0)))).0);
    let setup = hunting(trial.iter().find(|it| it.character.is_some()).unwrap().id);

    let [one, two] = [1, 2].map(|threads| split(run_on_threads(&setup, threads)).0);
    let moves = one
        .iter()
        .flat_map(|it| &it.changes)
        .filter(|it| matches!(it, Change::Moved(EntityId(..=21), _)));
    assert!(moves.count() > 200, "the wolves hardly moved");
    assert!(one == two && one == split(run_inline(&setup)).0);
}

static BLOCKER: Mutex<()> = Mutex::new(());

#[derive(State, Default)]
struct Hanger {}

impl Entity for Hanger {
    type Mail = Act;

    fn on_spawn(&mut self, ctx: &mut Context<Act>) -> Outcome {
        ctx.after(ms(100), Act::Gain(1));
        Ok(())
    }

    fn on_mail(&mut self, _: Act, _: &mut Context<Act>) -> Outcome {
        drop(BLOCKER.lock());
        Ok(())
    }
}

#[test]
fn the_watchdog_names_a_handler_that_hangs() {
    let kinds = || {
        let mut kinds = crate::game::kinds();
        kinds.add::<Hanger>();
        kinds
    };
    let mut setup = Setup { kinds, ..Setup::default() };
    setup.map.place(Dummy::doing(Act::Spin(0)), IVec2::ZERO).place(Hanger {}, IVec2::ZERO);
    let held = BLOCKER.lock();
    let hang = System::new().block_on(async {
        let (give_up, given_up) = oneshot::channel();
        let world = open(&setup, &setup.disk).unwrap().1.world;
        let world = WorldActor::new(
            world,
            Default::default(),
            vec![Arbiter::new().handle()],
            Arc::default(),
            oneshot::channel().0,
        );
        let _world = world.watched(Some(ms(2000)), |hang| _ = give_up.send(hang)).start();
        given_up.await.unwrap()
    });
    drop(held);
    assert_eq!(
        hang.to_string(),
        r#"`on_mail` of hanger 2, handling "gain", has not returned for 2s"#
    );
}
