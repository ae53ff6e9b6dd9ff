//! Finds the file that an `import` or a `require` names, as Node and TypeScript would.

use anyhow::{Context, Result, bail};
use serde_json::Value;
use zonecast_scripting::LIBRARY;

/// The conditions of a package's `exports` that apply, best first.
const CONDITIONS: [&str; 4] = ["import", "module", "default", "require"];
/// How many folders above the game's may hold packages, as in a workspace.
const FOLDERS_ABOVE: usize = 4;

/// One file.
#[derive(Clone, Debug)]
pub struct File {
    /// Where it really is, past any links. This is from the game's folder, with `/` between the parts.
    pub path: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}

/// Reads the file at a path, if there is one. The engine's own modules are under [`LIBRARY`].
pub type Files<'a> = &'a dyn Fn(&str) -> Option<File>;

/// `relative` as seen from the folder `from`, without the `.` and `..` that can go.
pub(crate) fn join(from: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in from.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn is_relative(name: &str) -> bool {
    matches!(name.split('/').next(), Some("." | ".."))
}

/// The file that the one at `from` means by `name`.
pub(crate) fn resolve(files: Files, from: &str, name: &str) -> Result<File> {
    if is_relative(name) {
        let path = join(folder_of(from), name);
        return find_file(files, &path).with_context(|| format!("there is no file {path}"));
    }
    if let Some(own) =
        name.strip_prefix("zonecast").filter(|it| it.is_empty() || it.starts_with('/'))
    {
        let found = find_file(files, &format!("{LIBRARY}{own}"));
        return found.context(
            "rules import from \"zonecast/rules\", and tests from \"zonecast/rules/test\"",
        );
    }
    if name.starts_with("node:") {
        bail!("rules reach no file and no socket, so they cannot import {name}");
    }
    let mut parts = name.split('/');
    let package =
        Vec::from_iter(parts.by_ref().take(1 + usize::from(name.starts_with('@')))).join("/");
    let inner = Vec::from_iter(["."].into_iter().chain(parts)).join("/");
    let mut folder = folder_of(from).to_owned();
    for _ in 0..=from.matches('/').count() + FOLDERS_ABOVE {
        if let Some(manifest) =
            files(&join(&folder, &format!("node_modules/{package}/package.json")))
        {
            let found = find_in_package(files, &manifest, &inner)?;
            return found.with_context(|| format!("the package {package} has no module {name}"));
        }
        folder = join(&folder, "..");
    }
    bail!(
        "there is no package {package}: `npm install` it, unless it is one of Node's own, which rules cannot use"
    )
}

/// TypeScript may leave the extension out, or write `.js` for `.ts`.
fn find_file(files: Files, path: &str) -> Option<File> {
    let typed = path.strip_suffix(".js").map(|stem| format!("{stem}.ts"));
    let endings = ["", ".ts", ".js", ".mjs", ".cjs", ".json", "/index.ts", "/index.js"];
    endings.iter().map(|ending| format!("{path}{ending}")).chain(typed).find_map(|it| files(&it))
}

fn find_in_package(files: Files, manifest: &File, inner: &str) -> Result<Option<File>> {
    let text = zonecast_text::decode(&manifest.path, &manifest.bytes)?;
    let json: Value = serde_json::from_str(text).context(manifest.path.clone())?;
    let target = match (&json["exports"], inner) {
        (Value::Null, ".") => {
            Some(json["module"].as_str().or(json["main"].as_str()).unwrap_or("index").into())
        }
        (Value::Null, _) => Some(inner.into()),
        (exports, _) => exported(exports, inner),
    };
    Ok(target.and_then(|it| find_file(files, &join(folder_of(&manifest.path), &it))))
}

/// The file that a package's `exports` give for a path inside it.
fn exported(exports: &Value, inner: &str) -> Option<String> {
    let Some(paths) = exports.as_object().filter(|it| it.keys().any(|key| key.starts_with('.')))
    else {
        return chosen(exports).filter(|_| inner == ".");
    };
    let by_pattern = || {
        let matches = paths.iter().filter_map(|(pattern, target)| {
            let (start, end) = pattern.split_once('*')?;
            Some((inner.strip_prefix(start)?.strip_suffix(end)?, target))
        });
        let (middle, target) = matches.min_by_key(|(middle, _)| middle.len())?;
        Some(chosen(target)?.replace('*', middle))
    };
    paths.get(inner).map_or_else(by_pattern, chosen)
}

fn chosen(target: &Value) -> Option<String> {
    match target {
        Value::String(path) => Some(path.clone()),
        Value::Array(choices) => choices.iter().find_map(chosen),
        _ => CONDITIONS.iter().find_map(|condition| chosen(target.get(condition)?)),
    }
}
