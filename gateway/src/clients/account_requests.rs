//! Connections that carry one request about an account, such as registering. Tokens stay here: the
//! world gets only their hashes.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::RangeBounds;

use zonecast_protocol::account::{AccountAction, AccountRequest, AuthRequest, Profile, Secret};
use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::{SessionId, Tick};

use crate::output::ConnectionId;

struct PendingAccountRequest {
    connection: ConnectionId,
    /// The client's, if the world takes it up.
    token: Option<Secret>,
    /// With the tick that has to be on disk first.
    answer: Option<(Tick, Profile)>,
}

/// The requests that have been passed to the world.
#[derive(Default)]
pub(crate) struct AccountRequests(BTreeMap<SessionId, PendingAccountRequest>);

impl AccountRequests {
    /// Returns the message for the world. `fresh` is a token that it may give to the account.
    pub fn begin(
        &mut self,
        (session, connection): (SessionId, ConnectionId),
        mut request: AccountRequest,
        fresh: Secret,
        address: Option<IpAddr>,
    ) -> SessionMessage {
        let token = request.token.take().map(|token| token.hash());
        let request = AuthRequest { request, token, fresh: fresh.hash(), address };
        self.0.insert(
            session,
            PendingAccountRequest { connection, token: Some(fresh), answer: None },
        );
        SessionMessage::Account(request.into())
    }

    /// Takes the world's answer. Returns the connection to close, if that is a refusal.
    pub fn receive(
        &mut self,
        session: SessionId,
        tick: Tick,
        update: &Private,
    ) -> Option<(ConnectionId, Close)> {
        let pending = self.0.get_mut(&session)?;
        match update {
            Private::Profile { profile, took_token } => {
                pending.token.take_if(|_| !took_token);
                pending.answer = Some((tick, profile.clone()));
                None
            }
            Private::Closed(close) => Some((pending.connection, close.clone())),
            _ => None,
        }
    }

    /// Takes the answers whose changes are on disk.
    pub fn take_answers(
        &mut self,
        sessions: impl RangeBounds<SessionId>,
        durable: Tick,
    ) -> Vec<(ConnectionId, Downstream<'static>)> {
        let is_ready = |_: &_, it: &mut PendingAccountRequest| {
            it.answer.as_ref().is_some_and(|it| it.0 <= durable)
        };
        let ready = self.0.extract_if(sessions, is_ready).map(|(_, it)| it);
        ready
            .filter_map(|it| Some((it.connection, Downstream::Account(it.answer?.1, it.token))))
            .collect()
    }

    pub fn abandon(&mut self, sessions: impl RangeBounds<SessionId>) -> Vec<ConnectionId> {
        self.0.extract_if(sessions, |_, _| true).map(|(_, pending)| pending.connection).collect()
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.0.retain(|_, pending| pending.connection != connection);
    }
}

/// The request that deletes the guest who has this token.
pub(super) fn delete_guest(token: &Secret) -> SessionMessage {
    let request = AccountRequest { action: AccountAction::Delete, ..Default::default() };
    let hash = token.hash();
    let request = AuthRequest { request, token: Some(hash), fresh: hash, address: None };
    SessionMessage::Account(request.into())
}
