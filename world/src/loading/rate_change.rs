//! Takes what was saved at one tick rate to another: the engine's timers, cooldowns and speeds, and every `Tick`
//! in the game's own fields and mail.

use std::sync::Arc;

use zonecast_protocol::saved::{Envelope, Meta, Record, Topic};
use zonecast_protocol::{PackError, RateChange, Raw};

use crate::rules::{Mismatch, RuleTables};

pub(super) fn change_meta(change: RateChange, meta: Meta) -> Meta {
    let instances =
        meta.instances.iter().map(|(map, copy, at)| (map.clone(), *copy, change.tick(*at)));
    Meta { tick: change.tick(meta.tick), instances: instances.collect(), rate: change.to, ..meta }
}

/// Its recipient's kind is not known here, so it is read as the first kind's that can.
pub(super) fn change_envelope(
    change: RateChange,
    rules: &RuleTables,
    envelope: Envelope,
) -> Envelope {
    let kinds = std::iter::once(rules.kind(rules.character.0)).chain(&rules.kinds);
    let mut readers = kinds.filter(|_| envelope.topic == Topic::Game);
    let mail =
        readers.find_map(|kind| change.while_decoding(|| (kind.recode_mail)(&envelope.mail)).ok());
    Envelope { mail: mail.unwrap_or(envelope.mail), ..envelope }
}

/// A record that has been changed already, by a start that was cut short, stays as it is.
pub(super) fn change_record(
    change: RateChange,
    rules: &RuleTables,
    mut record: Record,
) -> Result<Record, Vec<Mismatch>> {
    let kind = rules.kind_named(&record.kind).map(|it| rules.kind(it));
    let Some(kind) = kind.filter(|_| record.entity_meta.rate == change.from) else {
        return Ok(record);
    };
    let unreadable = |error: PackError| vec![Mismatch::other(error.to_string())];
    let recode = |(index, value)| change.while_decoding(|| (kind.recode_field)(index, value));
    let fields: Result<Vec<Raw>, _> =
        kind.restore(&record.state)?.iter().enumerate().map(recode).collect();
    record.state = kind.to_saved(&fields.map_err(unreadable)?);
    for timer in &mut record.timers {
        timer.due = change.tick(timer.due);
        if timer.topic == Topic::Game {
            timer.mail =
                change.while_decoding(|| (kind.recode_mail)(&timer.mail)).map_err(unreadable)?;
        }
    }
    record.movement =
        record.movement.map(|it| kind.body.with_movement(it, change.from).movement(change.to));
    let meta = Arc::make_mut(&mut record.entity_meta);
    meta.cooldowns.iter_mut().for_each(|(_, ready)| *ready = change.tick(*ready));
    (meta.arrived, meta.rate) = (change.tick(meta.arrived), change.to);
    Ok(record)
}
