//! Connections that carry one request about an account. Tokens stay here: the world gets their hashes.

use std::ops::RangeBounds;

use zonecast_protocol::account::{AccountRequest, AuthRequest, Profile, Secret, Verb};
use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::link::SessionMessage;
use zonecast_protocol::{SessionId, Tick};

use super::{ConnectionId, Gateway, Output, TokenPurpose};

/// A request that has been passed to the world.
pub(super) struct Pending {
    pub connection: ConnectionId,
    /// The client's, if the world takes it up.
    token: Option<Secret>,
    /// With the tick that has to be on disk first.
    answer: Option<(Tick, Profile)>,
}

impl Gateway {
    pub(super) fn auth_request(
        &mut self,
        connection: ConnectionId,
        mut request: AccountRequest,
    ) -> Result<(), Close> {
        let has_secret = request.password.is_some() || request.jwt.is_some();
        if has_secret && self.clients[&connection].is_cleartext {
            let reason =
                "passwords and JWTs need https: give the server a certificate, or name its proxy";
            return Err(Close::limit(
                Close::NOT_ALLOWED,
                reason,
                "tls.certificate`, `http.proxies",
            ));
        }
        if self.mirror.is_none() {
            return Err(Close::new(Close::BUSY, "the world is away; try again later"));
        }
        let purpose = match request.action {
            Verb::Register | Verb::DeleteCharacter | Verb::Delete => TokenPurpose::Turnover,
            _ => TokenPurpose::Request,
        };
        let fresh = Secret((self.mint)(connection, purpose)?);
        let client = &mut self.clients[&connection];
        client.has_petitioned = true;
        let (token, address) = (request.token.take().map(|token| token.hash()), client.address);
        let action = SessionMessage::Account(Box::new(AuthRequest {
            request,
            token,
            fresh: fresh.hash(),
            address,
        }));
        let session = self.new_session();
        self.auth_requests
            .insert(session, Pending { connection, token: Some(fresh), answer: None });
        self.outputs.push(Output::Request(session, action));
        Ok(())
    }

    /// Nobody has this token, and its character would hold its name against the player's next try.
    pub(super) fn delete_unwelcomed_guest(&mut self, token: &Secret) {
        if self.mirror.is_none() {
            return;
        }
        let request = AccountRequest { action: Verb::Delete, ..AccountRequest::default() };
        let hash = token.hash();
        let auth_request = AuthRequest { request, token: Some(hash), fresh: hash, address: None };
        let (session, action) =
            (self.new_session(), SessionMessage::Account(Box::new(auth_request)));
        self.outputs.push(Output::Request(session, action));
    }

    pub(super) fn answer(&mut self, session: SessionId, tick: Tick, news: &Private) {
        match (self.auth_requests.get_mut(&session), news) {
            (Some(pending), Private::Profile { profile, took_token }) => {
                pending.token.take_if(|_| !took_token);
                pending.answer = Some((tick, profile.clone()));
            }
            (Some(&mut Pending { connection, .. }), Private::Closed(close)) => {
                self.close(connection, close.clone());
            }
            _ => {}
        }
    }

    /// Sends the answers whose changes are on disk.
    pub(super) fn release_answers(&mut self, sessions: impl RangeBounds<SessionId>, durable: Tick) {
        let is_ready =
            |_: &_, it: &mut Pending| it.answer.as_ref().is_some_and(|it| it.0 <= durable);
        for (_, pending) in self.auth_requests.extract_if(sessions, is_ready).collect::<Vec<_>>() {
            let Pending { connection, token, answer } = pending;
            let answer = answer.map(|(_, profile)| Downstream::Account(profile, token));
            self.outputs.extend(answer.map(|answer| Output::send(connection, &answer)));
            self.close(connection, Close::new(Close::DONE, ""));
        }
    }

    pub(super) fn abandon_auth_requests(&mut self, sessions: impl RangeBounds<SessionId>) {
        let abandoned: Vec<_> = self.auth_requests.extract_if(sessions, |_, _| true).collect();
        for (_, Pending { connection, .. }) in abandoned {
            let reason = "the world went away, and may or may not have done this";
            self.close(connection, Close::new(Close::STOPPING, reason));
        }
    }
}
