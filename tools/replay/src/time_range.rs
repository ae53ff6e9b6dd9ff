//! The `--from` and `--to` flags, and opening the recordings that lie between them.

use std::cell::Cell;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use clap::Args;
use zonecast_persistence::recording::{self, Frames, RecordingFile, RecordingLabel};
use zonecast_protocol::recorded::Keyframe;

use zonecast_process::DataDir;

/// The last millisecond that can be written as a date.
const END_OF_YEAR_9999: u64 = 253_402_300_799_999;

#[derive(Args)]
pub struct TimeRange {
    #[command(flatten)]
    data: DataDir,
    /// From this time in UTC, such as "2026-12-25 14:30:00", or this long ago, such as 10m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub from: Option<u64>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub to: Option<u64>,
}

#[expect(clippy::disallowed_methods, reason = "the operator asks by the time of day")]
fn parse_time(text: &str) -> Result<u64, &'static str> {
    let ago = |span| SystemTime::now().checked_sub(span).unwrap_or(SystemTime::UNIX_EPOCH);
    let time = humantime::parse_rfc3339_weak(text)
        .or_else(|_| humantime::parse_rfc3339_weak(&format!("{text}:00")))
        .or_else(|_| humantime::parse_duration(text).map(ago))
        .map_err(
            |_| r#"give a time in UTC, such as "2026-12-25 14:30:00", or a span such as 10m"#,
        )?;
    Ok(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64)
}

/// A time in milliseconds since 1970, as `--from` takes it.
pub(crate) fn timestamp(time_ms: u64) -> String {
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(time_ms.min(END_OF_YEAR_9999));
    humantime::format_rfc3339_millis(time).to_string()
}

/// One file, open at its first frame.
pub(crate) struct OpenRecording {
    pub path: PathBuf,
    pub label: RecordingLabel,
    pub keyframe: Keyframe,
    pub frames: Frames,
}

impl OpenRecording {
    /// `None` if the file has been deleted, or was cut off before its first frame.
    pub fn open(path: PathBuf) -> Result<Option<OpenRecording>> {
        let Some(file) = RecordingFile::open(&path)? else { return Ok(None) };
        let label = file.label.clone();
        Ok(file.play()?.map(|(keyframe, frames)| OpenRecording { path, label, keyframe, frames }))
    }
}

/// Logs and counts the files that could not be read to their end, so that one bad file hides no other.
#[derive(Default)]
pub(crate) struct ReadErrors {
    pub damaged: Cell<u64>,
    /// A crash leaves these, and so can damage to a block's length.
    pub cut_short: Cell<u64>,
}

impl ReadErrors {
    pub fn note(&self, error: impl Display) {
        tracing::warn!("{error}");
        self.damaged.update(|count| count + 1);
    }

    fn check<T>(&self, path: &Path, opened: Result<Option<T>, impl Display>) -> Option<T> {
        let opened = opened.map_err(|error| self.note(error)).ok()?;
        if opened.is_none() && path.exists() {
            tracing::warn!("the recording {} ends before its first tick", path.display());
            self.cut_short.update(|count| count + 1);
        }
        opened
    }
}

impl TimeRange {
    pub(crate) fn dir(&self) -> PathBuf {
        recording::dir(&self.data.path)
    }

    pub fn contains(&self, time_ms: u64) -> bool {
        (self.from.unwrap_or(0)..=self.to.unwrap_or(u64::MAX)).contains(&time_ms)
    }

    /// The files that may hold a part of it, oldest first. There is at least one.
    pub(crate) fn files(&self, errors: &ReadErrors) -> Result<Vec<(PathBuf, RecordingLabel)>> {
        let (dir, mut files) = (self.dir(), Vec::new());
        let mut oldest = None;
        // From the newest back, so that damage to a file that is not asked for is not in the way.
        for path in recording::list(&dir)?.into_iter().rev() {
            let Some(RecordingFile { label, .. }) = errors.check(&path, RecordingFile::open(&path))
            else {
                continue;
            };
            let began = *oldest.insert(label.time_ms);
            if self.to.is_none_or(|to| began <= to) {
                files.push((path, label));
            }
            if self.from.is_some_and(|from| began <= from) {
                break;
            }
        }
        match oldest.filter(|_| files.is_empty()).map(timestamp) {
            Some(oldest) => {
                bail!("nothing was recorded at that time; the recording from {oldest} is later")
            }
            None if files.is_empty() => bail!("there are no recordings in {}", dir.display()),
            None => Ok(files.into_iter().rev().collect()),
        }
    }

    /// Opens those files, one at a time.
    pub(crate) fn play(&self, errors: &ReadErrors) -> Result<impl Iterator<Item = OpenRecording>> {
        let files = self.files(errors)?.into_iter();
        Ok(files.filter_map(|(path, _)| errors.check(&path, OpenRecording::open(path.clone()))))
    }
}
