//! Lists the fields in which two encoded states differ, for explaining a desync.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::pack::{self, PackError};

/// More than this many are only counted.
const MOST: usize = 20;

/// A line for each place at which two encoded values differ, such as `units[3].hp: 5 and 7`.
pub fn differences(first: &[u8], second: &[u8]) -> Result<Vec<String>, PackError> {
    let [first, second] = [first, second].map(|bytes| readable(&pack::canonical(bytes)?));
    let mut found = Vec::new();
    compare("", Some(&first?), Some(&second?), &mut found);
    if found.len() > MOST {
        let more = found.drain(MOST..).count();
        found.push(format!("and {more} more"));
    }
    Ok(found)
}

/// JSON has no bytes, so they become a list of numbers.
fn readable(bytes: &[u8]) -> Result<Value, PackError> {
    if let Ok(parts) = pack::Elements::of_array(bytes) {
        return parts.rest(|parts| readable(parts.raw()?)).map(Value::Array);
    }
    if let Ok(parts) = pack::Elements::of_map(bytes) {
        let pairs = parts.rest(|parts| {
            let key = readable(parts.raw()?)?;
            let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
            Ok((key, readable(parts.raw()?)?))
        });
        return pairs.map(Value::from_iter);
    }
    pack::decode(bytes).or_else(|_| pack::decode::<&[u8]>(bytes).map(Value::from))
}

fn compare(path: &str, first: Option<&Value>, second: Option<&Value>, found: &mut Vec<String>) {
    match (first, second) {
        _ if first == second => {}
        (Some(Value::Array(first)), Some(Value::Array(second))) => {
            for index in 0..first.len().max(second.len()) {
                compare(&format!("{path}[{index}]"), first.get(index), second.get(index), found);
            }
        }
        (Some(Value::Object(first)), Some(Value::Object(second))) => {
            let dot = if path.is_empty() { "" } else { "." };
            for key in first.keys().chain(second.keys()).collect::<BTreeSet<_>>() {
                // A client chose the keys of its state.
                let path = format!("{path}{dot}{}", key.escape_debug());
                compare(&path, first.get(key), second.get(key), found);
            }
        }
        _ => {
            let [first, second] = [first, second].map(|it| it.map_or("nothing".into(), brief));
            let place = if path.is_empty() { "the state" } else { path };
            found.push(format!("{place}: {first} and {second}"));
        }
    }
}

fn brief(value: &Value) -> String {
    let text = value.to_string().replace(char::is_control, "\u{fffd}");
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
