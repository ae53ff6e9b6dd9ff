//! Which engine a new game depends on.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use toml::Table;

use crate::game::Engine;

/// The value for `zonecast` under `[dependencies]`: what `--engine` says, or else this binary's origin.
pub(super) fn dependency(choice: Option<&str>, engine: &Engine) -> Result<String> {
    let Some(choice) = choice else {
        return own(engine).context("name the engine with --engine PATH_OR_GIT_URL");
    };
    if choice.contains("://") {
        return Ok(match choice.split_once('#') {
            Some((url, revision)) => git(url, revision),
            None => format!("{{ git = {} }}", quoted(choice)),
        });
    }
    match choice.split_once(':') {
        // Cargo does not take git's short form, `git@host:path`.
        Some((login, path)) if login.contains('@') && !Path::new(choice).exists() => {
            dependency(Some(&format!("ssh://{login}/{}", path.trim_start_matches('/'))), engine)
        }
        _ => checkout(Path::new(choice)).context("--engine"),
    }
}

fn own(engine: &Engine) -> Result<String> {
    match engine.origin.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["package"] => Ok(quoted(env!("CARGO_PKG_VERSION"))),
        ["git", revision, url] => Ok(git(url, revision)),
        ["checkout"] => checkout(Path::new(engine.folder)),
        _ => bail!("this binary does not know which repository it was built from"),
    }
}

fn git(url: &str, revision: &str) -> String {
    format!("{{ git = {}, rev = {} }}", quoted(url), quoted(revision))
}

fn checkout(path: &Path) -> Result<String> {
    let manifest = path.join("Cargo.toml");
    let text = std::fs::read_to_string(&manifest)
        .with_context(|| format!("cannot read {}", manifest.display()))?;
    let table = text.parse::<Table>().unwrap_or_default();
    let name = table.get("package").and_then(|package| package.get("name")?.as_str());
    ensure!(name == Some("zonecast"), "{} is not that of the zonecast package", manifest.display());
    let path = path.canonicalize()?;
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(format!("{{ path = {} }}", quoted(text)))
}

/// A [`dependency`] as the keys of a table, which the template puts its own beside.
pub(super) fn keys(dependency: &str) -> String {
    let keys = dependency.strip_prefix("{ ").and_then(|rest| rest.strip_suffix(" }"));
    keys.map_or_else(|| format!("version = {dependency}"), String::from)
}

/// A JSON string is a TOML string too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
