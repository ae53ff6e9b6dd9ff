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
const RUST: &[(&str, &str)] = &[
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

const TYPESCRIPT: &[(&str, &str)] = &[
    ("package.json", include_str!("../../../template-typescript/manifest.json")),
    ("tsconfig.json", include_str!("../../../template-typescript/compiler.json")),
    (".gitignore", include_str!("../../../template-typescript/gitignore")),
    ("README.md", include_str!("../../../template-typescript/README.md")),
    ("rules/tsconfig.json", include_str!("../../../template-typescript/rules/compiler.json")),
    ("rules/main.ts", include_str!("../../../template-typescript/rules/main.ts")),
    ("rules/main.test.ts", include_str!("../../../template-typescript/rules/main.test.ts")),
    ("maps/town.tmx", include_str!("../../../template-typescript/maps/town.tmx")),
    ("page/index.html", include_str!("../../../template-typescript/page/index.html")),
    ("page/main.ts", include_str!("../../../template-typescript/page/main.ts")),
    ("page/draw.ts", include_str!("../../../template-typescript/page/draw.ts")),
];

/// Cargo keeps folders of these names beside the programs that it builds.
const CARGO_FOLDERS: [&str; 4] = ["build", "deps", "examples", "incremental"];
const MAX_NAME_BYTES: usize = 64;

#[derive(Args)]
pub(crate) struct NewOptions {
    /// A directory that is new or empty. Its last part names the game
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Write its rules in TypeScript, and not in Rust
    #[arg(long, conflicts_with = "engine")]
    typescript: bool,
    /// A checkout of the engine, or its git URL with an optional #REVISION [default: where this
    /// binary came from]
    #[arg(long, value_name = "PATH_OR_GIT_URL")]
    engine: Option<String>,
}

pub(crate) fn run(
    NewOptions { directory, typescript, engine }: NewOptions,
    own: &Engine,
) -> Result<CliOutput> {
    let shown = directory.display().to_string();
    check_empty(&directory).with_context(|| format!("cannot start a game in {shown}"))?;
    let name = name_of(&directory)?;
    let (template, engine, start) = match typescript {
        true => (TYPESCRIPT, env!("CARGO_PKG_VERSION").into(), "zonecast dev"),
        false => (RUST, engine::dependency(engine.as_deref(), own)?, "cargo run"),
    };
    let keys = if typescript { engine.clone() } else { engine::keys(&engine) };
    for (path, text) in template {
        let path = directory.join(path);
        create(&path, &text.replace("{{name}}", &name).replace("{{engine}}", &keys))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(CliOutput {
        text: format!("Made the game {name} in {shown}. To play it, go there and type: {start}"),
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
