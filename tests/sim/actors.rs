//! The actors and the plain loop are two drivers of one world.

use std::sync::{Arc, Mutex};

use actix::{Actor, Arbiter, System};
use tokio::sync::{mpsc, oneshot};
use zonecast::{Context, Entity, EntityId, IVec2, Outcome, State};
use zonecast_protocol::changes::{Batch, Feed, Timing};
use zonecast_world::InlineWorld;
use zonecast_world::actors::{ObserverId, WorldActor};

use crate::game::{Act, Dummy};
use crate::harness::{Setup, ms, open};

const TICKS: u64 = 30;

fn batches(feed: impl IntoIterator<Item = Feed>) -> Vec<Arc<Batch>> {
    let zones = feed
        .into_iter()
        .filter_map(|feed| if let Feed::Zone(batch) = feed { Some(batch) } else { None });
    let mut batches: Vec<_> = zones.collect();
    batches.sort_by_key(|batch| (batch.tick, batch.zone));
    batches
}

#[test]
fn zones_on_three_threads_publish_exactly_what_the_plain_loop_does() {
    let mut setup = Setup::default();
    for n in 0..200 {
        let place = IVec2::new(62_000 + n % 20 * 200, 62_000 + n / 20 * 400);
        let spawn = Act::Spawn(place, Box::new(Act::Wander)).to(EntityId(200 - n as u64));
        setup
            .map
            .place(Dummy::doing(Act::All(vec![Act::Wander, spawn.after(n as u64 * 5)])), place);
    }
    let mut inline = InlineWorld::new(open(&setup, &setup.disk).unwrap().1);
    let expected = batches((0..TICKS).flat_map(|_| inline.tick([], Timing::default())));

    let actual = System::new().block_on(async {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let arbiters = (0..3).map(|_| Arbiter::new().handle()).collect();
        let world = WorldActor::new(
            open(&setup, &setup.disk).unwrap().1,
            Default::default(),
            arbiters,
            oneshot::channel().0,
        );
        let _world =
            world.observed_by(ObserverId(0), Arc::new(move |feed| _ = sender.send(feed))).start();
        let mut feed = Vec::new();
        while !matches!(feed.last(), Some(Feed::End(end)) if end.meta.tick.0 == TICKS) {
            feed.push(receiver.recv().await.unwrap());
        }
        System::current().stop();
        batches(feed)
    });
    assert!(expected.len() > 100);
    assert!(actual == expected);
}

static TAR: Mutex<()> = Mutex::new(());

#[derive(State, Default)]
struct TarPit {}

impl Entity for TarPit {
    type Mail = Act;

    fn on_spawn(&mut self, ctx: &mut Context<Act>) -> Outcome {
        ctx.after(ms(100), Act::Gain(1));
        Ok(())
    }

    fn on_mail(&mut self, _: Act, _: &mut Context<Act>) -> Outcome {
        drop(TAR.lock());
        Ok(())
    }
}

#[test]
fn the_watchdog_names_a_handler_that_hangs() {
    let kinds = || {
        let mut kinds = crate::game::kinds();
        kinds.add::<TarPit>();
        kinds
    };
    let mut setup = Setup { kinds, ..Setup::default() };
    setup.map.place(Dummy::doing(Act::Spin(0)), IVec2::ZERO).place(TarPit {}, IVec2::ZERO);
    let held = TAR.lock();
    let hang = System::new().block_on(async {
        let (give_up, given_up) = oneshot::channel();
        let realm = open(&setup, &setup.disk).unwrap().1;
        let world = WorldActor::new(
            realm,
            Default::default(),
            vec![Arbiter::new().handle()],
            oneshot::channel().0,
        );
        let _world = world.watched(Some(ms(2000)), |hang| _ = give_up.send(hang)).start();
        given_up.await.unwrap()
    });
    drop(held);
    assert_eq!(
        hang.to_string(),
        r#"`on_mail` of tar_pit 2, handling "gain", has not returned for 2s"#
    );
}
