//! A gateway and its clients, with nothing between them.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_client::{Event, Options, Session};
use zonecast_gateway::{ConnectionId, Gateway, Output};
use zonecast_protocol::GatewayId;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::WorldUpdate;
use zonecast_rooms::LobbyInput;
use zonecast_world::{MailInput, WorldInput};

use super::server::Server;

const GATEWAY: GatewayId = GatewayId(1);

pub(super) struct Player {
    pub session: Session,
    pub events: VecDeque<Event>,
}

pub(super) struct Network {
    pub gateway: Gateway,
    /// By connection; `None` once it has closed.
    pub players: Vec<Option<Player>>,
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
        self.players.push(Some(Player { session, events: VecDeque::new() }));
        connection
    }

    pub fn disconnect(&mut self, connection: usize) {
        self.players[connection] = None;
        self.gateway.disconnect(ConnectionId(connection as u64));
    }

    pub fn hear(&mut self, feed: &[Feed], now: Duration) {
        feed.iter()
            .for_each(|feed| self.gateway.apply_update(&WorldUpdate::of(feed, GATEWAY), now));
        while self.gateway.send_frames(usize::MAX, now, |_| true) {}
    }

    /// Passes on all that either side has to say, and gives `server` what is for it.
    pub fn exchange(&mut self, now: Duration, server: &mut Server) {
        self.route(now, server);
        for (player, connection) in self.players.iter_mut().zip(0..) {
            let Some(Player { session, events }) = player else { continue };
            session.update(now);
            events.extend(std::iter::from_fn(|| session.poll_event()));
            while let Some(message) = session.poll_transmit() {
                self.gateway.receive(ConnectionId(connection), &message, now);
            }
        }
        self.route(now, server);
    }

    fn route(&mut self, now: Duration, server: &mut Server) {
        for output in server.room_host.wake(now) {
            match output {
                zonecast_rooms::Output::Send(to, message) => {
                    self.gateway.send_room_message(to.id, message.bytes())
                }
                zonecast_rooms::Output::Results(results) => {
                    server.inbound.push(WorldInput::Mail(MailInput::Results(results)))
                }
                zonecast_rooms::Output::Signal(to, mail) => {
                    server.inbound.push(WorldInput::Mail(MailInput::Signal(to, mail)))
                }
                zonecast_rooms::Output::Panicked(cause) => {
                    server.fault.get_or_insert(format!("a room's rules panicked: {cause}"));
                }
                _ => {}
            }
        }
        for output in self.gateway.outputs() {
            match output {
                Output::Request(session, request) => {
                    let session = zonecast_protocol::Session { gateway: GATEWAY, id: session };
                    let (lobby_input, request) = LobbyInput::split(session, request);
                    lobby_input
                        .into_iter()
                        .for_each(|lobby_input| server.room_host.apply_input(lobby_input, now));
                    server.inbound.extend(request.map(|it| WorldInput::Message(session, it)));
                }
                Output::Send(ConnectionId(connection), message) => {
                    if let Some(player) = &mut self.players[connection as usize] {
                        player
                            .session
                            .receive(&message, now)
                            .expect("the gateway's messages decode");
                    }
                }
                Output::Close(_, close) => panic!("a player was disconnected: {close}"),
            }
        }
    }
}
