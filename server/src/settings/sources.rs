//! Reads settings from a TOML file, environment variables or `key=value`, and names any mistake in them.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml::de::{DeTable, DeValue};
use zonecast_text::{Lines, decode};

use super::table::{Scope, Setting, TABLE};
use super::values::Settings;

const PREFIX: &str = "ZONECAST_";
/// Variables that are not settings: they stand for flags, or set the log's detail.
const OTHER_VARIABLES: [&str; 12] = [
    "ADMIN",
    "ADVERTISE",
    "CONFIG",
    "DATA",
    "GAME",
    "LINK",
    "LISTEN",
    "LOG",
    "LOG_FORMAT",
    "MAP",
    "STORE",
    "WORLD",
];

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
        if OTHER_VARIABLES.iter().any(|flag| *flag != "LOG" && flag.eq_ignore_ascii_case(key)) {
            return anyhow!("{key:?} is not a setting, but the flag --{}", key.replace('_', "-"));
        }
        let (lower, keys) = (key.to_lowercase(), || TABLE.iter().map(|it| it.key.to_owned()));
        let longer = keys().find(|known| known.starts_with(&lower));
        let likely = longer.unwrap_or_else(|| nearest(&lower, keys()).1);
        anyhow!("there is no setting {key:?}; the nearest is `{likely}`")
    })
}

impl Settings {
    /// Who obeys the setting that `key=value` changes.
    #[cfg(feature = "dev")]
    pub fn scope_of(assignment: &str) -> Option<Scope> {
        find(assignment.split('=').next()?.trim()).ok().map(|setting| setting.scope)
    }

    fn set(&mut self, setting: &Setting, value: &str) -> Result<()> {
        setting.check_feature(value)?;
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
        self.base = path.parent().unwrap_or(path).into();
        let mut values = Vec::new();
        flatten("", table.get_ref(), &mut values);
        for (offset, key, value) in values {
            let applied = find(&key).and_then(|setting| {
                let wrong_type =
                    || format!("`{key}` must be a number, true or false, text or a list of texts");
                self.set(setting, &value.with_context(wrong_type)?)
            });
            applied.with_context(|| format!("{name}, line {}", line(offset)))?;
        }
        self.base.clear();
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
                (_, nearest) => tracing::warn!(name, nearest, "this variable is not a setting"),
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
            DeValue::Boolean(flag) => Some(flag.to_string()),
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).ok().map(|n| n.to_string())
            }
            DeValue::Float(number) => {
                number.as_str().parse::<f64>().ok().map(|number| number.to_string())
            }
            DeValue::Array(items) => {
                let texts = items.iter().map(|item| item.get_ref().as_str());
                texts.collect::<Option<Vec<_>>>().map(|texts| texts.join(","))
            }
            _ => None,
        };
        out.push((key.span().start, path, text));
    }
}

#[cfg(test)]
mod tests {
    use zonecast_gateway::net::HttpConfig;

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
    fn a_shortened_key_and_a_flag_are_recognised() {
        assert!(complaint(from_file("tls.cert = 'a'")).contains("`tls.certificate`"));
        assert!(complaint(from_file("listen = 'a'")).contains("--listen"));
    }

    #[test]
    fn a_path_in_a_file_is_relative_to_that_file_and_no_other_is() {
        let mut settings = from_file("tls.key = 'key.pem'").unwrap();
        settings.assign("tls.certificate=chain.pem", |_| true, "").unwrap();
        assert_eq!(settings.key, Some(std::env::temp_dir().join("key.pem")));
        assert_eq!(settings.certificate, Some("chain.pem".into()));
    }

    #[test]
    fn a_value_out_of_range_is_refused_with_the_range() {
        let message = complaint(from_file("view.frames_per_second = 61"));
        assert!(message.contains("from 4 to 60"), "{message}");
    }

    #[test]
    fn lists_are_read_as_people_write_them_and_mistakes_in_them_are_named() {
        let file = "[http]\norigins = ['HTTPS://Play.Example.com:443/', 'http://localhost:5173']\n\
            proxies = '10.0.0.0/8, ::1'\nprefix = 'games/one/'";
        let HttpConfig { origins, proxies, prefix } = from_file(file).unwrap().http;
        assert_eq!(origins, ["https://play.example.com", "http://localhost:5173"]);
        assert_eq!(
            (format!("{proxies:?}"), &*prefix),
            ("[10.0.0.0/8, ::1/128]".into(), "/games/one")
        );
        for (key, value) in [
            ("origins", "example.com"),
            ("origins", "https://example.com/game"),
            ("origins", "https://*.example.com"),
            ("proxies", "nginx"),
            ("prefix", "/a b"),
            ("prefix", "/ws"),
        ] {
            let message = complaint(from_file(format!("http.{key} = '{value}'")));
            assert!(message.contains(key) && message.contains(value), "{message}");
        }
    }

    #[test]
    fn a_bad_secret_is_never_repeated() {
        for text in ["link.secret = \"hunter2\"", "link.secret = hunter2"] {
            let message = complaint(from_file(text));
            assert!(message.contains("line 1") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_secret_that_only_looks_like_the_intended_one_is_refused() {
        for secret in ["correct\u{a0}horse battery", "Zoe\u{308} and a long secret"] {
            let message = complaint(from_file(format!("admin.token = '{secret}'")));
            assert!(message.contains("looks like"), "{message}");
        }
        from_file("admin.token = 'Zo\u{eb} and a long secret'").unwrap();
    }

    #[test]
    fn every_live_setting_reads_back_as_it_was_set() {
        for setting in TABLE.iter().filter(|setting| setting.scope == Scope::Live) {
            let mut settings = Settings::default();
            let value =
                ["box", "7", "777"].into_iter().find(|it| settings.set(setting, it).is_ok());
            let read = Settings::live(settings.netcode)[setting.key].to_string();
            assert_eq!(Some(read.trim_matches('"')), value, "{}", setting.key);
        }
    }

    #[test]
    fn the_manual_lists_every_setting() {
        let pages = [
            "docs/operations/running.md",
            "docs/operations/deploying.md",
            "docs/guide/accounts.md",
            "docs/guide/rules.md",
            "docs/operations/transports.md",
        ];
        let manual =
            pages.map(|page| std::fs::read_to_string(Path::new("..").join(page)).unwrap()).concat();
        for setting in TABLE {
            assert!(manual.contains(&format!("| `{}` |", setting.key)), "{}", setting.key);
        }
    }
}
