//! A gateway in the world's own process. It gets the same messages as over a link, by reference.

use std::sync::Arc;

use zonecast_gateway::net::{FromWorld, GatewayHandle};

use crate::host::Host;

pub(crate) fn attach_in_process(host: &Host, gateway: &GatewayHandle) {
    let mut netcode = host.netcode.subscribe();
    let attachment = host.attachment();
    let (id, observer, tuned) = (attachment.id, gateway.clone(), gateway.clone());
    // The gateway hears of the world before the world's first news.
    gateway.tell(FromWorld::Attached(
        host.briefing().into(),
        Arc::new(move |message| {
            attachment.hear(message);
            false
        }),
    ));
    let relayed = gateway.clone();
    host.relay_rooms(id, move |messages| relayed.tell(FromWorld::Rooms(messages)));
    host.subscribe(id, move |feed| observer.tell(FromWorld::Feed(id, feed)));
    tokio::spawn(async move {
        while netcode.changed().await.is_ok() {
            tuned.tell(FromWorld::Netcode(*netcode.borrow_and_update()));
        }
    });
}
