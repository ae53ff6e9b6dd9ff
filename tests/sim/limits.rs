//! A handler that goes past a limit is undone, and costs nobody else anything.

use zonecast::Audience;
use zonecast::client::{Error, Status};
use zonecast_protocol::saved::MailStage;

use crate::game::Act;
use crate::harness::{Setup, Sim, at, seconds};

#[test]
fn state_that_could_not_be_loaded_again_is_never_saved() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    assert!(matches!(sim.call(ada, Act::Nest(200)), Err(Error::Refused(_))));
    sim.order(ada, Act::Nest(5));
    sim.restart_world();
    sim.until_back(ada);
}

#[test]
fn mail_that_multiplies_is_stopped_and_the_world_ticks_on() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    sim.spawn(ada, at(100, 100), Act::Multiply);
    sim.run(seconds(1));
    sim.order(ada, Act::Gain(1));
}

#[test]
fn a_timer_that_fails_is_saved_for_the_operator() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    sim.order(ada, Act::Refuse.after(100));
    sim.run(seconds(2));
    assert_eq!(
        sim.disk.envelopes.values().map(|envelope| envelope.stage).collect::<Vec<_>>(),
        [MailStage::Undelivered]
    );
}

#[test]
fn a_full_mailbox_returns_what_it_cannot_hold() {
    let mut sim = Sim::new(Setup::default());
    let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(35, 30)));
    let id = sim.id(bo);
    sim.log_out(bo);
    sim.until(|sim| !sim.truth.bodies.contains_key(&id));
    sim.order(ada, Act::Gain(1000));
    for _ in 0..11 {
        sim.order(ada, Act::All(vec![Act::Give(id, 1); 100]));
    }
    sim.run(seconds(2));
    assert_eq!((sim.gold(ada), sim.disk.envelopes.len()), (1100 - 1024, 1024));
}

#[test]
fn an_expiring_event_either_fits_the_smallest_budget_or_is_refused() {
    let mut setup = Setup::default();
    (setup.netcode.budget_bytes, setup.netcode.burst_bytes) = (256, 0);
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(30, 30));
    let flash = |bytes| Act::Flash(Audience::Viewers, "x".repeat(bytes));
    assert!(sim.call(ada, flash(195)).is_err());
    sim.run(seconds(2));
    sim.order(ada, flash(194));
    sim.until(|sim| sim.heard(ada).len() == 1);
}

#[test]
fn a_full_window_of_the_largest_replies_all_arrive() {
    let mut setup = Setup::default();
    setup.netcode.budget_bytes = 16_000;
    let mut sim = Sim::new(setup);
    let ada = sim.join(at(30, 30));
    let tickets: Vec<_> = (0..100).map(|_| sim[ada].call(&Act::ReplyOfLength(4090))).collect();
    sim.await_reply(ada, tickets[99]).unwrap();
    assert_eq!((sim[ada].status(), sim[ada].stats().welcomes), (Status::Playing, 1));
}
