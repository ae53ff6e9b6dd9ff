//! The options for connecting: whom to log in as, and over which transport.

use std::fmt;

use crate::Transport;

/// Whom to log in as. The default is a new guest with the server's default name.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// What to call a new guest.
    pub name: Option<String>,
    /// The token of a guest, or of an [`Account`](crate::Account).
    pub token: Option<String>,
    /// Which of an account's characters to play.
    pub character: Option<String>,
    /// The game's own number for this version of its client.
    pub client: u32,
    pub(crate) transport: Transport,
    pub(crate) requires_transport: bool,
    pub(crate) nearest_only: bool,
}

impl Options {
    /// A new character. Keep [`Session::token`](crate::Session::token) to play it again.
    pub fn guest(name: impl Into<String>) -> Options {
        Options { name: Some(name.into()), ..Options::default() }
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
        Options { token: Some(token.into()), ..Options::default() }
    }

    /// Plays the account's character of this name, which is made if there is none.
    #[must_use]
    pub fn character(self, name: impl Into<String>) -> Options {
        Options { character: Some(name.into()), ..self }
    }

    /// Gives the number that `Game::oldest_client` is compared with.
    #[must_use]
    pub fn client(self, version: u32) -> Options {
        Options { client: version, ..self }
    }

    /// Makes a [`Client`](crate::Client) use this transport if it can, and otherwise WebSocket.
    #[must_use]
    pub fn prefer(self, transport: Transport) -> Options {
        Options { transport, requires_transport: false, ..self }
    }

    /// Makes it use no other. It keeps trying one that it cannot reach, and closes with
    /// [`Close::NOT_ALLOWED`](crate::Close::NOT_ALLOWED) if the server does not offer it.
    #[must_use]
    pub fn require(self, transport: Transport) -> Options {
        Options { transport, requires_transport: true, ..self }
    }

    /// In a crowd, is shown only the nearest, and not everyone. That saves bytes, and the CPU to draw them.
    ///
    /// ```
    /// # use zonecast_client::Options;
    /// let options = Options::guest("Ada").nearest_only(true);
    /// ```
    #[must_use]
    pub fn nearest_only(self, nearest_only: bool) -> Options {
        Options { nearest_only, ..self }
    }
}

/// The token is a password, so it stays out of logs.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("name", &self.name).finish_non_exhaustive()
    }
}
