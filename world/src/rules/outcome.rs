//! How a handler, or a step of a migration, succeeds or refuses.

use std::fmt;

/// How a handler ends. A refusal undoes everything it did, and so does a panic.
///
/// ```
/// # use zonecast::*;
/// fn spend(gold: &mut u32, price: u32) -> Outcome {
///     *gold = gold.checked_sub(price).ok_or("too poor")?;
///     Ok(())
/// }
/// assert_eq!(spend(&mut 10, 25), refuse("too poor"));
/// ```
pub type Outcome = Result<(), Refusal>;

/// The reason a handler said no. For a command, the player is told it.
///
/// ```
/// # use zonecast::*;
/// fn price_of(item: &str) -> Result<u32, Refusal> {
///     match item {
///         "lantern" => Ok(25),
///         _ => Err(format!("nobody sells a {item}").into()),
///     }
/// }
/// assert_eq!(price_of("moon").unwrap_err().to_string(), "nobody sells a moon");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub(crate) String);

impl<T: Into<String>> From<T> for Refusal {
    fn from(reason: T) -> Refusal {
        Refusal(reason.into())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Refuses, for this reason.
///
/// ```
/// # use zonecast::*;
/// fn wield(level: u8, needed: u8) -> Outcome {
///     if level < needed {
///         return refuse(format!("it takes level {needed}"));
///     }
///     Ok(())
/// }
/// assert_eq!(wield(3, 10), Err("it takes level 10".into()));
/// ```
pub fn refuse(reason: impl Into<String>) -> Outcome {
    Err(reason.into().into())
}
