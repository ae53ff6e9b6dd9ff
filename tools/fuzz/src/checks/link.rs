//! The messages between a world and a gateway or another world, as `server/src/link` decodes them once it has
//! taken off their lengths. An input's first byte says which type the rest is read as.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use glam::{IVec2, IVec3};
use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_protocol::account::{AccountAction, AuthRequest, TokenHash};
use zonecast_protocol::changes::{Audience, Change, Private, PublishedEvent, Timing};
use zonecast_protocol::close::Close;
use zonecast_protocol::cluster::{ClusterNodeId, LeaseId, WorldRoles};
use zonecast_protocol::link::{
    ClientView, Connected, Handshake, LINK_VERSION, Login, Netcode, PlayerCommand, SessionMessage,
    ToGateway, ToWorld, VisibleSet, WorkerStatus, WorldInfo, WorldUpdate,
};
use zonecast_protocol::room::{LobbyMessage, ToRoom};
use zonecast_protocol::saved::{Envelope, MailStage, Topic};
use zonecast_protocol::upstream::Delivery;
use zonecast_protocol::{Raw, SessionId, Space, TickRate, ZoneKey, pack};
use zonecast_world::PeerUpdate;

use super::samples::{self, ADA, NOW, marked};
use super::{Parser, mutate};

pub const PARSER: Parser = Parser { seeds, mutate: mutate::packed, check };

const HANDSHAKE: u8 = 0;
const TO_WORLD: u8 = 1;
const TO_GATEWAY: u8 = 2;
const PEER_UPDATE: u8 = 3;

const SESSION: SessionId = SessionId(300);

fn check(input: &[u8]) -> bool {
    match input.split_first() {
        Some((&HANDSHAKE, bytes)) => reads_back::<Handshake>(bytes),
        Some((&TO_WORLD, bytes)) => reads_back::<ToWorld>(bytes),
        Some((&TO_GATEWAY, bytes)) => reads_back::<ToGateway<'_>>(bytes),
        Some((&PEER_UPDATE, bytes)) => reads_back::<PeerUpdate>(bytes),
        _ => false,
    }
}

fn reads_back<T: Debug + PartialEq + Serialize + DeserializeOwned>(bytes: &[u8]) -> bool {
    let Ok(message) = pack::decode::<T>(bytes) else { return false };
    let again = pack::encode_compact(&message);
    assert_eq!(pack::decode(&again), Ok(message));
    // What is kept is in proportion to what was sent. A field that was left out comes back as nil.
    assert!(again.len() <= 64 + 4 * bytes.len());
    assert!(pack::decode::<T>(&again[..again.len() - 1]).is_err(), "a part of it is accepted");
    true
}

fn seeds() -> Vec<Vec<u8>> {
    fn all<T: Serialize>(mark: u8, messages: Vec<T>) -> impl Iterator<Item = Vec<u8>> {
        messages.into_iter().map(move |message| marked(mark, &pack::encode_compact(&message)))
    }
    let handshake = vec![
        Handshake::Hello(LINK_VERSION, [200; 32]),
        Handshake::Challenge([1; 32]),
        Handshake::Proof([2; 32]),
        Handshake::Refused("no".into()),
    ];
    let open = all(TO_WORLD, to_world()).chain(all(TO_GATEWAY, to_gateway()));
    all(HANDSHAKE, handshake).chain(open).chain(all(PEER_UPDATE, vec![peer_update()])).collect()
}

/// Its fields are the world's own, so they are given by their places.
fn peer_update() -> impl Serialize {
    let zone = ZoneKey { space: Space::default(), x: 1, y: 2 };
    let pose = (ADA, IVec3::X, 400, 0, 64, true, false, 2, 1, "Shown");
    let envelope = Envelope::new(ADA, ADA, MailStage::Signal, Topic::Game, samples::state());
    let global_state =
        (BTreeMap::from([(1, ADA)]), BTreeMap::from([(ADA, 9)]), [ADA], [[(1, ADA, "Ada", 9)]]);
    let segment = (NOW, pose, IVec3::Y, false, false);
    let (border, ghosts) = ([(zone, [segment])], [(zone, segment, ())]);
    (
        NOW,
        border,
        ghosts,
        [(envelope, NOW)],
        3,
        global_state,
        true,
        [(5, ADA, "Online")],
        [(); 0],
        [(LeaseId::of_instance(1), [("cave", 1, NOW, NOW)])],
        (),
    )
}

fn to_world() -> Vec<ToWorld> {
    let (token, address) = (TokenHash([0xab; 32]), Some(Ipv4Addr::new(192, 0, 2, 1).into()));
    let (name, character, stream) = (Some("Ada".into()), Some("Bo".into()), Some(3));
    let login = Login {
        token,
        is_new: true,
        name,
        character,
        is_repeat: false,
        address,
        stream,
        id: Some(ADA),
    };
    let auth_request = AuthRequest {
        request: samples::account_request(AccountAction::ChangePassword),
        token: Some(token),
        fresh: token,
        address: Some(Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 0).into()),
    };
    let command = |delivery, shown| {
        let view = ClientView {
            at: NOW.into(),
            seen: NOW.into(),
            shown,
            drawn_elsewhere: vec![(ADA, IVec3::X)],
        };
        SessionMessage::Command(PlayerCommand {
            delivery,
            command: samples::named(),
            client_view: view.into(),
        })
    };
    let actions = [
        SessionMessage::Join(login.into()),
        SessionMessage::Input(samples::input()),
        command(Delivery::Durable { seq: 2, ack: 1 }, VisibleSet::Only(vec![ADA])),
        command(Delivery::Volatile { reference: 9 }, VisibleSet::Within(50_000, vec![ADA])),
        SessionMessage::Account(auth_request.into()),
        SessionMessage::Room(LobbyMessage::LoggedIn(ADA, NOW)),
        SessionMessage::Room(LobbyMessage::FromClient(ToRoom::Choose(1, samples::state()))),
        SessionMessage::Leave,
    ];
    let players = vec![Connected { id: ADA, round_trip: Duration::from_millis(1_080), address }];
    let status = ToWorld::Status(WorkerStatus { worker: 1, sent_bytes: 9_000, players });
    let numbered = ToWorld::Numbered(9, SESSION, actions[1].clone());
    let watch = ToWorld::Watch(vec![ZoneKey { space: Space::default(), x: 1, y: 2 }], Vec::new());
    let requests = actions.map(|action| ToWorld::Session(SESSION, action));
    requests.into_iter().chain([ToWorld::Heartbeat, status, numbered, watch]).collect()
}

fn to_gateway() -> Vec<ToGateway<'static>> {
    let world_info = WorldInfo {
        epoch: 3,
        world: 7,
        game: "meadow".into(),
        oldest_client: 1,
        has_rooms: true,
        is_cluster: false,
        rate: TickRate::default(),
        kinds: vec![samples::kind()],
        maps: vec![samples::layout()],
        netcode: Netcode::default(),
        files: BTreeMap::from([("index.html".into(), b"<p>Hello".to_vec().into())]).into(),
        abilities: Vec::new(),
        routes: vec!["/top".into()],
    };
    let event = |audience| {
        Change::Event(PublishedEvent {
            from: ADA,
            audience,
            reliable: true,
            event: samples::named(),
        })
    };
    let changes = vec![
        Change::Present { id: ADA, kind: 0, motion: samples::motion(), fields: vec![Raw::nil()] },
        Change::Moved(ADA, samples::motion()),
        Change::Field(ADA, 1, samples::state()),
        Change::VisibleTo(ADA, Some(vec!["smiths".into()])),
        Change::Gone(ADA),
        event(Audience::Player(ADA)),
        event(Audience::Viewers),
        event(Audience::Near(IVec2::ONE)),
        event(Audience::Group(ADA.into())),
        event(Audience::Everyone),
    ];
    let private =
        |updates: Vec<Private>| updates.into_iter().map(|it| (SESSION, Cow::Owned(it))).collect();
    let zone = WorldUpdate::Zone {
        zone: ZoneKey { space: Space::default(), x: 1, y: 2 },
        tick: NOW,
        changes: changes.into(),
        private: private(vec![
            Private::Attached { id: ADA, stream: 1, fields: vec![samples::state()] },
            Private::Own(samples::own().into()),
            Private::Field { field: 1, value: Raw::nil(), saved: true },
            Private::Marks(vec![ADA]),
            Private::Groups(vec![ADA.into()]),
            Private::Reply(2, Ok(Raw::nil())),
            Private::Answer(9, Err("too poor".into())),
        ]),
    };
    let end = WorldUpdate::End {
        tick: NOW,
        timing: Timing { late: Duration::from_millis(3), slipped: Duration::from_secs(2) },
        private: private(vec![
            Private::Profile { profile: samples::profile(), took_token: true },
            Private::Closed(Close::new(Close::BUSY, "full")),
        ]),
    };
    let updates = [zone, end, WorldUpdate::Durable(NOW)].map(ToGateway::WorldUpdate);
    let others = [ToGateway::WorldInfo(world_info.into()), ToGateway::Netcode(Netcode::default())];
    updates
        .into_iter()
        .chain(others)
        .chain([
            ToGateway::Rooms(vec![(SESSION, Raw::nil())]),
            ToGateway::Node(ClusterNodeId(3)),
            ToGateway::WorldRoles(WorldRoles::default()),
        ])
        .collect()
}
