//! A game's rules as JavaScript modules, with the way back to the lines of their TypeScript.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The folder of the engine's own modules, which error messages leave out.
pub const LIBRARY: &str = "zonecast:";

/// Everything that some rules import. It names no file outside itself, so a recording can hold it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundle {
    /// The version of the engine that compiled it.
    pub engine: String,
    /// The module whose default export has the functions that the engine calls.
    pub entry: String,
    /// By their paths from the game's folder.
    pub modules: BTreeMap<String, Module>,
}

/// One file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    /// Its JavaScript.
    pub code: String,
    /// The path of each module that it imports, by the name that it uses.
    pub imports: BTreeMap<String, String>,
    /// In order.
    pub positions: Vec<Position>,
}

/// From this line and column of the JavaScript on, the code came from this line of the source. All count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position(pub u32, pub u32, pub u32);

impl Bundle {
    /// An error's message, after the place in the game's source where it arose, and before the calls that led there.
    pub fn locate(&self, message: &str, stack: &str) -> String {
        let mut places: Vec<_> = stack.lines().filter_map(|frame| self.place_of(frame)).collect();
        places.dedup();
        let Some((first, callers)) = places.split_first() else { return message.into() };
        let callers = callers.iter().map(|place| format!("\n  called from {place}"));
        format!("{first}: {message}{}", String::from_iter(callers))
    }

    /// A frame is `at NAME (PATH:LINE:COLUMN)`, or `at PATH:LINE:COLUMN`. Its place is a file and line of the source.
    pub fn place_of(&self, frame: &str) -> Option<String> {
        let frame = frame.trim().strip_prefix("at ")?;
        let place = frame.split_once(" (").map_or(frame, |(_, it)| it.trim_end_matches(')'));
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let path = parts.next().filter(|path| !path.starts_with(LIBRARY))?;
        let positions = &self.modules.get(path)?.positions;
        let after = positions.partition_point(|it| (it.0, it.1) <= (line, column));
        Some(format!("{path}:{}", positions.get(after.saturating_sub(1))?.2))
    }
}
