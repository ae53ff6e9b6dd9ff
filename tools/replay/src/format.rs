//! Formats recorded facts as text and JSON, using only what the recording says of its game.

use serde_json::{Map, Value, json};
use zonecast_persistence::json::unpack;
use zonecast_protocol::pack::Named;
use zonecast_protocol::recorded::{EntitySnapshot, Fact, HandlerCause, Header, RecordedKind};
use zonecast_protocol::saved::{ReplyTo, ServiceRequest, Topic};
use zonecast_protocol::{Moment, Raw, Verdict};

pub(crate) fn to_json(raw: &Raw) -> Value {
    unpack(raw).unwrap_or_else(|error| json!({ "unreadable": error.to_string() }))
}

fn named(named: &Named) -> Value {
    match to_json(&named.data) {
        Value::Null => json!(named.name),
        data => json!({ &named.name: data }),
    }
}

fn mail(topic: Topic, mail: &Raw) -> Value {
    match topic {
        Topic::Game | Topic::SessionCommand => to_json(mail),
        Topic::Service => match mail.decode::<ServiceRequest>() {
            Ok(it) => {
                json!({ "service": it.service, "key": it.key, "request": to_json(&it.request) })
            }
            Err(_) => to_json(mail),
        },
        Topic::Room => match mail.decode::<zonecast_protocol::room::BookingTicket>() {
            Ok(it) => json!({ "room": it.room, "ask": it.ask, "entry": to_json(&it.entry) }),
            Err(_) => to_json(mail),
        },
        Topic::Trade => json!({ "trade": to_json(mail) }),
        Topic::Answer => match mail.decode::<(ReplyTo, Verdict)>() {
            Ok((_, Ok(value))) => json!({ "answer": to_json(&value) }),
            Ok((_, Err(reason))) => json!({ "refusal": reason }),
            Err(_) => to_json(mail),
        },
        Topic::Spawn => json!("birth"),
        Topic::Proximity => json!({ "near": to_json(mail) }),
    }
}

/// What its field `name` holds, if that is text.
pub(crate) fn name_of(kind: &RecordedKind, snapshot: &EntitySnapshot) -> Option<String> {
    let mut fields = kind.fields.iter().zip(&*snapshot.fields);
    fields.find(|(field, _)| *field == "name")?.1.decode().ok()
}

/// All of an entity's fields, by name.
pub(crate) fn state(kind: &RecordedKind, fields: &[Raw]) -> Map<String, Value> {
    kind.fields.iter().cloned().zip(fields.iter().map(to_json)).collect()
}

pub(crate) fn snapshot_json(header: &Header, snapshot: &EntitySnapshot) -> Value {
    let kind = header.kinds.get(usize::from(snapshot.kind));
    json!({
        "map": header.maps.get(usize::from(snapshot.space.map)).map(|map| &map.name),
        "position": snapshot.motion.position,
        "state": kind.map(|kind| state(kind, &snapshot.fields)),
    })
}

/// A word for what happened to an entity of `kind`, and an object with the details.
pub(crate) fn describe_fact(
    header: &Header,
    kind: Option<&RecordedKind>,
    fact: &Fact,
) -> (&'static str, Value) {
    match fact {
        Fact::Entered(entered) => ("entered", snapshot_json(header, entered)),
        Fact::Gone => ("left", json!({})),
        Fact::Played(true) => ("logged_in", json!({})),
        Fact::Played(false) => ("disconnected", json!({})),
        Fact::Moved(motion) => {
            let details = json!({ "position": motion.position, "velocity": motion.velocity });
            (if motion.snap { "teleported" } else { "moved" }, details)
        }
        Fact::Shaped(shape) => ("body", json!(shape)),
        Fact::Handled(cause, refusal) => {
            let (word, mut details) = describe_cause(cause);
            if let Some(reason) = refusal {
                details["refused"] = json!(reason);
            }
            (word, details)
        }
        Fact::Field(field, new) => {
            let name = kind.and_then(|kind| kind.fields.get(usize::from(*field)).cloned());
            ("set", json!({ name.unwrap_or_else(|| field.to_string()): to_json(new) }))
        }
        Fact::Sent(to, _, topic, sent) => ("sent", json!({ "to": to, "mail": mail(*topic, sent) })),
        Fact::Emitted(event) => ("emitted", json!({ "event": named(event) })),
        Fact::Checksum(checksum) => ("checksum", json!({ "checksum": format!("{checksum:08x}") })),
    }
}

fn describe_cause(cause: &HandlerCause) -> (&'static str, Value) {
    match cause {
        HandlerCause::Spawn => ("spawned", json!({})),
        HandlerCause::Command { command, seen } => {
            let seen = seen.0 as f64 / Moment::PER_TICK as f64;
            ("command", json!({ "command": named(command), "seen_tick": seen }))
        }
        HandlerCause::Mail(from, topic, it) => {
            ("got", json!({ "from": from, "mail": mail(*topic, it) }))
        }
        HandlerCause::Returned(to, topic, it) => {
            ("returned", json!({ "to": to, "mail": mail(*topic, it) }))
        }
        HandlerCause::Hook(hook, with) => ("hook", json!({ "hook": hook, "with": to_json(with) })),
        HandlerCause::Timer(topic, it) => ("timer", json!({ "mail": mail(*topic, it) })),
    }
}

/// JSON on one line, with nothing in it that a terminal would obey.
pub(crate) fn printable(value: &Value) -> String {
    zonecast_process::logging::escape(&value.to_string())
}

pub(crate) fn to_line((word, details): &(&str, Value)) -> String {
    match details.as_object().is_some_and(Map::is_empty) {
        true => word.to_string(),
        false => format!("{word} {}", printable(details)),
    }
}
