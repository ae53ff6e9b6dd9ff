//! The client's one error type.

use zonecast_protocol::close::Close;
use zonecast_protocol::pack::PackError;

/// Why a connection, a command or a decoding failed.
///
/// ```no_run
/// # use zonecast_client::*;
/// # #[derive(serde::Serialize)] enum Command { Buy }
/// # async fn play(client: &mut Client) -> Result<(), Error> {
/// match client.request(&Command::Buy).await {
///     Ok(_) => println!("bought"),
///     Err(Error::Refused(reason)) => println!("no sale: {reason}"),
///     Err(other) => return Err(other),
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL cannot be connected to, however often it is tried.
    #[error("{0}")]
    Url(String),
    /// The session is over, and reconnecting would not help.
    #[error("the session is closed: {0}")]
    Closed(Close),
    /// The game refused the command for this reason.
    #[error("the command was refused: {0}")]
    Refused(String),
    /// The command was not sent, because it breaks a limit of the protocol.
    #[error("the command cannot be sent: {0}")]
    Unsendable(String),
    /// No reply will come. The command ran once or not at all.
    #[error("the reply was lost")]
    Lost,
    /// A value is not of the type that was asked for.
    #[error("the value cannot be decoded: {0}")]
    Decode(String),
    /// A match's sync test ran a frame twice, and got two states.
    #[error("frame {frame} came out differently when it was run again: {}", differences.join("; "))]
    #[non_exhaustive]
    Nondeterministic {
        /// Which; 0 is the start.
        frame: u32,
        /// Each place at which they differ, with both values.
        differences: Vec<String>,
    },
}

impl Error {
    pub(crate) fn decode(error: PackError) -> Error {
        Error::Decode(error.to_string())
    }

    pub(crate) fn unsendable(reason: impl ToString) -> Error {
        Error::Unsendable(reason.to_string())
    }

    /// The close code, if the session was closed. [`Close`] has a constant for each.
    pub fn code(&self) -> Option<u16> {
        match self {
            Error::Closed(close) => Some(close.code),
            _ => None,
        }
    }

    /// The reason given for a close or a refusal.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Error::Closed(Close { reason, .. }) | Error::Refused(reason) => Some(reason),
            _ => None,
        }
    }
}
