//! Exports a snapshot as JSON Lines, one entity a line. Accounts and login tokens are left out.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use zonecast_protocol::EntityId;
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Record, SavedEntry};

use super::file::open_verified;
use super::{SnapshotError, SnapshotProgress, Summary, read};
use crate::encoding::json::unpack;

#[derive(Serialize)]
struct EntityRow<'a> {
    id: EntityId,
    kind: &'a str,
    map: &'a str,
    position: Value,
    character: bool,
    state: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    mail: Vec<MailRow>,
}

#[derive(Serialize)]
struct MailRow {
    id: EnvelopeId,
    from: EntityId,
    #[serde(rename = "leg")]
    stage: MailStage,
    mail: Value,
}

/// Checks the snapshot at `path`, and then writes one line for each entity, in order of id.
/// The messages are held in memory meanwhile. Those to entities that are gone come last, on lines
/// whose `kind` is null.
pub fn export(
    path: &Path,
    out: impl Write,
    progress: SnapshotProgress,
) -> Result<Summary, SnapshotError> {
    let (file, summary) = open_verified(path, progress)?;
    let mut out = BufWriter::new(out);
    let mut waiting = BTreeMap::<EntityId, Vec<_>>::new();
    for entry in read(file) {
        match entry? {
            SavedEntry::Meta(_) | SavedEntry::Account(..) => {}
            SavedEntry::Envelope(id, envelope) => {
                waiting.entry(envelope.to).or_default().push((id, envelope))
            }
            SavedEntry::Entity(record) => {
                let envelopes = waiting.remove(&record.id).unwrap_or_default();
                let unreadable = |error| {
                    SnapshotError::Damaged(format!("entity {} cannot be read: {error}", record.id))
                };
                let Record { id, kind, map, position: at, .. } = &record;
                let row = EntityRow {
                    id: *id,
                    kind,
                    map,
                    position: json!({ "x": at.x, "y": at.y, "z": at.z }),
                    character: record.character.is_some(),
                    state: unpack(&record.state).map_err(unreadable)?,
                    mail: describe(envelopes).map_err(unreadable)?,
                };
                serde_json::to_writer(&mut out, &row).map_err(io::Error::from)?;
                out.write_all(b"\n")?;
            }
        }
    }
    for (id, envelopes) in waiting {
        let mail = describe(envelopes).map_err(|error| {
            SnapshotError::Damaged(format!("mail to {id} cannot be read: {error}"))
        })?;
        writeln!(out, "{}", json!({ "id": id, "kind": null, "state": {}, "mail": mail }))?;
    }
    out.flush()?;
    Ok(summary)
}

fn describe(envelopes: Vec<(EnvelopeId, Envelope)>) -> Result<Vec<MailRow>, rmpv::decode::Error> {
    let describe = |(id, Envelope { from, stage, mail, .. })| {
        unpack(&mail).map(|mail| MailRow { id, from, stage, mail })
    };
    envelopes.into_iter().map(describe).collect()
}
