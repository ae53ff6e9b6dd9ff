//! Converts a game's MessagePack values to JSON, for the admin console, exports and the replay viewer.

use rmpv::Value as Packed;
use serde_json::{Value, json};
use zonecast_protocol::Raw;

/// In rmpv's measure, which counts a level twice. Its default can overflow a thread's stack.
const MAX_DEPTH: usize = 256;

/// Bytes become an array of numbers, and numbers that are not finite become null.
pub fn unpack(raw: &Raw) -> Result<Value, rmpv::decode::Error> {
    rmpv::decode::read_value_with_max_depth(&mut raw.bytes(), MAX_DEPTH).map(to_json)
}

fn to_json(value: Packed) -> Value {
    match value {
        Packed::Nil => Value::Null,
        Packed::Boolean(flag) => flag.into(),
        Packed::Integer(n) => n.as_u64().map_or_else(|| n.as_i64().into(), Value::from),
        Packed::F32(n) => n.into(),
        Packed::F64(n) => n.into(),
        Packed::String(text) => String::from_utf8_lossy(text.as_bytes()).into(),
        Packed::Binary(bytes) => bytes.into(),
        Packed::Ext(tag, bytes) => json!([tag, bytes]),
        Packed::Array(items) => items.into_iter().map(to_json).collect(),
        Packed::Map(pairs) => pairs.into_iter().map(|(k, v)| (to_key(k), to_json(v))).collect(),
    }
}

/// JSON has only strings for keys, so any other key becomes its own JSON text.
fn to_key(key: Packed) -> String {
    match key {
        Packed::String(text) => String::from_utf8_lossy(text.as_bytes()).into(),
        other => key_text(other),
    }
}

/// As JSON, except that keys within it are not quoted again, which would double their size at each level.
fn key_text(value: Packed) -> String {
    match value {
        Packed::Array(items) => {
            format!("[{}]", Vec::from_iter(items.into_iter().map(key_text)).join(","))
        }
        Packed::Map(pairs) => {
            let pair = |(key, value)| format!("{}:{}", key_text(key), key_text(value));
            format!("{{{}}}", Vec::from_iter(pairs.into_iter().map(pair)).join(","))
        }
        plain => to_json(plain).to_string(),
    }
}
