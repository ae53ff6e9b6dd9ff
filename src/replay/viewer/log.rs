//! What happened to one entity around one moment, in the words of `replay history`.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use zonecast_protocol::recorded::{Cause, Fact, Frame, Header, Kind};
use zonecast_protocol::{EntityId, Moment, Tick};

use super::catalogue::Span;
use crate::replay::story::{printable, tell};
use crate::replay::stretch::Playing;

/// Entries kept on each side of the moment. The page asks again when it runs out.
const EACH_SIDE: usize = 250;
const MAX_DETAILS_CHARS: usize = 1000;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Log {
    entries: VecDeque<Entry>,
    has_earlier: bool,
    has_later: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    file: u64,
    tick: Tick,
    time_ms: u64,
    word: &'static str,
    details: String,
    /// Whether it is the work of the handler above it.
    is_effect: bool,
    is_refused: bool,
    /// For a command, the tick that it was judged at.
    seen: Option<f64>,
    /// For mail, who was at its other end.
    other: Option<EntityId>,
}

/// Reads `spans[index]`, which holds `tick`, and the files on either side of it.
pub(super) fn around(spans: &[Arc<Span>], index: usize, tick: Tick, id: EntityId) -> Result<Log> {
    let (mut log, mut later, moment) = (Log::default(), 0, (spans[index].file, tick));
    for span in &spans[index.saturating_sub(1)..spans.len().min(index + 2)] {
        let Some(Playing { label, keyframe, frames, .. }) = span.play()? else { continue };
        let mut kind = keyframe.entities.iter().find(|it| it.0 == id).map(|(_, it)| it.kind);
        let ticks = span.last.since(keyframe.tick);
        drop(keyframe);
        for frame in frames.take(ticks as usize) {
            let frame = frame?;
            for (_, fact) in frame.facts.iter().filter(|(who, it)| *who == id && is_news(it)) {
                if let Fact::Entered(portrait) = fact {
                    kind = Some(portrait.kind);
                }
                if frame.tick <= span.first {
                    continue;
                } else if (span.file, frame.tick) > moment {
                    later += 1;
                } else if log.entries.len() == EACH_SIDE {
                    log.entries.pop_front();
                    log.has_earlier = true;
                }
                if later > EACH_SIDE {
                    return Ok(Log { has_later: true, ..log });
                }
                let kind = kind.and_then(|kind| label.header.kinds.get(usize::from(kind)));
                log.entries.push_back(entry(span.file, &frame, &label.header, kind, fact));
            }
        }
    }
    Ok(log)
}

/// Walking is left to the picture.
fn is_news(fact: &Fact) -> bool {
    match fact {
        Fact::Moved(motion) => motion.snap,
        Fact::Checksum(_) => false,
        _ => true,
    }
}

fn entry(file: u64, frame: &Frame, header: &Header, kind: Option<&Kind>, fact: &Fact) -> Entry {
    let (word, mut details) = tell(header, kind, fact);
    let (seen, other) = match fact {
        Fact::Handled(cause, _) => match **cause {
            Cause::Command { seen, .. } => {
                // A command runs before its tick's move, so nothing is judged later than the last.
                let seen = seen.min(frame.tick.back(1).into());
                (Some(seen.0 as f64 / Moment::PER_TICK as f64), None)
            }
            Cause::Mail(other, ..) | Cause::Returned(other, ..) => (None, Some(other)),
            _ => (None, None),
        },
        Fact::Sent(other, ..) => (None, Some(*other)),
        _ => (None, None),
    };
    let is_bare = details.as_object_mut().is_some_and(|details| {
        // The page says these in its own way.
        details.retain(|key, _| match key.as_str() {
            "seen_tick" => seen.is_none(),
            "from" | "to" => other.is_none(),
            _ => true,
        });
        details.is_empty()
    });
    let mut details = if is_bare { String::new() } else { printable(&details) };
    if let Some((end, _)) = details.char_indices().nth(MAX_DETAILS_CHARS) {
        details.replace_range(end.., "…");
    }
    Entry {
        file,
        tick: frame.tick,
        time_ms: frame.time_ms,
        word,
        details,
        is_effect: matches!(
            fact,
            Fact::Field(..) | Fact::Shaped(_) | Fact::Sent(..) | Fact::Emitted(_)
        ),
        is_refused: matches!(fact, Fact::Handled(_, Some(_))),
        seen,
        other,
    }
}
