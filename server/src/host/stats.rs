//! The console's statistics: the players that each gateway reports, and ten minutes of tick times and traffic.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde::Serialize;
use zonecast_persistence::unix_time;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::Load;
use zonecast_protocol::link::{Connected, WorkerStatus};
use zonecast_protocol::{GatewayId, Tick};
use zonecast_world::actors::Observer;

const SAMPLES: usize = 600;

/// About one second.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Sample {
    time: u64,
    tick_ms: f64,
    worst_tick_ms: f64,
    players: usize,
    sent_bytes: u64,
}

#[derive(Clone, Default)]
pub(crate) struct HostStats(Arc<Mutex<StatsState>>);

#[derive(Default)]
struct StatsState {
    gateways: BTreeMap<GatewayId, BTreeMap<usize, WorkerReport>>,
    history: VecDeque<Sample>,
    /// When the next sample began, and how long each of its ticks took.
    began: Option<Instant>,
    ticks: Vec<Duration>,
    last_tick: Tick,
    /// In a cluster, as of that tick, with its epoch.
    load: (u64, Load),
}

struct WorkerReport {
    reported: Instant,
    bytes_per_second: f64,
    players: Vec<Connected>,
}

impl StatsState {
    fn workers(&self) -> impl Iterator<Item = &WorkerReport> {
        self.gateways.values().flat_map(BTreeMap::values)
    }

    fn add_tick(&mut self, took: Duration) {
        self.ticks.push(took);
        if self.began.get_or_insert_with(Instant::now).elapsed() < Duration::from_secs(1) {
            return;
        }
        let ms = |span: Duration| span.as_micros() as f64 / 1_000.0;
        self.history.push_back(Sample {
            time: unix_time().as_secs(),
            tick_ms: ms(self.ticks.iter().sum::<Duration>() / self.ticks.len() as u32),
            worst_tick_ms: ms(self.ticks.iter().copied().max().unwrap_or_default()),
            players: self.workers().map(|worker| worker.players.len()).sum(),
            sent_bytes: self.workers().map(|worker| worker.bytes_per_second).sum::<f64>() as u64,
        });
        self.history.drain(..self.history.len().saturating_sub(SAMPLES));
        self.began = Some(Instant::now());
        self.ticks.clear();
    }
}

impl HostStats {
    fn figures(&self) -> MutexGuard<'_, StatsState> {
        self.0.lock().expect("nothing panics while holding it")
    }

    pub(super) fn observer(self) -> Observer {
        Arc::new(move |feed| {
            if let Feed::End(end) = feed {
                let mut figures = self.figures();
                figures.add_tick(end.timing.late);
                figures.last_tick = end.meta.tick;
                let load = end.cluster_changes.as_ref().map(|it| it.load.clone());
                figures.load = (end.meta.epoch, load.unwrap_or_default());
            }
        })
    }

    pub(super) fn record_status(
        &self,
        gateway: GatewayId,
        WorkerStatus { worker, sent_bytes, players }: WorkerStatus,
    ) {
        let mut figures = self.figures();
        let workers = figures.gateways.entry(gateway).or_default();
        let span = workers.get(&worker).map_or(1.0, |last| last.reported.elapsed().as_secs_f64());
        let bytes_per_second = sent_bytes as f64 / span.max(1.0);
        workers
            .insert(worker, WorkerReport { reported: Instant::now(), bytes_per_second, players });
    }

    pub(super) fn remove_gateway(&self, gateway: GatewayId) {
        self.figures().gateways.remove(&gateway);
    }

    pub fn last_tick(&self) -> Tick {
        self.figures().last_tick
    }

    /// The load of one run of the world, but for the counts of bytes and commits.
    pub fn load(&self, epoch: u64) -> Load {
        let figures = self.figures();
        let tick_ms = figures.history.back().map_or(0.0, |sample| sample.tick_ms);
        let load = if figures.load.0 == epoch { figures.load.1.clone() } else { Load::default() };
        Load { tick_us: (tick_ms * 1_000.0) as u64, ..load }
    }

    pub fn gateways(&self) -> usize {
        self.figures().gateways.len()
    }

    /// As of about a second ago.
    pub fn players(&self) -> Vec<Connected> {
        self.figures().workers().flat_map(|worker| &worker.players).copied().collect()
    }

    pub fn history(&self) -> Vec<Sample> {
        self.figures().history.iter().copied().collect()
    }
}
