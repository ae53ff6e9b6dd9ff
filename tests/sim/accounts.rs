//! Deleting characters, bans and token expiry, timed to race with logins, mail and trades.

mod moderation;
mod names;
mod offline;

use zonecast::client::{Close, Options, Session, Status};
use zonecast_protocol::account::{
    AccountId, AccountToken, Identity, Sanction, SavedAccount, Secret,
};
use zonecast_world::{AccountInput, AccountTarget, Moderation, TickInput, WorldInput};

use crate::game::Act;
use crate::harness::{Setup, Sim, Who, at, ms, seconds};
use crate::trading::{SWORD, half_confirmed_trade};

fn moderate(sim: &mut Sim, who: Who, action: Moderation) {
    let key = Secret::from(sim[who].token().unwrap()).hash();
    sim.inputs().extend([
        WorldInput::Account(AccountInput::Moderate(
            AccountTarget::Character(key),
            Box::new(action),
        )),
        WorldInput::Tick(TickInput::Commit),
    ]);
}

fn login_close_code(sim: &mut Sim, options: Options) -> u16 {
    let who = sim.arrive(Session::new(options));
    sim.until(|sim| sim[who].status() == Status::Closed);
    sim.players[who.0].closed_with.as_ref().unwrap().code
}

fn set_clock(sim: &mut Sim, unix_time: u64) {
    sim.inputs().push(WorldInput::Tick(TickInput::Clock(unix_time)));
    sim.run(ms(100));
}

#[test]
fn a_character_is_deleted_whole_whether_it_is_leaving_offline_being_read_or_here() {
    for seed in 0..40 {
        let mut setup = Setup {
            seed,
            disk_delay: ms(seed % 3 * 60),
            keyframe_ticks: Some(7),
            ..Setup::default()
        };
        setup.tuning.linger = ms(100);
        let mut sim = Sim::new(setup);
        let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(35, 30)));
        let (id, token) = (sim.id(ada), sim[ada].token().unwrap().to_owned());
        sim.log_out(ada);
        sim.run(ms(seed / 2 * 25));
        if seed % 2 == 0 {
            sim.arrive(Session::new(Options::token(&token)));
            sim.run(ms(seed % 7 * 25));
        }
        moderate(&mut sim, ada, Moderation::Delete);
        sim.run(ms(100));
        sim.order(bo, Act::Give(id, 40));
        sim.run(seconds(2));

        assert!(!sim.disk.entities.contains_key(&id) && !sim.truth.bodies.contains_key(&id));
        assert_eq!((sim.gold(bo), sim.shown(bo)), (100, vec![]));
        assert_eq!(login_close_code(&mut sim, Options::token(&token)), Close::UNKNOWN_TOKEN);
        sim.verify_recordings().unwrap();
        sim.restart_world();
        assert_eq!(login_close_code(&mut sim, Options::token(&token)), Close::UNKNOWN_TOKEN);
    }
}

#[test]
fn mail_that_waits_for_a_deleted_character_goes_back() {
    let mut sim = Sim::new(Setup::default());
    let (ada, bo) = (sim.join(at(30, 30)), sim.join(at(35, 30)));
    let id = sim.id(ada);
    sim.log_out(ada);
    sim.until(|sim| !sim.truth.bodies.contains_key(&id));
    sim.order(bo, Act::Give(id, 40));
    sim.run(seconds(1));
    assert_eq!(sim.gold(bo), 60);
    moderate(&mut sim, ada, Moderation::Delete);
    sim.until(|sim| sim.gold(bo) == 100);
}

#[test]
fn deleting_one_side_of_a_trade_never_costs_the_other() {
    let mut outcomes = std::collections::BTreeSet::new();
    for seed in 0..32 {
        let (mut sim, buyer, seller) =
            half_confirmed_trade(Setup { seed, ..Setup::default() }, seed % 2 == 0);
        let confirmation = sim.confirmation(seller).unwrap();
        sim[seller].call(&confirmation);
        sim.run(ms(seed / 2 * 25));
        moderate(&mut sim, seller, Moderation::Delete);
        sim.until(|sim| sim.window(buyer).table.is_none() && sim.window(buyer).owed.is_none());
        outcomes.insert((sim.gold(buyer), sim.items(buyer).contains(&SWORD)));
    }
    assert_eq!(outcomes, [(0, true), (100, false)].into());
}

#[test]
fn a_ban_ends_when_it_says() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let login = Options::token(sim[ada].token().unwrap());
    moderate(
        &mut sim,
        ada,
        Moderation::Ban(Some(Sanction { until: Some(1_000), ..Sanction::default() })),
    );
    set_clock(&mut sim, 999);
    assert_eq!(login_close_code(&mut sim, login.clone()), Close::BANNED);
    set_clock(&mut sim, 1_000);
    sim.log_in(login);
}

#[test]
fn an_expired_token_starts_no_connection_but_ends_none() {
    let (mut setup, token) = (Setup::default(), Secret::from("from a JWT"));
    let tokens = vec![AccountToken { token: token.hash(), until: Some(1_000) }];
    let account = SavedAccount {
        identity: Identity::Jwt { subject: "7".into() },
        tokens,
        ..SavedAccount::default()
    };
    setup.disk.accounts.insert(AccountId(1), account);
    let mut sim = Sim::new(setup);
    let ada = sim.log_in(Options::token(&token.0));
    sim.restart_world();
    set_clock(&mut sim, 1_000);
    sim.until_playing(ada);
    assert_eq!(login_close_code(&mut sim, Options::token(&token.0)), Close::UNKNOWN_TOKEN);
    assert_eq!((sim[ada].status(), sim.players[ada.0].connections), (Status::Playing, 1));
}

#[test]
fn new_rules_tell_a_client_that_is_too_old_to_reload_and_keep_the_others() {
    let mut sim = Sim::new(Setup::default());
    let [old, new] = [1, 2].map(|version| sim.log_in(Options::default().client(version)));
    sim.restart_world();
    sim.world().world_info.oldest_client = 2;
    sim.until(|sim| sim[old].status() == Status::Closed);
    let close = sim.players[old.0].closed_with.clone().unwrap();
    assert!(close.code == Close::VERSION && close.reason.contains("reload"), "{close}");
    sim.until_playing(new);
    assert_eq!(sim.players[new.0].connections, 1);
    assert_eq!(login_close_code(&mut sim, Options::guest("Bo")), Close::VERSION);
}
