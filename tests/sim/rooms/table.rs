//! Players at a lockstep match, who hit at random and keep the checksum of every state that they confirm.

use std::collections::BTreeMap;
use std::time::Duration;

use zonecast::client::{Match, MatchOptions, Options, Reason};
use zonecast::fixed::checksum;
use zonecast::rooms::RoomKind;

use super::game::{Brawl, FAULT, Fault, Move, Order, kinds};
use crate::harness::{Setup, Sim, Who, ms, seconds};

pub fn world(room: impl Into<RoomKind>, setup: Setup) -> Sim {
    Sim::new(Setup { kinds, rooms: vec![room.into()], ..setup })
}

pub fn guests<const N: usize>(sim: &mut Sim) -> [Who; N] {
    [(); N].map(|()| sim.log_in(Options::default()))
}

impl Sim {
    #[track_caller]
    pub fn command(&mut self, who: Who, order: Order) {
        let ticket = self[who].call(&order);
        self.await_reply(who, ticket).unwrap();
    }

    #[track_caller]
    pub fn until_offered(&mut self, who: Who) {
        self.until(|sim| sim[who].room().is_some_and(|room| room.is_open()));
    }

    pub fn reason(&self, who: Who) -> Option<Reason> {
        Some(self[who].room()?.ending()?.reason)
    }

    /// What its character has heard from rooms.
    pub fn mail(&self, who: Who) -> Vec<String> {
        self[who].me().map(|me| me.get("mail").unwrap()).unwrap_or_default()
    }
}

pub struct Hand {
    pub who: Who,
    pub game: Match<Brawl>,
    pub fault: Fault,
    /// The chance of a hit in each 5 ms, in percent.
    pub eagerness: u8,
    pub hits: u32,
    /// Its game is not being updated.
    pub is_frozen: bool,
}

pub struct Table {
    pub sim: Sim,
    pub hands: Vec<Hand>,
    /// By frame, from the first honest player to confirm it.
    pub sums: BTreeMap<u32, u32>,
    pub comparisons: u32,
}

impl Table {
    /// A match of `length` frames, with a player for each of `options`, seated in that order.
    pub fn new(
        room: impl Into<RoomKind>,
        setup: Setup,
        length: u32,
        options: &[MatchOptions],
    ) -> Table {
        let mut sim = world(room, setup);
        let players: Vec<_> = options.iter().map(|_| guests::<1>(&mut sim)[0]).collect();
        players.iter().for_each(|&who| sim.command(who, Order::Queue { bracket: 0, length }));
        let mut table = Table { sim, hands: Vec::new(), sums: BTreeMap::new(), comparisons: 0 };
        players.into_iter().zip(options).for_each(|(who, &options)| table.seat(who, options));
        table
    }

    pub fn plain(room: impl Into<RoomKind>, players: usize, length: u32) -> Table {
        Table::new(room, Setup::lagging(60, 10), length, &vec![MatchOptions::default(); players])
    }

    pub fn seat(&mut self, who: Who, options: MatchOptions) {
        self.until(|table| table.sim[who].room().is_some_and(|room| room.is_open()));
        let game = Match::join(&mut self.sim[who], options).unwrap();
        let eagerness = if game.seat().is_some() { 2 } else { 0 };
        self.hands.push(Hand {
            who,
            game,
            fault: Fault::None,
            eagerness,
            hits: 0,
            is_frozen: false,
        });
    }

    pub fn step(&mut self) {
        self.sim.step();
        for hand in self.hands.iter_mut().filter(|hand| !hand.is_frozen) {
            if self.sim.random.chance(hand.eagerness)
                && hand.game.input(&Move::Hit(hand.hits + 1)).is_ok()
            {
                hand.hits += 1;
            }
            let before = hand.game.confirmed_frame();
            FAULT.set(hand.fault);
            hand.game.update(&mut self.sim[hand.who]).unwrap();
            FAULT.set(Fault::None);
            let frame = hand.game.confirmed_frame();
            if frame != before && hand.fault == Fault::None {
                let sum = checksum(hand.game.confirmed());
                let first = self.sums.insert(frame, sum);
                assert!(
                    first.is_none_or(|first| first == sum),
                    "two players differ at frame {frame}"
                );
                self.comparisons += u32::from(first.is_some());
            }
        }
    }

    pub fn run(&mut self, span: Duration) {
        let end = self.sim.now + span;
        self.until(|table| table.sim.now >= end);
    }

    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&Table) -> bool) -> Duration {
        let start = self.sim.now;
        while !condition(self) {
            assert!(self.sim.now - start < seconds(900), "the condition never came to hold");
            self.step();
        }
        self.sim.now - start
    }

    #[track_caller]
    pub fn until_frame(&mut self, frame: u32) -> Duration {
        self.until(|table| table.hands[0].game.confirmed_frame() >= frame)
    }

    /// Plays to the end, and returns why it ended for each.
    #[track_caller]
    pub fn finish(&mut self) -> Vec<Reason> {
        self.until(|table| {
            table.hands.iter().all(|hand| hand.is_frozen || hand.game.ending().is_some())
        });
        self.until(|table| !table.sim.matches.is_empty());
        self.run(ms(500));
        self.hands
            .iter()
            .map(|hand| self.sim.reason(hand.who).unwrap_or(Reason::Interrupted))
            .collect()
    }

    /// Stops the hitting, and checks that every hit has run once and in order.
    #[track_caller]
    pub fn assert_every_hit_ran(&mut self) {
        self.hands.iter_mut().for_each(|hand| hand.eagerness = 0);
        self.run(seconds(4));
        let players = self.hands.iter().filter(|hand| hand.game.seat().is_some());
        let hits: Vec<_> = players.map(|hand| hand.hits).collect();
        assert!(hits.iter().all(|&hits| hits > 0));
        for Hand { game, .. } in &self.hands {
            assert_eq!((&game.confirmed().hits, game.confirmed().disorder), (&hits, 0));
        }
    }

    pub fn gold(&self) -> Vec<u32> {
        self.hands.iter().map(|hand| self.sim.gold(hand.who)).collect()
    }
}
