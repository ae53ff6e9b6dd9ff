//! A bare WebSocket, for saying what the client would not and hearing what it keeps to itself.

use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};
use zonecast::client::Close;
use zonecast_protocol::VERSION;
use zonecast_protocol::downstream::{Downstream, Welcome};
use zonecast_protocol::upstream::{Hello, Upstream};

use super::{Server, within};

pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    pub async fn open(server: &Server) -> Socket {
        Socket(within("a WebSocket", connect_async(server.socket_url())).await.unwrap().0)
    }

    /// Opens one and logs in, as a new guest if there is no token.
    pub async fn log_in(server: &Server, token: Option<&str>) -> (Socket, Welcome) {
        let mut socket = Socket::open(server).await;
        let hello = Hello { version: VERSION, token: token.map(Into::into), ..Hello::default() };
        socket.send(Upstream::Hello(hello).encode()).await;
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

    /// Reads until `pick` takes a message.
    pub async fn wait_for<T>(&mut self, what: &str, pick: impl Fn(Downstream) -> Option<T>) -> T {
        self.read(what, |message| match message {
            Message::Binary(bytes) => Downstream::decode(&bytes).unwrap().and_then(&pick),
            Message::Close(frame) => panic!("closed before {what}: {frame:?}"),
            _ => None,
        })
        .await
    }

    /// Reads until a hello is either welcomed or refused.
    pub async fn verdict(&mut self) -> Result<(), Close> {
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
    pub async fn closing(&mut self) -> Close {
        self.read("a close frame", |message| match message {
            Message::Close(frame) => {
                let frame = frame.expect("a close frame has a reason");
                Some(Close::new(frame.code.into(), frame.reason))
            }
            _ => None,
        })
        .await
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
