//! A gateway in the world's own process. It gets the same messages as over a link, by reference.

use std::sync::Arc;

use anyhow::Result;
use zonecast_gateway::net::{FromWorld, GatewayHandle};

use crate::host::{Attachment, Host};

pub(crate) fn attach_in_process(host: &Host, gateway: &GatewayHandle) -> Result<()> {
    let mut netcode = host.netcode.subscribe();
    let stay = host.world.current_run()?;
    let (world_info, attachment) = (host.world_info(&stay), Arc::new(Attachment::new(host, stay)));
    let [observer, relayed, tuned] = [(); 3].map(|()| gateway.clone());
    let (id, uplink) = (attachment.id, attachment.clone());
    // The gateway hears of the world before the world's first news.
    gateway.send(FromWorld::Attached(
        world_info.into(),
        Arc::new(move |message| {
            uplink.hear(message);
            false
        }),
    ));
    attachment.relay_rooms(move |messages| relayed.send(FromWorld::Rooms(messages)));
    attachment.subscribe(move |feed| observer.send(FromWorld::Feed(id, feed)));
    tokio::spawn(async move {
        while netcode.changed().await.is_ok() {
            tuned.send(FromWorld::Netcode(*netcode.borrow_and_update()));
        }
    });
    Ok(())
}
