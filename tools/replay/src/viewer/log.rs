//! What happened to one entity around one moment, for the viewer's log. It is worded like `replay history`.

use std::cmp::Ordering;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use zonecast_protocol::recorded::{Fact, HandlerCause, Header, RecordedFrame, RecordedKind};
use zonecast_protocol::{EntityId, Moment, Tick};
use zonecast_text::name::fold;

use super::index::{FileSpan, Listing};
use crate::format::{describe_fact, printable};
use crate::time_range::OpenRecording;

/// Entries kept on each side of the moment, give or take a tick's. The page asks again for more.
const ENTRIES_EACH_SIDE: usize = 250;
const MAX_DETAILS_CHARS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FileTick {
    pub file: u64,
    pub tick: Tick,
}

/// It has all that is asked for between `earlier` and `later`, which are `None` at the recording's ends.
#[derive(Serialize)]
pub(crate) struct Log {
    subject: Option<Value>,
    entries: Vec<ViewerEntry>,
    earlier: Option<FileTick>,
    later: Option<FileTick>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ViewerEntry {
    #[serde(flatten)]
    place: FileTick,
    time_ms: u64,
    word: &'static str,
    details: String,
    /// Whether it is the work of the handler above it.
    is_effect: bool,
    is_refused: bool,
    /// For a command, the tick that it was judged at.
    seen: Option<f64>,
    other: Option<MailPeer>,
}

/// Who was at the other end of mail.
#[derive(Serialize)]
struct MailPeer {
    way: &'static str,
    id: EntityId,
    title: String,
}

impl ViewerEntry {
    /// As the page shows it.
    fn text(&self) -> String {
        let other = self.other.as_ref().map(|it| format!("{} {}", it.way, it.title));
        format!("{} {} {}", self.word, other.unwrap_or_default(), self.details)
    }
}

/// Reads outwards from `moment`. With a `filter`, it goes as far as it takes to fill the page, and keeps each
/// handler together with what it did if any of that has the text. Without, it stops after a file on each side.
pub(crate) fn read_around(
    listing: &Listing,
    moment: FileTick,
    id: EntityId,
    filter: &str,
) -> Result<Log> {
    let (filter, mut entries) = (fold(filter), Vec::new());
    let mut present =
        Vec::from_iter(listing.spans.iter().filter(|span| span.entities.get(id).is_some()));
    let mut after = present.split_off(present.partition_point(|span| span.file <= moment.file));
    let mut before = present;
    after.reverse();
    let count = |entries: &[ViewerEntry], side| {
        entries.iter().filter(|entry| entry.place.cmp(&moment) == side).count()
    };
    let mut ends = [None, None];
    for (unread, side, least) in
        [(&mut before, Ordering::Less, 2), (&mut after, Ordering::Greater, 1)]
    {
        for files_read in 0.. {
            let Some(span) = unread.pop() else { break };
            if count(&entries, side) > ENTRIES_EACH_SIDE || filter.is_empty() && files_read == least
            {
                let tick = if side.is_lt() { span.last } else { span.first };
                ends[usize::from(side.is_gt())] = Some(FileTick { file: span.file, tick });
                break;
            }
            entries.extend(read(span, listing, id, &filter)?);
        }
    }
    entries.sort_by_key(|entry| entry.place);

    let [earlier, later] = ends;
    let first = count(&entries, Ordering::Less).checked_sub(ENTRIES_EACH_SIDE + 1);
    let last = entries.len() - count(&entries, Ordering::Greater) + ENTRIES_EACH_SIDE;
    let earlier = first.map(|index| entries[index].place).or(earlier);
    let later = entries.get(last).map(|entry| entry.place).or(later);
    entries.retain(|it| {
        earlier.is_none_or(|end| end <= it.place) && later.is_none_or(|end| it.place <= end)
    });
    for entry in &mut entries {
        if let Some((end, _)) = entry.details.char_indices().nth(MAX_DETAILS_CHARS) {
            entry.details.replace_range(end.., "…");
        }
    }
    let subject = listing.identify(id, moment.file).map(|it| it.json(id));
    Ok(Log { subject, entries, earlier, later })
}

/// The entries of one file that pass the filter, which has been folded.
fn read(
    span: &FileSpan,
    listing: &Listing,
    id: EntityId,
    filter: &str,
) -> Result<Vec<ViewerEntry>> {
    let Some(OpenRecording { label, keyframe, frames, .. }) = span.play()? else {
        return Ok(Vec::new());
    };
    let identity = span.entities.get(id).expect("only its own files are read");
    let kind = label.header.kinds.iter().find(|kind| kind.name == identity.kind);
    let (ticks, mut entries) = (span.last.since(keyframe.tick), Vec::new());
    drop(keyframe);
    for frame in frames.take(ticks as usize) {
        let frame = frame?;
        let facts = frame.facts.iter().filter(|(who, it)| *who == id && is_logged(it));
        let mut groups: Vec<Vec<ViewerEntry>> = Vec::new();
        for (_, fact) in facts.filter(|_| frame.tick > span.first) {
            let entry = entry(listing, span.file, &frame, &label.header, kind, fact);
            match groups.last_mut().filter(|_| entry.is_effect) {
                Some(group) => group.push(entry),
                None => groups.push(vec![entry]),
            }
        }
        let passes =
            |entry: &ViewerEntry| filter.is_empty() || fold(&entry.text()).contains(filter);
        entries.extend(groups.into_iter().filter(|group| group.iter().any(passes)).flatten());
    }
    Ok(entries)
}

/// Ordinary movement is shown on the map, and left out of the log.
fn is_logged(fact: &Fact) -> bool {
    match fact {
        Fact::Moved(motion) => motion.snap,
        Fact::Checksum(_) => false,
        _ => true,
    }
}

fn entry(
    listing: &Listing,
    file: u64,
    frame: &RecordedFrame,
    header: &Header,
    kind: Option<&RecordedKind>,
    fact: &Fact,
) -> ViewerEntry {
    let (word, mut details) = describe_fact(header, kind, fact);
    let (seen, other) = match fact {
        Fact::Handled(cause, _) => match **cause {
            HandlerCause::Command { seen, .. } => {
                // A command runs before its tick's move, so nothing is judged later than the last.
                let seen = seen.min(frame.tick.back(1).into());
                (Some(seen.0 as f64 / Moment::PER_TICK as f64), None)
            }
            HandlerCause::Mail(other, ..) | HandlerCause::Returned(other, ..) => {
                (None, Some(("from", other)))
            }
            _ => (None, None),
        },
        Fact::Sent(other, ..) => (None, Some(("to", *other))),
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
    let title = |id| match listing.identify(id, file) {
        Some(identity) => identity.title(id),
        None if id == EntityId(0) => "the outside".into(),
        None => format!("entity {id}"),
    };
    ViewerEntry {
        place: FileTick { file, tick: frame.tick },
        time_ms: frame.time_ms,
        word,
        details: if is_bare { String::new() } else { printable(&details) },
        is_effect: matches!(
            fact,
            Fact::Field(..) | Fact::Shaped(_) | Fact::Sent(..) | Fact::Emitted(_)
        ),
        is_refused: matches!(fact, Fact::Handled(_, Some(_))),
        seen,
        other: other.map(|(way, id)| MailPeer { way, id, title: title(id) }),
    }
}
