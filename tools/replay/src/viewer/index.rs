//! Which ticks of the time range each file holds. A file is read through once, and again only when it
//! has grown. Damage costs only the ticks from there to the end of that file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use axum::http::StatusCode;
use serde::Serialize;
use zonecast_http::StatusError;
use zonecast_persistence::recording::{self, RecordingFile};
use zonecast_protocol::recorded::Fact;
use zonecast_protocol::{EntityId, Tick, TickRate};

use super::entities::{EntityIdentity, EntityIndex};
use crate::time_range::{OpenRecording, TimeRange};

/// The part of one file that lies in the time range.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FileSpan {
    /// The number in the file's name.
    pub file: u64,
    pub epoch: u64,
    pub tick_ms: TickRate,
    /// The tick that the file starts from, whatever the time range.
    pub keyframe: Tick,
    /// The tick before its first frame in the time range.
    pub first: Tick,
    pub last: Tick,
    pub first_ms: u64,
    pub last_ms: u64,
    #[serde(skip)]
    pub entities: EntityIndex,
    #[serde(skip)]
    path: PathBuf,
}

impl FileSpan {
    /// `None` if the world has deleted the file since.
    pub fn play(&self) -> Result<Option<OpenRecording>> {
        OpenRecording::open(self.path.clone())
    }
}

/// What there is to watch, oldest first.
#[derive(Serialize)]
pub(crate) struct Listing {
    pub spans: Vec<Arc<FileSpan>>,
    pub problems: Vec<String>,
}

/// What reading one file found.
#[derive(Clone, Default)]
struct FileScan {
    bytes: u64,
    began_ms: Option<u64>,
    span: Option<Arc<FileSpan>>,
    problem: Option<String>,
}

pub(crate) struct RecordingIndex {
    range: TimeRange,
    scans: Mutex<BTreeMap<u64, FileScan>>,
}

impl RecordingIndex {
    pub fn new(range: TimeRange) -> RecordingIndex {
        RecordingIndex { range, scans: Mutex::default() }
    }

    /// Catches up with a running world. There is at least one span.
    pub fn refresh(&self) -> Result<Listing> {
        let (dir, known, mut scans) = (self.range.dir(), self.scans(), BTreeMap::new());
        for path in recording::list(&dir)?.into_iter().rev() {
            let Some(file) = file_number(&path) else { continue };
            let bytes = fs::metadata(&path).map_or(0, |it| it.len());
            let unchanged = known.get(&file).filter(|it| it.bytes == bytes).cloned();
            let scan = unchanged.unwrap_or_else(|| self.scan(file, &path, bytes));
            let began = scan.began_ms;
            scans.insert(file, scan);
            if began.zip(self.range.from).is_some_and(|(began, from)| began <= from) {
                break;
            }
        }
        let is_empty = scans.values().all(|it| it.began_ms.is_none());
        *self.scans.lock().expect("nothing panics under this lock") = scans;
        let listing = self.listing();
        match listing.problems.first() {
            _ if !listing.spans.is_empty() => Ok(listing),
            Some(problem) => bail!("{problem}"),
            None if is_empty => bail!("there are no recordings in {}", dir.display()),
            None => bail!("nothing was recorded at that time; `replay list` shows what was"),
        }
    }

    /// As of the last refresh.
    pub fn listing(&self) -> Listing {
        let scans = self.scans();
        Listing {
            spans: scans.values().filter_map(|scan| scan.span.clone()).collect(),
            problems: scans.into_values().filter_map(|scan| scan.problem).collect(),
        }
    }

    fn scans(&self) -> BTreeMap<u64, FileScan> {
        self.scans.lock().expect("nothing panics under this lock").clone()
    }

    fn scan(&self, file: u64, path: &Path, bytes: u64) -> FileScan {
        let (mut scan, mut span) = (FileScan { bytes, ..FileScan::default() }, None);
        let read = self.read(file, path, &mut scan.began_ms, &mut span);
        FileScan { span: span.map(Arc::new), problem: read.err().map(|it| it.to_string()), ..scan }
    }

    /// Fills in as much as comes before any error.
    fn read(
        &self,
        file: u64,
        path: &Path,
        began_ms: &mut Option<u64>,
        span: &mut Option<FileSpan>,
    ) -> Result<()> {
        let Some(recording) = RecordingFile::open(path)? else { return Ok(()) };
        let (header, to) = (recording.label.header.clone(), self.range.to.unwrap_or(u64::MAX));
        if *began_ms.insert(recording.label.time_ms) > to {
            return Ok(());
        }
        let Some((keyframe, frames)) = recording.play()? else { return Ok(()) };
        let mut entities = EntityIndex::default();
        for (id, snapshot) in &keyframe.entities {
            entities.add(&header, *id, snapshot, keyframe.tick);
        }
        for frame in frames {
            let frame = frame?;
            if frame.time_ms > to {
                break;
            }
            if span.is_none() && self.range.contains(frame.time_ms) {
                *span = Some(FileSpan {
                    file,
                    epoch: header.epoch,
                    tick_ms: header.rate,
                    keyframe: keyframe.tick,
                    first: frame.tick.back(1),
                    last: frame.tick,
                    first_ms: frame.time_ms.saturating_sub(header.rate.period().as_millis() as u64),
                    last_ms: frame.time_ms,
                    entities: std::mem::take(&mut entities),
                    path: path.into(),
                });
            }
            for (id, fact) in &frame.facts {
                match (fact, span.as_mut()) {
                    (Fact::Entered(it), Some(span)) => {
                        span.entities.add(&header, *id, it, frame.tick)
                    }
                    (Fact::Entered(it), None) => entities.add(&header, *id, it, frame.tick),
                    (Fact::Gone, None) => _ = entities.by_id.remove(id),
                    _ => {}
                }
            }
            if let Some(span) = span {
                (span.last, span.last_ms) = (frame.tick, frame.time_ms);
            }
        }
        Ok(())
    }
}

impl Listing {
    /// An entity as it appears nearest to `near_file`.
    pub fn identify(&self, id: EntityId, near_file: u64) -> Option<&EntityIdentity> {
        let present = self.spans.iter().filter(|span| span.entities.get(id).is_some());
        present.min_by_key(|span| span.file.abs_diff(near_file))?.entities.get(id)
    }

    /// The index of the span of `file`, which must hold `tick`.
    pub fn locate(&self, file: u64, tick: Tick) -> Result<usize, StatusError> {
        let index = self.spans.iter().position(|span| span.file == file);
        let index = index.ok_or_else(|| no_such_file(file))?;
        let FileSpan { first, last, .. } = *self.spans[index];
        if !(first..=last).contains(&tick) {
            let problem = format!("recording {file} has ticks {first} to {last}, not {tick}");
            return Err(StatusError::new(StatusCode::NOT_FOUND, problem));
        }
        Ok(index)
    }
}

pub(crate) fn no_such_file(file: u64) -> StatusError {
    let problem =
        format!("recording {file} has been deleted, or is not in the time range being served");
    StatusError::new(StatusCode::NOT_FOUND, problem)
}

fn file_number(path: &Path) -> Option<u64> {
    path.file_stem()?.to_str()?.parse().ok()
}
