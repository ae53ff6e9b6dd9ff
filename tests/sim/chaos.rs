//! Players give each other gold while everything around them fails. `SEEDS=10000` tries more seeds
//! than the usual 200, and `FIRST_SEED` starts from one that failed.

use std::collections::BTreeMap;

use zonecast::client::{Error, Options, Status, Ticket};
use zonecast::{EntityId, IVec2, Map, metres};

use crate::game::Act;
use crate::harness::{Network, Sabotage, Setup, Sim, Who, at, distance, ms, seconds};

const PLAYERS: usize = 4;
const START_GOLD: i64 = 100;

struct Gift {
    client: Who,
    ticket: Ticket,
    from: EntityId,
    to: EntityId,
    gold: u32,
}

struct Story {
    sim: Sim,
    /// Each character, and the client that plays it now.
    cast: Vec<(EntityId, Who)>,
    gifts: Vec<Gift>,
}

impl Story {
    /// Four characters around the corner where four zones meet.
    fn new(seed: u64, sabotage: Option<Sabotage>) -> Story {
        let mut map = Map::new("crossroads", at(80, 80));
        map.start(at(63, 63)).start(at(65, 65));
        let link = Network { round_trip: ms(seed % 3 * 10), jitter: ms(seed % 5 * 10) };
        let mut setup =
            Setup { seed, map, link, sabotage, gateways: 2, ..Setup::lagging(seed % 4 * 40, 40) };
        setup.tuning.linger = ms(seed % 2 * 500);
        let mut sim = Sim::new(setup);
        let clients: Vec<_> = (0..PLAYERS).map(|_| sim.log_in(Options::guest("trader"))).collect();
        let cast = clients.into_iter().map(|who| (sim.id(who), who)).collect();
        Story { sim, cast, gifts: Vec::new() }
    }

    fn anyone(&mut self) -> usize {
        self.sim.random.range(0..=PLAYERS as i32 - 1) as usize
    }

    fn act(&mut self) {
        let (giver, taker) = (self.anyone(), self.anyone());
        let ((from, client), (to, _), random) =
            (self.cast[giver], self.cast[taker], &mut self.sim.random);
        let (gold, way) = (
            random.range(1..=60) as u32,
            IVec2::new(random.range(-1000..=1000), random.range(-1000..=1000)),
        );
        self.sim[client].steer(way);
        let ticket = self.sim[client].call(&Act::Give(to, gold));
        self.gifts.push(Gift { client, ticket, from, to, gold });
    }

    fn fail(&mut self) {
        let (someone, sim) = (self.anyone(), &mut self.sim);
        let (who, gateway) = (self.cast[someone].1, sim.random.range(0..=1) as usize);
        let span = ms(sim.random.range(0..=800) as u64);
        match sim.random.range(0..=8) {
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
            _ if self
                .gifts
                .iter()
                .all(|gift| gift.client != who || sim.reply_to(who, gift.ticket).is_some()) =>
            {
                sim.log_out(who);
                self.cast[someone].1 = sim.twin(who);
            }
            _ => {}
        }
    }

    /// Lets everything settle, and checks the promises.
    fn check(&mut self) -> Result<(), String> {
        let Story { sim, cast, gifts } = self;
        sim.setup.disk_delay = ms(5);
        cast.iter().for_each(|&(_, who)| sim[who].steer(IVec2::ZERO));
        sim.until(|sim| gifts.iter().all(|gift| sim.reply_to(gift.client, gift.ticket).is_some()));
        sim.run(seconds(5));

        let mut expected: BTreeMap<_, _> = cast.iter().map(|&(id, _)| (id, START_GOLD)).collect();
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
        let saved: BTreeMap<_, _> =
            sim.disk.entities.keys().map(|&id| (id, i64::from(sim.disk.gold(id)))).collect();
        if saved != expected || !sim.disk.letters.is_empty() {
            return Err(format!("the disk has {saved:?}, but the replies add up to {expected:?}"));
        }
        for &(id, who) in cast.iter() {
            let shown = sim.shown(who);
            let right = sim[who].status() == Status::Playing
                && i64::from(sim.gold(who)) == expected[&id]
                && distance(sim.drawn(who, id).unwrap(), sim.position(who)) == 0
                && sim.around(who, metres(50)).iter().all(|other| shown.contains(other))
                && shown.iter().all(|&other| sim.error(who, other).is_some_and(|error| error < 12));
            if !right {
                return Err(format!(
                    "the client of character {id} does not have the server's view"
                ));
            }
        }
        Ok(())
    }
}

fn play(seed: u64, sabotage: Option<Sabotage>) -> Result<(), String> {
    let mut story = Story::new(seed, sabotage);
    for _ in 0..60 {
        if story.sim.random.chance(80) {
            story.act()
        } else {
            story.fail()
        }
        let pause = ms(story.sim.random.range(0..=200) as u64);
        story.sim.run(pause);
    }
    story.check().map_err(|broken| format!("seed {seed}: {broken}"))
}

#[test]
fn no_failure_loses_or_duplicates_gold_or_a_character() {
    let number =
        |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let first = number("FIRST_SEED", 0);
    (first..first + number("SEEDS", 200)).try_for_each(|seed| play(seed, None)).unwrap();
}

#[test]
fn the_simulator_notices_an_early_acknowledgement_and_a_forgotten_call() {
    for sabotage in [Sabotage::AcknowledgeBeforeSync, Sabotage::ForgetCalls] {
        let noticed = (0..50).filter_map(|seed| play(seed, Some(sabotage)).err());
        assert!(
            noticed.into_iter().any(|broken| broken.contains("the replies add up")),
            "{sabotage:?}"
        );
    }
}
