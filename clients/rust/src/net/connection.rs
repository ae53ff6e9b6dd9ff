//! One connection, on whichever transport. Each begins as a WebSocket, which is the fallback if UDP
//! cannot be reached.

use std::task::{Context, Poll};

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::http::Uri;
use zonecast_protocol::close::Close;
use zonecast_protocol::transport::Transport;

use super::udp::Udp;
use super::websocket::{self, ConnectionError, ReadResult, Socket};

pub(super) enum ServerConnection {
    Socket(Box<Socket>),
    Udp(Box<Udp>),
}

impl ServerConnection {
    pub async fn dial(
        uri: Uri,
        transport: Transport,
        is_required: bool,
    ) -> Result<ServerConnection, ConnectionError> {
        let mut socket =
            Box::new(websocket::connect(&uri).await.map_err(ConnectionError::Unreachable)?);
        if transport != Transport::WebSocket
            && let Some(udp) = Udp::connect(&mut socket, transport, is_required).await?
        {
            return Ok(ServerConnection::Udp(udp.into()));
        }
        Ok(ServerConnection::Socket(socket))
    }

    pub fn transport(&self) -> Transport {
        match self {
            ServerConnection::Socket(_) => Transport::WebSocket,
            ServerConnection::Udp(udp) => udp.connection.transport(),
        }
    }

    pub fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<ReadResult> {
        match self {
            ServerConnection::Socket(socket) => websocket::poll_receive(socket, cx),
            ServerConnection::Udp(udp) => udp.poll_receive(cx),
        }
    }

    /// Sends as many of the messages as it takes, in one write. A failure is left for reading to
    /// find: the server's close may still be unread, and that says whether to come back.
    pub fn write(&mut self, mut next: impl FnMut() -> Option<Vec<u8>>, cx: &mut Context<'_>) {
        match self {
            ServerConnection::Socket(socket) => {
                while let Poll::Ready(Ok(())) = socket.poll_ready_unpin(cx)
                    && let Some(message) = next()
                    && socket.start_send_unpin(Message::binary(message)).is_ok()
                {}
                let _ = socket.poll_flush_unpin(cx);
            }
            ServerConnection::Udp(udp) if udp.connection.has_room() => {
                std::iter::from_fn(next).for_each(|message| udp.connection.queue(message.into()));
                udp.connection.flush();
            }
            ServerConnection::Udp(_) => {}
        }
    }

    /// Sends `unsent`, and waits for the server to agree to the close.
    pub async fn close(self, unsent: Vec<Vec<u8>>) {
        match self {
            ServerConnection::Socket(mut socket) => {
                let messages = unsent.into_iter().map(Message::binary);
                for message in messages.chain([Message::Close(None)]) {
                    if socket.send(message).await.is_err() {
                        return;
                    }
                }
                while let Some(Ok(_)) = socket.next().await {}
            }
            ServerConnection::Udp(mut udp) => {
                unsent.into_iter().for_each(|message| udp.connection.queue(message.into()));
                udp.connection.close(Close::new(Close::DONE, "")).await;
            }
        }
    }
}
