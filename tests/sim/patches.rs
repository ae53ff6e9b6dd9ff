//! Lists and maps travel as changes, and every client still ends with the server's value.

use std::collections::BTreeMap;

use zonecast::client::{Entity, Event, Options, Session};
use zonecast::{Character, EntityId, IVec2, Outcome, State};
use zonecast_protocol::VERSION;
use zonecast_protocol::downstream::{Downstream, Reliable, Update};
use zonecast_protocol::link::Netcode;
use zonecast_protocol::upstream::{Hello, Upstream};
use zonecast_world::Kinds;

use crate::harness::{Setup, Sim, Who, at, ms, seconds};

const ITEMS: u32 = 200;

type ItemList = Vec<(String, u32)>;
type PriceMap = BTreeMap<String, u32>;

#[derive(State, Default, Clone, Debug, PartialEq)]
struct Shopkeeper {
    #[state(public)]
    shelf: ItemList,
    #[state(public)]
    prices: PriceMap,
    #[state(owner)]
    chest: ItemList,
    #[state(owner)]
    debts: PriceMap,
}

#[zonecast::data]
enum Order {
    /// Changes the field with this number, in a way that the second number chooses.
    Change(u8, u32),
    Teleport(IVec2),
}

impl Shopkeeper {
    fn change(&mut self, field: u8, choice: u32) {
        let (name, verb) = (format!("item {}", choice % ITEMS), choice / ITEMS % 3);
        if field.is_multiple_of(2) {
            let list = if field == 0 { &mut self.shelf } else { &mut self.chest };
            let place = choice as usize % list.len();
            match verb {
                0 => list[place].1 += 1,
                1 => list.insert(place, (name, choice)),
                _ => _ = list.remove(place),
            }
        } else {
            let map = if field == 1 { &mut self.prices } else { &mut self.debts };
            _ = if verb < 2 { map.insert(name, choice) } else { map.remove(&name) };
        }
    }

    /// Whether a client has all that it is entitled to.
    fn is_shown_by(&self, entity: &Entity, is_owner: bool) -> bool {
        entity.get("shelf").as_ref() == Some(&self.shelf)
            && entity.get("prices").as_ref() == Some(&self.prices)
            && entity.get("chest").as_ref() == is_owner.then_some(&self.chest)
            && entity.get("debts").as_ref() == is_owner.then_some(&self.debts)
    }
}

impl zonecast::Entity for Shopkeeper {
    type Mail = ();
}

impl Character for Shopkeeper {
    type Command = Order;

    fn new(name: &str) -> Shopkeeper {
        let count = if name == "keeper" { ITEMS } else { 0 };
        let shelf: ItemList =
            (0..count).map(|item| (format!("item {item}"), 1000 + item)).collect();
        let prices: PriceMap = shelf.iter().cloned().collect();
        Shopkeeper { chest: shelf.clone(), debts: prices.clone(), shelf, prices }
    }

    fn on_command(&mut self, order: Order, ctx: &mut zonecast::Context<()>) -> Outcome {
        match order {
            Order::Change(field, choice) => self.change(field, choice),
            Order::Teleport(to) => ctx.teleport(to),
        }
        Ok(())
    }
}

/// A keeper and a viewer beside it, with a copy of the keeper that is changed in step.
struct Shop {
    sim: Sim,
    keeper: Who,
    viewer: Who,
    id: EntityId,
    model: Shopkeeper,
}

impl Shop {
    fn open(setup: Setup) -> Shop {
        let kinds = || {
            let mut kinds = Kinds::default();
            kinds.add_character::<Shopkeeper>();
            kinds
        };
        let mut sim = Sim::new(Setup { kinds, ..setup });
        let [keeper, viewer] = ["keeper", "viewer"].map(|name| {
            let who = sim.log_in(Options::guest(name));
            sim[who].call(&Order::Teleport(at(20, 20)));
            who
        });
        let mut shop =
            Shop { id: sim.id(keeper), sim, keeper, viewer, model: Shopkeeper::new("keeper") };
        shop.settle();
        shop.sim.run(seconds(3));
        shop
    }

    fn change(&mut self, field: u8, choice: u32) {
        self.model.change(field, choice);
        self.sim[self.keeper].call(&Order::Change(field, choice));
    }

    /// Runs until both clients have the model's values.
    #[track_caller]
    fn settle(&mut self) {
        let has_it = |shop: &Shop, who: Who| {
            let entity = shop.sim[who].entity(shop.id);
            entity.is_some_and(|entity| shop.model.is_shown_by(entity, who == shop.keeper))
        };
        let deadline = self.sim.now + seconds(120);
        while !(has_it(self, self.keeper) && has_it(self, self.viewer)) {
            assert!(self.sim.now < deadline, "a client never got the server's value");
            self.sim.run(ms(250));
        }
    }

    /// How many bytes the reliable lanes bring the keeper and the viewer because of `act`.
    fn cost_of(&mut self, act: impl FnOnce(&mut Shop)) -> [usize; 2] {
        let start = self.sim.now;
        act(self);
        self.settle();
        [self.keeper, self.viewer].map(|who| lanes_since(&self.sim, who, start).len())
    }
}

fn lanes_since(sim: &Sim, who: Who, start: std::time::Duration) -> Vec<u8> {
    let received = sim.players[who.0].received.iter().filter(|(time, _)| *time > start);
    let lanes = received.flat_map(|(_, bytes)| match Downstream::decode(bytes).unwrap() {
        Some(Downstream::Frame(frame)) => [frame.reliable, frame.personal].concat(),
        _ => Vec::new(),
    });
    lanes.collect()
}

#[test]
fn one_change_among_two_hundred_items_costs_a_few_bytes() {
    let mut shop = Shop::open(Setup::default());
    let whole = zonecast_protocol::Raw::of(&shop.model.shelf).bytes().len();
    for (field, name) in (0..).zip(["public list", "public map", "owner's list", "owner's map"]) {
        for (verb, choice) in [("change", 150), ("add", ITEMS + 70), ("remove", 2 * ITEMS + 20)] {
            let [owner, viewer] = shop.cost_of(|shop| shop.change(field, choice));
            println!(
                "{name}, {verb}: {owner} bytes with the reply, {viewer} to a viewer, not {whole}"
            );
            assert!((1..=30).contains(&owner), "{name}, {verb}: {owner}");
            assert!(viewer <= 25 && (viewer > 0) == (field < 2), "{name}, {verb}: {viewer}");
        }
    }
}

#[test]
fn someone_who_comes_back_into_view_costs_only_what_changed_meanwhile() {
    let mut shop = Shop::open(Setup::default());
    let (viewer, id) = (shop.viewer, shop.id);
    shop.sim[viewer].call(&Order::Teleport(at(200, 200)));
    shop.sim.until(|sim| sim[viewer].entity(id).is_none());
    for choice in 0..10 {
        shop.change(0, choice * 61);
        shop.sim.run(ms(200));
    }
    let [_, bytes] = shop.cost_of(|shop| _ = shop.sim[viewer].call(&Order::Teleport(at(20, 20))));
    assert!((50..250).contains(&bytes), "{bytes}");
}

#[test]
fn clients_end_with_the_servers_value_through_lag_a_low_budget_absences_and_restarts() {
    for seed in 0..6 {
        let netcode = Netcode { budget_bytes: 400, burst_bytes: 500, ..Netcode::default() };
        let netcode = Netcode { frames_per_second: [20, 5][seed as usize % 2], ..netcode };
        let mut shop = Shop::open(Setup { seed, netcode, ..Setup::lagging(300, 150) });
        let (keeper, viewer) = (shop.keeper, shop.viewer);
        for round in 0..5 {
            if round == 1 {
                shop.sim[viewer].call(&Order::Teleport(at(200, 200)));
            }
            for step in 0..shop.sim.random.range(60..=300) {
                let random = &mut shop.sim.random;
                let (field, choice) = (random.range(0..=3) as u8, random.range(0..=9999) as u32);
                shop.change(field, choice);
                shop.sim.run(ms(20));
                match (round, step) {
                    (2, 30) => {
                        [keeper, viewer].into_iter().for_each(|who| shop.sim.drop_connection(who))
                    }
                    (3, 30) => shop.sim.cut_link(0),
                    (4, 30) => shop.sim.restart_world(),
                    _ => {}
                }
            }
            shop.sim[viewer].call(&Order::Teleport(at(20, 20)));
            shop.settle();
        }
        let changed = Event::Changed { id: shop.id, field: "shelf".into() };
        assert!(shop.sim.count(viewer, &changed) > 5, "the viewer saw changes as they came");
    }
}

#[test]
fn a_client_that_did_not_ask_for_patches_is_sent_whole_values() {
    let mut shop = Shop::open(Setup::default());
    let token = shop.sim[shop.keeper].token().map(Into::into);
    let plain = shop.sim.arrive(Session::new(Options::default()));
    shop.sim.players[plain.0].hello =
        Some(Upstream::Hello(Hello { version: VERSION, token, ..Hello::default() }).encode());
    shop.sim.until_playing(plain);
    shop.keeper = plain;
    shop.sim.run(seconds(1));
    for field in [0, 2] {
        let start = shop.sim.now;
        shop.change(field, 7);
        shop.settle();
        let sent = Reliable::decode(&lanes_since(&shop.sim, plain, start)).unwrap();
        let Some(Reliable::Change { fields, .. }) = sent else { panic!("{sent:?}") };
        assert!(matches!(fields[..], [(number, Update::Whole(_))] if number == field));
    }
}
