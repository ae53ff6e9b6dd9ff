//! Compiles a game's rules, tests and page, with the engine's own modules beside them.

use anyhow::{Context, Result};
use zonecast_scripting::{LIBRARY, Script};
use zonecast_typescript::{File, compile_page_file, compile_rules};

use crate::game::Engine;

/// Reads the file at a path from the game's folder. With its contents comes the path at which it really is.
pub(super) type Read<'a> = &'a dyn Fn(&str) -> Option<(String, Vec<u8>)>;

/// The module that a game's rules start from.
pub(super) const MAIN: &str = "rules/main.ts";

pub(super) fn rules(read: Read, engine: &Engine) -> Result<Script> {
    read(MAIN).with_context(|| format!("there is no {MAIN}"))?;
    let entry = format!(
        "import * as main from \"../{MAIN}\";\n\
         import {{ entryOf }} from \"./rules/entry.ts\";\n\
         export default entryOf(main.default);"
    );
    load(read, engine, entry)
}

/// The tests in one file.
pub(super) fn tests(read: Read, engine: &Engine, path: &str) -> Result<Script> {
    let path = serde_json::Value::from(format!("../{path}"));
    let entry = format!(
        "import game from \"../{MAIN}\";\n\
         import {path};\n\
         import {{ entryOf }} from \"./rules/test.ts\";\n\
         export default entryOf(game);"
    );
    load(read, engine, entry)
}

fn load(read: Read, engine: &Engine, entry: String) -> Result<Script> {
    let files = |path: &str| match path.strip_prefix(LIBRARY) {
        Some(own) => Some(File {
            path: path.into(),
            bytes: engine.library.get(own.strip_prefix('/')?)?.clone(),
        }),
        None => read(path).map(|(path, bytes)| File { path, bytes }),
    };
    let entry = File { path: format!("{LIBRARY}/start.ts"), bytes: entry.into() };
    Ok(Script::load(compile_rules(&files, entry)?)?)
}

/// `read` has the page's files and no others.
pub(super) fn page_file(read: Read, path: &str, bytes: &[u8]) -> Result<String> {
    let files = |path: &str| read(path).map(|(path, bytes)| File { path, bytes });
    compile_page_file(&files, &File { path: path.into(), bytes: bytes.into() })
}
