//! Finding, opening and reading a game's WebSocket.

use std::task::{Context, Poll, ready};

use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::http::Uri;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Bytes, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use zonecast_protocol::close::Close;

use crate::Error;

/// The default buffer is 128 KiB, and is zeroed before each read.
const READ_BUFFER_BYTES: usize = 4096;

pub(super) type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// A message, or `None` for some other sign of life.
pub(super) type ReadResult = Result<Option<Bytes>, ConnectionError>;

pub(super) enum ConnectionError {
    /// No WebSocket was opened.
    Unreachable(tungstenite::Error),
    /// The server gave this reason.
    Closed(Close),
    /// It gave none. The text is for the log.
    Lost(String),
}

pub(super) async fn connect(uri: &Uri) -> Result<Socket, tungstenite::Error> {
    let (config, no_delay) = (WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES), true);
    Ok(tokio_tungstenite::connect_async_with_config(uri, Some(config), no_delay).await?.0)
}

pub(super) fn poll_receive(socket: &mut Socket, cx: &mut Context<'_>) -> Poll<ReadResult> {
    Poll::Ready(match ready!(socket.poll_next_unpin(cx)) {
        Some(Ok(Message::Binary(bytes))) => Ok(Some(bytes)),
        Some(Ok(Message::Close(frame))) => {
            // The answering close frame is a courtesy, and not worth waiting for.
            let _ = socket.poll_flush_unpin(cx);
            Err(match frame {
                Some(frame) => ConnectionError::Closed(Close::new(frame.code.into(), frame.reason)),
                None => ConnectionError::Lost("the server closed it".into()),
            })
        }
        Some(Ok(_)) => Ok(None),
        Some(Err(error)) => Err(ConnectionError::Lost(error.to_string())),
        None => Err(ConnectionError::Lost("the stream ended".into())),
    })
}

/// Why a first attempt to connect shows that the address is wrong, if it does.
pub(super) fn wrong_address(error: &tungstenite::Error, uri: &Uri) -> Option<String> {
    match error {
        tungstenite::Error::Http(answer) if answer.status().as_u16() < 408 => Some(format!(
            "HTTP {} instead of a WebSocket at {}: a game's is at /ws, beside its page",
            answer.status(),
            uri.path()
        )),
        #[cfg(feature = "tls")]
        tungstenite::Error::Io(error) => {
            Some(format!("TLS failed: {}", error.get_ref()?.downcast_ref::<rustls::Error>()?))
        }
        _ => None,
    }
}

/// Says how to get what this build lacks.
pub(super) fn needs_feature(what: &str, feature: &str) -> String {
    format!("{what} needs the `{feature}` feature: add it to zonecast's `features` in Cargo.toml")
}

pub(crate) fn socket_address(url: &str) -> Result<Uri, Error> {
    parse(url).map_err(|why| Error::Url(format!("cannot use URL {url:?}: {why}")))
}

/// The address of the socket, from that or from the address of the game's page.
fn parse(url: &str) -> Result<Uri, String> {
    let uri: Uri = url.parse().map_err(|error| format!("{error}"))?;
    let host = uri.host().unwrap_or_default();
    let has_port = uri.authority().is_some_and(|authority| !authority.as_str().ends_with(host));
    match uri.scheme_str() {
        Some("ws" | "wss" | "http" | "https") if has_port && uri.port_u16().is_none() => {
            Err("its port is not a number up to 65535".into())
        }
        Some("wss") if !cfg!(feature = "tls") => Err(needs_feature("TLS", "tls")),
        Some("ws" | "wss") if !host.is_empty() => Ok(uri),
        Some(scheme @ ("http" | "https")) if !host.is_empty() => {
            // The JavaScript SDK takes http://host/ws for the socket itself, so this does too.
            let folder = uri.path().strip_suffix("/ws").unwrap_or(uri.path().trim_end_matches('/'));
            let authority = uri.authority().expect("it has a host");
            let scheme = scheme.replace("http", "ws");
            parse(&format!("{scheme}://{authority}{folder}/ws"))
        }
        _ => Err("expected one like http://127.0.0.1:7777/ or ws://127.0.0.1:7777/ws".into()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_address_of_a_page_leads_to_the_socket_beside_it() {
        for (given, socket) in [
            ("http://127.0.0.1:7777/", "ws://127.0.0.1:7777/ws"),
            ("http://[::1]:7777", "ws://[::1]:7777/ws"),
            ("http://host/games/meadow/", "ws://host/games/meadow/ws"),
            ("http://host/games/meadow", "ws://host/games/meadow/ws"),
            ("http://host/?name=Ada#top", "ws://host/ws"),
            ("http://host/meadow/ws", "ws://host/meadow/ws"),
            ("http://host/ws/", "ws://host/ws/ws"),
            ("ws://host/other?key=1", "ws://host/other?key=1"),
        ] {
            assert_eq!(super::parse(given).unwrap(), socket, "{given}");
        }
    }
}
