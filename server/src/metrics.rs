//! What `/metrics` reports. Gateways count for themselves; a world is measured as any observer could.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Registry, Unit};
use zonecast_protocol::Tick;
use zonecast_protocol::changes::Feed;
use zonecast_world::actors::{Inbox, Observer};

/// In seconds. A tick has 0.05.
const BUCKETS: [f64; 11] = [0.002, 0.005, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5];
/// A disk that is further behind than this many ticks is reported as being this far.
const MOST_UNSAVED: usize = 72_000;

pub(crate) fn registry() -> Registry {
    Registry::with_prefix("zonecast")
}

/// The bytes that a world has written to its links.
#[derive(Clone)]
pub(crate) struct LinkMeters {
    pub to_gateways: Counter,
    pub to_worlds: Counter,
}

impl LinkMeters {
    pub fn new(registry: &mut Registry) -> LinkMeters {
        let family = Family::<_, Counter>::default();
        let counter = |to| family.get_or_create_owned(&[("to", to)]);
        let meters = LinkMeters { to_gateways: counter("gateways"), to_worlds: counter("worlds") };
        let help = "What the world has written to links";
        registry.register_with_unit("link_sent", help, Unit::Bytes, family);
        meters
    }
}

#[derive(Clone)]
pub(crate) struct WorldMeters {
    ticks: Histogram,
    commits: Histogram,
    unsaved: Gauge,
    waiting: Gauge,
    slipped: Counter<f64>,
}

impl WorldMeters {
    pub fn new(registry: &mut Registry) -> WorldMeters {
        let [ticks, commits] = [(); 2].map(|()| Histogram::new(BUCKETS));
        let (unsaved, waiting, slipped) = Default::default();
        let meters = WorldMeters { ticks, commits, unsaved, waiting, slipped };
        let WorldMeters { ticks, commits, unsaved, waiting, slipped } = meters.clone();
        let help = "From a tick being due to its end";
        registry.register_with_unit("tick", help, Unit::Seconds, ticks);
        let help = "From a tick's end to its commit being on disk";
        registry.register_with_unit("commit_delay", help, Unit::Seconds, commits);
        let help = "Time that the world has given up for being behind";
        registry.register_with_unit("slipped", help, Unit::Seconds, slipped);
        registry.register("unsaved_ticks", "Ticks that have ended since the last commit", unsaved);
        registry.register("world_inbox", "Requests that waited as the last tick ended", waiting);
        meters
    }

    /// The observer that keeps them.
    pub fn observer(&self, inbox: Inbox) -> Observer {
        let WorldMeters { ticks, commits, unsaved, waiting, slipped } = self.clone();
        let state = Mutex::new((VecDeque::<(Tick, Instant)>::new(), Duration::ZERO));
        Arc::new(move |feed| {
            if matches!(feed, Feed::Zone(_)) {
                return;
            }
            let (ends, counted) = &mut *state.lock().expect("nothing panics while holding it");
            match feed {
                Feed::End(end) => {
                    ticks.observe(end.timing.late.as_secs_f64());
                    let before = std::mem::replace(counted, end.timing.slipped);
                    slipped.inc_by((end.timing.slipped - before).as_secs_f64());
                    waiting.set(inbox.depth() as i64);
                    if ends.len() < MOST_UNSAVED {
                        ends.push_back((end.meta.tick, Instant::now()));
                    }
                }
                Feed::Durable(saved) => {
                    let count = ends.partition_point(|&(tick, _)| tick <= saved);
                    if let Some((_, ended)) = ends.drain(..count).next_back() {
                        commits.observe(ended.elapsed().as_secs_f64());
                    }
                }
                Feed::Zone(_) => {}
            }
            unsaved.set(ends.len() as i64);
        })
    }
}
