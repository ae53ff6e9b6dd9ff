//! A few seconds of one file, as the page draws them: everyone at one tick, and what changed after.
//! Its size is bounded however long the file and however large the world.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use zonecast_protocol::recorded::{EntitySnapshot, Fact, RecordedFrame};
use zonecast_protocol::{EntityId, Raw, Tick};

use super::index::{FileSpan, no_such_file};
use crate::format::to_json;
use crate::time_range::OpenRecording;

const MAX_TICKS: u64 = 200;
/// A clip ends early, with the tick that takes its changes past this.
const CHANGES_BYTES: usize = 4 << 20;
/// Beyond this, entities are left out, and the page says how many.
const BODIES_BYTES: usize = 8 << 20;

/// The JSON of the clip that starts at `from`, which `span` holds.
pub(crate) fn cut(span: &FileSpan, from: Tick) -> Result<String> {
    let OpenRecording { label, keyframe, frames, .. } =
        span.play()?.ok_or_else(|| no_such_file(span.file))?;
    let mut world: BTreeMap<_, _> = keyframe.entities.into_iter().collect();
    let (mut time_ms, mut changes, mut bytes) = (span.first_ms, Vec::new(), 0);
    let mut involved = HashSet::new();
    // Counted, so that damage just past the end is never read.
    let ticks = span.last.min(from + MAX_TICKS).since(keyframe.tick);
    for frame in frames.take(ticks as usize) {
        let frame = frame?;
        if frame.tick <= from {
            time_ms = frame.time_ms;
            frame.facts.into_iter().for_each(|(id, fact)| apply(&mut world, id, fact));
            continue;
        }
        for (id, fact) in &frame.facts {
            if let Fact::Sent(to, ..) = fact {
                involved.extend([*id, *to]);
            }
        }
        let json = changes_of(&frame);
        bytes += json.len();
        changes.push(json);
        if bytes >= CHANGES_BYTES {
            break;
        }
    }
    let bodies = bodies(&world, &involved);
    Ok(format!(
        r#"{{"header":{},"from":{from},"timeMs":{time_ms},"omitted":{},"bodies":[{}],"frames":[{}]}}"#,
        serde_json::to_string(&label.header)?,
        world.len() - bodies.len(),
        bodies.join(","),
        changes.join(","),
    ))
}

fn apply(world: &mut BTreeMap<EntityId, EntitySnapshot>, id: EntityId, fact: Fact) {
    match (fact, world.get_mut(&id)) {
        (Fact::Entered(snapshot), _) => _ = world.insert(id, *snapshot),
        (Fact::Gone, _) => _ = world.remove(&id),
        (Fact::Moved(motion), Some(it)) => it.motion = motion,
        (Fact::Shaped(shape), Some(it)) => it.shape = shape,
        (Fact::Field(field, new), Some(it)) => {
            if let Some(old) = Arc::make_mut(&mut it.fields).get_mut(usize::from(field)) {
                *old = new;
            }
        }
        _ => {}
    }
}

/// As many as fit: characters first, then whoever sends or is sent mail.
fn bodies(world: &BTreeMap<EntityId, EntitySnapshot>, involved: &HashSet<EntityId>) -> Vec<String> {
    let (mut ranked, mut bytes) = (Vec::from_iter(world), 0);
    ranked.sort_by_key(|(id, it)| (!it.character, !involved.contains(id)));
    let encoded = ranked.into_iter().map(|(id, it)| json!([id, snapshot_json(it)]).to_string());
    let fitting = encoded.take_while(|json| {
        bytes += json.len();
        bytes <= BODIES_BYTES
    });
    fitting.collect()
}

fn changes_of(frame: &RecordedFrame) -> String {
    let changes = frame.facts.iter().filter_map(|(id, fact)| {
        let change = match fact {
            Fact::Entered(it) => json!([id, "entered", snapshot_json(it)]),
            Fact::Gone => json!([id, "gone"]),
            Fact::Moved(motion) => json!([id, "moved", motion]),
            Fact::Shaped(shape) => json!([id, "shaped", shape]),
            Fact::Field(field, new) => json!([id, "set", field, as_text(new)]),
            Fact::Sent(to, ..) => json!([id, "sent", to]),
            _ => return None,
        };
        Some(change.to_string())
    });
    format!(r#"{{"timeMs":{},"changes":[{}]}}"#, frame.time_ms, Vec::from_iter(changes).join(","))
}

fn snapshot_json(it: &EntitySnapshot) -> Value {
    let EntitySnapshot { kind, character, space, motion, shape, fields } = it;
    let fields: Vec<_> = fields.iter().map(as_text).collect();
    json!({
        "kind": kind, "character": character, "space": space, "motion": motion, "shape": shape,
        "fields": fields,
    })
}

/// A field travels as the text of its JSON, since JavaScript would round a 64-bit number.
fn as_text(field: &Raw) -> String {
    to_json(field).to_string()
}
