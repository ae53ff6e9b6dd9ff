//! The other half of a `TestWorld`: a gateway and its clients, with no delay between them.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_client::{Event, Options, Session};
use zonecast_gateway::{ConnectionId, Gateway, Output};

use zonecast_protocol::link::{ToWorld, WorldUpdate};
use zonecast_server::node::ForGateway;

use crate::server::TestServer;

pub(super) struct TestClient {
    pub session: Session,
    pub events: VecDeque<Event>,
    /// Why its login was refused.
    pub refusal: Option<String>,
}

pub(super) struct Network {
    pub gateway: Gateway,
    /// By connection; `None` once it has closed.
    pub players: Vec<Option<TestClient>>,
}

impl Network {
    pub fn new() -> Network {
        let mut tokens = (0..).map(|number| format!("{number:032}"));
        let gateway = Gateway::new(move || tokens.next().expect("numbers do not run out"));
        Network { gateway, players: Vec::new() }
    }

    pub fn connect(&mut self, options: Options, now: Duration) -> usize {
        let (connection, mut session) = (self.players.len(), Session::new(options));
        self.gateway.connect(ConnectionId(connection as u64));
        self.gateway.record_round_trip(ConnectionId(connection as u64), Duration::ZERO);
        session.opened(now);
        self.players.push(Some(TestClient { session, events: VecDeque::new(), refusal: None }));
        connection
    }

    pub fn disconnect(&mut self, connection: usize) {
        self.players[connection] = None;
        self.gateway.disconnect(ConnectionId(connection as u64));
    }

    /// Passes on all that either side has to say, and gives `server` what is for it.
    pub fn exchange(&mut self, now: Duration, server: &mut TestServer) {
        self.deliver(now, server);
        for (player, connection) in self.players.iter_mut().zip(0..) {
            let Some(TestClient { session, events, .. }) = player else { continue };
            session.update(now);
            events.extend(std::iter::from_fn(|| session.poll_event()));
            while let Some(message) = session.poll_transmit() {
                self.gateway.receive(ConnectionId(connection), &message, now);
            }
        }
        self.deliver(now, server);
    }

    fn deliver(&mut self, now: Duration, TestServer { inline, link, .. }: &mut TestServer) {
        inline.run_rooms(now);
        for (gateway, item) in inline.outbox.to_gateways.drain(..) {
            match item {
                ForGateway::Feed(feed) => {
                    self.gateway.apply_update(&WorldUpdate::of(&feed, gateway), now)
                }
                ForGateway::Http(..) => {}
                ForGateway::Rooms(messages) => {
                    for (session, message) in messages {
                        self.gateway.send_room_message(session, message.bytes());
                    }
                }
            }
        }
        while self.gateway.send_frames(usize::MAX, now, |_| true) {}
        for output in self.gateway.outputs() {
            match output {
                Output::Request(session, request) => {
                    let message = ToWorld::Session(session, request);
                    inline.dispatch(now, |node| node.on_gateway_message(*link, message));
                }
                Output::Watch(zones) => {
                    let message = ToWorld::Watch(zones, Vec::new());
                    inline.dispatch(now, |node| node.on_gateway_message(*link, message));
                }
                Output::Send(ConnectionId(connection), message) => {
                    if let Some(client) = &mut self.players[connection as usize] {
                        client
                            .session
                            .receive(&message, now)
                            .expect("the gateway's messages decode");
                    }
                }
                Output::Close(ConnectionId(connection), close) => {
                    match &mut self.players[connection as usize] {
                        Some(client) if client.session.stats().welcomes == 0 => {
                            client.refusal = Some(close.reason)
                        }
                        _ => panic!("a player was disconnected: {close}"),
                    }
                }
            }
        }
    }
}
