//! The ways in which other servers have duplicated items. `logins.rs` has the double login.

use zonecast::IVec2;
use zonecast::client::Status;

use crate::game::Act;
use crate::harness::{Setup, Sim, at, ms, seconds};
use crate::trading::{SWORD, half_confirmed_trade, has_happened};

const COIN: u64 = 8;

#[test]
fn a_sword_given_to_someone_who_relogs_exists_once_whichever_write_the_crash_falls_on() {
    for seed in 0..160 {
        let mut setup = Setup { seed, disk_delay: ms(40), ..Setup::default() };
        setup.tuning.linger = ms(0);
        let mut sim = Sim::new(setup);
        let (ada, bo) = (sim.join(at(62, 30)), sim.join(at(66, 30)));
        let (giver, taker) = (sim.id(ada), sim.id(bo));
        sim.order(ada, Act::Get(SWORD));

        let ticket = sim[ada].call(&Act::Hand(taker, SWORD));
        let (mut steps, mut bo) = (0, bo);
        sim.watch(ms(seed * 5), |sim| {
            steps += 1;
            match steps {
                30 => sim.log_out(bo),
                70 => bo = sim.twin(bo),
                _ => {}
            }
        });
        // The giver does not come back to send it again.
        let acknowledged = sim.reply_to(ada, ticket).is_some();
        sim.log_out(ada);
        sim.restart_world();
        sim.twin(bo);
        sim.run(seconds(3));
        let owners = sim.disk.owners_of(SWORD);
        assert!(owners == [taker] || owners == [giver] && !acknowledged, "{owners:?}");
    }
}

#[test]
fn a_player_who_crosses_a_border_ahead_of_a_slow_disk_arrives_as_it_left() {
    for crash_after in std::iter::once(None).chain((0..60).map(Some)) {
        let mut sim = Sim::new(Setup { seed: crash_after.unwrap_or(0), ..Setup::default() });
        let ada = sim.join(IVec2::new(63_600, 30_000));
        let (id, pile) = (sim.id(ada), sim.spawn(ada, at(63, 30), Act::Get(COIN)));
        sim.order(ada, Act::Get(SWORD));
        sim.setup.disk_delay = seconds(2);
        let zone = sim.truth.bodies[&id].0;

        sim[ada].call(&Act::All(vec![Act::Drop(SWORD), Act::Hand(id, COIN).to(pile)]));
        sim[ada].steer(IVec2::new(1000, 0));
        if let Some(step) = crash_after {
            // Tick by tick through the crossing, and then through the writes.
            sim.run(ms(if step < 20 { step * 25 } else { (step - 20) * 125 }));
            sim.restart_world();
        }
        sim.run(seconds(12));

        assert!(sim[ada].status() == Status::Playing && sim.truth.bodies[&id].0 != zone);
        assert_eq!(sim.items(ada), [COIN].into());
        assert_eq!((sim.disk.owners_of(COIN), sim.disk.owners_of(SWORD).len()), (vec![id], 1));
        assert_eq!(sim.disk.entities.values().filter(|it| it.character.is_some()).count(), 1);
    }
}

#[test]
fn a_trade_is_whole_whenever_the_buyer_leaves_or_the_world_dies() {
    let mut outcomes = [0; 2];
    for seed in 0..192 {
        let (buyer_first, crashes, ticks) = (seed & 1 == 0, seed & 2 == 0, seed / 16);
        let mut setup = Setup { seed, disk_delay: ms(seed & 8 | 30), ..Setup::default() };
        setup.tuning.linger = ms((seed & 4) * 1000);
        let (mut sim, buyer, seller) = half_confirmed_trade(setup, buyer_first);

        // The seller confirms on the fourth tick.
        let (confirmation, mut steps) = (sim.confirmation(seller).unwrap(), 0);
        sim.watch(seconds(10), |sim| {
            if steps == 30 {
                sim[seller].call(&confirmation);
            }
            if steps == ticks * 10 {
                sim.log_out(buyer);
                crashes.then(|| sim.restart_world());
            }
            steps += 1;
        });
        sim.log_out(seller);
        let (buyer, seller) = (sim.twin(buyer), sim.twin(seller));
        sim.run(seconds(4));
        outcomes[usize::from(has_happened(&sim, buyer, seller))] += 1;
        assert!(sim.window(buyer).table.is_none() && sim.window(seller).table.is_none());
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}
