//! A world's end of its links.

use anyhow::Result;
use tokio::net::{TcpListener, TcpStream};
use zonecast_gateway::net::next_connection;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::link::{News, ToGateway};

use super::handshake;
use super::queue::Queue;
use crate::host::Host;

/// Serves gateways until the future is dropped.
pub(crate) async fn accept(listener: TcpListener, host: Host, secret: Option<String>) {
    loop {
        let (stream, gateway) = next_connection(&listener).await;
        let (host, secret) = (host.clone(), secret.clone());
        tokio::spawn(async move {
            if let Err(error) = serve(stream, &host, secret.as_deref()).await {
                tracing::warn!(%gateway, "a gateway's link has ended: {error:#}");
            }
        });
    }
}

async fn serve(stream: TcpStream, host: &Host, secret: Option<&str>) -> Result<()> {
    let gateway = stream.peer_addr()?;
    let (mut reader, mut writer) = handshake::as_world(stream, secret).await?;
    let mut netcode = host.netcode.subscribe();
    writer.write(&ToGateway::Briefing(host.briefing()), true).await?;
    tracing::info!(%gateway, "a gateway has attached");

    let (queue, mut feeds, overflow) = Queue::new();
    let attachment = host.attachment();
    host.subscribe(attachment.id, move |feed| _ = queue.push(feed));
    let (rooms_queue, mut relayed, rooms_overflow) = Queue::new();
    host.relay_rooms(attachment.id, move |messages| _ = rooms_queue.push(messages));
    let write = async {
        loop {
            tokio::select! {
                Some(feed) = feeds.recv() => {
                    let flush = !matches!(feed, Feed::Zone(_));
                    writer.write(&ToGateway::News(News::of(&feed, attachment.id)), flush).await?;
                }
                Some(messages) = relayed.recv() => {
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
            attachment.hear(reader.next().await?);
        }
    };
    tokio::select! {
        ended = write => ended,
        ended = read => ended,
        ended = overflow => ended,
        ended = rooms_overflow => ended,
    }
}
