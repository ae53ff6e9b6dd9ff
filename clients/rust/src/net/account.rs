//! Registering, logging in and managing an account. Each request opens a WebSocket of its own.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::http::Uri;
use zonecast_protocol::VERSION;
use zonecast_protocol::account::{AccountAction, AccountRequest, Profile, Secret};
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::upstream::Upstream;

use super::websocket::{self, socket_address};
use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(30);

/// A player's account at one world, and the token that is held for it.
///
/// A request is never sent twice. It fails with [`Error::Closed`] if it is refused or cannot be sent,
/// and with [`Error::Lost`] if it may or may not have been carried out.
///
/// ```no_run
/// # use zonecast_client::*;
/// # async fn play() -> Result<(), Error> {
/// let url = "https://play.example.com/";
/// let mut account = Account::new(url, None)?;
/// account.log_in("ada", "correct horse").await?;
/// let options = Options::token(account.token().unwrap()).character("Ada");
/// let client = Client::connect(url, options).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Account {
    uri: Uri,
    token: Option<Secret>,
    /// The guest that a login has taken the place of.
    guest: Option<Secret>,
}

fn request(action: AccountAction, name: Option<&str>, password: Option<&str>) -> AccountRequest {
    let (name, password) = (name.map(Into::into), password.map(Into::into));
    AccountRequest { version: VERSION, action, name, password, ..AccountRequest::default() }
}

impl Account {
    /// `url` is as for [`Client::connect`](crate::Client::connect). `token` may be a guest's.
    pub fn new(url: &str, token: Option<&str>) -> Result<Account, Error> {
        Ok(Account { uri: socket_address(url)?, token: token.map(Into::into), guest: None })
    }

    /// What to play with, and to keep for next time.
    pub fn token(&self) -> Option<&str> {
        self.token.as_ref().map(|token| &*token.0)
    }

    /// The token of the guest that a login has taken the place of. It is all that leads to that guest,
    /// so keep it beside the other. Logging out goes back to it.
    ///
    /// ```no_run
    /// # async fn run(account: &mut zonecast_client::Account) -> Result<(), Box<dyn std::error::Error>> {
    /// account.log_in("ada", "correct horse").await?;
    /// if let Some(token) = account.guest_token() {
    ///     std::fs::write("guest.token", token)?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn guest_token(&self) -> Option<&str> {
        self.guest.as_ref().map(|token| &*token.0)
    }

    /// The token in groups of four, for a guest to write down and to enter on another device.
    pub fn recovery_code(&self) -> Option<String> {
        let groups = self.token()?.as_bytes().chunks(4).map(String::from_utf8_lossy);
        Some(groups.collect::<Vec<_>>().join("-"))
    }

    /// Goes on as the guest that has this [recovery code](Self::recovery_code).
    pub async fn log_in_with_code(&mut self, code: &str) -> Result<Profile, Error> {
        let token = code.replace(|it: char| it == '-' || it.is_whitespace(), "").to_lowercase();
        let profile = self.describe_token(token.as_str().into()).await?;
        self.replace_token(token.into()).await;
        Ok(profile)
    }

    /// Makes an account. If the token is a guest's, the account has that character.
    pub async fn register(&mut self, name: &str, password: &str) -> Result<Profile, Error> {
        self.send_with_token(request(AccountAction::Register, Some(name), Some(password))).await
    }

    /// Gets a token, in place of the one that is held. A guest's is [kept](Self::guest_token).
    pub async fn log_in(&mut self, name: &str, password: &str) -> Result<Profile, Error> {
        self.send_with_token(request(AccountAction::LogIn, Some(name), Some(password))).await
    }

    /// Gets a token for a JWT from the game's backend. On its first login, a guest keeps its character.
    ///
    /// ```no_run
    /// # async fn run(account: &mut zonecast_client::Account) -> Result<(), zonecast_client::Error> {
    /// account.log_in_with_jwt(&std::env::var("JWT").unwrap()).await?;
    /// # Ok(()) }
    /// ```
    pub async fn log_in_with_jwt(&mut self, jwt: &str) -> Result<Profile, Error> {
        let login = request(AccountAction::LogIn, None, None);
        self.send_with_token(AccountRequest { jwt: Some(jwt.into()), ..login }).await
    }

    /// Its name and characters.
    pub async fn describe(&mut self) -> Result<Profile, Error> {
        self.send_with_token(request(AccountAction::Describe, None, None)).await
    }

    /// Also ends the account's other tokens.
    pub async fn change_password(&mut self, old: &str, new: &str) -> Result<Profile, Error> {
        let change = request(AccountAction::ChangePassword, None, Some(old));
        self.send_with_token(AccountRequest { new_password: Some(new.into()), ..change }).await
    }

    /// Ends the token, and goes back to the [guest](Self::guest_token) if there was one.
    pub async fn log_out(&mut self) -> Result<(), Error> {
        self.send_with_token(request(AccountAction::LogOut, None, None)).await?;
        self.token = self.guest.take();
        Ok(())
    }

    /// Deletes one character for good. It takes the account's password, if that has one.
    pub async fn delete_character(
        &mut self,
        name: &str,
        password: Option<&str>,
    ) -> Result<Profile, Error> {
        self.send_with_token(request(AccountAction::DeleteCharacter, Some(name), password)).await
    }

    /// Deletes the account or the guest, with all its characters. It takes the password likewise.
    pub async fn delete(&mut self, password: Option<&str>) -> Result<(), Error> {
        self.send_with_token(request(AccountAction::Delete, None, password)).await?;
        self.token = self.guest.take();
        Ok(())
    }

    async fn send_with_token(&mut self, request: AccountRequest) -> Result<Profile, Error> {
        let request = AccountRequest { token: self.token.clone(), ..request };
        let (profile, token) = send(&self.uri, request).await?;
        if let Some(token) = token {
            self.replace_token(token).await;
        }
        Ok(profile)
    }

    /// Keeps the old one, unless the server says that an account has it.
    async fn replace_token(&mut self, new: Secret) {
        let Some(old) = self.token.replace(new.clone()).filter(|old| *old != new) else { return };
        match self.describe_token(old.clone()).await.map(|profile| profile.name) {
            Ok(Some(_)) => {}
            Ok(None) => self.guest = Some(old),
            Err(error) if error.code() == Some(Close::UNKNOWN_TOKEN) => {}
            Err(_) => _ = self.guest.get_or_insert(old),
        }
    }

    async fn describe_token(&self, token: Secret) -> Result<Profile, Error> {
        let request =
            AccountRequest { token: Some(token), ..request(AccountAction::Describe, None, None) };
        Ok(send(&self.uri, request).await?.0)
    }
}

async fn send(uri: &Uri, request: AccountRequest) -> Result<(Profile, Option<Secret>), Error> {
    tokio::time::timeout(TIMEOUT, exchange(uri, request)).await.unwrap_or(Err(Error::Lost))
}

async fn exchange(uri: &Uri, request: AccountRequest) -> Result<(Profile, Option<Secret>), Error> {
    let unreachable =
        |error| Error::Closed(Close::new(Close::BUSY, format!("no connection: {error}")));
    let mut socket = websocket::connect(uri).await.map_err(unreachable)?;
    // If this fails, the close frame that says why may still be there to read.
    _ = socket.send(Message::binary(Upstream::Account(Box::new(request)).encode())).await;
    while let Some(Ok(message)) = socket.next().await {
        match message {
            Message::Binary(bytes) => {
                let message = Downstream::decode(&bytes).map_err(Error::decode)?;
                if let Some(Downstream::Account(profile, token)) = message {
                    return Ok((profile, token));
                }
            }
            Message::Close(Some(frame)) => match frame.code.into() {
                Close::STOPPING | Close::DRAINING => break,
                code => return Err(Error::Closed(Close::new(code, frame.reason))),
            },
            _ => {}
        }
    }
    Err(Error::Lost)
}
