//! What a gateway holds of the world, and workers that fall behind the replica which they share.

use zonecast::client::Event;
use zonecast::{Audience, EntityId, IVec2, Map, metres};

use crate::budget::{share_wrong, square};
use crate::game::{Act, Dummy};
use crate::harness::{Network, Setup, Sim, at, ms, seconds};

/// A road of 1,280 m, with someone standing every 10 m. The one at `10 * n + 5` is entity `n + 1`.
fn road() -> Setup {
    let mut map = Map::new("road", at(1_280, 64));
    (0..128).for_each(|n| _ = map.place(Dummy::doing(Act::nothing()), at(10 * n + 5, 30)));
    Setup { map, gateways: 2, ..Setup::default() }
}

#[test]
fn a_gateway_holds_only_the_zones_around_its_own_players() {
    let mut sim = Sim::new(road());
    sim.run(seconds(1));
    assert_eq!([0, 1].map(|it| sim.replica_size(it)), [0, 0]);

    let (ada, bo) = (sim.join(at(100, 32)), sim.join(at(1_000, 32)));
    sim.run(seconds(5));
    // Three zones of 64 m, and the player.
    assert_eq!([0, 1].map(|it| sim.replica_size(it)), [20, 20]);

    sim.log_out(bo);
    sim.until(|sim| sim.replica_size(1) == 0);
    sim.order(ada, Act::Teleport(at(600, 32)));
    assert!(sim.until(|sim| sim.drawn(ada, EntityId(60)).is_some()) <= ms(300));
    sim.until(|sim| sim.replica_size(0) == 20);
}

#[test]
fn nobody_is_missing_or_left_behind_as_a_player_walks_through_zones_that_nobody_held() {
    let mut sim = Sim::new(road());
    let ada = sim.join(at(20, 32));
    sim.run(seconds(1));
    sim[ada].steer(IVec2::new(1_000, 0));
    for _ in 0..300 {
        sim.run(ms(200));
        assert!(sim.around(ada, metres(48)).iter().all(|&id| sim.drawn(ada, id).is_some()));
    }
    assert!(sim.position(ada).x > metres(256));

    let runner = sim.around(ada, metres(20))[0];
    sim.order(ada, Act::Teleport(at(1_200, 30)).to(runner));
    sim.until(|sim| sim.count(ada, &Event::Left(runner)) == 1);
}

#[test]
fn a_character_that_lingers_where_a_gateway_holds_nothing_can_be_played_through_it() {
    let mut sim = Sim::new(road());
    let ada = sim.join(at(900, 32));
    sim.run(seconds(1));
    sim.players[ada.0].gateway = 1;
    sim.restart_gateway(0);
    sim.drop_connection(ada);
    sim.until(|sim| sim.replica_size(1) > 1 && sim.drawn(ada, EntityId(90)).is_some());
    sim.order(ada, Act::Note("here".into()));
}

#[test]
fn a_worker_that_falls_behind_loses_no_event_and_shows_and_judges_rightly() {
    for walkers in [40, 300] {
        let mut sim = square(walkers, 40, Setup { worker_lag: ms(120), ..Setup::lagging(60, 0) });
        let (ada, bo) = (sim.join(at(20, 20)), sim.join(at(22, 20)));
        let spy = sim.spawn(bo, at(21, 21), Act::Show(Some("rogues".into())));
        sim.run(seconds(5));
        for round in 0..40 {
            sim[bo].send(&say(&round.to_string()));
            sim.order(bo, say("secret").to(spy));
            let target = EntityId(1 + round);
            let drawn = sim.drawn(ada, target).unwrap();
            assert!(sim.ask::<bool>(ada, Act::Confirm(target, drawn)), "round {round}");
        }
        sim.until(|sim| sim.heard(ada).len() == 40);
        assert!(!sim.was_sent(ada, "secret"));
        sim.order(bo, Act::Despawn.to(spy));
        // A turn that is reported three ticks late is drawn up to 1.5 m out.
        let wrong = share_wrong(&mut sim, ada, walkers, 1_500);
        assert!(wrong < 0.01, "{wrong} among {walkers}");
    }
}

fn say(text: &str) -> Act {
    Act::Emit(Audience::Viewers, text.into())
}

#[test]
fn someone_who_teleports_in_from_a_zone_that_nobody_held_is_heard_at_once() {
    let mut sim = Sim::new(road());
    let ada = sim.join(at(100, 32));
    sim.run(seconds(5));
    sim.order(ada, Act::All(vec![Act::Teleport(at(105, 32)), say("boo")]).to(EntityId(100)));
    sim.until(|sim| sim.heard(ada).len() == 1);
}

#[test]
fn a_player_who_teleports_is_greeted_before_the_zone_has_come_and_cannot_hit_the_hidden_there() {
    let link = Network { round_trip: ms(200), jitter: ms(0) };
    let mut sim = Sim::new(Setup { link, ..road() });
    let (ada, greeter, spy) = (sim.join(at(100, 32)), EntityId(100), EntityId(101));
    sim.order(ada, Act::Show(Some("rogues".into())).to(spy));
    sim.run(seconds(5));
    sim[ada]
        .send(&Act::All(vec![Act::Teleport(at(1_000, 32)), say("hello").after(50).to(greeter)]));
    let shots = (0..30).map(|_| {
        sim.run(ms(50));
        sim[ada].ask(&Act::Confirm(spy, at(1_005, 30)))
    });
    for shot in Vec::from_iter(shots) {
        assert!(!sim.await_reply(ada, shot).unwrap().decode::<bool>().unwrap());
    }
    assert_eq!(sim.heard(ada).len(), 1);
}

#[test]
fn a_worker_that_falls_behind_gives_a_player_the_events_of_where_it_was() {
    let mut sim = Sim::new(Setup { worker_lag: ms(200), ..road() });
    let ada = sim.join(at(100, 32));
    for x in [400, 100].repeat(5) {
        sim.run(seconds(1));
        sim.order(ada, Act::All(vec![say("bye"), Act::Teleport(at(x, 32)).after(50)]));
    }
    sim.until(|sim| sim.heard(ada).len() == 10);
}

#[test]
fn a_projectile_thrown_just_after_a_teleport_passes_through_the_hidden_there() {
    for is_hidden in [true, false] {
        let link = Network { round_trip: ms(200), jitter: ms(0) };
        let mut sim = Sim::new(Setup { link, ..road() });
        let (ada, spy) = (sim.join(at(100, 32)), EntityId(101));
        sim.order(ada, Act::Show(is_hidden.then(|| "rogues".into())).to(spy));
        sim.run(seconds(5));
        sim[ada].send(&Act::Teleport(at(1_000, 30)));
        for _ in 0..20 {
            sim.run(ms(100));
            sim[ada].send(&Act::Throw(at(1_005, 30)));
        }
        sim.run(seconds(2));
        sim.order(ada, Act::Show(None).to(spy));
        sim.until(|sim| sim.drawn(ada, spy).is_some());
        assert_eq!(sim.note(ada, spy).unwrap().is_empty(), is_hidden);
    }
}
