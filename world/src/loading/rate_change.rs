//! Takes what was saved at one tick rate to another: the engine's timers, cooldowns and speeds, and every `Tick`
//! in the game's own fields and mail.

use std::sync::Arc;

use zonecast_protocol::saved::{Meta, Record, Topic};
use zonecast_protocol::{PackError, RateChange, Raw};

use crate::rules::{Mismatch, RuleTables};

pub(super) fn change_meta(change: RateChange, meta: Meta) -> Meta {
    let instances =
        meta.instances.iter().map(|(map, copy, at)| (map.clone(), *copy, change.tick(*at)));
    let seen_since = meta.seen_since.map(|it| change.tick(it));
    Meta {
        seen_since,
        tick: change.tick(meta.tick),
        instances: instances.collect(),
        rate: change.to,
        ..meta
    }
}

/// A value with its ticks changed. `recode` decodes one by its type, and encodes it again.
fn change_value(
    change: RateChange,
    value: &Raw,
    recode: impl Fn(&Raw) -> Result<Raw, PackError>,
) -> Result<Raw, String> {
    let (changed, ticks) = change.while_decoding(|| recode(value));
    let changed = changed.map_err(|error| error.to_string())?;
    if change.while_decoding(|| recode(&changed)).1 < ticks {
        let rate = change.from.per_second();
        return Err(format!(
            "two ticks that are keys of a map or set would become one; keep to {rate} ticks a second, or first \
             migrate it to a list"
        ));
    }
    Ok(changed)
}

/// Its recipient's kind is not known here, so all the kinds that can read it have to agree.
pub(super) fn change_mail(
    change: RateChange,
    rules: &RuleTables,
    mail: &Raw,
) -> Result<Raw, String> {
    let readers = rules.kinds.iter().filter(|it| it.types.recode_mail(mail).is_ok());
    let readings: Vec<_> = readers
        .map(|kind| change_value(change, mail, |it| kind.types.recode_mail(it)))
        .collect::<Result<_, _>>()?;
    if readings.iter().any(|it| *it != readings[0]) {
        let rate = change.from.per_second();
        return Err(format!(
            "the kinds' `Mail` types disagree on where it has a `Tick`; run at {rate} ticks a second until it has \
             been delivered, or rename its variant in one of them"
        ));
    }
    Ok(readings.first().unwrap_or(mail).clone())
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
    let unreadable = |cause: String| vec![Mismatch::other(cause)];
    let recode = |(index, value)| {
        change_value(change, value, |it| kind.types.recode_field(index, it))
            .map_err(|cause| format!("in `{}`, {cause}", kind.fields[index].name))
    };
    let fields: Result<Vec<Raw>, _> =
        kind.restore(&record.state)?.iter().enumerate().map(recode).collect();
    record.state = kind.to_saved(&fields.map_err(unreadable)?);
    for timer in &mut record.timers {
        timer.due = change.tick(timer.due);
        if timer.topic == Topic::Game {
            timer.mail = change_value(change, &timer.mail, |it| kind.types.recode_mail(it))
                .map_err(unreadable)?;
        }
    }
    record.movement =
        record.movement.map(|it| kind.body.with_movement(it, change.from).movement(change.to));
    record.character.iter_mut().for_each(|it| it.last_seen = change.tick(it.last_seen));
    let meta = Arc::make_mut(&mut record.entity_meta);
    meta.cooldowns.iter_mut().for_each(|(_, ready)| *ready = change.tick(*ready));
    (meta.arrived, meta.rate) = (change.tick(meta.arrived), change.to);
    Ok(record)
}
