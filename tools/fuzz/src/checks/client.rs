//! The client protocol, both ways. An input's first byte says which of its decoders gets the rest.

use std::collections::BTreeMap;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::controller::FULL;
use zonecast_protocol::account::{AccountAction, AccountRequest, PASSWORD_CHARS};
use zonecast_protocol::close::Close;
use zonecast_protocol::crowd::CrowdEntry;
use zonecast_protocol::downstream::{
    ClientFrame, Downstream, Emitter, EventNotice, Own, Reliable, Update, Welcome,
};
use zonecast_protocol::motion::Track;
use zonecast_protocol::motion_record::{Leave, MotionRecord};
use zonecast_protocol::pack::{self, Elements, MAX_DEPTH, Named};
use zonecast_protocol::upstream::{
    Claim, Delivery, Hello, MAX_NAME_CHARS, MAX_UNANSWERED, Upstream,
};
use zonecast_protocol::{EntityId, Moment, Raw, TickRate, VERSION, patch};

use super::samples::{self, ADA, NOW, marked};
use super::{Parser, mutate, rooms};

pub const PARSER: Parser = Parser { seeds, mutate: mutate::packed, check };

const UPSTREAM: u8 = 0;
const DOWNSTREAM: u8 = 1;
const RELIABLE: u8 = 2;
/// A value, and a patch for it.
const PATCH: u8 = 3;
/// A value, and what it has become.
const CHANGE: u8 = 4;

const EXACT_IN_JAVASCRIPT: u64 = 1 << 53;
const UNIT: i32 = 16;

/// A game's commands, one of which holds others.
#[derive(Serialize, Deserialize)]
enum Command {
    Wave,
    Aim(IVec2, f32),
    Give { to: EntityId, items: BTreeMap<String, u32> },
    All(Vec<Command>),
}

fn check(input: &[u8]) -> bool {
    match input.split_first() {
        Some((&UPSTREAM, bytes)) => upstream(bytes),
        Some((&DOWNSTREAM, bytes)) => downstream(bytes),
        Some((&RELIABLE, bytes)) => reliable(bytes),
        Some((&PATCH, bytes)) => pair(bytes).is_some_and(|(old, edits)| applies(&old, &edits)),
        Some((&CHANGE, bytes)) => pair(bytes).is_some_and(|(old, new)| is_patched(&old, &new)),
        _ => false,
    }
}

fn upstream(bytes: &[u8]) -> bool {
    let message = match Upstream::decode(bytes) {
        Ok(message) => message,
        Err(close) => {
            let documented =
                [Close::MALFORMED, Close::VERSION, Close::BAD_NAME, Close::NOT_ALLOWED];
            assert!(documented.contains(&close.code) && close.reason.len() <= 123, "{close}");
            return false;
        }
    };
    assert_eq!(pack::value_length(bytes), Ok(bytes.len()));
    assert!(Tree::of(bytes, MAX_DEPTH).is_some(), "it is nested too deep");
    assert_eq!(Upstream::decode(&message.encode()).as_ref(), Ok(&message));
    match message {
        Upstream::Hello(hello) => {
            assert_eq!(hello.version, VERSION);
            assert!(hello.name.iter().chain(&hello.character).all(|name| is_name(name)));
            assert!(
                hello.stream.is_none_or(|it| it < EXACT_IN_JAVASCRIPT && hello.token.is_some())
            );
        }
        Upstream::Account(request) => {
            assert!(request.version == VERSION && request.name.as_deref().is_none_or(is_name));
            let length = request.chosen_password().map(|it| it.0.chars().count());
            assert!(length.is_none_or(|length| PASSWORD_CHARS.contains(&length)));
            assert!(request.token.is_some() || request.password.is_some() || request.jwt.is_some());
        }
        Upstream::Input(input) => {
            assert!(input.seq.max(input.tick.0) < EXACT_IN_JAVASCRIPT);
            assert!(input.intent.direction.abs().max_element() <= FULL);
        }
        Upstream::Command { delivery, command, .. } => {
            if let Delivery::Durable { seq, ack } = delivery {
                assert!(seq < EXACT_IN_JAVASCRIPT && (1..=MAX_UNANSWERED).contains(&(seq - ack)));
            }
            assert_eq!(pack::clean(command.data.bytes()).as_deref(), Ok(command.data.bytes()));
            _ = command.decode::<Command>();
        }
        Upstream::Room(message) => rooms::check_limits(&message),
        Upstream::Ping(_) | Upstream::Ready(_) => {}
    }
    true
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control)
}

fn downstream(bytes: &[u8]) -> bool {
    let Ok(Some(message)) = Downstream::decode(bytes) else { return false };
    assert_eq!(Downstream::decode(&message.encode()), Ok(Some(message.clone())));
    let Downstream::Frame(frame) = message else { return true };
    if let Ok(own) = Own::decode(frame.own, NOW) {
        assert_eq!(Own::decode(&written(|out| own.put(NOW, out)), NOW), Ok(own));
    }
    for notice in frame.expiring.iter().filter_map(|it| EventNotice::decode_expiring(it, NOW).ok())
    {
        let bytes = written(|out| notice.put_expiring(NOW, out));
        assert_eq!(EventNotice::decode_expiring(&bytes, NOW), Ok(notice));
    }
    motion(frame.motion) && crowd(frame.crowd)
}

fn crowd(mut lane: &[u8]) -> bool {
    let read = |lane: &mut &[u8]| CrowdEntry::read(lane, NOW, UNIT, IVec2::new(-70_000, 9));
    let mut track = Track::default();
    while !lane.is_empty() {
        let Ok(entry) = read(&mut lane) else { return false };
        let Some(entry) = entry else { continue };
        assert_eq!(
            read(&mut &written(|out| entry.write(NOW, UNIT, out))[..]),
            Ok(Some(entry.clone()))
        );
        match entry {
            CrowdEntry::Motion(_, motion) => track.ease_to(motion),
            CrowdEntry::Turn(_, turn) => track.ease_to(turn.resolve(&samples::motion(), UNIT)),
            _ => {}
        }
    }
    true
}

fn motion(mut lane: &[u8]) -> bool {
    let read = |lane: &mut &[u8]| MotionRecord::read(lane, NOW, UNIT, IVec2::new(-70_000, 9));
    while !lane.is_empty() {
        if let Some(leave) = Leave::read(&mut lane) {
            assert_eq!(Leave::read(&mut &written(|out| leave.write(out))[..]), Some(leave));
            continue;
        }
        let Ok(record) = read(&mut lane) else { return false };
        assert_eq!(read(&mut &written(|out| record.write(NOW, UNIT, out))[..]), Ok(record));
    }
    true
}

fn reliable(bytes: &[u8]) -> bool {
    let Ok(Some(message)) = Reliable::decode(bytes) else { return false };
    assert_eq!(Reliable::decode(&written(|out| message.put(out))), Ok(Some(message)));
    true
}

fn applies(old: &Raw, edits: &Raw) -> bool {
    let Ok(new) = patch::apply(old, edits) else { return false };
    assert_eq!(pack::value_length(new.bytes()), Ok(new.bytes().len()));
    // An edit that lacks its value gives nil, and a list that grows needs a longer header.
    assert!(new.bytes().len() <= old.bytes().len() + 2 * edits.bytes().len());
    is_patched(old, &new);
    true
}

fn is_patched(old: &Raw, new: &Raw) -> bool {
    let Some(edits) = patch::diff(old, new) else { return false };
    assert!(edits.bytes().len() < new.bytes().len());
    let tree = |value: &Raw| Tree::of(value.bytes(), 4 * MAX_DEPTH);
    assert_eq!(tree(&patch::apply(old, &edits).unwrap()), tree(new));
    if let Some(back) = patch::diff(new, old) {
        let both = patch::join([edits, back].iter());
        assert_eq!(tree(&patch::apply(old, &both).unwrap()), tree(old));
    }
    true
}

/// A value, whatever the order of its maps' keys and the width of its lengths.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tree {
    Leaf(Vec<u8>),
    List(Vec<Tree>),
    Map(Vec<[Tree; 2]>),
}

impl Tree {
    /// `None` if it is nested more than `depth` deep.
    fn of(value: &[u8], depth: usize) -> Option<Tree> {
        let child =
            |parts: &mut Elements<'_>| Tree::of(parts.raw().unwrap(), depth.checked_sub(1)?);
        if let Ok(mut parts) = Elements::of_array(value) {
            let mut items = Vec::new();
            while !parts.is_empty() {
                items.push(child(&mut parts)?);
            }
            return Some(Tree::List(items));
        }
        let Ok(mut parts) = Elements::of_map(value) else { return Some(Tree::Leaf(value.into())) };
        let mut pairs = Vec::new();
        while !parts.is_empty() {
            pairs.push([child(&mut parts)?, child(&mut parts)?]);
        }
        pairs.sort();
        Some(Tree::Map(pairs))
    }
}

fn pair(bytes: &[u8]) -> Option<(Raw, Raw)> {
    let (first, rest) = bytes.split_at(pack::value_length(bytes).ok()?);
    Some((Raw::new(first), Raw::new(&rest[..pack::value_length(rest).ok()?])))
}

fn written(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out);
    out
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    seeds.extend(requests().iter().map(|it| marked(UPSTREAM, &it.encode())));
    seeds.extend(rooms::requests().iter().map(|it| marked(UPSTREAM, &it.encode())));
    seeds.extend(rooms::answers().iter().map(|it| marked(DOWNSTREAM, &it.encode())));
    seeds.extend(answers().iter().map(|bytes| marked(DOWNSTREAM, bytes)));
    seeds.extend(reliables().iter().map(|it| marked(RELIABLE, &written(|out| it.put(out)))));
    let bag = |items: &[&str], key| {
        let items: Vec<_> = items.iter().map(|item| (item, "a long description")).collect();
        Raw::of(&BTreeMap::from([(1, &items[..]), (key, &[][..])]))
    };
    let (old, new) =
        (bag(&["axe", "bow", "cap", "dart"], 2), bag(&["bow", "cup", "dart", "egg"], 3));
    let edits = patch::diff(&old, &new).unwrap();
    seeds.push(marked(PATCH, &[old.bytes(), edits.bytes()].concat()));
    seeds.push(marked(CHANGE, &[old.bytes(), new.bytes()].concat()));
    seeds
}

fn requests() -> Vec<Upstream> {
    let hello =
        Hello { version: VERSION, capabilities: vec!["patches".into()], ..Hello::default() };
    let give = Command::Give { to: ADA, items: [("gold".into(), 5)].into() };
    let all = Command::All(vec![Command::Wave, Command::Aim(IVec2::NEG_ONE, 0.5), give]);
    let claim = Some(Claim { at: NOW.into(), seen: Moment(1 << 24), frame: NOW });
    let command = |delivery, command, claim| Upstream::Command {
        delivery,
        command: Named::of(&command).unwrap(),
        claim,
    };
    let (token, character) = (Some("token".into()), Some("Bo".into()));
    let jwt = Some("a.b.c".into());
    let with_jwt =
        AccountRequest { version: VERSION, action: AccountAction::LogIn, jwt, ..<_>::default() };
    let verbs = [
        AccountAction::Register,
        AccountAction::LogIn,
        AccountAction::Describe,
        AccountAction::ChangePassword,
    ];
    let verbs = verbs.into_iter().chain([
        AccountAction::LogOut,
        AccountAction::DeleteCharacter,
        AccountAction::Delete,
    ]);
    let accounts = verbs.map(samples::account_request).chain([with_jwt]);
    let others = [
        Upstream::Hello(Hello { name: Some("Ada Ü".into()), ..hello.clone() }),
        Upstream::Hello(Hello { token, character, stream: Some(3), ..hello }),
        Upstream::Ping(70_000),
        Upstream::Input(samples::input()),
        command(Delivery::Durable { seq: 65, ack: 1 }, all, claim),
        command(Delivery::Volatile { reference: 9 }, Command::Wave, None),
    ];
    accounts.map(|request| Upstream::Account(request.into())).chain(others).collect()
}

fn answers() -> Vec<Vec<u8>> {
    let welcome = Welcome {
        limits: Default::default(),
        version: VERSION,
        capabilities: vec!["patches".into()],
        epoch: 3,
        tick: NOW,
        rate: TickRate::default(),
        frame_ticks: 1,
        token: Some("token".into()),
        stream: 1,
        id: ADA,
        kind: 0,
        state: vec![Raw::of("Ada"), samples::state()],
        view_radius: 50_000,
        unit: UNIT,
        game: "meadow".into(),
        kinds: vec![samples::kind()],
        map: samples::layout(),
        abilities: Vec::new(),
        delay_ticks: 1,
        handoff_ms: 0,
    };
    let motion = written(|out| {
        MotionRecord::new(5, true, &samples::motion(), NOW, UNIT).write(NOW, UNIT, out);
        Leave { handle: 6, generation: false }.write(out);
    });
    let crowd = written(|out| {
        let motion = MotionRecord::new(0, false, &samples::motion(), NOW, UNIT).motion;
        let change = Reliable::Radius { handle: 5000, radius: Some(900) };
        let entries = [
            CrowdEntry::Clear,
            CrowdEntry::Message(change),
            CrowdEntry::Motion(5000, motion),
            CrowdEntry::Leave(5001),
        ];
        entries.iter().for_each(|entry| entry.write(NOW, UNIT, out));
    });
    let expiring = written(|out| notice().put_expiring(NOW, out));
    let own = written(|out| samples::own().put(NOW, out));
    let (reliable, personal, expiring) = (&[0x93, 1], &[0x94, 2], vec![&expiring[..]]);
    let frame = ClientFrame {
        advance: 1,
        motion: &motion,
        reliable,
        expiring,
        own: &own,
        personal,
        crowd: &crowd,
        chunks: &[0x92, 3, 7],
    };
    let messages = [
        Downstream::Welcome(welcome.into()),
        Downstream::Pong(1, NOW.into()),
        Downstream::Waiting,
        Downstream::Pace(2, 2),
        Downstream::Account(samples::profile(), Some("token".into())),
        Downstream::Frame(frame),
    ];
    messages.iter().map(Downstream::encode).collect()
}

fn notice() -> EventNotice {
    EventNotice { tick: NOW, from: Some(Emitter::Handle(5)), event: samples::named() }
}

fn reliables() -> Vec<Reliable> {
    let fields = vec![(0, Update::Whole(samples::state())), (1, Update::Patch(Raw::of(&[(1, 2)])))];
    vec![
        Reliable::Meet { handle: 5, id: ADA, kind: 0, values: vec![samples::state()] },
        Reliable::Change { handle: 5, fields },
        Reliable::Reply { seq: 1, verdict: Ok(Raw::nil()) },
        Reliable::Answer { reference: 9, verdict: Err("too poor".into()) },
        Reliable::Event(notice()),
        Reliable::Gap { events: 3 },
    ]
}
