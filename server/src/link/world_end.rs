//! A world's end of its links.

use std::cell::RefCell;
use std::net::SocketAddr;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, TcpStream};
use zonecast_gateway::Subscription;
use zonecast_http::next_connection;
use zonecast_protocol::Raw;
use zonecast_protocol::changes::Feed;
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::link::{Caller, ToGateway, ToWorld, WorldInfo, WorldUpdate};

use super::queue::Queue;
use super::{Reader, Writer, handshake, peers};
use crate::host::{Attachment, Host};

/// Serves gateways, and in a cluster keeps in touch with the other worlds, until the future is dropped.
/// `answer_admin` answers the admin requests that they forward.
pub(crate) async fn accept(
    listener: TcpListener,
    host: Host,
    secret: Option<String>,
    answer_admin: impl AsyncFn(Raw, &Host) -> Result<Raw> + Copy + 'static,
) {
    if host.cluster.is_some() {
        actix::spawn(peers::keep_in_touch(host.clone(), secret.clone()));
    }
    loop {
        let (stream, from) = next_connection(&listener).await;
        let (host, secret) = (host.clone(), secret.clone());
        actix::spawn(async move {
            let ended = answer(stream, from, &host, secret.as_deref(), answer_admin).await;
            if let Some(error) = ended.err().filter(|_| !host.is_stopping()) {
                tracing::warn!(%from, "a link has ended: {error:#}");
            }
        });
    }
}

async fn answer(
    stream: TcpStream,
    from: SocketAddr,
    host: &Host,
    secret: Option<&str>,
    answer_admin: impl AsyncFn(Raw, &Host) -> Result<Raw>,
) -> Result<()> {
    let (mut reader, mut writer) = handshake::as_world(stream, secret).await?;
    // It is in the log already, and callers try several times a second.
    let Ok(stay) = host.world.current_run() else { return Ok(()) };
    let world_info = host.world_info(&stay);
    let attachment = match host.cluster {
        None => Attachment::new(host, stay),
        Some(_) => {
            writer.write(&ToGateway::Node(NodeId(stay.epoch)), true).await?;
            match reader.next().await? {
                Caller::Gateway(id) => Attachment::named(host, stay, id).await,
                Caller::Console => {
                    let answer = answer_admin(reader.next().await?, host).await?;
                    return writer.write(&answer, true).await;
                }
                Caller::World(node) => {
                    return peers::listen(reader, &stay)
                        .await
                        .with_context(|| format!("node {node}"));
                }
            }
        }
    };
    tracing::info!(gateway = %from, "a gateway has attached");
    serve((reader, writer.counted_by(&host.links.to_gateways)), world_info, &attachment, host).await
}

async fn serve(
    (mut reader, mut writer): (Reader, Writer),
    world_info: Box<WorldInfo>,
    attachment: &Attachment,
    host: &Host,
) -> Result<()> {
    let mut netcode = host.netcode.subscribe();
    if world_info.netcode != *netcode.borrow() {
        netcode.mark_changed();
    }
    writer.write(&ToGateway::WorldInfo(world_info), true).await?;
    let (queue, mut feeds, overflow) = Queue::new();
    attachment.subscribe(move |feed| _ = queue.push(feed));
    let (rooms_queue, mut relayed, rooms_overflow) = Queue::new();
    attachment.relay_rooms(move |messages| _ = rooms_queue.push(messages));
    // A world that runs alone tells its gateways everything.
    let subscription = host.cluster.as_ref().map(|_| RefCell::new(Subscription::default()));
    let write = async {
        loop {
            tokio::select! {
                Some(feed) = feeds.recv() => {
                    let (id, maps) = (attachment.id, &host.info.maps);
                    let flush = !matches!(feed, Feed::Zone(_));
                    let Some(subscription) = &subscription else {
                        writer.write(&ToGateway::WorldUpdate(WorldUpdate::of(&feed, id)), flush).await?;
                        continue;
                    };
                    let messages = subscription.borrow_mut().messages(&feed, id, maps);
                    for message in messages {
                        writer.write(&message, flush).await?;
                    }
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
            let message = reader.next().await?;
            if let (ToWorld::Watch(add, remove), Some(subscription)) = (&message, &subscription) {
                subscription.borrow_mut().watch(add.clone(), remove.clone());
            }
            attachment.hear(message);
        }
    };
    let link = async {
        tokio::select! {
            ended = write => ended,
            ended = read => ended,
            ended = overflow => ended,
            ended = rooms_overflow => ended,
        }
    };
    tokio::select! {
        // A world that has stopped has its last words written first.
        biased;
        ended = link => ended,
        () = attachment.revoked() => Ok(()),
    }
}
