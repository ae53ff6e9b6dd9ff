//! Helpers for files that people edit, such as maps and settings: decoding, comparing names, and line
//! numbers.

pub mod name;

use anyhow::{Result, anyhow};
use unicode_normalization::UnicodeNormalization;

/// The text of the file called `name`, without a byte-order mark.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = Lines::of(bytes).at(error.valid_up_to());
        anyhow!("{name}, line {line}: this is not UTF-8 text; save the file as UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// A name without what people do not see as a difference: letter case, spaces around it, and
/// whether an accent is a character of its own, as it is in file names from macOS.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase().nfc().collect()
}

/// Finds the lines of offsets. It is quick when each is near the one before.
pub struct Lines<'a> {
    bytes: &'a [u8],
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    /// Starts at the first line of `bytes`.
    pub fn of(bytes: &[u8]) -> Lines<'_> {
        Lines { bytes, offset: 0, line: 1 }
    }

    /// The line that `offset` is on, counting from 1.
    pub fn at(&mut self, offset: usize) -> usize {
        let offset = offset.min(self.bytes.len());
        let between = &self.bytes[offset.min(self.offset)..offset.max(self.offset)];
        let breaks = between.iter().filter(|&&byte| byte == b'\n').count();
        self.line = if offset < self.offset { self.line - breaks } else { self.line + breaks };
        self.offset = offset;
        self.line
    }
}

/// `GiantRat` and `Giant rat` as `giant_rat`, folded.
pub fn snake_case(name: &str) -> String {
    let (mut snake, mut before) = (String::new(), ' ');
    for letter in name.trim().chars() {
        if letter.is_uppercase() && before.is_lowercase() {
            snake.push('_');
        }
        snake.push(if matches!(letter, ' ' | '-') { '_' } else { letter });
        before = letter;
    }
    fold(&snake)
}
