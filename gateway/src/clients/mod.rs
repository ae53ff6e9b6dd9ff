//! A gateway's connections, and their lifecycle: the first message, the login queue, a session with
//! the world, and closing.
//!
//! A connection outlasts its sessions. When the world restarts or the character changes map, the
//! connection logs in again under a new session, and gets a new welcome.

mod account_requests;
mod client;
mod login_queue;
pub mod player_input;
pub mod wait_for_disk;

use std::ops::RangeBounds;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use zonecast_protocol::account::{AccountAction, AccountRequest, Secret};
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::link::{SessionMessage, WorkerStatus, WorldInfo};
use zonecast_protocol::upstream::Hello;
use zonecast_protocol::{EntityId, SessionId, Tick};

use self::account_requests::{AccountRequests, delete_guest};
pub(crate) use self::client::ConnectedClient;
use self::login_queue::LoginQueue;
use crate::limits::Limits;
use crate::output::{ConnectionId, Output, TokenPurpose, TokenSource};
use crate::view::ViewContext;

pub(crate) struct Clients {
    pub limits: Limits,
    make_token: TokenSource,
    /// `None` while the world is away.
    pub world_info: Option<Arc<WorldInfo>>,
    /// In the order of their frames.
    pub by_connection: IndexMap<ConnectionId, ConnectedClient, FxBuildHasher>,
    pub sessions: FxHashMap<SessionId, ConnectionId>,
    pub views: ViewContext,
    pub logins: LoginQueue,
    pub account_requests: AccountRequests,
    last_session: u64,
    /// How many workers share one attachment to the world, and so its session ids.
    workers: u64,
    pub outputs: Vec<Output>,
}

impl Clients {
    pub fn new(index: usize, workers: usize, limits: Limits, make_token: TokenSource) -> Clients {
        Clients {
            limits,
            make_token,
            world_info: None,
            by_connection: IndexMap::default(),
            sessions: FxHashMap::default(),
            views: ViewContext::default(),
            logins: LoginQueue::new(index, workers, &limits),
            account_requests: AccountRequests::default(),
            last_session: index as u64,
            workers: workers as u64,
            outputs: Vec::new(),
        }
    }

    pub fn connections(&self) -> Vec<ConnectionId> {
        self.by_connection.keys().copied().collect()
    }

    pub fn status(&self) -> WorkerStatus {
        let players = self.by_connection.values().filter_map(ConnectedClient::connected).collect();
        WorkerStatus { worker: self.worker(), sent_bytes: 0, players }
    }

    /// The index of the worker that has them.
    pub fn worker(&self) -> usize {
        (self.last_session % self.workers) as usize
    }

    pub fn receive_hello(&mut self, connection: ConnectionId, hello: Hello) -> Result<(), Close> {
        let waits =
            self.logins.admit(connection, self.sessions.len(), self.world_info.is_some())?;
        let make_token = || (self.make_token)(connection, TokenPurpose::Guest);
        self.by_connection[&connection].read_hello(hello, make_token)?;
        self.outputs.extend(waits.then(|| Output::send(connection, &Downstream::Waiting)));
        self.start_logins();
        Ok(())
    }

    pub fn receive_account_request(
        &mut self,
        connection: ConnectionId,
        request: AccountRequest,
    ) -> Result<(), Close> {
        let ConnectedClient { address, is_cleartext, .. } = self.by_connection[&connection];
        if is_cleartext && (request.password.is_some() || request.jwt.is_some()) {
            let reason =
                "passwords and JWTs need https: give the server a certificate, or name its proxy";
            let settings = "tls.certificate`, `http.proxies";
            return Err(Close::limit(Close::NOT_ALLOWED, reason, settings));
        }
        if self.world_info.is_none() {
            return Err(Close::new(Close::BUSY, "the world is away; try again later"));
        }
        let purpose = match request.action {
            AccountAction::Register | AccountAction::DeleteCharacter | AccountAction::Delete => {
                TokenPurpose::AccountChurn
            }
            _ => TokenPurpose::Request,
        };
        let (fresh, session) =
            (Secret((self.make_token)(connection, purpose)?), self.new_session());
        self.by_connection[&connection].sent_account_request = true;
        let message = self.account_requests.begin((session, connection), request, fresh, address);
        self.outputs.push(Output::Request(session, message));
        Ok(())
    }

    pub fn send_account_answers(&mut self, sessions: impl RangeBounds<SessionId>, durable: Tick) {
        for (connection, answer) in self.account_requests.take_answers(sessions, durable) {
            self.outputs.push(Output::send(connection, &answer));
            self.close(connection, Close::new(Close::DONE, ""));
        }
    }

    fn abandon_account_requests(&mut self, sessions: impl RangeBounds<SessionId>) {
        for connection in self.account_requests.abandon(sessions) {
            let reason = "the world went away, and may or may not have done this";
            self.close(connection, Close::new(Close::STOPPING, reason));
        }
    }

    /// Logs in as many of those who wait as there is room for, each under a new session.
    pub fn start_logins(&mut self) {
        while self.world_info.is_some()
            && let Some(connection) = self.logins.start_next(self.sessions.len())
        {
            let (session, client) = (self.new_session(), &mut self.by_connection[&connection]);
            if let Some(Err(close)) = self.world_info.as_ref().map(|it| client.check_version(it)) {
                self.close(connection, close);
                continue;
            }
            let login = client.login.clone().expect("a login follows a hello");
            client.session = Some(session);
            self.sessions.insert(session, connection);
            self.outputs.push(Output::Request(session, SessionMessage::Join(login)));
        }
    }

    fn new_session(&mut self) -> SessionId {
        self.last_session += self.workers;
        SessionId(self.last_session)
    }

    fn end_session(&mut self, session: SessionId) {
        self.sessions.remove(&session);
        if self.world_info.is_some() {
            self.outputs.push(Output::Request(session, SessionMessage::Leave));
        }
    }

    pub fn detach(&mut self) {
        self.world_info = None;
        self.views.history.clear();
        self.abandon_account_requests(..);
        self.by_connection.values_mut().for_each(ConnectedClient::forget_world);
        self.connections().into_iter().for_each(|connection| self.suspend(connection));
    }

    pub fn restart(&mut self, session: SessionId) {
        let Some(&connection) = self.sessions.get(&session) else {
            return self.abandon_account_requests(session..=session);
        };
        self.by_connection[&connection].forget_world();
        self.suspend(connection);
        self.start_logins();
    }

    /// Starts a connection over, and tells it to wait.
    pub fn suspend(&mut self, connection: ConnectionId) {
        if self.by_connection.get(&connection).is_some_and(|client| client.session.is_some()) {
            self.outputs.push(Output::send(connection, &Downstream::Waiting));
        }
        self.start_over(connection);
    }

    /// Ends a connection's session, if it has one, and queues it for another.
    pub fn start_over(&mut self, connection: ConnectionId) {
        if let Some(session) =
            self.by_connection.get_mut(&connection).and_then(ConnectedClient::reset)
        {
            self.logins.enqueue(connection);
            self.end_session(session);
        }
    }

    pub fn disconnect(&mut self, connection: ConnectionId) {
        self.logins.forget(connection);
        self.account_requests.forget(connection);
        let Some(client) = self.by_connection.swap_remove(&connection) else { return };
        let Some(session) = client.session else { return };
        self.end_session(session);
        // Nobody has this token, and its character would hold its name against the player's next try.
        if let Some(token) =
            client.new_token.filter(|_| !client.has_nonce && self.world_info.is_some())
        {
            let session = self.new_session();
            self.outputs.push(Output::Request(session, delete_guest(&token)));
        }
    }

    pub fn close(&mut self, connection: ConnectionId, close: Close) {
        if let Some(EntityId(id)) =
            self.by_connection.get(&connection).and_then(ConnectedClient::character)
        {
            let _player = tracing::error_span!("player", id).entered();
            tracing::debug!(connection = connection.0, code = close.code, "sending a player away");
        }
        self.disconnect(connection);
        self.outputs.push(Output::Close(connection, close));
    }
}
