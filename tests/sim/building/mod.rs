//! A world that players change, and rules that look around in it.

pub mod game;
mod packs;
mod rules;
mod solids;
mod tiles;

use zonecast::client::Error;
use zonecast::{EntityId, IVec2};

use self::game::Edit;
use crate::game::Act;
use crate::harness::{Setup, Sim, Who};

pub fn setup(setup: Setup) -> Setup {
    Setup { kinds: game::kinds, keyframe_ticks: Some(50), ..setup }
}

/// One world, and then two whose border runs north and south at 128 m.
fn alone_and_in_a_cluster(chosen: Setup) -> [Sim; 2] {
    [Sim::new(setup(chosen.clone())), crate::cluster::two_worlds(setup(chosen))]
}

fn build(sim: &mut Sim, who: Who, at: IVec2) -> EntityId {
    sim.call(who, Edit::Fence(at).into()).unwrap().decode().unwrap()
}

/// Why an act that first spends 10 gold is refused. It must have cost nothing.
#[track_caller]
fn refusal(sim: &mut Sim, who: Who, edit: Edit) -> String {
    let gold = sim.gold(who);
    let Err(Error::Refused(reason)) = sim.call(who, Act::All(vec![Act::Spend(10), edit.into()]))
    else {
        panic!("it was not refused")
    };
    sim.order(who, Act::nothing());
    assert_eq!(sim.gold(who), gold);
    reason
}
