//! The two sides of a call into a script: what it may ask for, and how it ends.

use std::any::Any;

use zonecast_protocol::Raw;

/// All that a script can reach while it runs.
pub trait Host: Any {
    /// Runs one of the engine's functions. `arguments` is a list. A script can catch [`Failure::Refused`], and any
    /// other failure ends its call.
    fn call(&mut self, function: &str, arguments: &[u8]) -> Result<Raw, Failure>;
}

/// For code that is given no context, such as a migration.
#[derive(Clone, Copy, Debug)]
pub struct NoHost;

impl Host for NoHost {
    fn call(&mut self, function: &str, _: &[u8]) -> Result<Raw, Failure> {
        Err(Failure::unavailable(function))
    }
}

/// Why a call has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The game said no, for this reason.
    #[error("{0}")]
    Refused(String),
    /// It went past one of the host's limits.
    #[error("{0}")]
    Exceeded(String),
    /// It has a mistake. The text starts with the file and the line, where those are known.
    #[error("{0}")]
    Thrown(String),
}

impl Failure {
    /// For a function that this host does not have.
    pub fn unavailable(function: &str) -> Failure {
        Failure::Thrown(format!("`{function}` can be used only in an entity's handler"))
    }
}

/// How a call ended.
#[derive(Debug)]
pub struct Finished<H> {
    /// What the function returned.
    pub result: Result<Raw, Failure>,
    /// The host, as the call left it.
    pub host: H,
    /// About how many loops and calls it made, or 0 if those were few. It is the same every time.
    pub steps: u32,
    /// Whether it ran until a limit stopped it, which takes far longer than any other failure.
    pub is_runaway: bool,
}
