//! Which ticks of the stretch each file holds. A file is read through once, and again only when it
//! has grown. Damage costs only the ticks from there to the end of that file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use serde::Serialize;
use zonecast_persistence::recording::{self, RecordingFile};
use zonecast_protocol::Tick;
use zonecast_protocol::recorded::Fact;

use super::query::Refusal;
use super::search::Cast;
use crate::stretch::{Playing, Stretch};

/// The part of one file that lies in the stretch.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Span {
    /// The number in the file's name.
    pub file: u64,
    pub epoch: u64,
    pub tick_ms: u32,
    /// The tick that the file starts from, whatever the stretch.
    pub keyframe: Tick,
    /// The tick before its first frame in the stretch.
    pub first: Tick,
    pub last: Tick,
    pub first_ms: u64,
    pub last_ms: u64,
    #[serde(skip)]
    pub cast: Cast,
    #[serde(skip)]
    path: PathBuf,
}

impl Span {
    /// `None` if the world has deleted the file since.
    pub fn play(&self) -> Result<Option<Playing>> {
        Playing::open(self.path.clone())
    }
}

/// What there is to watch, oldest first.
#[derive(Default, Serialize)]
pub(crate) struct Contents {
    pub spans: Vec<Arc<Span>>,
    pub problems: Vec<String>,
}

/// What reading one file found.
#[derive(Clone, Default)]
struct Survey {
    bytes: u64,
    began_ms: Option<u64>,
    span: Option<Arc<Span>>,
    problem: Option<String>,
}

pub(crate) struct Catalogue {
    stretch: Stretch,
    surveys: Mutex<BTreeMap<u64, Survey>>,
}

impl Catalogue {
    pub fn new(stretch: Stretch) -> Catalogue {
        Catalogue { stretch, surveys: Mutex::default() }
    }

    /// Catches up with a running world. There is at least one span.
    pub fn refresh(&self) -> Result<Contents> {
        let (dir, known, mut surveys) = (self.stretch.dir(), self.surveys(), BTreeMap::new());
        for path in recording::list(&dir)?.into_iter().rev() {
            let Some(file) = number(&path) else { continue };
            let bytes = fs::metadata(&path).map_or(0, |it| it.len());
            let unchanged = known.get(&file).filter(|it| it.bytes == bytes).cloned();
            let survey = unchanged.unwrap_or_else(|| self.survey(file, &path, bytes));
            let began = survey.began_ms;
            surveys.insert(file, survey);
            if began.zip(self.stretch.from).is_some_and(|(began, from)| began <= from) {
                break;
            }
        }
        let is_empty = surveys.values().all(|it| it.began_ms.is_none());
        *self.surveys.lock().expect("nothing panics under this lock") = surveys;
        let contents = self.contents();
        match contents.problems.first() {
            _ if !contents.spans.is_empty() => Ok(contents),
            Some(problem) => bail!("{problem}"),
            None if is_empty => bail!("there are no recordings in {}", dir.display()),
            None => bail!("nothing was recorded at that time; `replay list` shows what was"),
        }
    }

    /// As of the last refresh.
    pub fn contents(&self) -> Contents {
        let mut contents = Contents::default();
        for survey in self.surveys().into_values() {
            contents.spans.extend(survey.span);
            contents.problems.extend(survey.problem);
        }
        contents
    }

    fn surveys(&self) -> BTreeMap<u64, Survey> {
        self.surveys.lock().expect("nothing panics under this lock").clone()
    }

    fn survey(&self, file: u64, path: &Path, bytes: u64) -> Survey {
        let (mut survey, mut span) = (Survey { bytes, ..Survey::default() }, None);
        let read = self.read(file, path, &mut survey.began_ms, &mut span);
        Survey { span: span.map(Arc::new), problem: read.err().map(|it| it.to_string()), ..survey }
    }

    /// Fills in as much as comes before any error.
    fn read(
        &self,
        file: u64,
        path: &Path,
        began_ms: &mut Option<u64>,
        span: &mut Option<Span>,
    ) -> Result<()> {
        let Some(reel) = RecordingFile::open(path)? else { return Ok(()) };
        let (header, to) = (reel.label.header.clone(), self.stretch.to.unwrap_or(u64::MAX));
        if *began_ms.insert(reel.label.time_ms) > to {
            return Ok(());
        }
        let Some((keyframe, frames)) = reel.play()? else { return Ok(()) };
        let mut cast = Cast::default();
        for (id, portrait) in &keyframe.entities {
            cast.add(&header, *id, portrait, keyframe.tick);
        }
        for frame in frames {
            let frame = frame?;
            if frame.time_ms > to {
                break;
            }
            if span.is_none() && self.stretch.contains(frame.time_ms) {
                *span = Some(Span {
                    file,
                    epoch: header.epoch,
                    tick_ms: header.rate.tick_ms,
                    keyframe: keyframe.tick,
                    first: frame.tick.back(1),
                    last: frame.tick,
                    first_ms: frame.time_ms.saturating_sub(header.rate.tick_ms.into()),
                    last_ms: frame.time_ms,
                    cast: std::mem::take(&mut cast),
                    path: path.into(),
                });
            }
            for (id, fact) in &frame.facts {
                match (fact, span.as_mut()) {
                    (Fact::Entered(it), Some(span)) => span.cast.add(&header, *id, it, frame.tick),
                    (Fact::Entered(it), None) => cast.add(&header, *id, it, frame.tick),
                    (Fact::Gone, None) => cast.remove(*id),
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

impl Contents {
    /// The index of the span of `file`, which must hold `tick`.
    pub fn locate(&self, file: u64, tick: Tick) -> Result<usize, Refusal> {
        let index = self.spans.iter().position(|span| span.file == file);
        let index = index.ok_or(Refusal::NoFile(file))?;
        let Span { first, last, .. } = *self.spans[index];
        match (first..=last).contains(&tick) {
            true => Ok(index),
            false => Err(Refusal::NoTick { file, tick, first, last }),
        }
    }
}

fn number(path: &Path) -> Option<u64> {
    path.file_stem()?.to_str()?.parse().ok()
}
