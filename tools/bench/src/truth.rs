//! Every body's exact motion, and the world's clock, read from the world's link.

use std::collections::BTreeMap;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use zonecast::__private::follow_world;
use zonecast_protocol::changes::Change;
use zonecast_protocol::link::{ToGateway, WorldUpdate};
use zonecast_protocol::motion::Track;
use zonecast_protocol::{EntityId, Moment, Tick, TickRate};

/// How many ticks of motion to keep: more than any stall that is measured.
const MEMORY: u64 = 400;

pub struct Truth {
    pub bodies: BTreeMap<EntityId, Track>,
    /// The last tick that ended.
    pub tick: Tick,
    rate: TickRate,
    started: Instant,
    /// When tick 0 would have been, in milliseconds after `started`, had the world never slipped.
    origin_ms: f64,
    slipped_ms: f64,
}

impl Truth {
    /// How far `time` is behind the world's clock at this instant, in milliseconds.
    pub fn lag_ms(&self, time: Moment) -> f64 {
        let now = self.started.elapsed().as_secs_f64() * 1000.0 - self.origin_ms - self.slipped_ms;
        now - time.0 as f64 * 1000.0 / f64::from(self.rate.per_second()) / Moment::PER_TICK as f64
    }

    fn apply_update(&mut self, update: WorldUpdate<'_>) {
        match update {
            WorldUpdate::Zone { tick, changes, .. } => {
                changes.iter().for_each(|change| match *change {
                    Change::Present { id, motion, .. } | Change::Moved(id, motion) => {
                        let track = self.bodies.entry(id).or_default();
                        track.push(motion);
                        track.forget_before(tick.back(MEMORY));
                    }
                    Change::Gone(id) => _ = self.bodies.remove(&id),
                    _ => {}
                })
            }
            WorldUpdate::End { tick, timing, .. } => {
                let due = self.started.elapsed().as_secs_f64()
                    - (timing.late + timing.slipped).as_secs_f64();
                let origin_ms =
                    due * 1000.0 - tick.0 as f64 * 1000.0 / f64::from(self.rate.per_second());
                (self.tick, self.origin_ms) = (tick, self.origin_ms.min(origin_ms));
                self.slipped_ms = timing.slipped.as_secs_f64() * 1000.0;
            }
            WorldUpdate::Durable(_) => {}
        }
    }
}

/// The truth, kept current by a thread of its own.
pub struct TruthFeed(Arc<OnceLock<Mutex<Truth>>>);

impl TruthFeed {
    /// Returns once the world has answered. The process ends if the link does.
    pub fn attach(address: String) -> TruthFeed {
        let truth = Arc::new(OnceLock::new());
        let shared = truth.clone();
        let apply_update = move |message| match message {
            ToGateway::WorldInfo(world_info) => {
                _ = shared.set(Mutex::new(Truth {
                    bodies: BTreeMap::new(),
                    tick: Tick(0),
                    rate: world_info.rate,
                    started: Instant::now(),
                    origin_ms: f64::INFINITY,
                    slipped_ms: 0.0,
                }));
            }
            ToGateway::WorldUpdate(update) => {
                shared.wait().lock().expect("no reader panics").apply_update(update)
            }
            _ => {}
        };
        std::thread::spawn(move || {
            let ended = actix::System::new().block_on(follow_world(&address, apply_update));
            eprintln!("the truth was lost, so the figures would be wrong: {ended:?}");
            std::process::exit(1);
        });
        truth.wait();
        TruthFeed(truth)
    }

    pub fn truth(&self) -> MutexGuard<'_, Truth> {
        self.0.wait().lock().expect("no reader panics")
    }
}
