//! A name belongs to one character, and what is sent to a name reaches no other.

use std::collections::BTreeSet;
use std::time::Duration;

use zonecast::client::{Close, Error, Options, Session, Status};
use zonecast::{Channel, Character, Context, Entity, EntityId, Outcome, State};
use zonecast_protocol::account::{
    AccountId, AccountToken, Identity, Sanction, SavedAccount, Secret,
};
use zonecast_protocol::cluster::LeaseId;
use zonecast_world::{Kinds, Moderation};

use super::{login_close_code, moderate};
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

#[derive(State, Default)]
struct Talker {
    #[state(public)]
    name: String,
}

#[zonecast::data]
enum Command {
    Whisper(String, String),
    Find(String),
}

impl Entity for Talker {
    type Mail = ();
}

impl Character for Talker {
    type Command = Command;

    fn new(name: &str) -> Talker {
        Talker { name: name.into() }
    }

    fn on_command(&mut self, command: Command, ctx: &mut Context<()>) -> Outcome {
        match command {
            Command::Whisper(to, text) => ctx.say(&Channel::Player(to), &text)?,
            Command::Find(name) => ctx.reply(ctx.find_character(&name).map(|it| it.id)),
        }
        Ok(())
    }
}

fn talkers() -> Setup {
    let kinds = || {
        let mut kinds = Kinds::default();
        kinds.add_character::<Talker>();
        kinds
    };
    Setup { kinds, keyframe_ticks: Some(20), ..Setup::default() }
}

fn name(sim: &Sim, who: Who) -> String {
    sim[who].me().unwrap().get("name").unwrap()
}

fn find(sim: &mut Sim, who: Who, name: &str) -> Option<EntityId> {
    let ticket = sim[who].call(&Command::Find(name.into()));
    sim.await_reply(who, ticket).unwrap().decode().unwrap()
}

fn whisper(sim: &mut Sim, who: Who, to: &str, text: &str) -> Result<(), Error> {
    let ticket = sim[who].call(&Command::Whisper(to.into(), text.into()));
    let reply = sim.await_reply(who, ticket).map(drop);
    sim.run(seconds(1));
    reply
}

#[test]
fn a_copy_of_a_name_is_taken_online_offline_and_after_a_restart() {
    let mut sim = Sim::new(talkers());
    let zoe = sim.log_in(Options::guest("Zoé"));
    let steps: [fn(&mut Sim, Who); 3] =
        [|_, _| {}, |sim, zoe| sim.log_out(zoe), |sim, _| sim.restart_world()];
    for step in steps {
        step(&mut sim, zoe);
        sim.run(seconds(6));
        for copy in ["Zoé", "ZOÉ", "Zoe\u{301}", "Zoé ", "Z\u{200b}oé", "Z0é", "Z\u{43e}é"] {
            assert_eq!(login_close_code(&mut sim, Options::guest(copy)), Close::BAD_NAME, "{copy}");
        }
    }
    assert_eq!(sim.disk.entities.len(), 1);
}

#[test]
fn an_invisible_name_is_refused_and_joiners_are_kept() {
    let mut sim = Sim::new(talkers());
    for invisible in ["\u{200b}", "\u{3164}"] {
        assert_eq!(login_close_code(&mut sim, Options::guest(invisible)), Close::BAD_NAME);
    }
    for joined in ["علی\u{200c}رضا", "👩\u{200d}🚀"] {
        let who = sim.log_in(Options::guest(joined));
        assert_eq!(name(&sim, who), joined);
    }
}

#[test]
fn of_two_logins_in_one_tick_one_gets_the_name_until_it_is_deleted() {
    for worlds in [0, 2] {
        let mut sim = Sim::new(Setup { worlds, gateways: 2, ..talkers() });
        let both = ["Ada", "ADA"].map(|name| sim.arrive(Session::new(Options::guest(name))));
        sim.run(seconds(2));
        let (winners, losers): (Vec<_>, Vec<_>) =
            both.into_iter().partition(|&who| sim[who].status() == Status::Playing);
        assert_eq!(winners.len(), 1);
        assert_eq!(sim.players[losers[0].0].closed_with.as_ref().unwrap().code, Close::BAD_NAME);

        moderate(&mut sim, winners[0], Moderation::Delete);
        sim.run(seconds(1));
        let successor = sim.log_in(Options::guest("Ada"));
        assert_eq!(find(&mut sim, successor, "ada"), Some(sim.id(successor)));
        sim.verify_recordings().unwrap();
    }
}

#[test]
fn a_name_stays_taken_when_the_accounts_pass_to_another_world() {
    let mut sim = Sim::new(Setup { worlds: 3, ..talkers() });
    sim.log_in(Options::guest("Ada"));
    for is_killed in [false, true] {
        let global_shard = sim.holder(LeaseId::GLOBAL_SHARD).unwrap();
        sim.machine(global_shard).is_draining = true;
        is_killed.then(|| sim.machine(global_shard).kill());
        sim.settle();
        assert_ne!(sim.holder(LeaseId::GLOBAL_SHARD), Some(global_shard));
        assert_eq!(login_close_code(&mut sim, Options::guest("\u{410}da")), Close::BAD_NAME);
    }
}

#[test]
fn logins_that_give_no_name_each_get_a_free_one() {
    let (mut setup, token, long) = (talkers(), Secret::from("an account's"), "x".repeat(24));
    let identity = Identity::Password { name: long.clone(), hash: Secret::default() };
    let tokens = vec![AccountToken { token: token.hash(), until: None }];
    setup
        .disk
        .accounts
        .insert(AccountId(1), SavedAccount { identity, tokens, ..SavedAccount::default() });
    let mut sim = Sim::new(setup);
    let mut all = Vec::from_iter((0..40).map(|_| sim.arrive(Session::new(Options::default()))));
    all.extend([Options::guest(long), Options::token(&token.0)].map(|it| sim.log_in(it)));
    sim.until(|sim| all.iter().all(|&who| sim[who].status() == Status::Playing));
    let names = BTreeSet::from_iter(all.iter().map(|&who| name(&sim, who)));
    assert!(names.len() == 42 && names.iter().all(|name| name.len() <= 24), "{names:?}");
}

#[test]
fn saved_namesakes_get_only_what_is_addressed_to_their_id() {
    let mut sim = Sim::new(talkers());
    let all @ [old, young, cyrillic, bo] =
        ["a", "b", "c", "Bo"].map(|name| sim.log_in(Options::guest(name)));
    let ids = all.map(|who| sim.id(who));
    sim.crash_world();
    for (id, name) in ids.iter().zip(["Ada", "ADA", "\u{410}da"]) {
        sim.disk.entities.get_mut(id).unwrap().character.as_mut().unwrap().name = name.into();
    }
    sim.start_world().unwrap();
    sim.run(seconds(2));

    let exact = [0, 1, 3].map(|index| format!("ada#{}", ids[index]));
    let found = ["Ada", &exact[0], &exact[1], &exact[2], "\u{410}DA", "B0"];
    let found = found.map(|name| find(&mut sim, bo, name));
    assert_eq!(found, [None, Some(ids[0]), Some(ids[1]), None, Some(ids[2]), None]);
    whisper(&mut sim, bo, &exact[1], "for the younger").unwrap();
    let readers = [old, young, cyrillic].map(|who| sim.was_sent(who, "for the younger"));
    assert_eq!(readers, [false, true, false]);

    sim.log_out(old);
    sim.run(seconds(6));
    let refusal = whisper(&mut sim, bo, "ada", "for the older").unwrap_err().to_string();
    assert!(refusal.contains(&format!("{} or {}", exact[0], exact[1])), "{refusal}");
    assert!(!sim.was_sent(young, "for the older"));
    sim.verify_recordings().unwrap();
}

#[test]
fn late_names_from_the_last_world_with_the_accounts_do_not_hide_later_logins() {
    let mut setup = Setup { worlds: 3, ..talkers() };
    setup.map.start(at(250, 250));
    setup.link.round_trip = ms(400);
    let mut sim = Sim::new(setup);
    let ada = sim.log_in(Options::guest("Ada"));
    sim.machine(0).is_draining = true;
    // A world sends all the names over a new link.
    sim.watch(seconds(5), |sim| {
        let now = sim.now;
        let Some(run) = &mut sim.machine(0).run else { return };
        for peer in run.worlds.clone() {
            run.inline.dispatch(now, |it| it.on_peer_linked(peer));
        }
    });
    assert_eq!((sim.holder(LeaseId::GLOBAL_SHARD), sim.hosts_of(sim.id(ada))), (Some(1), vec![2]));
    sim.log_in(Options::guest("Bo"));
    sim.run(seconds(1));
    assert_eq!(whisper(&mut sim, ada, "Bo", "hello"), Ok(()));
}

fn mute(sim: &mut Sim, who: Who, is_muted: bool) {
    let sanction = Sanction { reason: "spam".into(), until: None, address: None };
    moderate(sim, who, Moderation::Mute(is_muted.then_some(sanction)));
    sim.run(seconds(1));
}

/// Three worlds, and Ada in the third. The first has the accounts, which the second would take over.
fn ada_in_the_third_world() -> (Sim, Who) {
    let mut setup = Setup { worlds: 3, ..talkers() };
    setup.map.start(at(250, 250));
    let mut sim = Sim::new(setup);
    let ada = sim.log_in(Options::guest("Ada"));
    (sim, ada)
}

fn move_the_accounts(sim: &mut Sim, ada: Who) {
    sim.machine(0).is_draining = true;
    sim.run(seconds(5));
    assert_eq!((sim.holder(LeaseId::GLOBAL_SHARD), sim.hosts_of(sim.id(ada))), (Some(1), vec![2]));
}

#[test]
fn a_late_update_from_the_last_world_with_the_accounts_undoes_no_login_and_no_mute() {
    let (mut sim, ada) = ada_in_the_third_world();
    let late = sim.hold_updates(0, 2, |sim| sim.resend_all(0, 2));
    move_the_accounts(&mut sim, ada);
    let bo = sim.log_in(Options::guest("Bo"));
    mute(&mut sim, bo, true);
    sim.deliver_late(2, late);
    let outcomes = [(ada, "Bo"), (bo, "Ada")].map(|(who, to)| whisper(&mut sim, who, to, "hello"));
    assert!(matches!(outcomes, [Ok(()), Err(_)]), "{outcomes:?}");
    sim.verify_recordings().unwrap();
}

#[test]
fn a_world_that_takes_the_accounts_over_keeps_mutes_and_liftings_that_it_never_heard_of() {
    let (mut sim, ada) = ada_in_the_third_world();
    let bo = sim.log_in(Options::guest("Bo"));
    mute(&mut sim, ada, true);
    sim.peer_link(0, 1).stalled_until = Duration::MAX;
    mute(&mut sim, ada, false);
    mute(&mut sim, bo, true);
    move_the_accounts(&mut sim, ada);
    let outcomes = [(ada, "Bo"), (bo, "Ada")].map(|(who, to)| whisper(&mut sim, who, to, "hello"));
    assert!(matches!(outcomes, [Ok(()), Err(_)]), "{outcomes:?}");
    sim.verify_recordings().unwrap();
}

#[test]
fn a_mute_holds_in_the_replay_of_a_world_that_takes_the_accounts_over() {
    let mut setup = Setup { worlds: 2, keyframe_ticks: Some(10_000), ..talkers() };
    setup.map.start(at(250, 250));
    let mut sim = Sim::new(setup);
    let [ada, _] = ["Ada", "Bo"].map(|name| sim.log_in(Options::guest(name)));
    mute(&mut sim, ada, true);
    sim.machine(0).is_draining = true;
    sim.until(|sim| sim.holder(LeaseId::GLOBAL_SHARD) == Some(1));
    sim.run(seconds(1));
    assert!(whisper(&mut sim, ada, "Bo", "hello").is_err());
    sim.verify_recordings().unwrap();
}
