//! Stands in for the compiler when the `scripts` feature is off.

use anyhow::{Error, Result};
use zonecast_scripting::Script;

use crate::features::needs_feature;
use crate::game::Engine;

pub(super) type Read<'a> = &'a dyn Fn(&str) -> Option<(String, Vec<u8>)>;

pub(super) const MAIN: &str = "rules/main.ts";

fn refusal() -> Error {
    needs_feature("TypeScript", "scripts")
}

pub(super) fn rules(_: Read, _: &Engine) -> Result<Script> {
    Err(refusal())
}

pub(super) fn tests(_: Read, _: &Engine, _: &str) -> Result<Script> {
    Err(refusal())
}

pub(super) fn page_file(_: Read, _: &str, _: &[u8]) -> Result<String> {
    Err(refusal())
}
