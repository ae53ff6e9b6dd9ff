//! Runs a script's `onLogin`.

use std::panic::resume_unwind;

use rmpv::Value;
use serde::Serialize;
use zonecast_protocol::{EntityId, Raw};
use zonecast_scripting::{Failure, NoHost, Script};

use crate::rules::{Login, Outcome, RuleTables};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ScriptLogin<'a> {
    name: &'a str,
    character: Option<EntityId>,
    account: Option<&'a str>,
    subject: Option<&'a str>,
    address: Option<String>,
    unix_time: u64,
}

/// It unwinds if the script has a mistake, as a Rust hook would.
pub(crate) fn admit_login(script: &Script, rules: &RuleTables, login: &Login) -> Outcome {
    let Login { name, character, account, subject, address, unix_time, singletons } = *login;
    let address = address.map(|it| it.to_string());
    let login = ScriptLogin { name, character, account, subject, address, unix_time };
    let public = |&(name, fields): &(&str, &[Raw])| {
        let kind = rules.kind(rules.kind_named(name)?);
        Some((name.into(), kind.to_map(&fields[..kind.public_count()]).decode().ok()?))
    };
    let singletons = Value::Map(singletons.iter().filter_map(public).collect());
    match script.call("login", Raw::of(&(login, singletons)).bytes(), || NoHost).result {
        Ok(_) => Ok(()),
        Err(Failure::Refused(reason)) => Err(reason.into()),
        Err(failure) => resume_unwind(Box::new(failure.to_string())),
    }
}
