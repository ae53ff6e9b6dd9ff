//! Someone playing the demo through the native client.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use serde::Serialize;
use zonecast::client::{
    Account, Client, Entity, Error, Event, Options, Session, Status, Ticket, Value,
};
use zonecast::{EntityId, IVec2};

use super::{Command, Server, within};

/// A [`Client`], to which it dereferences, that notes each status it has had since it logged in.
pub struct Player {
    client: Client,
    statuses: Vec<Status>,
}

impl Player {
    pub async fn log_in(server: &Server, options: Options) -> Result<Player, Error> {
        let mut client = within("a login", Client::connect(server.socket_url(), options)).await?;
        while client.poll_event().is_some() {}
        Ok(Player { client, statuses: Vec::new() })
    }

    pub async fn guest(server: &Server, name: &str) -> Player {
        Player::log_in(server, Options::guest(name)).await.unwrap()
    }

    /// Plays the account's character of this name.
    pub async fn of(server: &Server, account: &Account, name: &str) -> Result<Player, Error> {
        Player::log_in(server, Options::token(account.token().unwrap()).character(name)).await
    }

    /// Plays until the server ends the session for good, and returns why it did.
    pub async fn wait_for_close(&mut self) -> Error {
        within("the session's end", self.client.until(|_| false)).await.unwrap_err()
    }

    /// Logs in to this character afresh, on another connection.
    pub async fn again(&self, server: &Server) -> Player {
        Player::log_in(server, Options::token(self.token().unwrap())).await.unwrap()
    }

    pub fn id(&self) -> EntityId {
        self.me().unwrap().id()
    }

    pub fn gold(&self) -> u32 {
        self.me().unwrap().get("gold").unwrap()
    }

    pub fn position(&self) -> IVec2 {
        self.me().unwrap().position().truncate()
    }

    /// Plays until `condition` holds.
    pub async fn wait_for(&mut self, what: &str, condition: impl FnMut(&Session) -> bool) {
        within(what, self.client.until(condition)).await.unwrap();
    }

    pub async fn wait_for_status(&mut self, status: Status) {
        self.wait_for(&format!("{status:?}"), |session| session.status() == status).await;
    }

    pub async fn wait_for_gold(&mut self, gold: u32) {
        let has_it = |session: &Session| session.me().and_then(|me| me.get("gold")) == Some(gold);
        self.wait_for(&format!("{gold} gold"), has_it).await;
    }

    pub async fn wait_to_see(&mut self, id: EntityId, condition: impl Fn(&Entity) -> bool) {
        let what = format!("entity {id} to be shown");
        self.wait_for(&what, |session| session.entity(id).is_some_and(&condition)).await;
    }

    /// Makes a call, and returns its reply.
    pub async fn reply_to(&mut self, command: &impl Serialize) -> Result<Value, Error> {
        let ticket = self.call(command);
        self.reply(ticket).await
    }

    pub async fn reply(&mut self, ticket: Ticket) -> Result<Value, Error> {
        within("a reply", async {
            loop {
                while let Some(event) = self.client.poll_event() {
                    match event {
                        Event::Reply { ticket: of, result } if of == ticket => return result,
                        Event::Status(status) => self.statuses.push(status),
                        _ => {}
                    }
                }
                self.pump(Duration::from_millis(5)).await?;
            }
        })
        .await
    }

    /// Gives gold away, and returns what is left once that is saved.
    pub async fn give(&mut self, to: EntityId, gold: u32) -> u32 {
        self.reply_to(&Command::Give { to, gold }).await.unwrap().decode().unwrap()
    }

    /// Whether it has had to open another socket.
    pub fn has_reconnected(&mut self) -> bool {
        while let Some(event) = self.client.poll_event() {
            if let Event::Status(status) = event {
                self.statuses.push(status);
            }
        }
        self.statuses.contains(&Status::Reconnecting)
    }

    /// Walks to within a metre or two of `goal`, and returns where the server has it standing.
    pub async fn walk_to(&mut self, goal: IVec2) -> IVec2 {
        within("the end of a walk", async {
            while self.me().is_none() || self.position().chebyshev_distance(goal) > 500 {
                let way = self.me().map(|me| goal - me.position().truncate());
                self.steer(way.unwrap_or_default() * 10);
                self.pump(Duration::from_millis(25)).await.unwrap();
            }
            self.steer(IVec2::ZERO);
            // An answer comes from a tick no earlier than the one predicted, after any correction.
            let mut answers_at_rest = 0;
            while answers_at_rest < 2 {
                let before = self.me().map(Entity::position);
                let ticket = self.ask(&Command::Debug { on: false });
                let is_answered = self.reply(ticket).await.is_ok();
                self.pump(Duration::from_millis(50)).await.unwrap();
                let is_still = is_answered && self.me().map(Entity::position) == before;
                answers_at_rest = if is_still { answers_at_rest + 1 } else { 0 };
            }
            self.position()
        })
        .await
    }

    /// Walks a few metres, on a blank map at least 10 m wide.
    pub async fn walk_a_little(&mut self) -> IVec2 {
        let here = self.position();
        let goal = here + IVec2::new(if here.x > 5_000 { -3_000 } else { 3_000 }, 0);
        self.walk_to(goal).await
    }
}

impl Deref for Player {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Player {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
