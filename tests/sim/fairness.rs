//! Those who ask too much wait or are refused, and nobody else notices.

use zonecast::client::{Error, Event, Options, Status};
use zonecast::{Audience, EntityId};
use zonecast_protocol::Raw;
use zonecast_protocol::changes::THROTTLED;
use zonecast_protocol::saved::MailStage;
use zonecast_world::{MailInput, TickInput, WorldInput};

use crate::game::{Act, kinds_with_a_bank_and_an_oracle};
use crate::harness::{Setup, Sim, Who, at, distance, ms, seconds};

/// They come first, so their handlers run before those of anyone who joins later.
fn flooders(sim: &mut Sim, count: usize) -> Vec<Who> {
    let join = |number| {
        let who = sim.log_in(Options::guest(format!("flooder {number}")));
        sim[who].send(&Act::Teleport(at(30, 30)));
        who
    };
    (0..count).map(join).collect()
}

/// Has each send `act` on every tick of an overloaded world.
fn flood(sim: &mut Sim, flooders: &[Who], act: &Act, ticks: u32) {
    for _ in 0..ticks {
        for &who in flooders {
            (0..2).for_each(|_| _ = sim[who].ask(act));
        }
        sim.inputs().push(WorldInput::Tick(TickInput::Overloaded));
        sim.run(ms(50));
    }
}

/// How many of its commands have run, and how many were refused for being too many.
fn ran_and_refused(sim: &Sim, who: Who) -> (usize, usize) {
    let count = |wanted: fn(&Result<_, Error>) -> bool| {
        let is_one = |it: &&Event| matches!(it, Event::Reply { result, .. } if wanted(result));
        sim.players[who.0].events.iter().filter(is_one).count()
    };
    (count(Result::is_ok), count(|it| matches!(it, Err(Error::Refused(why)) if why == THROTTLED)))
}

#[test]
fn in_an_overloaded_world_only_those_who_send_the_most_wait_or_are_refused() {
    let mut sim = Sim::new(Setup { keyframe_ticks: Some(40), ..Setup::default() });
    let flooders = flooders(&mut sim, 60);
    let ada = sim.join(at(32, 30));
    let costly = Act::Signal(sim.id(ada), Box::new(Act::nothing()));
    flood(&mut sim, &flooders, &costly, 100);

    let before = ran_and_refused(&sim, flooders[0]);
    for _ in 0..10 {
        let ticket = sim[ada].call(&Act::Gain(1));
        flood(&mut sim, &flooders, &costly, 4);
        assert!(matches!(sim.reply_to(ada, ticket), Some(Ok(_))));
    }
    let (ran, refused) = ran_and_refused(&sim, flooders[0]);
    assert!((5..40).contains(&(ran - before.0)) && refused > before.1, "{ran} and {refused}");
    assert!(flooders.iter().all(|&who| sim[who].status() == Status::Playing));

    // Once there is time again, everything is served.
    sim.run(seconds(10));
    sim.order(flooders[0], costly);
    sim.verify_recordings().unwrap();
}

#[test]
fn a_world_with_time_to_spare_serves_costly_commands_at_the_full_rate() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let costly = Act::All(vec![Act::Signal(EntityId(999), Box::new(Act::nothing())); 20]);
    for _ in 0..200 {
        (0..2).for_each(|_| _ = sim[ada].ask(&costly));
        sim.run(ms(50));
    }
    sim.run(seconds(1));
    assert_eq!(ran_and_refused(&sim, ada), (401, 0));
}

#[test]
fn a_zone_that_is_full_of_others_mail_and_spawns_undoes_nobodys_gift() {
    let mut sim = Sim::new(Setup::default());
    let flooders = flooders(&mut sim, 2);
    let (ada, bo) = (sim.join(at(32, 30)), sim.join(at(34, 30)));
    sim.spawn(flooders[0], at(30, 30), Act::Multiply);
    let spawns = Act::All(vec![Act::Spawn(at(30, 30), Box::new(Act::Despawn)); 512]);
    flooders.iter().for_each(|&who| sim[who].send(&spawns));

    let gift = Act::All(vec![Act::Gain(5), Act::Emit(Audience::Viewers, "thanks".into())]);
    let spawn = Act::Spawn(at(30, 30), Box::new(Act::Despawn));
    for _ in 0..15 {
        sim.order(ada, Act::All(vec![gift.clone().to(sim.id(bo)), spawn.clone()]));
    }
    sim.until(|sim| sim.gold(bo) == 175);
}

#[test]
fn a_limit_refuses_a_command_with_its_reason() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let marks = Act::Mark((1..=17).map(EntityId).collect());
    for (act, words) in [(Act::ReplyOfLength(5_000), "limit of 4096"), (marks, "limit of 16")] {
        let refusal = sim.call(ada, Act::All(vec![Act::Gain(1), act])).unwrap_err();
        assert!(matches!(&refusal, Error::Refused(why) if why.contains(words)), "{refusal}");
    }
    assert_eq!(sim.gold(ada), 100);
}

#[test]
fn one_who_has_filled_the_services_queue_does_not_shut_it_to_others() {
    let mut sim = Sim::new(Setup { kinds: kinds_with_a_bank_and_an_oracle, ..Setup::default() });
    let (flooder, ada) = (sim.join(at(30, 30)), sim.join(at(32, 30)));
    let asks = Raw::of(&Act::All(vec![Act::Ask; 2_500]));
    let id = sim.id(flooder);
    sim.inputs().extend(vec![WorldInput::Mail(MailInput::Send(id, asks)); 4]);
    sim.run(ms(200));
    assert!(sim.call(flooder, Act::Ask).unwrap_err().to_string().contains("unanswered"));
    sim.order(ada, Act::Ask);
}

#[test]
fn a_full_mailbox_still_takes_a_friends_gift_a_payout_and_returned_mail() {
    let mut sim = Sim::new(Setup::default());
    let [flooder, friend, bo] = [30, 32, 34].map(|x| sim.join(at(x, 30)));
    let (id, other) = (sim.id(bo), sim.id(friend));
    sim.log_out(friend);
    sim.until(|sim| !sim.truth.bodies.contains_key(&other));
    // The friend refuses this when it is back, by which time Bo is away.
    sim.order(bo, Act::Refuse.to(other));
    sim.log_out(bo);
    sim.until(|sim| !sim.truth.bodies.contains_key(&id));
    sim.order(flooder, Act::All(vec![Act::nothing().to(id); 512]));
    sim.order(flooder, Act::All(vec![Act::nothing().to(id); 512]));

    let friend = sim.twin(friend);
    sim.until_playing(friend);
    sim.order(friend, Act::Give(id, 7));
    sim.inputs().extend(vec![WorldInput::Mail(MailInput::Send(id, Raw::of(&Act::Gain(1)))); 50]);
    sim.run(seconds(2));
    let waiting =
        sim.disk.envelopes.values().filter(|it| it.to == id && it.stage != MailStage::Undelivered);
    assert_eq!((waiting.count(), sim.disk.envelopes.len()), (1024 + 52, 1024 + 52));

    let bo = sim.twin(bo);
    sim.until_playing(bo);
    sim.until(|sim| sim.gold(bo) == 157);
}

#[test]
fn a_click_is_answered_at_once_among_others_who_click_without_a_pause() {
    let mut setup = Setup::default();
    setup.map.block("wall", at(40, 0), at(41, 60));
    let mut sim = Sim::new(setup);
    let flooders = flooders(&mut sim, 30);
    let ada = sim.join(at(38, 55));
    let far = |sim: &mut Sim| Act::WalkTo(at(sim.random.range(100..=250), 30));
    for tick in 0..60 {
        for &who in &flooders {
            let click = far(&mut sim);
            sim[who].send(&click);
        }
        if tick == 40 {
            sim[ada].send(&Act::WalkTo(at(43, 55)));
        }
        sim.run(ms(50));
    }
    assert!(distance(sim.position(ada), at(38, 55)) > 2_000);
}

#[test]
fn a_sender_pays_for_what_its_mail_sets_off_in_another_zone() {
    let mut sim = Sim::new(Setup { keyframe_ticks: Some(10), ..Setup::default() });
    let others = flooders(&mut sim, 60);
    let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(32, 30)));
    let spawner = sim.spawn(ada, at(200, 200), Act::nothing());
    let mail = |act: Act| Act::Signal(spawner, Box::new(Act::All(vec![act; 20])));
    for _ in 0..40 {
        _ = sim[ada].ask(&mail(Act::Spawn(at(200, 200), Box::new(Act::Despawn))));
        _ = sim[bo].ask(&mail(Act::Walk(at(0, 0))));
        flood(&mut sim, &others, &Act::nothing(), 4);
    }
    assert!(ran_and_refused(&sim, ada).1 > 10 && ran_and_refused(&sim, bo).1 == 0);
    sim.verify_recordings().unwrap();
}

#[test]
fn timers_that_spawn_many_hold_up_no_command() {
    let mut sim = Sim::new(Setup::default());
    let flooder = sim.join(at(30, 30));
    let (id, ada) = (sim.id(flooder), sim.join(at(32, 30)));
    let burst = Act::All(vec![Act::Spawn(at(30, 30), Box::new(Act::Despawn)); 600]);
    let timers = (1..=20).map(|tick| {
        WorldInput::Mail(MailInput::Send(id, Raw::of(&burst.clone().after(50 * tick))))
    });
    sim.inputs().extend(timers);
    sim.run(ms(100));
    let ticket = sim[ada].call(&Act::Gain(1));
    assert!(sim.until(|sim| sim.reply_to(ada, ticket).is_some()) < ms(300));
}
