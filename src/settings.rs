//! Settings, from a file, the environment and the command line, each overriding the one before.
//! Every setting is declared once, in [`TABLE`], with its range and who obeys it.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml::de::{DeTable, DeValue};
use zonecast_protocol::link::{Netcode, Region};
use zonecast_world::Tuning;

use crate::text::{Lines, decode};

const PREFIX: &str = "ZONECAST_";
/// Variables that are not settings: they stand for flags, or set the log's detail.
const OTHER_VARIABLES: [&str; 7] = ["ADMIN", "CONFIG", "DATA", "LISTEN", "LOG", "MAP", "WORLD"];
/// A shorter secret could be guessed offline by someone who has watched one handshake.
const MIN_SECRET_BYTES: usize = 16;

#[derive(Clone)]
pub(crate) struct Settings {
    pub netcode: Netcode,
    pub tuning: Tuning,
    /// For both, 0 chooses by the number of cores.
    pub threads: usize,
    pub workers: usize,
    pub link_secret: Option<String>,
    pub hang_limit: Option<Duration>,
    pub snapshot_interval: Option<Duration>,
    pub snapshot_keep: usize,
    /// `None` is within the data directory.
    pub snapshot_dir: Option<PathBuf>,
    pub record_limit_bytes: Option<u64>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            netcode: Netcode::default(),
            tuning: Tuning::default(),
            threads: 0,
            workers: 0,
            link_secret: None,
            hang_limit: seconds(30),
            snapshot_interval: seconds(3_600),
            snapshot_keep: 24,
            snapshot_dir: None,
            record_limit_bytes: megabytes(256),
        }
    }
}

/// For settings that 0 turns off.
fn seconds(count: u32) -> Option<Duration> {
    (count > 0).then(|| Duration::from_secs(count.into()))
}

fn megabytes(count: u32) -> Option<u64> {
    (count > 0).then(|| u64::from(count) * 1_000_000)
}

/// Who obeys a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The world, when it starts. It passes on what gateways need.
    World,
    /// The world, at any time.
    Live,
    /// A gateway, when it starts.
    Gateway,
    /// Both ends of a link.
    Link,
}

struct Setting {
    key: &'static str,
    scope: Scope,
    set: fn(&mut Settings, &str) -> Result<()>,
}

/// A setting that is a whole number in a range.
macro_rules! number {
    ($key:literal, $scope:ident, $range:expr, |$settings:ident, $value:ident| $store:expr) => {
        Setting {
            key: $key,
            scope: Scope::$scope,
            set: |$settings, text| whole_number(text, $range).map(|$value| $store),
        }
    };
}

const TABLE: &[Setting] = &[
    number!("view.radius_m", World, 5..=500, |s, n| s.netcode.view_radius = n as i32 * 1000),
    number!("view.budget_bytes", Live, 256..=10_000_000, |s, n| s.netcode.budget_bytes = n),
    number!("view.burst_bytes", Live, 0..=10_000_000, |s, n| s.netcode.burst_bytes = n),
    number!("view.frames_per_second", Live, 4..=20, |s, n| s.netcode.frames_per_second = n),
    number!("view.tolerance_mm", Live, 0..=10_000, |s, n| s.netcode.tolerance = n as i32),
    number!("view.far_tolerance_mm", Live, 0..=10_000, |s, n| s.netcode.far_tolerance = n as i32),
    Setting {
        key: "view.tolerance_shape",
        scope: Scope::Live,
        set: |settings, text| {
            settings.netcode.tolerance_shape = match text.trim().to_lowercase().as_str() {
                "circle" => Region::Circle,
                "box" => Region::Box,
                _ => bail!("it must be circle or box, not {text:?}"),
            };
            Ok(())
        },
    },
    number!("view.longest_interval_ms", Live, 50..=60_000, |s, n| s.netcode.longest_interval_ms =
        n),
    number!("rewind.max_ms", World, 0..=2_000, |s, n| {
        (s.netcode.max_rewind_ms, s.tuning.max_rewind) = (n, Duration::from_millis(n.into()));
    }),
    number!("world.zone_size_m", World, 16..=8_000, |s, n| s.tuning.zone_size = n as i32 * 1000),
    number!("world.linger_ms", World, 0..=600_000, |s, n| s.tuning.linger =
        Duration::from_millis(n.into())),
    number!("world.instance_linger_s", World, 1..=604_800, |s, n| s.tuning.instance_linger =
        Duration::from_secs(n.into())),
    number!("world.threads", World, 0..=256, |s, n| s.threads = n as usize),
    number!("gateway.workers", Gateway, 0..=256, |s, n| s.workers = n as usize),
    number!("world.hang_limit_s", World, 0..=3_600, |s, n| s.hang_limit = seconds(n)),
    number!("snapshot.interval_s", World, 0..=2_592_000, |s, n| s.snapshot_interval = seconds(n)),
    number!("snapshot.keep", World, 1..=100_000, |s, n| s.snapshot_keep = n as usize),
    Setting {
        key: "snapshot.dir",
        scope: Scope::World,
        set: |settings, text| {
            ensure!(!text.trim().is_empty(), "it must name a directory");
            settings.snapshot_dir = Some(text.into());
            Ok(())
        },
    },
    number!("record.limit_mb", World, 0..=1_000_000, |s, n| s.record_limit_bytes = megabytes(n)),
    Setting {
        key: "link.secret",
        scope: Scope::Link,
        set: |settings, text| {
            ensure!(
                text.len() >= MIN_SECRET_BYTES,
                "it must have at least {MIN_SECRET_BYTES} bytes"
            );
            settings.link_secret = Some(text.into());
            Ok(())
        },
    },
];

fn whole_number(text: &str, range: RangeInclusive<u32>) -> Result<u32> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| {
        anyhow!("it must be a whole number from {} to {}, not {text:?}", range.start(), range.end())
    })
}

fn variable(key: &str) -> String {
    format!("{PREFIX}{}", key.to_uppercase().replace('.', "_"))
}

/// The most similar of `known`, with how many edits away it is.
fn nearest(name: &str, known: impl Iterator<Item = String>) -> (usize, String) {
    known
        .map(|other| (strsim::damerau_levenshtein(name, &other), other))
        .min()
        .expect("there are settings")
}

fn find(key: &str) -> Result<&'static Setting> {
    TABLE.iter().find(|setting| setting.key.eq_ignore_ascii_case(key)).ok_or_else(|| {
        let (_, likely) =
            nearest(&key.to_lowercase(), TABLE.iter().map(|setting| setting.key.into()));
        anyhow!("there is no setting {key:?}; the nearest is `{likely}`")
    })
}

/// `chosen`, or for 0, one for each core up to `most`.
fn thread_count(chosen: usize, most: usize) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    if chosen == 0 { cores.min(most) } else { chosen }
}

impl Settings {
    /// How many threads run zones.
    pub fn threads(&self) -> usize {
        thread_count(self.threads, usize::MAX)
    }

    /// How many threads serve clients. Each keeps a replica of the world, so many have to be asked for.
    pub fn workers(&self) -> usize {
        thread_count(self.workers, 8)
    }

    fn set(&mut self, setting: &Setting, value: &str) -> Result<()> {
        (setting.set)(self, value).with_context(|| format!("bad value for `{}`", setting.key))
    }

    /// Applies `key=value`, if `allow` accepts the setting's scope. Otherwise the error is `refusal`.
    pub fn assign(
        &mut self,
        assignment: &str,
        allow: fn(Scope) -> bool,
        refusal: &str,
    ) -> Result<()> {
        let (key, value) = assignment.split_once('=').context("a setting is given as key=value")?;
        let setting = find(key.trim())?;
        ensure!(allow(setting.scope), "`{}` {refusal}", setting.key);
        self.set(setting, value)
    }

    pub fn read_file(&mut self, path: &Path) -> Result<()> {
        let name = path.display();
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read the settings file {name}"))?;
        let text = decode(&name.to_string(), &bytes)?;
        let line = |offset| Lines::of(text.as_bytes()).at(offset);
        // Only the parser's message is shown. Its excerpt of the line could hold the secret.
        let table = DeTable::parse(text).map_err(|error| {
            let line = line(error.span().map_or(0, |span| span.start));
            // Text that is pasted from a web page has these, and an editor does not show them.
            let has_odd_space = text.lines().nth(line - 1).is_some_and(|it| it.contains('\u{a0}'));
            let hint = if has_odd_space { "; the line has a no-break space" } else { "" };
            anyhow!("{name}, line {line}: {}{hint}", error.message())
        })?;
        let mut values = Vec::new();
        flatten("", table.get_ref(), &mut values);
        for (offset, key, value) in values {
            let applied = find(&key).and_then(|setting| {
                self.set(
                    setting,
                    &value.with_context(|| format!("`{key}` must be a number or text"))?,
                )
            });
            applied.with_context(|| format!("{name}, line {}", line(offset)))?;
        }
        Ok(())
    }

    pub fn read_variables(
        &mut self,
        variables: impl Iterator<Item = (String, String)>,
    ) -> Result<()> {
        for (name, value) in variables.filter(|(name, _)| name.starts_with(PREFIX)) {
            if let Some(setting) = TABLE.iter().find(|setting| variable(setting.key) == name) {
                self.set(setting, &value).context(name)?;
                continue;
            }
            let known =
                TABLE.iter().map(|setting| setting.key).chain(OTHER_VARIABLES).map(variable);
            match nearest(&name, known) {
                (0, _) => {}
                (1..=2, likely) => bail!("there is no setting {name:?}; the nearest is {likely}"),
                // Kubernetes, for one, sets variables named after a service.
                (_, nearest) => tracing::warn!(?name, nearest, "this variable is not a setting"),
            }
        }
        Ok(())
    }
}

/// Lists each value with its offset and dotted key, as text if it is of a type that settings have.
fn flatten(prefix: &str, table: &DeTable<'_>, out: &mut Vec<(usize, String, Option<String>)>) {
    for (key, value) in table {
        let path = format!("{prefix}{}", key.get_ref());
        let text = match value.get_ref() {
            DeValue::Table(inner) => {
                flatten(&format!("{path}."), inner, out);
                continue;
            }
            DeValue::String(text) => Some(text.to_string()),
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).ok().map(|n| n.to_string())
            }
            DeValue::Float(number) => {
                number.as_str().parse::<f64>().ok().map(|number| number.to_string())
            }
            _ => None,
        };
        out.push((key.span().start, path, text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_file(text: impl AsRef<[u8]>) -> Result<Settings> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        let mut settings = Settings::default();
        settings.read_file(file.path()).map(|()| settings)
    }

    fn complaint<T>(result: Result<T>) -> String {
        format!("{:#}", result.err().expect("it is refused"))
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let settings =
            from_file("\u{feff}[View]\r\nRadius_m = 30.0\r\nbudget_bytes = 2_048\r\n").unwrap();
        assert_eq!((settings.netcode.view_radius, settings.netcode.budget_bytes), (30_000, 2048));
    }

    #[test]
    fn what_an_editor_does_not_show_is_named_with_its_line() {
        let message = complaint(from_file("[view]\nradius_m =\u{a0}30\n"));
        assert!(message.contains("line 2") && message.contains("no-break space"), "{message}");
        let message = complaint(from_file(b"[view]\n# r\xe9glages\n"));
        assert!(message.contains("line 2") && message.contains("UTF-8"), "{message}");
    }

    #[test]
    fn a_misspelt_setting_is_named_with_its_line_and_the_nearest() {
        let message = complaint(from_file("# ours\n[view]\nraduis_m = 30\n"));
        assert!(message.contains("line 3") && message.contains("`view.radius_m`"), "{message}");

        let variables = [("ZONECAST_VIEW_RADIUS".into(), "30".into())].into_iter();
        let message = complaint(Settings::default().read_variables(variables));
        assert!(message.contains("ZONECAST_VIEW_RADIUS_M"), "{message}");
    }

    #[test]
    fn a_value_out_of_range_is_refused_with_the_range() {
        let message = complaint(from_file("view.frames_per_second = 60"));
        assert!(message.contains("from 4 to 20"), "{message}");
    }

    #[test]
    fn a_bad_secret_is_never_repeated() {
        for text in ["link.secret = \"hunter2\"", "link.secret = hunter2"] {
            let message = complaint(from_file(text));
            assert!(message.contains("line 1") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn the_manual_lists_every_setting() {
        let manual = std::fs::read_to_string("docs/running.md").unwrap();
        for setting in TABLE {
            assert!(manual.contains(&format!("| `{}` |", setting.key)), "{}", setting.key);
        }
    }
}
