//! Reads stored entries as plain MessagePack, with none of the engine's types. An export leaves out timers,
//! accounts and what the engine keeps for an entity, and a renamed field that has a default is lost in
//! silence. Comparing whole entries finds both.

use std::fs;
use std::io::Read;
use std::path::Path;

use flate2::read::DeflateDecoder;
use rmpv::Value;
use rmpv::decode::read_value;

/// The magic and the format's number.
const HEADER_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 8;
/// A tag and an id.
const KEY_BYTES: usize = 9;

/// Every entry of a snapshot, in order.
pub fn of_snapshot(path: &Path) -> Vec<Value> {
    let (file, mut unpacked) = (fs::read(path).unwrap(), Vec::new());
    let mut blocks = &file[HEADER_BYTES..];
    while let Some((length, rest)) = blocks.split_first_chunk().filter(|it| *it.0 != [0; 4]) {
        let (block, rest) = rest.split_at(u32::from_be_bytes(*length) as usize);
        DeflateDecoder::new(block).read_to_end(&mut unpacked).unwrap();
        blocks = &rest[CHECKSUM_BYTES..];
    }
    let (mut rest, mut entries) = (&unpacked[..], Vec::new());
    while !rest.is_empty() {
        rest = &rest[KEY_BYTES..];
        entries.push(read_value(&mut rest).unwrap());
    }
    entries
}

/// The mail, entities and accounts in a dump of a database. Each is the last column of its row.
pub fn of_dump(sql: &str) -> Vec<Value> {
    let rows = ["letters", "records", "accounts"].into_iter().flat_map(|table| {
        let start = format!("INSERT INTO zonecast.{table} ");
        sql.lines().filter(move |line| line.starts_with(&start))
    });
    let entry = |row: &str| {
        let digits = row.rsplit_once("'\\x").unwrap().1.trim_end_matches("');");
        let Value::Map(mut fields) = read_value(&mut &hex::decode(digits).unwrap()[..]).unwrap()
        else {
            panic!("not a map: {row}")
        };
        // Another table may have newer values of these.
        let changing = ["position", "facing", "direction", "timers"];
        fields.retain(|(name, _)| !changing.contains(&name.as_str().unwrap()));
        Value::Map(fields)
    };
    rows.map(entry).collect()
}

/// Later releases may add fields, but not lose or change any.
fn includes(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Map(found), Value::Map(all)) => all.iter().all(|(key, value)| {
            found.iter().any(|(other, found)| other == key && includes(found, value))
        }),
        (Value::Array(found), Value::Array(all)) => {
            found.len() == all.len() && found.iter().zip(all).all(|(found, it)| includes(found, it))
        }
        _ => found == expected,
    }
}

/// Asserts that a snapshot has each of the entries, with every field.
#[track_caller]
pub fn assert_kept(expected: &[Value], snapshot: &Path) {
    let found = of_snapshot(snapshot);
    assert!(expected.len() > 50, "only {} entries were read", expected.len());
    for entry in expected {
        assert!(found.iter().any(|it| includes(it, entry)), "{snapshot:?} lacks {entry}");
    }
}
