//! A world's end of its links: accepts them, and serves the gateways among them.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use tokio::net::TcpListener;
use zonecast_http::next_connection;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::ToGateway;

use super::framing::{Reader, Writer};
use super::handshake;
use super::queue::Queue;
use crate::host::{Attachment, Host, WorldRun};

/// A link whose other end has proved the secret.
pub(crate) struct IncomingLink {
    pub reader: Reader,
    pub writer: Writer,
    pub host: Host,
    pub run: Arc<WorldRun>,
    from: SocketAddr,
}

/// For a world that runs alone, to which only gateways link.
pub(crate) async fn accept_gateways(listener: TcpListener, host: Host, secret: Option<String>) {
    let serve = async |link: IncomingLink| {
        let attachment = link.run.attachments.add();
        link.serve_gateway(attachment).await
    };
    accept_links(listener, host, secret, serve).await
}

/// Runs `serve` for each link, on a task of its own, until the future is dropped.
pub(crate) async fn accept_links(
    listener: TcpListener,
    host: Host,
    secret: Option<String>,
    serve: impl AsyncFn(IncomingLink) -> Result<()> + Clone + 'static,
) {
    loop {
        let (stream, from) = next_connection(&listener).await;
        let (host, secret, serve) = (host.clone(), secret.clone(), serve.clone());
        actix::spawn(async move {
            let stopping = host.stopping.clone();
            let link = async {
                let (reader, writer) = handshake::accept(stream, secret.as_deref()).await?;
                // It is in the log already, and callers try several times a second.
                let Ok(run) = host.world.current_run() else { return Ok(()) };
                serve(IncomingLink { reader, writer, host, run, from }).await
            };
            if let Some(error) = link.await.err().filter(|_| !stopping.is_cancelled()) {
                tracing::warn!(%from, "a link has ended: {error:#}");
            }
        });
    }
}

impl IncomingLink {
    /// Passes messages both ways between the world and a gateway, until the link ends.
    pub async fn serve_gateway(self, attachment: Attachment) -> Result<()> {
        let IncomingLink { mut reader, writer, host, run, from } = self;
        tracing::info!(gateway = %from, "a gateway has attached");
        let mut writer = writer.counted_by(&host.links.to_gateways);
        let mut netcode = host.netcode.subscribe();
        writer.write(&ToGateway::WorldInfo(host.world_info(&run)), true).await?;

        let (feed_queue, mut feeds, feed_overflow) = Queue::new();
        let (rooms_queue, mut room_messages, rooms_overflow) = Queue::new();
        attachment.start(move |it| _ = feed_queue.push(it), move |it| _ = rooms_queue.push(it));
        let node = run.dispatcher.node;
        let state = RefCell::new(node.new_gateway_link(attachment.id));
        let write = async {
            loop {
                tokio::select! {
                    Some(feed) = feeds.recv() => {
                        let flush = !matches!(feed, Feed::Zone(_));
                        let messages = state.borrow_mut().messages_for(&feed, &host.info.maps);
                        for message in messages {
                            writer.write(&message, flush).await?;
                        }
                    }
                    Some(messages) = room_messages.recv() => {
                        writer.write(&ToGateway::Rooms(messages), true).await?;
                    }
                    changed = netcode.changed() => {
                        changed?;
                        let netcode = *netcode.borrow_and_update();
                        writer.write(&ToGateway::Netcode(netcode), true).await?;
                    }
                }
            }
        };
        let read = async {
            loop {
                let message = reader.next().await?;
                node.on_link_message(&mut state.borrow_mut(), message, run.dispatcher.emit());
            }
        };
        let link = async {
            tokio::select! {
                ended = write => ended,
                ended = read => ended,
                ended = feed_overflow => ended,
                ended = rooms_overflow => ended,
            }
        };
        tokio::select! {
            // A world that has stopped has its last messages written first.
            biased;
            ended = link => ended,
            () = attachment.revoked.cancelled() => Ok(()),
        }
    }
}
