//! A simulated lockstep match. Its players hit at random, and it compares the checksum of every state that
//! they confirm.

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

pub struct SimPlayer {
    pub who: Who,
    pub game: Match<Brawl>,
    pub fault: Fault,
    /// The chance of a hit in each 5 ms, in percent.
    pub hit_percent: u8,
    pub hits: u32,
    /// Its game is not being updated.
    pub is_frozen: bool,
}

pub struct MatchSim {
    pub sim: Sim,
    pub players: Vec<SimPlayer>,
    /// By frame, from the first honest player to confirm it.
    pub sums: BTreeMap<u32, u32>,
    pub comparisons: u32,
}

impl MatchSim {
    /// A match of `length` frames, with a player for each of `options`, seated in that order.
    pub fn new(
        room: impl Into<RoomKind>,
        setup: Setup,
        length: u32,
        options: &[MatchOptions],
    ) -> MatchSim {
        let mut sim = world(room, setup);
        let players: Vec<_> = options.iter().map(|_| guests::<1>(&mut sim)[0]).collect();
        players.iter().for_each(|&who| sim.command(who, Order::Queue { bracket: 0, length }));
        let mut play = MatchSim { sim, players: Vec::new(), sums: BTreeMap::new(), comparisons: 0 };
        players.into_iter().zip(options).for_each(|(who, &options)| play.seat(who, options));
        play
    }

    pub fn plain(room: impl Into<RoomKind>, players: usize, length: u32) -> MatchSim {
        MatchSim::new(room, Setup::lagging(60, 10), length, &vec![MatchOptions::default(); players])
    }

    pub fn seat(&mut self, who: Who, options: MatchOptions) {
        self.until(|play| play.sim[who].room().is_some_and(|room| room.is_open()));
        let game = Match::join(&mut self.sim[who], options).unwrap();
        let hit_percent = if game.seat().is_some() { 2 } else { 0 };
        self.players.push(SimPlayer {
            who,
            game,
            fault: Fault::None,
            hit_percent,
            hits: 0,
            is_frozen: false,
        });
    }

    pub fn step(&mut self) {
        self.sim.step();
        for player in self.players.iter_mut().filter(|player| !player.is_frozen) {
            if self.sim.random.chance(player.hit_percent)
                && player.game.input(&Move::Hit(player.hits + 1)).is_ok()
            {
                player.hits += 1;
            }
            let before = player.game.confirmed_frame();
            FAULT.set(player.fault);
            player.game.update(&mut self.sim[player.who]).unwrap();
            FAULT.set(Fault::None);
            let frame = player.game.confirmed_frame();
            if frame != before && player.fault == Fault::None {
                let sum = checksum(player.game.confirmed());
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
        self.until(|play| play.sim.now >= end);
    }

    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&MatchSim) -> bool) -> Duration {
        let start = self.sim.now;
        while !condition(self) {
            assert!(self.sim.now - start < seconds(900), "the condition never came to hold");
            self.step();
        }
        self.sim.now - start
    }

    #[track_caller]
    pub fn until_frame(&mut self, frame: u32) -> Duration {
        self.until(|play| play.players[0].game.confirmed_frame() >= frame)
    }

    /// Plays to the end, and returns why it ended for each.
    #[track_caller]
    pub fn finish(&mut self) -> Vec<Reason> {
        self.until(|play| {
            play.players.iter().all(|player| player.is_frozen || player.game.ending().is_some())
        });
        self.until(|play| !play.sim.matches.is_empty());
        self.run(ms(500));
        self.players
            .iter()
            .map(|player| self.sim.reason(player.who).unwrap_or(Reason::Interrupted))
            .collect()
    }

    /// Stops the hitting, and checks that every hit has run once and in order.
    #[track_caller]
    pub fn assert_every_hit_ran(&mut self) {
        self.players.iter_mut().for_each(|player| player.hit_percent = 0);
        self.run(seconds(4));
        let players = self.players.iter().filter(|player| player.game.seat().is_some());
        let hits: Vec<_> = players.map(|player| player.hits).collect();
        assert!(hits.iter().all(|&hits| hits > 0));
        for SimPlayer { game, .. } in &self.players {
            assert_eq!((&game.confirmed().hits, game.confirmed().disorder), (&hits, 0));
        }
    }

    pub fn gold(&self) -> Vec<u32> {
        self.players.iter().map(|player| self.sim.gold(player.who)).collect()
    }
}
