//! Players give and trade gold and items while everything around them fails. `SEEDS=10000` tries more seeds
//! than usual, and `FIRST_SEED` starts from one that failed.

use std::collections::BTreeMap;

use zonecast::client::{Error, Options, Status, Ticket};
use zonecast::{EntityId, IVec2, Map, TradeStep, metres};
use zonecast_protocol::saved::MailStage;
use zonecast_world::WorldInput;

use crate::game::Act;
use crate::harness::{LEASE, Network, Sabotage, Setup, Sim, Who, at, distance, ms, seconds};
use crate::scripts;

const PLAYERS: usize = 4;
const START_GOLD: i64 = 100;
const ITEMS_EACH: u64 = 3;

struct Gift {
    client: Who,
    ticket: Ticket,
    from: EntityId,
    to: EntityId,
    gold: u32,
}

#[derive(Clone, Copy, Default)]
struct Variant {
    /// As in `Setup`.
    worlds: usize,
    sabotage: Option<Sabotage>,
    /// Whether the rules are in TypeScript, and are swapped now and then.
    is_scripted: bool,
}

struct Scenario {
    sim: Sim,
    /// Each character, and the client that plays it now.
    characters: Vec<(EntityId, Who)>,
    gifts: Vec<Gift>,
    /// The other calls.
    steps: Vec<(Who, Ticket)>,
}

impl Scenario {
    /// Four characters around the corner where four zones meet.
    fn new(seed: u64, Variant { worlds, sabotage, is_scripted }: Variant) -> Scenario {
        let mut map = Map::new("crossroads", at(80, 80));
        map.start(at(63, 63)).start(at(65, 65));
        let link = Network { round_trip: ms(seed % 3 * 10), jitter: ms(seed % 5 * 10) };
        let mut setup = Setup {
            seed,
            map,
            link,
            sabotage,
            worlds,
            gateways: 2,
            worker_lag: ms(seed % 7 / 5 * 120),
            ..Setup::lagging(seed % 4 * 40, 40)
        };
        if is_scripted {
            setup.kinds = scripts::kinds::<0>;
        }
        setup.tuning.linger = ms(seed % 2 * 500);
        setup.keyframe_ticks = Some(10 + seed % 50);
        let mut sim = Sim::new(setup);
        let clients: Vec<_> = (0..PLAYERS).map(|_| sim.log_in(Options::default())).collect();
        for (&who, first) in clients.iter().zip(0..) {
            let items = first * ITEMS_EACH..(first + 1) * ITEMS_EACH;
            sim.order(who, Act::All(items.map(Act::Get).collect()));
        }
        sim.run(ms(100));
        let characters = clients.into_iter().map(|who| (sim.id(who), who)).collect();
        Scenario { sim, characters, gifts: Vec::new(), steps: Vec::new() }
    }

    fn anyone(&mut self) -> usize {
        self.sim.random.range(0..=PLAYERS as i32 - 1) as usize
    }

    /// Mostly takes the trade on a player's screen one step on.
    fn advance_trade(&mut self, player: usize) {
        let (who, stranger) = (self.characters[player].1, self.anyone());
        let (table, items) = (self.sim.window(who).table, self.sim.items(who));
        let (confirmation, random) = (self.sim.confirmation(who), &mut self.sim.random);
        let to = table.as_ref().map_or(self.characters[stranger].0, |table| table.with);
        let gold = random.range(0..=40) as u32;
        let items: Vec<_> = items.into_iter().filter(|_| random.chance(30)).collect();
        let act = match (random.range(0..=29), table.filter(|table| table.mine.is_some())) {
            (0, _) => Act::Trade(TradeStep::Cancel),
            (1, _) if !items.is_empty() => Act::Hand(self.characters[stranger].0, items[0]),
            (2, _) | (_, None) => Act::offer(to, gold, items),
            (_, Some(table)) if table.confirmed => return,
            _ => match confirmation {
                Some(confirmation) => confirmation,
                None => return,
            },
        };
        self.steps.push((who, self.sim[who].call(&act)));
    }

    fn has_all_replies(&self, who: Who) -> bool {
        let gifts = self.gifts.iter().map(|gift| (gift.client, gift.ticket));
        let mut calls = gifts.chain(self.steps.iter().copied()).filter(|call| call.0 == who);
        calls.all(|(_, ticket)| self.sim.reply_to(who, ticket).is_some())
    }

    /// What holds at every commit.
    fn check_commit(&self) -> Result<(), String> {
        let disk = &self.sim.disk;
        let mut items: Vec<_> = disk.entities.keys().flat_map(|&id| disk.purse(id).items).collect();
        items.sort();
        for &(id, _) in self.characters.iter().filter(|_| self.sim.setup.worlds > 0) {
            if let hosts @ [_, _, ..] = &self.sim.hosts_of(id)[..] {
                return Err(format!("character {id} is alive in the worlds {hosts:?}"));
            }
        }
        match items.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(format!("item {} is saved twice", pair[0])),
            None => Ok(()),
        }
    }

    fn give(&mut self) {
        let (giver, taker) = (self.anyone(), self.anyone());
        let ((from, client), (to, _), random) =
            (self.characters[giver], self.characters[taker], &mut self.sim.random);
        let (gold, way) = (
            random.range(1..=60) as u32,
            IVec2::new(random.range(-1000..=1000), random.range(-1000..=1000)),
        );
        self.sim[client].steer(way);
        self.sim[client].use_ability("dash");
        let ticket = self.sim[client].call(&Act::Give(to, gold));
        self.gifts.push(Gift { client, ticket, from, to, gold });
    }

    /// Every world dies just as a player is told of a gift, on a slow disk.
    fn crash_on_a_reply(&mut self) {
        let usual = std::mem::replace(&mut self.sim.setup.disk_delay, ms(400));
        self.give();
        let (&Gift { client, ticket, .. }, sim) = (self.gifts.last().unwrap(), &mut self.sim);
        let limit = sim.now + seconds(2);
        sim.until(|sim| sim.reply_to(client, ticket).is_some() || sim.now > limit);
        sim.restart_world();
        sim.setup.disk_delay = usual;
    }

    fn inject_fault(&mut self) {
        // A cluster's other faults seldom fall between a commit's start and its end.
        if self.sim.setup.worlds > 0 && self.sim.random.chance(8) {
            return self.crash_on_a_reply();
        }
        let someone = self.anyone();
        let (is_answered, sim) = (self.has_all_replies(self.characters[someone].1), &mut self.sim);
        let (who, gateway) = (self.characters[someone].1, sim.random.range(0..=1) as usize);
        let span = ms(sim.random.range(0..=800) as u64);
        match sim.random.range(0..=8) {
            0 | 1 | 7 if sim.setup.worlds > 0 => inject_cluster_fault(sim),
            0 | 1 => {
                sim.crash_world();
                sim.run(span / 4);
                sim.start_world().unwrap();
            }
            2 => sim.restart_gateway(gateway),
            3 => sim.cut_link(gateway),
            4 => sim.drop_connection(who),
            5 => sim.players[who.0].down.stalled_until = sim.now + span,
            6 => sim.setup.disk_delay = span / 2,
            7 => sim.pause_world(span),
            // A second login. It waits for the first one's replies, without which nobody could say
            // what should have happened.
            _ if is_answered => {
                sim.log_out(who);
                self.characters[someone].1 = sim.twin(who);
            }
            _ => {}
        }
    }

    /// Lets everything settle, checks the promises, and returns how many trades were made.
    fn check(&mut self) -> Result<usize, String> {
        let Scenario { sim, characters, gifts, .. } = self;
        sim.setup.disk_delay = ms(5);
        characters.iter().for_each(|&(_, who)| sim[who].steer(IVec2::ZERO));
        if sim.setup.worlds > 0 {
            sim.run(2 * LEASE);
            sim.start_world().unwrap();
            sim.settle();
        }
        sim.until(|sim| gifts.iter().all(|gift| sim.reply_to(gift.client, gift.ticket).is_some()));
        sim.run(seconds(2));
        // Whoever is still owed items for want of room makes some.
        while let Some(&(_, who)) =
            characters.iter().find(|(_, who)| sim.window(*who).owed.is_some())
        {
            sim.order(who, Act::All(sim.items(who).into_iter().map(Act::Drop).collect()));
            sim.run(seconds(3));
        }
        sim.run(seconds(3));

        let mut expected: BTreeMap<_, _> =
            characters.iter().map(|&(id, _)| (id, START_GOLD)).collect();
        for gift in gifts {
            match sim.reply_to(gift.client, gift.ticket).unwrap() {
                Ok(_) => {
                    *expected.get_mut(&gift.from).unwrap() -= i64::from(gift.gold);
                    *expected.get_mut(&gift.to).unwrap() += i64::from(gift.gold);
                }
                Err(Error::Refused(_)) => {}
                Err(error) => return Err(format!("a call ended with {error}")),
            }
        }
        let (mut receipts, mut mirrored) = (Vec::new(), Vec::new());
        for &(id, _) in characters.iter() {
            for (with, paid, received) in sim.disk.purse(id).receipts {
                *expected.get_mut(&id).unwrap() += i64::from(received.gold) - i64::from(paid.gold);
                mirrored.push((with, id, received.clone(), paid.clone()));
                receipts.push((id, with, paid, received));
            }
        }
        receipts.sort();
        mirrored.sort();
        if receipts != mirrored {
            return Err(format!("a trade happened on one side only: {receipts:?}"));
        }
        let records = sim.disk.entities.values().filter(|record| record.character.is_some());
        let saved: BTreeMap<_, _> =
            records.map(|record| (record.id, i64::from(sim.disk.gold(record.id)))).collect();
        // An open trade's probes come and go.
        let envelopes = sim
            .disk
            .envelopes
            .values()
            .filter(|envelope| envelope.stage != MailStage::Prompt)
            .count();
        if saved != expected || envelopes > 0 {
            return Err(format!("the disk has {saved:?}, but the replies add up to {expected:?}"));
        }
        for item in 0..PLAYERS as u64 * ITEMS_EACH {
            if let owners @ ([] | [_, _, ..]) = &sim.disk.owners_of(item)[..] {
                return Err(format!("item {item} is owned by {owners:?}"));
            }
        }
        for &(id, who) in characters.iter() {
            let shown = sim.shown(who);
            let right = sim[who].status() == Status::Playing
                && i64::from(sim.gold(who)) == expected[&id]
                && sim.items(who) == sim.disk.purse(id).items
                && distance(sim.drawn(who, id).unwrap(), sim.position(who)) == 0
                && sim.around(who, metres(50)).iter().all(|other| shown.contains(other))
                && shown.iter().all(|&other| sim.error(who, other).is_some_and(|error| error < 12));
            if !right {
                return Err(format!(
                    "the client of character {id} does not have the server's view"
                ));
            }
        }
        sim.verify_recordings().map_err(|found| format!("replaying gives {found:?}"))?;
        Ok(receipts.len() / 2)
    }
}

/// Half of these last past a lease.
fn inject_cluster_fault(sim: &mut Sim) {
    let index = sim.random.range(0..=sim.setup.worlds as i32 - 1) as usize;
    let until = sim.now + LEASE * sim.random.range(0..=20) as u32 / 10;
    match sim.random.range(0..=11) {
        0 | 1 => sim.machine(index).kill(),
        2 | 3 => sim.machine(index).paused_until = until,
        4 | 5 => sim.machine(index).cut_from_store_until = until,
        6 => sim.machine(index).cut_from_peers_until = until,
        7 => sim.cluster().store_away_until = until,
        8 | 9 => sim.machine(index).is_draining = true,
        _ => sim.start_world().unwrap(),
    }
    let rest = sim.random.range(0..=3_000) as u64;
    sim.run(ms(rest));
}

fn play(seed: u64, variant: Variant) -> Result<usize, String> {
    let mut scenario = Scenario::new(seed, variant);
    let played = (0..60).try_for_each(|_| {
        match scenario.sim.random.range(0..=9) {
            0 | 1 => scenario.inject_fault(),
            2..=5 => scenario.give(),
            _ => (0..PLAYERS).for_each(|player| scenario.advance_trade(player)),
        }
        if variant.is_scripted && scenario.sim.random.chance(10) {
            let edition = &scripts::EDITIONS[scenario.sim.random.range(0..=2) as usize];
            scenario
                .sim
                .try_inputs()
                .into_iter()
                .for_each(|it| it.push(WorldInput::Swap(edition.clone())));
        }
        let pause = ms(scenario.sim.random.range(0..=300) as u64);
        scenario.sim.run(pause);
        scenario.check_commit()
    });
    played.and_then(|()| scenario.check()).map_err(|broken| format!("seed {seed}: {broken}"))
}

fn play_many(variant: Variant, usual: u64) {
    let number =
        |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first, seeds) = (number("FIRST_SEED", 0), number("SEEDS", usual));
    let trades: usize = (first..first + seeds).map(|seed| play(seed, variant).unwrap()).sum();
    println!("{seeds} seeds passed, with {trades} trades");
    assert!(trades as u64 >= seeds / 2, "only {trades} trades were made");
}

#[test]
fn no_failure_loses_or_duplicates_gold_an_item_or_a_character() {
    play_many(Variant::default(), 200);
}

#[test]
fn no_failure_in_a_cluster_loses_or_duplicates_anything() {
    play_many(Variant { worlds: 3, ..Variant::default() }, 30);
}

#[test]
fn nor_does_one_with_rules_in_typescript_that_are_swapped_meanwhile() {
    play_many(Variant { is_scripted: true, ..Variant::default() }, 20);
    play_many(Variant { worlds: 3, is_scripted: true, ..Variant::default() }, 4);
}

#[test]
fn the_simulator_notices_an_early_acknowledgement_and_a_forgotten_call() {
    use Sabotage::{AcknowledgeBeforeSync, ForgetCalls};
    for (worlds, sabotage) in
        [(0, AcknowledgeBeforeSync), (0, ForgetCalls), (3, AcknowledgeBeforeSync)]
    {
        let mut failures = (0..50).filter_map(|seed| {
            play(seed, Variant { worlds, sabotage: Some(sabotage), is_scripted: false }).err()
        });
        let noticed = failures.find(|broken| broken.contains("the replies add up"));
        println!("{sabotage:?}: {}", noticed.unwrap_or_else(|| panic!("{sabotage:?} passed")));
    }
}
