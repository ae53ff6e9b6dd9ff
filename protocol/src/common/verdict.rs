//! What a command comes to. It is sent to the client, and saved until the client has it.

use crate::Raw;

/// A command's value, or the reason it was refused.
pub type Verdict = Result<Raw, String>;
