//! Characters and accounts that are only in the store.

use std::collections::BTreeSet;

use zonecast::client::{Close, Options, Session, Status};
use zonecast_protocol::Raw;
use zonecast_protocol::TickRate;
use zonecast_protocol::account::{AccountId, AccountToken, Identity, SavedAccount};
use zonecast_world::AccountPolicy;

use crate::harness::{Setup, Sim, Who, at, ms, seconds};

const DAY: u64 = 86_400;

/// Starts the world again, as if it had run this much longer.
fn pass(sim: &mut Sim, span_s: u64) {
    sim.crash_world();
    sim.disk.meta.as_mut().unwrap().tick.0 += TickRate::default().ticks(seconds(span_s));
    sim.start_world().unwrap();
}

fn leave(sim: &mut Sim, who: Who) {
    sim.log_out(who);
    sim.run(seconds(15));
}

#[test]
fn only_guests_who_have_been_away_too_long_are_deleted_and_only_if_the_operator_asks() {
    for guest_life in [None, Some(seconds(30 * DAY))] {
        let mut sim = Sim::new(Setup {
            account_policy: AccountPolicy { guest_life, ..Default::default() },
            ..Setup::default()
        });
        let players @ [away, registered, recent, _online] =
            [10, 20, 30, 40].map(|x| sim.join(at(x, 10)));
        let ids = players.map(|who| sim.id(who));
        let name = sim.disk.entities[&ids[0]].character.clone().unwrap().name;
        [away, registered].into_iter().for_each(|who| leave(&mut sim, who));
        let key = sim.disk.entities[&ids[1]].character.as_ref().unwrap().token;
        let (identity, tokens) = (
            Identity::Jwt { subject: "bo".into() },
            vec![AccountToken { token: key, until: None }],
        );
        sim.disk.accounts.insert(
            AccountId(1),
            SavedAccount { identity, tokens, characters: vec![key], ..Default::default() },
        );
        pass(&mut sim, 20 * DAY);
        sim.run(seconds(5));
        leave(&mut sim, recent);
        pass(&mut sim, 11 * DAY);
        sim.run(seconds(605));

        assert_eq!(
            ids.map(|id| sim.disk.entities.contains_key(&id)),
            [guest_life.is_none(), true, true, true]
        );
        let namesake = sim.arrive(Session::new(Options::guest(&*name)));
        sim.run(seconds(1));
        assert_eq!(sim[namesake].status() == Status::Playing, guest_life.is_some());
    }
}

#[test]
fn a_character_that_no_longer_fits_the_game_is_turned_away_and_stays_saved() {
    let mut sim = Sim::new(Setup::default());
    let [ada, bo] = [10, 20].map(|x| sim.join(at(x, 10)));
    let id = sim.id(ada);
    leave(&mut sim, ada);
    sim.disk.entities.get_mut(&id).unwrap().state = Raw::of(&serde_json::json!({ "gold": "much" }));
    let (saved, again) = (sim.disk.entities[&id].clone(), sim.twin(ada));
    sim.run(seconds(2));
    assert_eq!(sim.players[again.0].closed_with.as_ref().map(|it| it.code), Some(Close::BUSY));
    assert_eq!((&sim.disk.entities[&id], sim[bo].status()), (&saved, Status::Playing));
}

#[test]
fn a_guest_who_comes_back_as_it_is_swept_is_either_deleted_first_or_kept() {
    let mut outcomes = BTreeSet::new();
    for early_ms in (0..=400).step_by(50) {
        let guest_life = Some(seconds(DAY));
        let account_policy = AccountPolicy { guest_life, ..Default::default() };
        let mut sim = Sim::new(Setup { account_policy, ..Setup::default() });
        let ada = sim.join(at(10, 10));
        let id = sim.id(ada);
        leave(&mut sim, ada);
        pass(&mut sim, 2 * DAY);
        sim.run(seconds(600) - ms(early_ms));
        let again = sim.twin(ada);
        sim.run(seconds(3));
        let is_kept = sim.disk.entities.contains_key(&id);
        assert_eq!(sim[again].status() == Status::Playing, is_kept, "{early_ms} ms early");
        let refusal = sim.players[again.0].closed_with.as_ref();
        assert!(refusal.is_none_or(|it| !it.reason.contains("has been deleted")), "{refusal:?}");
        outcomes.insert(is_kept);
    }
    assert_eq!(outcomes.len(), 2);
}
