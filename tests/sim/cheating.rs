//! A client cannot see or hit more by lying about its screen, or by not reading its updates.

mod honest;

use std::time::Duration;

use zonecast::{EntityId, IVec2, metres};
use zonecast_protocol::pack::Named;
use zonecast_protocol::upstream::{Claim, Delivery, Upstream};
use zonecast_protocol::{Moment, Tick};

use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

/// A shooter on a fast link, and a target standing 15 m away.
fn standoff() -> (Sim, Who, Who, EntityId) {
    let mut sim = Sim::new(Setup::lagging(20, 0));
    let (cheat, witness) = (sim.join(at(30, 30)), sim.join(at(30, 40)));
    let target = sim.spawn(witness, at(45, 30), Act::nothing());
    sim.run(seconds(2));
    (sim, cheat, witness, target)
}

fn send(sim: &mut Sim, who: Who, act: Act, claim: Option<Claim>) {
    let (delivery, command) = (Delivery::Volatile { reference: 0 }, Named::of(&act).unwrap());
    sim.inject(who, Upstream::Command { delivery, command, claim }.encode());
}

/// Whether a shot at `aim` lands, with a claim to be drawing `age` ago and to have frames up to `frame`.
fn lands(
    sim: &mut Sim,
    (cheat, witness): (Who, Who),
    target: EntityId,
    aim: IVec2,
    age: Duration,
    frame: Tick,
) -> bool {
    let now = Moment::from(sim.truth.tick);
    let seen = Moment(now.0 - sim[cheat].rate().moments(age));
    send(sim, cheat, Act::Strike(aim), Some(Claim { at: now, seen, frame }));
    sim.run(seconds(1));
    sim.note(witness, target).unwrap() == "struck"
}

#[test]
fn a_view_older_than_the_link_explains_is_brought_forward() {
    let hits = [ms(125), ms(300), ms(550), seconds(5)].map(|age| {
        let (mut sim, cheat, witness, target) = standoff();
        sim.order(witness, Act::Walk(IVec2::Y).to(target));
        sim.run(seconds(6));
        let then = sim.truth.tick.back(sim[cheat].rate().ticks(age));
        let aim = sim.truth.at(target, then.into()).unwrap();
        lands(&mut sim, (cheat, witness), target, aim, age, then)
    });
    assert_eq!(hits, [true, true, false, false]);
}

#[test]
fn claiming_not_to_have_had_the_latest_frames_gains_nothing() {
    let (mut sim, cheat, witness, target) = standoff();
    let before = sim.truth.tick;
    sim.order(witness, Act::Walk(IVec2::Y).to(target));
    sim.run(ms(450));
    assert!(!lands(&mut sim, (cheat, witness), target, at(45, 30), ms(200), before));
}

#[test]
fn not_reading_does_not_freeze_a_target() {
    let (mut sim, cheat, witness, target) = standoff();
    sim.players[cheat.0].down.stalled_until = sim.now + seconds(100);
    sim.run(seconds(20));
    sim.order(witness, Act::Walk(IVec2::Y).to(target));
    sim.run(seconds(3));
    let frame = sim.truth.tick;
    assert!(!lands(&mut sim, (cheat, witness), target, at(45, 30), ms(100), frame));
}

#[test]
fn a_storm_of_pings_neither_breaks_the_budget_nor_starves_the_view() {
    let (mut sim, cheat, witness, target) = standoff();
    sim.order(witness, Act::Wander.to(target));
    let start = sim.now;
    for ping in 0..1000 {
        sim.inject(cheat, Upstream::Ping(u32::MAX - ping).encode());
        sim.run(ms(10));
        assert!(sim.error(cheat, target).unwrap() < 300);
    }
    assert!(sim.bytes_between(cheat, start, sim.now) < 2000);
}

#[test]
fn a_command_that_claims_no_view_finds_nobody_out_of_view() {
    let (mut sim, cheat, witness, near) = standoff();
    sim.spawn(witness, at(200, 200), Act::nothing());
    // A call that waits for a connection goes without a claim of what its client was drawing.
    sim.drop_connection(cheat);
    let tickets =
        [at(200, 200), at(45, 30)].map(|centre| sim[cheat].call(&Act::Circle(centre, metres(2))));
    let found = tickets
        .map(|ticket| sim.await_reply(cheat, ticket).unwrap().decode::<Vec<EntityId>>().unwrap());
    assert_eq!(found[0], []);
    assert!(found[1].iter().all(|&id| id == near));

    // Whoever it has been shown since is found.
    sim.run(seconds(1));
    send(&mut sim, cheat, Act::Strike(at(45, 30)), None);
    sim.until(|sim| sim.note(witness, near).unwrap() == "struck");
}
