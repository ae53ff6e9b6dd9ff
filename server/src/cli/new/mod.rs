//! `new`: writes a small game into a directory that is new or empty.

mod engine;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;

use zonecast_process::CliOutput;

use crate::game::Engine;

/// Some are kept under other names: `cargo package` leaves out a folder that holds a `Cargo.toml`, and
/// a `.gitignore` would apply to the template itself.
const TEMPLATE: [(&str, &str); 10] = [
    ("Cargo.toml", include_str!("../../../template/manifest.toml")),
    (".gitignore", include_str!("../../../template/gitignore")),
    (".dockerignore", include_str!("../../../template/dockerignore")),
    ("build.rs", include_str!("../../../template/build.rs")),
    ("README.md", include_str!("../../../template/README.md")),
    ("src/main.rs", include_str!("../../../template/src/main.rs")),
    ("tests/play.rs", include_str!("../../../template/tests/play.rs")),
    ("maps/town.tmx", include_str!("../../../template/maps/town.tmx")),
    ("page/index.html", include_str!("../../../template/page/index.html")),
    ("page/game.js", include_str!("../../../template/page/game.js")),
];

/// Cargo keeps folders of these names beside the programs that it builds.
const CARGO_FOLDERS: [&str; 4] = ["build", "deps", "examples", "incremental"];
const MAX_NAME_BYTES: usize = 64;

#[derive(Args)]
pub(crate) struct NewOptions {
    /// A directory that is new or empty. Its last part names the game
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// A checkout of the engine, or its git URL with an optional #REVISION [default: where this
    /// binary came from]
    #[arg(long, value_name = "PATH_OR_GIT_URL")]
    engine: Option<String>,
}

pub(crate) fn run(NewOptions { directory, engine }: NewOptions, own: &Engine) -> Result<CliOutput> {
    let shown = directory.display().to_string();
    check_empty(&directory).with_context(|| format!("cannot start a game in {shown}"))?;
    let name = name_of(&directory)?;
    let engine = engine::dependency(engine.as_deref(), own)?;
    let keys = engine::keys(&engine);
    for (path, text) in TEMPLATE {
        let path = directory.join(path);
        create(&path, &text.replace("{{name}}", &name).replace("{{engine}}", &keys))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(CliOutput {
        text: format!("Made the game {name} in {shown}. To play it, go there and type: cargo run"),
        json: json!({ "name": name, "directory": shown, "engine": engine }),
    })
}

/// A repository with nothing in it counts as empty.
fn check_empty(directory: &Path) -> Result<()> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries?,
    };
    for entry in entries {
        let name = entry?.file_name();
        ensure!(name == ".git", "it is not empty: it holds {}", name.display());
    }
    Ok(())
}

fn name_of(directory: &Path) -> Result<String> {
    let whole = directory.canonicalize().unwrap_or_else(|_| directory.into());
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let rule = if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        "start with an ASCII letter".into()
    } else if !name.chars().all(is_allowed) {
        "hold only ASCII letters, digits, `-` and `_`".into()
    } else if name.len() > MAX_NAME_BYTES {
        format!("be at most {MAX_NAME_BYTES} characters long")
    } else if name == "zonecast" || name.replace('_', "-").starts_with("zonecast-") {
        "differ from those of the engine's packages, `zonecast` and `zonecast-*`".into()
    } else if CARGO_FOLDERS.contains(&&*name) {
        format!("differ from those of Cargo's folders: {}", CARGO_FOLDERS.join(", "))
    } else {
        return Ok(name.into());
    };
    bail!("a game is named after its directory, and {name:?} will not do: a name must {rule}")
}

fn create(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}
