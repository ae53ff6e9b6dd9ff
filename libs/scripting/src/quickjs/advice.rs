//! What to do about the errors that JavaScript from elsewhere meets in rules.

pub(super) const FROZEN: &str =
    "What a module makes as it loads cannot change afterwards: keep state in an entity";
const FROZEN_PACKAGE: &str = "This package keeps state, which rules cannot. If that is only a cache, fill it by \
                              using the package once as your module loads";
const SIGNS_OF_FROZEN: [&str; 4] =
    ["is read-only", "is not extensible", "could not delete", "is frozen"];
const OTHERS: [(&str, &str); 5] = [
    ("setTimeout is not defined", "Use `ctx.after`"),
    ("setInterval is not defined", "Use `ctx.every`"),
    ("fetch is not defined", "Use a service"),
    ("performance is not defined", "Use `ctx.now`"),
    ("TypeError: toPrimitive", "Use `JSON.stringify` to make text of a field that is an object"),
];

/// `cause` is an error's place and message, and then its callers on other lines.
pub(super) fn with_advice(cause: String) -> String {
    let (error, callers) = cause.split_at(cause.find("\n  called from ").unwrap_or(cause.len()));
    let frozen = if error.contains("node_modules/") { FROZEN_PACKAGE } else { FROZEN };
    let mut known = SIGNS_OF_FROZEN.map(|sign| (sign, frozen)).into_iter().chain(OTHERS);
    match known.find(|(sign, _)| error.contains(sign)) {
        Some((_, advice)) => format!("{error}. {advice}{callers}"),
        None => cause,
    }
}
