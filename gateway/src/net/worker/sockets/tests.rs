//! Real sockets, written to with the ring and without it.

use std::future::poll_fn;
use std::task::Poll;

use futures_util::StreamExt;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::Role;
use zonecast_maths::Random;
use zonecast_protocol::close::Close;

use super::*;
use crate::Limits;
use crate::net::websocket::{ClientStream, WebSocketClient};

type Peer = WebSocketStream<TcpStream>;

const NOW: Duration = Duration::ZERO;
const IDS: [ConnectionId; 3] = [ConnectionId(0), ConnectionId(1), ConnectionId(2)];

fn both_ways() -> [Sockets; 2] {
    [Sockets::new(), Sockets::default()]
}

/// Opens a connection for each of [`IDS`]. Their send buffers are small, and so soon full.
async fn connect(sockets: &mut Sockets) -> Vec<Peer> {
    let (listener, mut peers) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Vec::new());
    for id in IDS {
        let peer = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        SockRef::from(&stream).set_send_buffer_size(64 * 1024).unwrap();
        let stream = ClientStream::new(stream, None);
        let socket = WebSocketClient::new(stream, Vec::new(), &Limits::default(), NOW);
        sockets.by_id.insert(id, Box::new(socket));
        peers.push(Peer::from_raw_socket(peer, Role::Client, None).await);
    }
    peers
}

/// The peer's next message. Meanwhile it does what the connection's task would.
async fn receive(sockets: &mut Sockets, id: ConnectionId, peer: &mut Peer) -> Vec<u8> {
    poll_fn(|cx| {
        sockets.by_id.get_mut(&id).unwrap().wake(cx.waker());
        loop {
            let message = std::task::ready!(peer.poll_next_unpin(cx)).unwrap().unwrap();
            if message.is_binary() {
                return Poll::Ready(message.into_data().into());
            }
        }
    })
    .await
}

#[tokio::test]
async fn messages_arrive_whole_and_in_order_however_their_writes_are_cut() {
    for mut sockets in both_ways() {
        let (mut peers, mut random) = (connect(&mut sockets).await, Random::new(&[1]));
        for _ in 0..5 {
            let mut sent = Vec::new();
            for number in 0..40 {
                let length = random.range(1..=100) * if random.chance(20) { 3_000 } else { 1 };
                let message: Vec<_> = (number..number + length).map(|it| it as u8).collect();
                let index = random.range(0..=2) as usize;
                sockets.queue(IDS[index], &message, NOW);
                sent.push((index, message));
                if random.chance(15) {
                    sockets.write_queued();
                }
            }
            sockets.write_queued();
            for (index, message) in sent {
                assert!(receive(&mut sockets, IDS[index], &mut peers[index]).await == message);
            }
            assert!(sockets.by_id.values().all(|it| it.has_room() && it.ending().is_none()));
        }
        assert!(!sockets.behind.is_empty(), "no write was cut short");
    }
}

#[tokio::test]
async fn a_client_that_stops_reading_or_goes_is_ended_and_holds_up_no_other() {
    for mut sockets in both_ways() {
        let ([reading, stopped, gone], mut peers) = (IDS, connect(&mut sockets).await);
        peers.truncate(2);
        let mut waiting = 0;
        while sockets.by_id[&stopped].ending().is_none() {
            IDS.into_iter().for_each(|id| _ = sockets.queue(id, &[7; 8_000], NOW));
            sockets.write_queued();
            waiting += usize::from(sockets.behind.contains(&stopped));
            assert_eq!(receive(&mut sockets, reading, &mut peers[0]).await, [7; 8_000]);
        }
        let code = |id| sockets.by_id[&id].ending().map(|it| it.as_ref().map(|close| close.code));
        assert_eq!(
            [reading, stopped, gone].map(code),
            [None, Some(Some(Close::SILENT)), Some(None)]
        );
        assert_eq!(waiting, Limits::default().send_queue + 1);
    }
}

#[tokio::test]
async fn a_burst_that_the_kernel_takes_does_not_count_as_waiting() {
    for mut sockets in both_ways() {
        let mut peers = connect(&mut sockets).await;
        for number in 0..=255 {
            IDS.into_iter().for_each(|id| _ = sockets.queue(id, &[number], NOW));
        }
        sockets.write_queued();
        assert!(
            sockets.behind.is_empty() && sockets.by_id.values().all(|it| it.ending().is_none())
        );
        for number in 0..=255 {
            assert_eq!(receive(&mut sockets, IDS[2], &mut peers[2]).await, [number]);
        }
    }
}
