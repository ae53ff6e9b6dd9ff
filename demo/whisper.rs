//! Finding where a name ends and a whisper begins, since names may have spaces.

use zonecast::{Channel, Outcome, refuse};

use crate::messages::Context;

/// No name has room for more.
const MAX_NAME_WORDS: usize = 12;

/// Says the rest of `line` to the character whose name it starts with. Those who are offline count
/// too, or Ada would read what is meant for Ada Lovelace whenever she is away.
pub fn whisper(line: &str, ctx: &mut Context) -> Outcome {
    let (mut name, mut rest, mut found) = (String::new(), line.trim(), Vec::new());
    for _ in 0..MAX_NAME_WORDS {
        let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        if word.is_empty() {
            break;
        }
        name = if name.is_empty() { word.into() } else { format!("{name} {word}") };
        rest = after.trim_start();
        if ctx.is_character_name(&name) {
            found.push((name.clone(), rest));
        }
    }
    match &found[..] {
        [] => refuse("Nobody has that name"),
        [(name, text)] => ctx.say(&Channel::Player(name.clone()), text),
        [(short, _), .., (long, _)] => refuse(format!(
            "That could be {short} or {long}. Put the name in quotes: /w \"{long}\""
        )),
    }
}
