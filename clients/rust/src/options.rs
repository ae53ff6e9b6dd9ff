//! Whom to log in as.

use std::fmt;

/// Whom to log in as. The default is a new guest with the server's default name.
///
/// ```
/// # use zonecast_client::*;
/// let session = Session::new(Options::default());
/// assert_eq!(session.token(), None);
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// What to call a new guest.
    pub name: Option<String>,
    /// The token of an existing character.
    pub token: Option<String>,
}

impl Options {
    /// A new character. Keep [`Session::token`](crate::Session::token) to play it again.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// let options = Options::guest("Ada");
    /// assert_eq!(options.name.as_deref(), Some("Ada"));
    /// ```
    pub fn guest(name: impl Into<String>) -> Options {
        Options { name: Some(name.into()), token: None }
    }

    /// An existing character, taken from any other connection that has it.
    ///
    /// ```no_run
    /// # use zonecast_client::*;
    /// # async fn play() -> Result<(), Box<dyn std::error::Error>> {
    /// let token = std::fs::read_to_string("ada.token")?;
    /// let client = Client::connect("http://127.0.0.1:7777/", Options::token(token)).await?;
    /// # Ok(()) }
    /// ```
    pub fn token(token: impl Into<String>) -> Options {
        Options { name: None, token: Some(token.into()) }
    }
}

/// The token is a password, so it stays out of logs.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("name", &self.name).finish_non_exhaustive()
    }
}
