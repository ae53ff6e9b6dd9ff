//! A recording runs again to the same facts, and a game that is not deterministic is found out.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use zonecast::{Context, Entity, EntityId, IVec2, Outcome, State, Tick};
use zonecast_protocol::recorded::Fact;
use zonecast_world::Kinds;
use zonecast_world::recording::{Replay, ReplayError};

use crate::game::{Act, Dummy, kinds};
use crate::harness::{Setup, Sim, at, ms, seconds};

#[test]
fn rewound_shots_replay_the_same_from_a_keyframe_at_any_tick() {
    let mut setup = Setup { keyframe_ticks: Some(1), ..Setup::lagging(300, 40) };
    for n in 0..30 {
        setup.map.place(Dummy::doing(Act::Wander), at(60 + n % 6, 60 + n / 6));
    }
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(58, 63));
    for _ in 0..60 {
        let target = sim.shown(ada).into_iter().nth(sim.random.range(0..=20) as usize).unwrap();
        let aim = sim.drawn(ada, target).unwrap();
        sim[ada].send(&Act::Strike(aim));
        sim[ada].send(&Act::Throw(aim));
        sim.run(ms(100));
    }
    let frames = sim.recordings.files.iter().flat_map(|(_, _, frames)| frames);
    let facts = frames.flat_map(|frame| &frame.facts);
    assert!(facts.filter(|(_, fact)| matches!(fact, Fact::Sent(..))).count() > 60);
    assert_eq!(sim.recordings.verify("test", &kinds()).unwrap() as u64, sim.truth.ticks_run);
}

static OUTSIDE: AtomicU32 = AtomicU32::new(0);

/// On tick 25 it reads something from outside the world, and either shows it or hides it in a timer.
#[derive(State, Default)]
struct Cheat {
    hides: bool,
    read: u32,
}

impl Entity for Cheat {
    type Mail = ();

    fn on_spawn(&mut self, ctx: &mut Context<()>) -> Outcome {
        ctx.after(ms(1200), ());
        Ok(())
    }

    fn on_mail(&mut self, (): (), ctx: &mut Context<()>) -> Outcome {
        let read = OUTSIDE.fetch_add(1, Ordering::Relaxed) + 100;
        match self.hides {
            true => ctx.after(Duration::from_secs(read.into()), ()),
            false => self.read = read,
        }
        Ok(())
    }
}

fn with_a_cheat() -> Kinds {
    let mut kinds = kinds();
    kinds.add::<Cheat>();
    kinds
}

#[test]
fn the_first_tick_and_entity_that_differ_are_named() {
    // What shows in no field, mail or motion is found at the next checksum.
    for (hides, tick) in [(false, 25), (true, 40)] {
        let mut setup =
            Setup { kinds: with_a_cheat, keyframe_ticks: Some(500), ..Setup::default() };
        for n in 0..9 {
            match n {
                4 => setup.map.place(Cheat { hides, read: 0 }, IVec2::ZERO),
                _ => setup.map.place(Dummy::doing(Act::Wander), at(n * 20, 5)),
            };
        }
        let mut sim = Sim::new(setup);
        sim.run(seconds(4));
        let difference = sim.recordings.verify("test", &with_a_cheat()).unwrap_err().1;
        assert_eq!((difference.tick, difference.id), (Tick(tick), EntityId(5)));

        let (header, keyframe, _) = &sim.recordings.files[0];
        let other_game = Replay::new("test", kinds(), header, keyframe);
        assert!(matches!(other_game, Err(ReplayError::OtherVersion)));
    }
}

#[test]
fn keyframes_change_nothing_in_a_world_whose_zones_sleep_and_wake() {
    let run = |keyframe_ticks| {
        let mut setup = Setup { keyframe_ticks: Some(keyframe_ticks), ..Setup::default() };
        for n in 0..16 {
            let (place, pause) = (at(n % 4 * 64 + 63, n / 4 * 64 + 5), 300 * n as u64);
            let spawn = Act::Spawn(place, Box::new(Act::Push(IVec2::X, 2_000).after(pause)));
            setup.map.place(Dummy::doing(spawn.after(pause % 900)), place);
        }
        let mut sim = Sim::new(setup);
        sim.run(seconds(9));
        sim.recordings.verify("test", &kinds()).unwrap();
        let moved =
            sim.disk.entities.values().filter(|record| record.position.x % 64_000 != 63_000);
        assert_eq!((sim.disk.entities.len(), moved.count()), (32, 16));
        let frames = sim.recordings.files.iter().flat_map(|(_, _, frames)| frames.clone());
        frames.collect::<Vec<_>>()
    };
    assert!(run(1) == run(1_000) && run(7) == run(1_000));
}
