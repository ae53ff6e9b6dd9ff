//! An honest client is not taken for a cheat, and hears of its mistakes.

use serde::Serialize;
use zonecast::client::{Close, Event, Options, Session, Status};
use zonecast_protocol::VERSION;
use zonecast_protocol::account::{AccountId, SavedAccount, Secret};
use zonecast_protocol::upstream::{Hello, Upstream};

use crate::game::Act;
use crate::harness::{Setup, Sim, at, ms, seconds};

#[test]
fn a_client_that_sends_on_every_frame_stays_connected_and_its_last_command_arrives() {
    // 200 a second pass the limit on commands, and with the padding, the one on bytes.
    for padding in [0, 1000] {
        let mut sim = Sim::new(Setup::default());
        let ada = sim.join(at(30, 30));
        let (gold, mut last) = (sim.gold(ada), String::new());
        sim.watch(seconds(20), |sim| {
            last = format!("{:?}{}", sim.now, " ".repeat(padding));
            sim[ada].send(&Act::Note(last.clone()));
            match sim.now.subsec_millis() {
                0 => sim[ada].send(&Act::Gain(1)),
                500 => _ = sim[ada].call(&Act::Gain(100)),
                _ => {}
            }
        });
        sim.until(|sim| sim[ada].me().unwrap().get("note").as_ref() == Some(&last));
        sim.until(|sim| sim.gold(ada) == gold + 20 * 101);
        assert_eq!((sim[ada].status(), sim.players[ada.0].connections), (Status::Playing, 1));
    }
}

#[test]
fn a_send_that_the_game_cannot_read_is_explained_at_a_bounded_rate() {
    #[derive(Serialize)]
    #[serde(rename_all = "snake_case")]
    enum Mistaken {
        Fier,
        Teleport([f32; 2]),
    }
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let told = |sim: &Sim| -> Vec<String> {
        let reasons = sim.players[ada.0].events.iter().filter_map(|event| match event {
            Event::BadCommand(reason) => Some(reason.clone()),
            _ => None,
        });
        reasons.collect()
    };
    sim[ada].send(&Act::Refuse);
    sim[ada].send(&Mistaken::Fier);
    sim[ada].send(&Mistaken::Teleport([1.5, 2.0]));
    sim.run(seconds(1));
    let [name, number] = &told(&sim)[..] else { panic!("{:?}", told(&sim)) };
    assert!(name.contains("unknown variant `fier`"), "{name}");
    assert!(number.contains("teleport") && number.contains("1.5"), "{number}");

    sim.watch(seconds(5), |sim| sim[ada].send(&Mistaken::Fier));
    sim.run(seconds(5));
    assert!((8..=15).contains(&told(&sim).len()), "{}", told(&sim).len());
}

#[test]
fn a_new_guest_that_loses_its_connection_before_the_welcome_is_made_only_once() {
    for delay in (5..120).step_by(10) {
        let mut sim = Sim::new(Setup { disk_delay: ms(100), ..Setup::default() });
        let ada = sim.arrive(Session::new(Options::guest("Ada")));
        sim.run(ms(delay));
        assert_eq!(sim[ada].token(), None);
        sim.drop_connection(ada);
        sim.until_playing(ada);
        sim.run(seconds(2));
        assert_eq!(sim.disk.entities.len(), 1, "after {delay} ms");
    }
}

#[test]
fn a_new_guest_whose_welcome_is_lost_gets_the_same_character_by_its_nonce() {
    let mut sim = Sim::new(Setup::lagging(200, 0));
    let (name, nonce) = (Some("Ada".into()), Some("5f0c".repeat(8).into()));
    let hello = Upstream::Hello(Hello { version: VERSION, name, nonce, ..Hello::default() });
    let ada = sim.arrive(Session::new(Options::default()));
    sim.players[ada.0].hello = Some(hello.encode());
    sim.until(|sim| sim.was_sent(ada, "welcome"));
    sim.drop_connection(ada);
    sim.players[ada.0].hello = Some(hello.encode());
    sim.until_playing(ada);
    let twin = sim.twin(ada);
    sim.until_playing(twin);
    assert_eq!(sim.disk.entities.len(), 1);

    // Once an account has the character and the token has ended, the nonce opens nothing.
    let characters = vec![Secret::from(sim[twin].token().unwrap()).hash()];
    sim.crash_world();
    sim.disk
        .0
        .accounts
        .insert(AccountId(1), SavedAccount { characters, ..SavedAccount::default() });
    sim.start_world().unwrap();
    let late = sim.arrive(Session::new(Options::default()));
    sim.players[late.0].hello = Some(hello.encode());
    sim.until(|sim| sim[late].status() == Status::Closed);
    assert_eq!(sim.players[late.0].closed_with.as_ref().unwrap().code, Close::UNKNOWN_TOKEN);
}
