//! One world on several machines. `chaos` has the failures in every order; these have them one at a time.

mod balance;
mod borders;
mod failures;
mod roles;
mod shards;

use crate::harness::{Network, Setup, Sim, at, ms};

/// Two worlds, whose border runs north and south at 128 m, with a gateway each.
pub fn two_worlds(setup: Setup) -> Sim {
    let link = Network { round_trip: ms(2), jitter: ms(2) };
    let sim = Sim::new(Setup { worlds: 2, gateways: 2, link, keyframe_ticks: Some(50), ..setup });
    assert_eq!([at(127, 0), at(128, 0)].map(|it| sim.holder_at(it)), [Some(0), Some(1)]);
    sim
}
