//! What a test chooses about a simulation.

use std::time::Duration;

use zonecast::{IVec2, Map, metres};
use zonecast_protocol::link::Netcode;
use zonecast_rooms::RoomKind;
use zonecast_world::{AccountPolicy, Kinds, Tuning};

use super::disk::Disk;
use super::pipe::Network;

pub const fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

pub const fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A point given in metres.
pub const fn at(x: i32, y: i32) -> IVec2 {
    IVec2::new(metres(x), metres(y))
}

#[derive(Clone)]
pub struct Setup {
    pub seed: u64,
    pub kinds: fn() -> Kinds,
    pub rooms: Vec<RoomKind>,
    pub map: Map,
    pub other_maps: Vec<Map>,
    pub netcode: Netcode,
    pub tuning: Tuning,
    pub account_policy: AccountPolicy,
    /// With 0 there is one, which runs alone. Otherwise they are a cluster.
    pub worlds: usize,
    pub gateways: usize,
    /// Between new players and their gateways.
    pub network: Network,
    /// Between gateways and the world.
    pub link: Network,
    pub disk_delay: Duration,
    /// How long gateways find that a tick's frames have taken them.
    pub round_time: Duration,
    /// How long at most a gateway's worker leaves updates that another has applied to their replica.
    pub worker_lag: Duration,
    pub disk: Disk,
    pub sabotage: Option<Sabotage>,
    /// Records the world, with a keyframe after this many ticks.
    pub keyframe_ticks: Option<u64>,
}

impl Default for Setup {
    /// An empty map of 4 x 4 zones, with borders at every 64 m.
    fn default() -> Setup {
        Setup {
            seed: 1,
            kinds: crate::game::kinds,
            rooms: Vec::new(),
            map: Map::new("field", at(256, 256)),
            other_maps: Vec::new(),
            netcode: Netcode::default(),
            tuning: Tuning::default(),
            account_policy: AccountPolicy::default(),
            worlds: 0,
            gateways: 1,
            network: Network::default(),
            link: Network::default(),
            disk_delay: ms(5),
            round_time: Duration::ZERO,
            worker_lag: Duration::ZERO,
            disk: Disk::default(),
            sabotage: None,
            keyframe_ticks: None,
        }
    }
}

impl Setup {
    pub fn at_rate(self, ticks_per_second: u32) -> Setup {
        Setup { tuning: Tuning { tick_rate: Some(ticks_per_second), ..self.tuning }, ..self }
    }

    pub fn lagging(round_trip_ms: u64, jitter_ms: u64) -> Setup {
        Setup {
            network: Network { round_trip: ms(round_trip_ms), jitter: ms(jitter_ms) },
            ..Setup::default()
        }
    }
}

/// A fault put in on purpose, to show that the tests would notice it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    AcknowledgeBeforeSync,
    /// A character comes back from disk without the numbers of the calls it has run.
    ForgetCalls,
}
