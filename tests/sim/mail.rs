//! Mail arrives exactly once or comes back, and a handler that fails has done nothing.

use zonecast::client::Error;
use zonecast::{Audience, EntityId};
use zonecast_protocol::saved::MailStage;

use crate::game::Act;
use crate::harness::{Setup, Sim, at, ms, seconds};

#[test]
fn mail_waits_for_an_offline_character_across_a_restart() {
    let mut sim = Sim::new(Setup::default());
    let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(200, 200)));
    let id = sim.id(bo);
    sim.log_out(bo);
    sim.until(|sim| !sim.truth.bodies.contains_key(&id));
    sim.order(ada, Act::All(vec![Act::Give(id, 30), Act::Signal(id, Box::new(Act::Gain(1000)))]));
    sim.restart_world();
    sim.until_back(ada);

    let bo = sim.twin(bo);
    sim.run(seconds(2));
    assert_eq!((sim.gold(ada), sim.gold(bo), sim.disk.envelopes.len()), (70, 130, 0));
}

#[test]
fn mail_that_is_refused_or_has_no_recipient_comes_back() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let (near, far) =
        (sim.spawn(ada, at(31, 30), Act::nothing()), sim.spawn(ada, at(200, 30), Act::nothing()));
    for to in [near, far, EntityId(1 << 50)] {
        sim.order(ada, Act::Give(to, 10));
    }
    sim.run(seconds(2));
    assert_eq!((sim.gold(ada), sim.disk.envelopes.len()), (100, 0));
}

#[test]
fn mail_that_neither_end_takes_is_saved_for_the_operator() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let dummy = sim.spawn(ada, at(31, 30), Act::nothing());
    sim.order(ada, Act::Panic.to(dummy));
    sim.run(seconds(2));
    sim.restart_world();
    sim.run(seconds(2));
    assert_eq!(
        sim.disk.envelopes.values().map(|envelope| envelope.stage).collect::<Vec<_>>(),
        [MailStage::Undelivered]
    );
}

#[test]
fn a_handler_that_refuses_or_panics_has_done_nothing() {
    for ending in [Act::Refuse, Act::Panic] {
        let mut sim = Sim::new(Setup::default());
        let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(35, 30)));
        let events = vec![
            Act::Give(sim.id(bo), 40),
            Act::Note("did it".into()),
            Act::Teleport(at(100, 100)),
            Act::Spawn(at(31, 31), Box::new(Act::nothing())),
            Act::Emit(Audience::Everyone, "did it".into()),
            Act::Gain(1).after(100),
            ending,
        ];
        assert!(matches!(sim.call(ada, Act::All(events)), Err(Error::Refused(_))));
        sim.order(ada, Act::Gain(5));
        sim.run(seconds(1));

        assert_eq!((sim.gold(ada), sim.gold(bo), sim.position(ada)), (105, 100, at(30, 30)));
        assert!(sim.truth.bodies.len() == 2 && !sim.was_sent(bo, "did it"));
    }
}

#[test]
fn a_long_exchange_of_mail_takes_several_ticks_and_loses_nothing() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let id = sim.id(ada);
    // Clients may not nest this deeply, so the chain is built by a starting entity.
    let chain = (0..20).fold(Act::Gain(1), |act, _| act.to(id));
    sim.setup.map = zonecast::Map::new("other", at(60, 60));
    sim.setup.map.place(crate::game::Dummy::doing(chain), at(1, 1));
    sim.restart_world();
    sim.until_back(ada);
    sim.run(ms(500));
    assert_eq!(sim.gold(ada), 101);
}

#[test]
fn a_command_of_the_wrong_shape_is_refused_with_the_cause() {
    #[zonecast::data]
    enum Wrong {
        Dance,
        Gain(String),
    }
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    for (command, cause) in [
        (Wrong::Dance, "unknown variant `dance`"),
        (Wrong::Gain("lots".into()), "gain: invalid type: string \"lots\", expected u32"),
    ] {
        let ticket = sim[ada].call(&command);
        let refusal = sim.await_reply(ada, ticket).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    sim.order(ada, Act::Gain(1));
}
