//! Snapshots, [wrapped](super::container) so that mutations reach their entries.

use std::net::Ipv4Addr;

use glam::{IVec2, IVec3};
use zonecast_persistence::json::unpack;
use zonecast_persistence::snapshot::{self, SnapshotError};
use zonecast_protocol::account::{
    AccountId, AccountToken, Identity, Sanction, SavedAccount, TokenHash,
};
use zonecast_protocol::saved::{
    EntityMeta, Envelope, EnvelopeId, FORMAT, Goal, MailStage, Meta, Record, SavedCharacter,
    SavedEntry, Timer, Topic,
};
use zonecast_protocol::{Raw, Tick};

use super::container::{self, DEFLATED, FILE, PLAIN};
use super::samples::{self, ADA, MOVEMENT, NOW, marked};
use super::{Parser, mutate};

pub const PARSER: Parser = Parser { seeds, mutate: mutate::packed, check };

const FIXTURE: &[u8] =
    include_bytes!("../../../../tests/fixtures/saved-1-recorded-1/world.snapshot");

fn check(input: &[u8]) -> bool {
    let Some((&mark, bytes)) = input.split_first() else { return false };
    let file = container::wrap(b"ZONESNAP", FORMAT, mark, bytes);
    let mut reader = snapshot::read(&file[..]);
    let entries = match reader.by_ref().collect::<Result<Vec<_>, _>>() {
        Ok(entries) => entries,
        Err(error) => {
            use SnapshotError::{Damaged, NewerFormat, NotASnapshot};
            assert!(matches!(error, Damaged(_) | NewerFormat(_) | NotASnapshot), "{error}");
            assert!(reader.next().is_none(), "it goes on after an error");
            return false;
        }
    };
    assert!(matches!(entries[0], SavedEntry::Meta(_)));
    assert!(entries.iter().map(place).is_sorted_by(|one, next| one < next));
    assert_eq!(read(&write(&entries)).unwrap(), entries);
    assert!(read(&file[..file.len() - 1]).is_err(), "a part of it is accepted");
    for entry in &entries {
        // An export shows these.
        if let SavedEntry::Envelope(_, Envelope { mail: value, .. })
        | SavedEntry::Entity(Record { state: value, .. }) = entry
        {
            assert_shown_in_proportion(value);
        }
    }
    true
}

/// As JSON, for people and their scripts.
pub(super) fn assert_shown_in_proportion(value: &Raw) {
    let length = unpack(value).map_or(0, |json| json.to_string().len());
    assert!(length <= 16 * value.bytes().len(), "{value:?} takes {length} bytes as JSON");
}

fn place(entry: &SavedEntry) -> (u8, u64) {
    match entry {
        SavedEntry::Meta(_) => (0, 0),
        SavedEntry::Envelope(id, _) => (1, id.0),
        SavedEntry::Entity(record) => (2, record.id.0),
        SavedEntry::Account(id, _) => (3, id.0),
    }
}

fn read(file: &[u8]) -> Result<Vec<SavedEntry>, SnapshotError> {
    snapshot::read(file).collect()
}

fn write(entries: &[SavedEntry]) -> Vec<u8> {
    let mut file = Vec::new();
    snapshot::write(entries.iter().cloned().map(Ok), &mut file).unwrap();
    file
}

fn seeds() -> Vec<Vec<u8>> {
    let world = world();
    let (whole, few) = (write(&world), write(&world[..2]));
    let accounts = write(&[&world[..1], &world[3..]].concat());
    let played = write(&read(FIXTURE).unwrap()[..4]);
    let plain =
        [&whole, &few, &accounts, &played].map(|it| marked(PLAIN, &container::contents(it)));
    let packed = [marked(FILE, FIXTURE), marked(DEFLATED, container::blocks(&whole)[0])];
    plain.into_iter().chain(packed).collect()
}

fn world() -> Vec<SavedEntry> {
    let meta = Meta {
        populated: [("yard".into(), 9)].into(),
        instances: [("crypt".into(), 4, Tick(60))].into(),
        ..Meta::new("meadow", 7, 1)
    };
    let (token, mail) = (TokenHash([0xab; 32]), samples::state());
    let envelope = Envelope::new(ADA, ADA, MailStage::Outward, Topic::Trade, mail);
    let entity_meta = EntityMeta {
        visible_to: Some(vec!["smiths".into()]),
        party: Some(ADA.into()),
        goal: Some(Goal::Entity(ADA, 900)),
        ..EntityMeta::default()
    };
    let replies = vec![(1, Ok(Raw::nil())), (2, Err("too poor".into()))];
    let record = Record {
        id: ADA,
        kind: "player".into(),
        version: 1,
        map: "yard".into(),
        instance: 0,
        position: IVec3::new(1_000, -2_000, 0),
        facing: 9,
        direction: IVec2::X,
        movement: Some(MOVEMENT),
        hittable: true,
        entity_meta: entity_meta.into(),
        state: samples::state(),
        timers: vec![Timer::new(NOW, Topic::Game, Raw::nil())],
        character: Some(SavedCharacter {
            last_seen: Tick(9),
            scores: [-3].into(),
            token,
            name: "Ada".into(),
            stream: 1,
            last_call: 2,
            replies,
        }),
    };
    let address = Some(Ipv4Addr::new(192, 0, 2, 1).into());
    let account = SavedAccount {
        identity: Identity::Password { name: "ada".into(), hash: "$argon2id$".into() },
        tokens: vec![AccountToken { token, until: Some(1_800_000_000) }],
        characters: vec![token],
        ban: Some(Sanction { reason: "cheating".into(), until: None, address }),
        mute: Some(Sanction::default()),
        ..SavedAccount::default()
    };
    let outsider =
        SavedAccount { identity: Identity::Jwt { subject: "bo".into() }, ..<_>::default() };
    vec![
        SavedEntry::Meta(meta),
        SavedEntry::Envelope(EnvelopeId(1), envelope),
        SavedEntry::Entity(record),
        SavedEntry::Account(AccountId(1), account),
        SavedEntry::Account(AccountId(2), outsider),
    ]
}
