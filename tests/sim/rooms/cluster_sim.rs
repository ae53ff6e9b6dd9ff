//! A simulated cluster whose players join every match that they are offered.

use std::time::Duration;

use zonecast::client::{Match, MatchOptions, Options, Reason};
use zonecast_protocol::cluster::LeaseId;
use zonecast_protocol::room::recording::Recording;

use super::game::{Brawl, Order, refereed};
use super::match_sim::world;
use crate::harness::{Setup, Sim, Who, seconds};

pub struct ClusterSim {
    pub sim: Sim,
    pub players: Vec<Who>,
    /// Each player's last match, with its name.
    games: Vec<Option<(String, Match<Brawl>)>>,
}

impl ClusterSim {
    pub fn new(setup: Setup, players: usize) -> ClusterSim {
        let mut sim = world(refereed(), setup);
        let players: Vec<_> = (0..players).map(|_| sim.log_in(Options::default())).collect();
        ClusterSim { sim, games: players.iter().map(|_| None).collect(), players }
    }

    pub fn step(&mut self) {
        self.sim.step();
        for (&who, game) in self.players.iter().zip(&mut self.games) {
            let session = &mut self.sim[who];
            let open = session.room().filter(|room| room.is_open()).and_then(|room| room.id());
            let is_joined =
                |id| game.as_ref().is_some_and(|it| it.0 == id && it.1.ending().is_none());
            if let Some(id) = open.filter(|&id| !is_joined(id)) {
                *game = Some((id.into(), Match::join(session, MatchOptions::default()).unwrap()));
            }
            game.iter_mut().for_each(|(_, game)| game.update(session).unwrap());
        }
    }

    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&ClusterSim) -> bool) -> Duration {
        let start = self.sim.now;
        while !condition(self) {
            assert!(self.sim.now - start < seconds(400), "the condition never came to hold");
            self.step();
        }
        self.sim.now - start
    }

    pub fn run(&mut self, span: Duration) {
        let end = self.sim.now + span;
        self.until(|play| play.sim.now >= end);
    }

    /// Has each pair of these play a match of `length` frames, and waits until all have begun.
    #[track_caller]
    pub fn start_matches(&mut self, players: &[Who], length: u32) {
        for (index, &who) in players.iter().enumerate() {
            self.sim[who].call(&Order::Queue { bracket: index as u32 / 2, length });
        }
        self.until(|play| players.iter().all(|&who| play.is_playing(who)));
    }

    pub fn frame(&self, who: Who) -> u32 {
        self.games[who.0].as_ref().map_or(0, |(_, game)| game.confirmed_frame())
    }

    pub fn is_playing(&self, who: Who) -> bool {
        let is_running = self.games[who.0].as_ref().is_some_and(|(_, it)| it.ending().is_none());
        is_running && self.frame(who) > 0
    }

    pub fn matchmaker(&self) -> usize {
        self.sim.holder(LeaseId::ROOMS).unwrap()
    }

    /// The machine that runs a player's match.
    pub fn host(&mut self, who: Who) -> usize {
        let epoch = Recording::epoch_in(self.sim[who].room().unwrap().id().unwrap());
        let mut nodes = self.sim.cluster().machines.iter().map(|it| Some(it.run.as_ref()?.id.0));
        nodes.position(|node| node == epoch).unwrap()
    }

    /// Waits until each of these has been told of an ending, and no mail or ticket is left. Returns why their
    /// rooms ended, and their mail.
    #[track_caller]
    pub fn finish(&mut self, players: &[Who]) -> Vec<(Reason, String)> {
        self.until(|play| players.iter().all(|&who| play.sim.reason(who).is_some()));
        self.until(|play| play.sim.disk.envelopes.is_empty());
        self.run(seconds(5));
        let outcome = |&who| (self.sim.reason(who).unwrap(), self.sim.mail(who).join(" "));
        players.iter().map(outcome).collect()
    }

    /// Asserts that each pair of these plays its one match to the end, and is paid once.
    #[track_caller]
    pub fn assert_paid_once(&mut self, players: &[Who]) {
        for pair in self.finish(players).chunks_mut(2) {
            pair.sort();
            assert_eq!(pair, [(Reason::Finished, "lost".into()), (Reason::Finished, "won".into())]);
        }
    }
}
