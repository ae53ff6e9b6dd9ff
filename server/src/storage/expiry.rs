//! Deletes recordings and recorded matches once they are old, since they hold what players said and did,
//! also those who have deleted their accounts. It goes on while nothing new is recorded.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use zonecast_persistence::{matches, recording, unix_time};

use crate::settings::Settings;

const EVERY: Duration = Duration::from_secs(3_600);

/// The caller has the lock of `data`.
pub(crate) fn start(data: &Path, settings: &Settings) {
    let data = data.to_owned();
    let (record_age, match_age) = (settings.record_max_age, settings.matches_max_age);
    let expire = move || {
        let outcomes = [
            record_age.map(|age| delete_older(age, recording::list(&recording::dir(&data))?)),
            match_age.map(|age| delete_older(age, matches::list(&matches::dir(&data))?)),
        ];
        for error in outcomes.into_iter().flatten().filter_map(Result::err) {
            tracing::warn!("cannot delete old recordings: {error:#}");
        }
    };
    actix::spawn(async move {
        loop {
            _ = tokio::task::spawn_blocking(expire.clone()).await;
            tokio::time::sleep(EVERY).await;
        }
    });
}

fn delete_older(age: Duration, files: Vec<PathBuf>) -> Result<()> {
    let now = UNIX_EPOCH + unix_time();
    for file in files {
        let expire = || {
            let is_old = now.duration_since(file.metadata()?.modified()?).is_ok_and(|it| it > age);
            if is_old { std::fs::remove_file(&file) } else { Ok(()) }
        };
        match expire() {
            // The limit on size deletes files too.
            Err(error) if error.kind() != ErrorKind::NotFound => {
                anyhow::bail!("{}: {error}", file.display())
            }
            _ => {}
        }
    }
    Ok(())
}
