//! A bare WebSocket, for sending what the client would not, and reading the messages that it hides.

use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};
use zonecast::client::Close;
use zonecast_protocol::VERSION;
use zonecast_protocol::downstream::{Downstream, Welcome};
use zonecast_protocol::transport::TransportOffer;
use zonecast_protocol::upstream::{Hello, Upstream};

use super::{Server, within};

pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    pub async fn open(server: &Server) -> Socket {
        Socket(within("a WebSocket", connect_async(server.socket_url())).await.unwrap().0)
    }

    /// Opens one at `path` with more headers. The error is the status that refused it.
    pub async fn open_at(
        server: &Server,
        path: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<Socket, u16> {
        let mut request = format!("ws://{}{path}", server.address).into_client_request().unwrap();
        for &(name, value) in headers {
            request.headers_mut().append(name, value.parse().unwrap());
        }
        match within("a WebSocket", connect_async(request)).await {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(Error::Http(response)) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    /// Says hello, as a new guest if there is no token.
    pub async fn send_hello(&mut self, token: Option<&str>) {
        let hello = Hello { version: VERSION, token: token.map(Into::into), ..Hello::default() };
        self.send(Upstream::Hello(hello).encode()).await;
    }

    /// Opens one and logs in, as a new guest if there is no token.
    pub async fn log_in(server: &Server, token: Option<&str>) -> (Socket, Welcome) {
        let mut socket = Socket::open(server).await;
        socket.send_hello(token).await;
        let welcome = socket.wait_for("a welcome", |message| match message {
            Downstream::Welcome(welcome) => Some(*welcome),
            _ => None,
        });
        let welcome = welcome.await;
        (socket, welcome)
    }

    pub async fn send(&mut self, message: impl Into<Message>) {
        self.send_all([message.into()]).await;
    }

    pub async fn send_all(&mut self, messages: impl IntoIterator<Item = Message>) {
        let mut messages = futures_util::stream::iter(messages).map(Ok);
        within("the server to read", self.0.send_all(&mut messages)).await.unwrap();
    }

    /// Sends `messages`, and throws away all that has arrived. Returns false once it has been closed.
    pub async fn send_ignoring_replies(&mut self, messages: Vec<Vec<u8>>) -> bool {
        while let Some(message) = self.0.next().now_or_never() {
            if !matches!(message, Some(Ok(message)) if !message.is_close()) {
                return false;
            }
        }
        let mut messages = futures_util::stream::iter(messages).map(|it| Ok(it.into()));
        self.0.send_all(&mut messages).await.is_ok()
    }

    /// Reads until `pick` takes a message.
    pub async fn wait_for<T>(&mut self, what: &str, pick: impl Fn(Downstream) -> Option<T>) -> T {
        self.read(what, |message| match message {
            Message::Binary(bytes) => Downstream::decode(&bytes).unwrap().and_then(&pick),
            Message::Close(frame) => panic!("closed before {what}: {frame:?}"),
            _ => None,
        })
        .await
    }

    /// Asks what other transports there are.
    pub async fn request_offer(&mut self) -> TransportOffer {
        self.send(TransportOffer::request()).await;
        self.read("an offer", |message| TransportOffer::decode(&message.into_data())).await
    }

    /// Reads until a hello is either welcomed or refused.
    pub async fn login_result(&mut self) -> Result<(), Close> {
        self.read("the answer to a hello", |message| match message {
            Message::Binary(bytes) => {
                matches!(Downstream::decode(&bytes), Ok(Some(Downstream::Welcome(_))))
                    .then_some(Ok(()))
            }
            Message::Close(Some(frame)) => Some(Err(Close::new(frame.code.into(), frame.reason))),
            _ => None,
        })
        .await
    }

    /// Reads until the server closes the connection, and returns why it did.
    pub async fn wait_for_close(&mut self) -> Close {
        self.read("a close frame", |message| match message {
            Message::Close(frame) => {
                let frame = frame.expect("a close frame has a reason");
                Some(Close::new(frame.code.into(), frame.reason))
            }
            _ => None,
        })
        .await
    }

    /// The close code among what has already arrived, for one that stopped reading and has been dropped.
    /// It answers no ping, since a write would now reset the connection.
    pub async fn buffered_close_code(mut self) -> Option<u16> {
        let mut bytes = Vec::new();
        within("the end", self.0.get_mut().read_to_end(&mut bytes)).await.unwrap();
        let is_close =
            |at: &usize| bytes[*at] == 0x88 && usize::from(bytes[at + 1]) == bytes.len() - at - 2;
        let at = (0..bytes.len().saturating_sub(3)).rev().find(is_close)?;
        Some(u16::from_be_bytes([bytes[at + 2], bytes[at + 3]]))
    }

    async fn read<T>(&mut self, what: &str, pick: impl Fn(Message) -> Option<T>) -> T {
        within(what, async {
            loop {
                let message = self.0.next().await.expect("the connection is open").unwrap();
                if let Some(picked) = pick(message) {
                    return picked;
                }
            }
        })
        .await
    }
}
