//! The costs of the parts of a tick, without sockets or threads:
//! `cargo bench -p zonecast-bench --features parts`.

mod scene;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};
use zonecast::{EntityId, IVec3, Tick};
use zonecast_bench::population::{PopulationKind, entries};
use zonecast_persistence::{Commit, SledStore, Store};
use zonecast_protocol::downstream::ClientFrame;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::MotionRecord;
use zonecast_protocol::saved::{SavedEntry, TransformDelta};

use self::scene::{Scene, TickTimes};

/// Times one part of each of a scene's ticks, for each of `count` things that it is done for.
fn time_part(
    c: &mut Criterion,
    name: [&str; 2],
    count: u64,
    mut scene: Scene,
    part: fn(TickTimes) -> Duration,
) {
    c.benchmark_group(name[0]).throughput(Throughput::Elements(count)).bench_function(
        name[1],
        |b| {
            b.iter_custom(|ticks| (0..ticks).map(|_| part(scene.tick())).sum());
        },
    );
}

fn encoding(c: &mut Criterion) {
    let (position, velocity) = (IVec3::new(31_000, 42_000, 0), IVec3::new(200, -150, 0));
    let motion = Motion { tick: Tick(9), position, velocity, facing: 230, snap: false };
    let pack = || MotionRecord::new(0, false, black_box(&motion), Tick(9), 16).pack(Tick(9), 16);
    let (packed, mut lane, mut message) = (pack(), Vec::new(), Vec::new());
    c.benchmark_group("encoding")
        .bench_function("a record, once", |b| b.iter(pack))
        .bench_function("a frame of 100 shared records", |b| {
            b.iter(|| {
                lane.clear();
                message.clear();
                (1..=100).for_each(|handle| black_box(&packed).write(handle, false, &mut lane));
                ClientFrame { advance: 1, motion: &lane, ..ClientFrame::default() }
                    .put(&mut message);
                black_box(&message).len()
            });
        });
}

fn commit(c: &mut Criterion) {
    const COUNT: u64 = 5_000;
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("the disk has room");
    let (store, system) = (SledStore::open(dir.path()).expect("it is new"), actix::System::new());
    let mut world = entries(PopulationKind::Hares, COUNT, 500);
    let Some(SavedEntry::Meta(meta)) = world.next() else {
        unreachable!("a world starts with its meta")
    };
    let records =
        world.filter_map(|it| if let SavedEntry::Entity(it) = it { Some(it) } else { None });
    let mut records: Vec<_> = records.collect();
    let mut group = c.benchmark_group("commit");
    for (name, is_whole) in [("5,000 records", true), ("5,000 drifts", false)] {
        let mut once = || {
            let mut commit = Commit::new(meta.clone());
            for record in &mut records {
                record.position.x += 1;
                let (EntityId(id), timers) = (record.id, record.timers.clone().into());
                let delta = TransformDelta {
                    position: record.position,
                    facing: 0,
                    direction: record.direction,
                    timers,
                };
                match is_whole {
                    true => _ = commit.entities.insert(EntityId(id), Some(record.clone())),
                    false => commit.deltas.push((EntityId(id), delta)),
                }
            }
            let began = Instant::now();
            system.block_on(store.commit(commit)).expect("the disk works");
            began.elapsed()
        };
        group.throughput(Throughput::Elements(COUNT)).bench_function(name, |b| {
            b.iter_custom(|commits| (0..commits).map(|_| once()).sum());
        });
    }
}

fn main() {
    let criterion = Criterion::default().sample_size(20).measurement_time(Duration::from_secs(3));
    let c = &mut criterion.warm_up_time(Duration::from_secs(1)).configure_from_args();
    time_part(c, ["tick", "10,000 NPCs"], 10_000, Scene::new(632, 0, 10_000), |it| it.world);
    time_part(c, ["view", "field 2000"], 2_000, Scene::new(538, 2_000, 0), |it| it.views);
    time_part(c, ["view", "crowd 1000"], 1_000, Scene::new(60, 1_000, 0), |it| it.views);
    let duel = Scene::new(321, 750, 0).firing();
    time_part(c, ["rewind", "750 shots in field 750"], 750, duel, |it| it.commands + it.world);
    encoding(c);
    commit(c);
    c.final_summary();
}
