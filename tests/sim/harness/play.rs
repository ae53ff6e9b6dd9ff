//! The simulator as tests use it.

use std::ops::{Index, IndexMut};
use std::time::Duration;

use serde::de::DeserializeOwned;
use zonecast::client::{Error, Event, Options, Session, Status, Ticket, Value};
use zonecast::{EntityId, IVec2};

use super::{Sim, ms, seconds};
use crate::game::{Act, Shout};

/// One of a simulation's clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Who(pub usize);

impl Index<Who> for Sim {
    type Output = Session;

    fn index(&self, who: Who) -> &Session {
        &self.players[who.0].session
    }
}

impl IndexMut<Who> for Sim {
    fn index_mut(&mut self, who: Who) -> &mut Session {
        &mut self.players[who.0].session
    }
}

pub fn distance(a: IVec2, b: IVec2) -> i32 {
    a.as_dvec2().distance(b.as_dvec2()).round() as i32
}

impl Sim {
    pub fn run(&mut self, span: Duration) {
        self.watch(span, |_| {});
    }

    /// Runs, calling `look` after every step.
    pub fn watch(&mut self, span: Duration, mut look: impl FnMut(&mut Sim)) {
        let end = self.now + span;
        while self.now < end {
            self.step();
            look(self);
        }
    }

    /// Runs until `condition` holds, and returns how long that took.
    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&Sim) -> bool) -> Duration {
        let start = self.now;
        while !condition(self) {
            assert!(self.now - start < seconds(60), "the condition never came to hold");
            self.step();
        }
        self.now - start
    }

    #[track_caller]
    pub fn until_playing(&mut self, who: Who) -> Duration {
        self.until(|sim| sim[who].status() == Status::Playing)
    }

    /// Runs until a client has been welcomed again, and is playing.
    #[track_caller]
    pub fn until_back(&mut self, who: Who) {
        let welcomes = self[who].stats().welcomes;
        self.until(|sim| {
            sim[who].stats().welcomes > welcomes && sim[who].status() == Status::Playing
        });
    }

    pub fn log_in(&mut self, options: Options) -> Who {
        let who = self.arrive(Session::new(options));
        self.until_playing(who);
        who
    }

    /// Another client for the same character, not yet connected.
    pub fn twin(&mut self, who: Who) -> Who {
        self.arrive(Session::new(Options::token(self[who].token().unwrap())))
    }

    /// A new guest standing at `place`, with its clock settled.
    pub fn join(&mut self, place: IVec2) -> Who {
        self.join_with(place, |options| options)
    }

    pub fn join_with(&mut self, place: IVec2, choose: impl FnOnce(Options) -> Options) -> Who {
        let who = self.log_in(choose(Options::guest(format!("guest{}", self.players.len()))));
        self.order(who, Act::Teleport(place));
        self.run(ms(1000));
        who
    }

    pub fn reply_to(&self, who: Who, wanted: Ticket) -> Option<Result<Value, Error>> {
        self.players[who.0].events.iter().rev().find_map(|event| match event {
            Event::Reply { ticket, result } if *ticket == wanted => Some(result.clone()),
            _ => None,
        })
    }

    #[track_caller]
    pub fn await_reply(&mut self, who: Who, ticket: Ticket) -> Result<Value, Error> {
        self.until(|sim| sim.reply_to(who, ticket).is_some());
        self.reply_to(who, ticket).unwrap()
    }

    #[track_caller]
    pub fn call(&mut self, who: Who, act: Act) -> Result<Value, Error> {
        let ticket = self[who].call(&act);
        self.await_reply(who, ticket)
    }

    /// A call that has to succeed.
    #[track_caller]
    pub fn order(&mut self, who: Who, act: Act) {
        self.call(who, act).unwrap();
    }

    /// A volatile command that has to succeed.
    #[track_caller]
    pub fn ask<T: DeserializeOwned>(&mut self, who: Who, act: Act) -> T {
        let ticket = self[who].ask(&act);
        self.await_reply(who, ticket).unwrap().decode().unwrap()
    }

    pub fn spawn(&mut self, who: Who, place: IVec2, act: Act) -> EntityId {
        self.call(who, Act::Spawn(place, Box::new(act))).unwrap().decode().unwrap()
    }

    /// Sends bytes that the client itself never would.
    pub fn inject(&mut self, who: Who, message: Vec<u8>) {
        self.players[who.0].up.push(message, self.now, &mut self.random);
    }

    pub fn id(&self, who: Who) -> EntityId {
        self[who].me().unwrap().id()
    }

    pub fn gold(&self, who: Who) -> u32 {
        self[who].me().unwrap().get("gold").unwrap()
    }

    /// Where the server has a client's character.
    pub fn position(&self, who: Who) -> IVec2 {
        self.truth.position(self.id(who))
    }

    /// Where a client draws its own character.
    pub fn predicted(&self, who: Who) -> IVec2 {
        self[who].me().unwrap().position().truncate()
    }

    /// How far the server moves a character while it holds `direction` for a time, and until it has come to rest.
    pub fn walk(&mut self, who: Who, direction: IVec2, span: Duration) -> i32 {
        let from = self.position(who);
        self[who].steer(direction);
        self.run(span);
        self[who].steer(IVec2::ZERO);
        self.run(seconds(1));
        distance(from, self.position(who))
    }

    /// Where a client draws an entity, if it does.
    pub fn drawn(&self, who: Who, id: EntityId) -> Option<IVec2> {
        self[who].entity(id).map(|entity| entity.position().truncate())
    }

    /// How far from the truth a client draws an entity.
    pub fn error(&self, who: Who, id: EntityId) -> Option<i32> {
        Some(distance(self.drawn(who, id)?, self.truth.at(id, self[who].view_time())?))
    }

    pub fn note(&self, who: Who, id: EntityId) -> Option<String> {
        self[who].entity(id)?.get("note")
    }

    pub fn shown(&self, who: Who) -> Vec<EntityId> {
        self[who].entities().map(|entity| entity.id()).collect()
    }

    /// The others within `radius` of a client's character, nearest first.
    pub fn around(&self, who: Who, radius: i32) -> Vec<EntityId> {
        let away = |id: &EntityId| distance(self.truth.position(*id), self.position(who));
        let others = self.truth.bodies.keys().copied().filter(|&id| id != self.id(who));
        let mut others: Vec<_> = others.filter(|id| away(id) <= radius).collect();
        others.sort_by_key(away);
        others
    }

    /// What the game has told a client, in order.
    pub fn heard(&self, who: Who) -> Vec<String> {
        let said = self.players[who.0].events.iter().filter_map(|event| match event {
            Event::Game(event) => event.decode().ok().map(|Shout::Said(text)| text),
            _ => None,
        });
        said.collect()
    }

    pub fn count(&self, who: Who, wanted: &Event) -> usize {
        self.players[who.0].events.iter().filter(|event| *event == wanted).count()
    }

    /// Whether any message to a client has held this text.
    pub fn was_sent(&self, who: Who, text: &str) -> bool {
        let all: Vec<u8> =
            self.players[who.0].received.iter().flat_map(|(_, bytes)| bytes).copied().collect();
        all.windows(text.len()).any(|window| window == text.as_bytes())
    }

    /// The bytes sent to a client in a stretch of time, with WebSocket framing.
    pub fn bytes_between(&self, who: Who, from: Duration, to: Duration) -> usize {
        let sent =
            self.players[who.0].received.iter().filter(|(time, _)| (from..to).contains(time));
        sent.map(|(_, bytes)| bytes.len() + if bytes.len() < 126 { 2 } else { 4 }).sum()
    }
}
