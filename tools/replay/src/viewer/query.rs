//! What the page asks with, and the ways in which it can ask wrongly.

use std::fmt;

use hyper::StatusCode;
use zonecast_protocol::Tick;

/// A request that is the asker's mistake, or that the world has overtaken.
#[derive(Debug)]
pub(crate) enum Refusal {
    Parameter { key: &'static str, wanted: &'static str },
    NoRoute,
    NoFile(u64),
    NoTick { file: u64, tick: Tick, first: Tick, last: Tick },
}

impl Refusal {
    pub fn status(&self) -> StatusCode {
        match self {
            Refusal::Parameter { .. } => StatusCode::BAD_REQUEST,
            _ => StatusCode::NOT_FOUND,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::Parameter { key, wanted } => write!(f, "the query needs `{key}`, as {wanted}"),
            Refusal::NoRoute => {
                write!(f, "the routes under /api/ are contents, clip, log and find")
            }
            Refusal::NoFile(file) => {
                write!(
                    f,
                    "recording {file} has been deleted, or is not in the stretch being served"
                )
            }
            Refusal::NoTick { file, tick, first, last } => {
                write!(f, "recording {file} has ticks {first} to {last}, not {tick}")
            }
        }
    }
}

impl std::error::Error for Refusal {}

/// The part of a URL after `?`.
pub(crate) struct Query<'a>(pub &'a str);

impl Query<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn number(&self, key: &'static str) -> Result<u64, Refusal> {
        let number = self.get(key).and_then(|value| value.parse().ok());
        number.ok_or(Refusal::Parameter { key, wanted: "a whole number" })
    }

    pub fn text(&self, key: &'static str) -> Result<String, Refusal> {
        let text = self.get(key).and_then(|value| String::from_utf8(hex::decode(value).ok()?).ok());
        text.ok_or(Refusal::Parameter { key, wanted: "UTF-8 in hexadecimal" })
    }
}
