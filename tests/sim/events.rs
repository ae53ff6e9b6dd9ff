//! A game's events reach their audience once, and never before the entity they come from.

use zonecast::client::Event;
use zonecast::{Audience, EntityId};

use crate::budget::crowd;
use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

#[test]
fn each_audience_gets_its_events_once_and_in_order() {
    for reliable in [true, false] {
        let kind = if reliable { Act::Emit } else { Act::Flash };
        let mut sim = Sim::new(Setup { gateways: 2, ..Setup::default() });
        let (ada, near, far) = (sim.join(at(60, 30)), sim.join(at(70, 30)), sim.join(at(200, 200)));
        let audiences = [
            (Audience::Player(sim.id(far)), "whisper"),
            (Audience::Viewers, "wave"),
            (Audience::Near(at(190, 190)), "thunder"),
            (Audience::Everyone, "news"),
        ];
        sim.order(
            ada,
            Act::All(audiences.map(|(audience, text)| kind(audience, text.into())).into()),
        );
        sim.run(seconds(2));

        for (who, expected) in [
            (ada, &["wave", "news"][..]),
            (near, &["wave", "news"]),
            (far, &["whisper", "thunder", "news"]),
        ] {
            // Expiring events go by urgency, so only reliable ones keep their order.
            let mut heard = sim.heard(who);
            if !reliable {
                heard.sort_by_key(|text| expected.iter().position(|other| other == text));
            }
            assert_eq!(heard, expected);
        }
    }
}

#[test]
fn an_entity_is_on_screen_for_its_first_event_and_its_last() {
    for kind in [Act::Emit, Act::Flash] {
        let mut sim = Sim::new(Setup::lagging(80, 30));
        let ada = sim.join(at(30, 30));
        let last = Act::All(vec![kind(Audience::Viewers, "bye".into()), Act::Despawn]);
        let dummy = sim.spawn(
            ada,
            at(35, 30),
            Act::All(vec![kind(Audience::Viewers, "hi".into()), last.after(500)]),
        );
        sim.run(seconds(2));

        let seen = sim.players[ada.0].events.iter().filter_map(|event| match event {
            Event::Entered(id) if *id == dummy => Some("enters"),
            Event::Game(event) if event.from == Some(dummy) => Some("speaks"),
            Event::Left(id) if *id == dummy => Some("leaves"),
            _ => None,
        });
        assert_eq!(seen.collect::<Vec<_>>(), ["enters", "speaks", "speaks", "leaves"]);
    }
}

#[test]
fn on_a_full_link_expiring_events_are_dropped_and_reliable_ones_wait() {
    let (mut sim, ada) = crowd(200, 30, Setup::default());
    let volley = |kind: fn(Audience, String) -> Act, word: &str| {
        Act::All(
            (0..60)
                .map(|n| kind(Audience::Everyone, format!("{word} {n} {}", "-".repeat(30))))
                .collect(),
        )
    };
    sim.order(ada, volley(Act::Flash, "flash"));
    sim.run(ms(700));
    let flashes = sim.heard(ada).len();
    assert!((1..30).contains(&flashes), "{flashes}");

    sim.order(ada, volley(Act::Emit, "news"));
    sim.until(|sim| sim.heard(ada).len() == flashes + 60);
    for (n, text) in sim.heard(ada)[flashes..].iter().enumerate() {
        assert!(text.starts_with(&format!("news {n} ")), "{text}");
    }
}

#[test]
fn a_flood_of_chat_holds_up_neither_replies_nor_nearer_events_and_resets_nobody() {
    let (mut sim, ada) = crowd(300, 40, Setup::default());
    let id = sim.id(ada);
    for _ in 0..40 {
        let ticket =
            sim[ada].call(&Act::All(vec![Act::Emit(Audience::Everyone, "blah".repeat(50)); 12]));
        assert!(sim.until(|sim| sim.reply_to(ada, ticket).is_some()) < seconds(1));
        sim.run(ms(500));
    }
    for (audience, text) in [(Audience::Player(id), "psst"), (Audience::Viewers, "look out")] {
        sim[ada].send(&Act::Emit(audience, text.into()));
        assert!(sim.until(|sim| sim.heard(ada).contains(&text.into())) < seconds(1));
    }
    assert_eq!((sim[ada].stats().welcomes, sim.shown(ada).len() >= 10), (1, true));
}

#[test]
fn a_new_entitys_first_event_arrives_on_the_fullest_screen() {
    let netcode = zonecast_protocol::link::Netcode { budget_bytes: 40_000, ..Default::default() };
    let (mut sim, ada) = crate::budget::crowd(400, 60, Setup { netcode, ..Setup::default() });
    for word in ["one", "two", "three", "four"] {
        sim.spawn(ada, at(31, 30), Act::Emit(Audience::Viewers, word.into()));
    }
    sim.run(seconds(1));
    assert!(sim.shown(ada).len() > 400);
    assert_eq!(sim.heard(ada), ["one", "two", "three", "four"]);
}

/// How many events a client has been told that it missed.
fn missed(sim: &Sim, who: Who) -> usize {
    let counts = sim.players[who.0].events.iter().filter_map(|event| match event {
        Event::Missed(count) => *count,
        _ => None,
    });
    counts.sum::<u64>() as usize
}

const AUDIENCES: [fn(EntityId) -> Audience; 4] = [
    Audience::Player,
    |_| Audience::Viewers,
    |id| Audience::Group(id.into()),
    |_| Audience::Everyone,
];

#[test]
fn a_reliable_event_arrives_or_is_counted_as_missed() {
    for audience in AUDIENCES {
        let mut setup = Setup::default();
        setup.netcode.budget_bytes = 32_000;
        let mut sim = Sim::new(setup);
        let ada = sim.join(at(30, 30));
        let audience = audience(sim.id(ada));
        let lines: Vec<_> = (0..200).map(|n| format!("{n:03} {}", "-".repeat(700))).collect();
        for batch in lines.chunks(20) {
            sim[ada]
                .send(&Act::All(batch.iter().map(|it| Act::Emit(audience, it.clone())).collect()));
        }
        sim.until(|sim| sim.heard(ada).last() == lines.last());
        let heard = sim.heard(ada);
        assert!(heard.is_sorted() && heard.len() < 200, "{audience:?}");
        assert_eq!((heard.len() + missed(&sim, ada), sim[ada].stats().welcomes), (200, 1));

        sim.drop_connection(ada);
        sim.until_back(ada);
        assert_eq!(sim.count(ada, &Event::Missed(None)), 1);
    }
}

#[test]
fn twenty_who_flood_a_player_take_turns_and_do_not_delay_a_friend() {
    let same = AUDIENCES.map(|audience| (audience, audience));
    for (flooded, friendly) in same.into_iter().chain([(AUDIENCES[2], AUDIENCES[3])]) {
        let mut sim = Sim::new(Setup::default());
        let (ada, friend) = (sim.join(at(30, 30)), sim.join(at(32, 30)));
        let (flooded, friendly) = (flooded(sim.id(ada)), friendly(sim.id(ada)));
        for n in 0..20 {
            let shout = Act::Emit(flooded, format!("flood {n} {}", "-".repeat(200)));
            let shouts = (0..30).map(|second| shout.clone().after(1 + 1000 * second));
            sim.spawn(friend, at(35, 30), Act::All(shouts.collect()));
        }
        sim.run(seconds(12));
        for n in 0..10 {
            let text = format!("are you there? {n}");
            sim[friend].send(&Act::Emit(friendly, text.clone()));
            let wait = sim.until(|sim| sim.heard(ada).contains(&text));
            assert!(wait < ms(1500), "{flooded:?} held up {friendly:?} for {wait:?}");
            sim.run(seconds(2).saturating_sub(wait));
        }
        let heard = sim.heard(ada);
        let turns = |n| heard.iter().filter(|it| it.starts_with(&format!("flood {n} "))).count();
        assert!((0..20).all(|n| turns(n) > 0) && missed(&sim, ada) > 0, "{flooded:?}");
    }
}
