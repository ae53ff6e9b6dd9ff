//! `replay verify`: runs recorded ticks again with this build, and reports the first fact that differs.

use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zonecast_process::CliOutput;
use zonecast_protocol::recorded::{Fact, Header, RecordedKind};
use zonecast_protocol::{Tick, pack};
use zonecast_world::recording::{Difference, Replay, ReplayError};

use crate::format::{describe_fact, to_line};
use crate::game::GameRules;
use crate::time_range::{OpenRecording, ReadErrors, TimeRange, timestamp};

#[derive(Default)]
struct VerifyTotals {
    ticks: u64,
    checksums: u64,
    /// The epoch and tick of the last frame.
    reached: Option<(u64, Tick)>,
    /// Ticks missing between two files of one epoch.
    missing: u64,
    /// Of every fact that the replay made, in order.
    digest: u64,
}

pub(crate) fn run(range: &TimeRange, game: &GameRules) -> Result<CliOutput> {
    let (mut verified, mut files, mut skipped) = (VerifyTotals::default(), 0, 0);
    let errors = ReadErrors::default();
    for recording in range.play(&errors)? {
        let (path, is_ours) =
            (recording.path.clone(), recording.label.header.build == zonecast_process::build());
        match verify(recording, game, &mut verified) {
            Err(error)
                if !is_ours && matches!(error.downcast_ref(), Some(ReplayError::OtherVersion)) =>
            {
                tracing::warn!(path = &*path.to_string_lossy(), "skipped: {error}");
                skipped += 1;
            }
            outcome => files += outcome.map(|()| 1)?,
        }
    }
    let VerifyTotals { ticks, checksums, missing, digest, .. } = verified;
    let (damaged, cut_short) = (errors.damaged.get(), errors.cut_short.get());
    ensure!(
        damaged == 0,
        "{damaged} files are damaged, as the log shows; the {ticks} other ticks are right"
    );
    ensure!(
        ticks > 0,
        "there is no recorded tick that this build can verify; {skipped} files are of other versions"
    );
    let digest = format!("{digest:016x}");
    Ok(CliOutput {
        text: format!(
            "Verified {ticks} ticks and {checksums} checksums in {files} files, to the digest {digest}\n\
             Not verified: {skipped} files of other versions, {cut_short} that end before their \
             first tick, and {missing} ticks that are missing between files"
        ),
        json: json!({
            "ticks": ticks, "checksums": checksums, "files": files, "skipped": skipped, "digest": digest,
            "cut_short": cut_short, "missing_ticks": missing,
        }),
    })
}

fn verify(recording: OpenRecording, game: &GameRules, verified: &mut VerifyTotals) -> Result<()> {
    let OpenRecording { path, label, keyframe, frames } = recording;
    let header = &label.header;
    let mut replay = Replay::new(game.name, game.kinds.clone(), header, &keyframe)?;
    let mut kinds: HashMap<_, _> =
        keyframe.entities.iter().map(|(id, it)| (*id, it.kind)).collect();
    let before = verified.reached.filter(|&(epoch, _)| epoch == header.epoch);
    verified.missing += before.map_or(0, |(_, tick)| keyframe.tick.since(tick));
    for frame in frames {
        let frame = frame?;
        verified.reached = Some((header.epoch, frame.tick));
        kinds.extend(frame.facts.iter().filter_map(|(id, fact)| match fact {
            Fact::Entered(snapshot) => Some((*id, snapshot.kind)),
            _ => None,
        }));
        let facts = replay.tick(&frame)?.map_err(|difference| {
            let kind = kinds.get(&difference.id).and_then(|&it| header.kinds.get(usize::from(it)));
            let place = format!("{}, at {}", path.display(), timestamp(frame.time_ms));
            anyhow!(explain(&difference, header, kind, &place))
        })?;
        verified.ticks += 1;
        verified.checksums +=
            facts.iter().filter(|(_, it)| matches!(it, Fact::Checksum(_))).count() as u64;
        verified.digest = xxh3_64_with_seed(&pack::encode_compact(&facts), verified.digest);
    }
    Ok(())
}

fn explain(
    difference: &Difference,
    header: &Header,
    kind: Option<&RecordedKind>,
    place: &str,
) -> String {
    let cause = if header.build == zonecast_process::build() {
        "This executable made the recording, so a handler depends on something besides its state \
         and its context, such as the clock or the order of a HashMap"
    } else {
        "Another executable made the recording, and its rules may have been different; --from \
         leaves older recordings out"
    };
    format!("{}\nThat is in {place}. {cause}", describe(difference, header, kind))
}

/// Says where a replay went another way, for an entity of `kind`.
pub fn describe(difference: &Difference, header: &Header, kind: Option<&RecordedKind>) -> String {
    let Difference { tick, id, recorded, replayed } = difference;
    let [recorded, replayed] = [recorded, replayed].map(|fact| {
        fact.as_ref()
            .map_or("nothing more".into(), |fact| to_line(&describe_fact(header, kind, fact)))
    });
    let (name, epoch) = (kind.map(|kind| format!(" ({})", kind.name)), header.epoch);
    format!(
        "the replay first differs at tick {tick} of epoch {epoch}, in entity {id}{}\n  \
         recorded: {recorded}\n  replayed: {replayed}",
        name.unwrap_or_default()
    )
}
