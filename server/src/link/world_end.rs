//! A world's end of its links: accepts them, and serves the gateways among them.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use tokio::net::TcpListener;
use zonecast_http::next_connection;
use zonecast_protocol::GatewayId;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::ToGateway;

use super::framing::{Reader, Writer};
use super::handshake;
use super::queue::Queue;
use crate::host::{Dispatcher, Host, WorldRun};
use crate::node::{ForGateway, LinkId};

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
    accept_links(listener, host, secret, async |link: IncomingLink| link.serve_gateway(None).await)
        .await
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

/// Dropping it logs that gateway's players out.
struct Attachment<'a>(&'a Dispatcher, LinkId);

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        self.0.dispatch(|node| node.detach(self.1));
    }
}

impl IncomingLink {
    /// Passes messages both ways between the world and a gateway, until the link ends. A gateway of a
    /// cluster has its own `id`.
    pub async fn serve_gateway(self, id: Option<GatewayId>) -> Result<()> {
        let IncomingLink { mut reader, writer, host, run, from } = self;
        tracing::info!(gateway = %from, "a gateway has attached");
        let mut writer = writer.counted_by(&host.links.to_gateways);
        let mut netcode = host.live_settings.subscribe();
        writer.write(&ToGateway::WorldInfo(host.world_info(&run)), true).await?;

        // Rooms have a queue of their own, so that a match never waits behind the world's changes.
        let (feed_queue, mut feeds, feed_overflow) = Queue::new();
        let (rooms_queue, mut room_messages, rooms_overflow) = Queue::new();
        // It is cancelled when the run ends, or when another link replaces this one and so drops the sender.
        let revoked = run.ended.child_token();
        let revokes = revoked.clone().drop_guard();
        let send = move |item| {
            let _revokes = &revokes;
            let queue =
                if matches!(item, ForGateway::Rooms(_)) { &rooms_queue } else { &feed_queue };
            queue.push(item);
        };
        let link = run.dispatcher.attach(id, |_| send);
        let _attachment = Attachment(&run.dispatcher, link.id);
        let link = RefCell::new(link);
        let write = async {
            loop {
                let item = tokio::select! {
                    Some(item) = feeds.recv() => item,
                    Some(item) = room_messages.recv() => item,
                    changed = netcode.changed() => {
                        changed?;
                        let netcode = *netcode.borrow_and_update();
                        writer.write(&ToGateway::Netcode(netcode), true).await?;
                        continue;
                    }
                };
                let flush = !matches!(item, ForGateway::Feed(Feed::Zone(_)));
                let messages = link.borrow_mut().messages_for(&item, &host.info.maps);
                for message in messages {
                    writer.write(&message, flush).await?;
                }
            }
        };
        let read = async {
            loop {
                let message = reader.next().await?;
                run.dispatcher
                    .dispatch(|node| node.on_link_message(&mut link.borrow_mut(), message));
            }
        };
        let exchange = async {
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
            ended = exchange => ended,
            () = revoked.cancelled() => Ok(()),
        }
    }
}
