//! `schema`: writes a game's TypeScript types.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;
use zonecast_process::CliOutput;
use zonecast_schema::Schema;

#[derive(Args)]
pub(super) struct SchemaOptions {
    /// The file to write, such as `game.d.ts` [default: standard output]
    file: Option<PathBuf>,
}

pub(super) fn run(schema: &Schema, SchemaOptions { file }: SchemaOptions) -> Result<CliOutput> {
    let types = schema.typescript()?;
    let Some(file) = file else {
        return Ok(CliOutput { text: types.trim_end().into(), json: json!({ "types": types }) });
    };
    let name = file.display().to_string();
    std::fs::write(&file, types).with_context(|| format!("cannot write {name}"))?;
    Ok(CliOutput { text: format!("Wrote {name}"), json: json!({ "file": name }) })
}
