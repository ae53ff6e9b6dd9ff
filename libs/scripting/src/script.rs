//! `Script`: a bundle that is known to load, with what it declares.

use std::fmt;
use std::sync::Arc;

use rmpv::Value;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zonecast_protocol::{Raw, pack};

use crate::bundle::Bundle;
use crate::call::{Failure, Finished, Host, NoHost};
use crate::declaration::Declaration;
#[cfg(feature = "quickjs")]
use crate::quickjs::Program;

/// A game's rules. It is cheap to clone, and is serialized as its bundle.
#[derive(Clone)]
pub struct Script(Arc<Loaded>);

struct Loaded {
    program: Program,
    encoded: Raw,
    version: u64,
    declaration: Declaration,
    /// The declaration's shape, for comparing.
    shape: Value,
}

impl Script {
    /// Runs a bundle's modules, and reads what they declare.
    pub fn load(bundle: Bundle) -> Result<Script, Failure> {
        let own = env!("CARGO_PKG_VERSION");
        if bundle.engine != own {
            let other = bundle.engine;
            return Err(Failure::Thrown(format!(
                "Zonecast {other} compiled these rules, not {own}"
            )));
        }
        let encoded = Raw::new(&pack::encode_compact(&bundle));
        let version = xxhash_rust::xxh3::xxh3_64(encoded.bytes());
        let program = Program::load(bundle, version)?;
        let described = program.call("describe", &[0x90], || NoHost).result?;
        let unreadable =
            |error| Failure::Thrown(format!("the game's declaration is wrong: {error}"));
        let declaration = pack::decode_whole(described.bytes()).map_err(unreadable)?;
        let shape = described.decode::<Value>().map_err(unreadable)?["shape"].clone();
        Ok(Script(Arc::new(Loaded { program, encoded, version, declaration, shape })))
    }

    /// What it says of its game.
    pub fn declaration(&self) -> &Declaration {
        &self.0.declaration
    }

    /// A hash of its code.
    pub fn version(&self) -> u64 {
        self.0.version
    }

    /// Its code.
    pub fn bundle(&self) -> &Bundle {
        self.0.program.bundle()
    }

    /// Calls a function of its entry module with a list of arguments, within the limits on steps and memory. A long
    /// call may be stopped and made again, so `host` has to give the same each time, and act on nothing outside itself.
    pub fn call<H: Host>(
        &self,
        function: &str,
        arguments: &[u8],
        host: impl Fn() -> H,
    ) -> Finished<H> {
        self.0.program.call(function, arguments, host)
    }

    /// Calls a function once, with limits that are far higher. It is for tests.
    pub fn call_once<H: Host>(&self, function: &str, arguments: &[u8], host: H) -> Finished<H> {
        self.0.program.call_once(function, arguments, host)
    }

    /// Says why a world that runs this cannot swap to `next`, if it cannot.
    pub fn check_swap(&self, next: &Script) -> Result<(), String> {
        match first_difference(&self.0.shape, &next.0.shape) {
            Some(path) => Err(format!("`{}` has changed", path.join("."))),
            None => Ok(()),
        }
    }
}

/// The path to it, through keys and the names of lists' items.
fn first_difference(old: &Value, new: &Value) -> Option<Vec<String>> {
    fn parts(value: &Value) -> Vec<(Option<&str>, &Value)> {
        match value {
            Value::Map(pairs) => pairs.iter().map(|(key, it)| (key.as_str(), it)).collect(),
            Value::Array(items) => items.iter().map(|it| (it["name"].as_str(), it)).collect(),
            _ => Vec::new(),
        }
    }
    if old == new {
        return None;
    }
    let (old, new) = (parts(old), parts(new));
    let lone = |these: &[(Option<&str>, _)], those: &[(Option<&str>, _)]| {
        let mut names = these.iter().filter_map(|it| it.0);
        names.find(|&name| those.iter().all(|it| it.0 != Some(name))).map(|it| vec![it.into()])
    };
    let changed = || {
        let (old, new) = old.iter().zip(&new).find(|(old, new)| old != new)?;
        let below = first_difference(old.1, new.1).filter(|_| old.0 == new.0);
        Some(old.0.map(String::from).into_iter().chain(below.unwrap_or_default()).collect())
    };
    Some(lone(&new, &old).or_else(|| lone(&old, &new)).or_else(changed).unwrap_or_default())
}

impl PartialEq for Script {
    fn eq(&self, other: &Script) -> bool {
        self.version() == other.version()
    }
}

/// Its version, as an operator is shown it.
impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.version())
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Script({self})")
    }
}

impl Serialize for Script {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.encoded.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Script {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Script, D::Error> {
        use serde::de::Error;
        let bundle = Raw::deserialize(deserializer)?.decode().map_err(Error::custom)?;
        Script::load(bundle).map_err(Error::custom)
    }
}

/// A build without an interpreter has no programs.
#[cfg(not(feature = "quickjs"))]
enum Program {}

#[cfg(not(feature = "quickjs"))]
impl Program {
    fn load(_: Bundle, _: u64) -> Result<Program, Failure> {
        Err(Failure::Thrown("rules in TypeScript need zonecast's `scripts` feature".into()))
    }

    fn bundle(&self) -> &Bundle {
        match *self {}
    }

    fn call<H>(&self, _: &str, _: &[u8], _: impl Fn() -> H) -> Finished<H> {
        match *self {}
    }

    fn call_once<H>(&self, _: &str, _: &[u8], _: H) -> Finished<H> {
        match *self {}
    }
}
