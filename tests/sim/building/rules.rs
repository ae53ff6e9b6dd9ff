//! Reading others, commands that another entity answers, state for many, rankings and timers.

use zonecast::EntityId;
use zonecast::client::Error;

use super::game::Edit;
use super::{alone_and_in_a_cluster, setup};
use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

fn pay(gold: u32, act: Act) -> Act {
    Act::All(vec![Act::Spend(gold), Edit::Pay(gold, act.into()).into()])
}

fn board_gold(sim: &Sim, who: Who) -> Option<u32> {
    sim[who].shared().next()?.get("gold")
}

#[test]
fn a_handler_reads_a_public_field_across_a_border() {
    for mut sim in alone_and_in_a_cluster(Setup::default()) {
        let ada = sim.join(at(100, 20));
        let [near, far] = [150, 200].map(|x| sim.spawn(ada, at(x, 20), Act::Note("old".into())));
        let read = |sim: &mut Sim, id| {
            sim.run(ms(500));
            sim.ask::<Option<String>>(ada, Edit::NoteOf(id).into())
        };
        assert_eq!(read(&mut sim, near), Some("old".into()));
        sim.order(ada, Act::Note("new".into()).to(near));
        assert_eq!(read(&mut sim, near), Some("new".into()));
        let other_kind = sim.id(ada);
        assert_eq!((read(&mut sim, far), read(&mut sim, other_kind)), (None, None));
    }
}

#[test]
fn a_forwarded_call_has_the_answer_or_the_refusal_of_the_one_it_was_passed_to() {
    for mut sim in alone_and_in_a_cluster(Setup::default()) {
        for (who, total) in [(sim.join(at(20, 20)), 7), (sim.join(at(200, 20)), 14)] {
            assert_eq!(
                sim.call(who, pay(7, Act::Gain(7))).unwrap().decode::<u32>().unwrap(),
                total
            );
            assert_eq!(
                sim.call(who, pay(50, Act::Refuse)),
                Err(Error::Refused("the board is closed".into()))
            );
            sim.run(ms(200));
            assert_eq!(sim.gold(who), 93);
        }
    }
}

#[test]
fn a_forwarded_call_runs_once_and_is_answered_once_whenever_the_world_crashes() {
    let mut sim = Sim::new(setup(Setup::lagging(40, 0)));
    let ada = sim.join(at(20, 20));
    for round in 1..=30 {
        let calls = [pay(1, Act::Gain(1)), pay(5, Act::Refuse)].map(|it| sim[ada].call(&it));
        sim.run(ms(10 * u64::from(round)));
        match round % 3 {
            0 => sim.drop_connection(ada),
            _ => sim.restart_world(),
        }
        let [paid, refused] = calls.map(|it| sim.await_reply(ada, it));
        assert_eq!(paid.unwrap().decode::<u32>().unwrap(), round);
        assert_eq!(refused, Err(Error::Refused("the board is closed".into())));
        sim.run(seconds(3));
        assert_eq!((sim.gold(ada), board_gold(&sim, ada)), (100 - round, Some(round)));
    }
}

#[test]
fn a_singletons_fields_reach_everyone_or_a_group() {
    for mut sim in alone_and_in_a_cluster(Setup::default()) {
        let (ada, bo) = (sim.join(at(20, 20)), sim.join(at(240, 240)));
        sim.order(ada, pay(3, Act::Gain(3)));
        sim.until(|sim| board_gold(sim, bo) == Some(3));

        sim.order(ada, pay(0, Act::Show(Some("council".into()))));
        sim.until(|sim| board_gold(sim, ada).is_none() && board_gold(sim, bo).is_none());
        sim.order(bo, Act::Join("council".into()));
        sim.order(ada, pay(3, Act::Gain(3)));
        sim.until(|sim| board_gold(sim, bo) == Some(6));
        assert_eq!(board_gold(&sim, ada), None);
        sim.order(bo, Act::Leave("council".into()));
        sim.until(|sim| board_gold(sim, bo).is_none());
    }
}

#[test]
fn a_singleton_spawns_on_a_map() {
    for mut sim in alone_and_in_a_cluster(Setup::default()) {
        for place in [at(20, 20), at(200, 20)] {
            let ada = sim.join(place);
            sim.order(ada, pay(0, Act::Spawn(place + at(2, 0), Act::Note("sent".into()).into())));
            sim.until(|sim| {
                sim.shown(ada).iter().any(|&it| sim.note(ada, it).as_deref() == Some("sent"))
            });
        }
    }
}

#[test]
fn a_ranking_has_characters_who_are_offline() {
    for mut sim in alone_and_in_a_cluster(Setup::default()) {
        let [ada, bo, cy] = [20, 200, 210].map(|x| sim.join(at(x, 20)));
        let wanted = [(sim.id(bo), 150), (sim.id(ada), 100), (sim.id(cy), 90)];
        sim.order(bo, Act::Gain(50));
        sim.order(cy, Act::Spend(10));
        sim.log_out(bo);
        sim.run(seconds(40));
        for who in [ada, cy] {
            assert_eq!(sim.ask::<Vec<(EntityId, i64)>>(who, Edit::Leaders.into()), wanted);
        }
        // Whichever world takes the rankings over, nobody is ever given a part of them.
        for victim in (0..2).take(sim.setup.worlds) {
            sim.machine(victim).kill();
            sim.machine(victim).is_up = true;
            for _ in 0..40 {
                let leaders = sim
                    .call(ada, Edit::Leaders.into())
                    .unwrap()
                    .decode::<Vec<(EntityId, i64)>>()
                    .unwrap();
                assert!(leaders == wanted || leaders.is_empty(), "{leaders:?}");
                sim.run(ms(200));
            }
            assert_eq!(sim.ask::<Vec<(EntityId, i64)>>(ada, Edit::Leaders.into()), wanted);
        }
    }
}

#[test]
fn a_repeating_timer_outlasts_a_restart_and_rings_until_it_is_cancelled() {
    let mut sim = Sim::new(setup(Setup::default()));
    let ada = sim.join(at(20, 20));
    for _ in 0..2 {
        sim.order(ada, Edit::Every(1000, Act::Gain(1).into()).into());
    }
    sim.run(ms(5500));
    assert_eq!(sim.gold(ada), 105);
    sim.restart_world();
    sim.until(|sim| sim[ada].me().is_some_and(|it| it.get("gold") == Some(110)));
    sim.order(ada, Edit::Cancel.into());
    sim.run(seconds(5));
    assert_eq!(sim.gold(ada), 110);
}

#[test]
fn a_call_that_is_refused_two_entities_on_is_refunded() {
    for mut sim in alone_and_in_a_cluster(Setup::default()) {
        let ada = sim.join(at(20, 20));
        for last in [sim.spawn(ada, at(200, 20), Act::nothing()), EntityId(1 << 40)] {
            let refusal = sim.call(ada, pay(30, Edit::PassOn(last, Act::Refuse.into()).into()));
            assert!(matches!(refusal, Err(Error::Refused(_))));
            sim.run(ms(200));
            assert_eq!(sim.gold(ada), 100);
        }
    }
}

#[test]
fn forwarded_calls_run_once_while_their_caller_crosses_a_border_and_worlds_are_killed() {
    let [_, mut sim] = alone_and_in_a_cluster(Setup::lagging(40, 0));
    let ada = sim.join(at(126, 20));
    for round in 1..=8 {
        let across = Act::Teleport(at(126 + 4 * (round as i32 % 2), 20));
        let calls =
            [pay(1, Act::Gain(1)), across, pay(5, Act::Refuse)].map(|it| sim[ada].call(&it));
        sim.run(ms(25 * u64::from(round)));
        let victim = round as usize / 2 % 2;
        sim.machine(victim).kill();
        sim.machine(victim).is_up = true;
        let [paid, _, refused] = calls.map(|it| sim.await_reply(ada, it));
        assert_eq!(paid.unwrap().decode::<u32>().unwrap(), round);
        assert_eq!(refused, Err(Error::Refused("the board is closed".into())));
        sim.settle();
        sim.until(|sim| sim[ada].me().is_some_and(|it| it.get("gold") == Some(100 - round)));
    }
}
