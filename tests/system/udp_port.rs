//! The UDP port: where it is said to be, and what strangers get from it.

use std::time::Duration;

use tokio::net::UdpSocket;
use tokio::time::timeout;
use wtransport::endpoint::ConnectOptions;
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Endpoint, quinn};
use zonecast::Random;
use zonecast::client::{Options, Transport};
use zonecast_protocol::transport::TransportOffer;
use zonecast_transport::tunnel::Connector;

use crate::harness::{Player, Server, Site, Socket, eventually, within};

async fn offer(server: &Server, headers: &[(&'static str, &str)]) -> TransportOffer {
    let mut socket = Socket::open_at(server, "/ws", headers).await.unwrap();
    socket.request_offer().await
}

#[tokio::test]
async fn those_behind_a_proxy_are_offered_only_an_address_that_the_operator_has_named() {
    let (site, proxied) = (Site::new(), [("x-forwarded-for", "192.0.2.1")]);
    let server = site.serve_with_admin("");
    let TransportOffer { webtransport, kcp } = offer(&server, &[]).await;
    assert_eq!(
        [webtransport, kcp].map(|it| it.map(|it| (it.host, it.port))),
        [Some((None, None)), Some((None, None))]
    );
    assert_eq!(offer(&server, &proxied).await, TransportOffer::default());
    drop(server);

    let server =
        site.serve_with_admin("udp.public=one.example.com:443 udp.transports=webtransport");
    let TransportOffer { webtransport: Some(entrance), kcp: None } = offer(&server, &proxied).await
    else {
        panic!("it offers something else");
    };
    assert_eq!((entrance.host.as_deref(), entrance.port), (Some("one.example.com"), Some(443)));
    drop(server);

    assert_eq!(
        offer(&site.serve_with_admin("udp.transports=none"), &[]).await,
        TransportOffer::default()
    );
}

#[tokio::test]
async fn a_port_of_its_own_is_found_from_the_same_url() {
    let site = Site::new();
    let server = site.serve_with_admin("udp.listen=127.0.0.1:0");
    assert!(offer(&server, &[]).await.kcp.unwrap().port.is_some());
    for &transport in Transport::ALL {
        Player::log_in(&server, Options::default().require(transport)).await.unwrap();
    }
}

#[tokio::test]
async fn a_stranger_gets_no_connection_and_no_reply_larger_than_its_request() {
    let site = Site::new();
    let mut server = site.serve_with_admin("");
    let mut ada =
        Player::log_in(&server, Options::guest("Ada").require(Transport::Kcp)).await.unwrap();
    let key = offer(&server, &[]).await.kcp.unwrap().key;
    let stranger = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    stranger.connect(&server.address).await.unwrap();
    let (mut random, mut buffer, mut replies) = (Random::new(&[1]), [0; 2048], 0);
    // Noise, a tunnel's kinds, QUIC's short and long headers, and an unknown version of it.
    let starts: [&[u8]; 7] = [
        &[],
        &[1],
        &[4],
        &[0x40],
        &[0xc0, 0, 0, 0, 1, 8],
        &[0xe0, 0, 0, 0, 1],
        &[0xc0, 9, 9, 9, 9, 0, 0],
    ];
    let request = Connector::new(key).unwrap().request();
    for length in (0..70).chain([600, 1199, 1200, 1400]) {
        for start in starts {
            let noise = std::iter::repeat_with(|| random.next_u32() as u8);
            let packet: Vec<_> = start.iter().copied().chain(noise).take(length).collect();
            stranger.send(&packet).await.unwrap();
        }
        // The answer to this shows that the server has been through those.
        within("the answer to a connection request", async {
            loop {
                stranger.send(&request).await.unwrap();
                while let Ok(reply) =
                    timeout(Duration::from_secs(1), stranger.recv(&mut buffer)).await
                {
                    let reply = &buffer[..reply.unwrap()];
                    if reply.get(1..9) == request.get(17..25) {
                        return assert!(reply.len() < request.len());
                    }
                    assert!(reply.len() <= length, "{} bytes for {length}", reply.len());
                    replies += 1;
                }
            }
        })
        .await;
    }
    assert!(replies > 0);
    ada.walk_a_little().await;
    assert!(!ada.has_reconnected());
    eventually("only Ada's connection", || {
        (server.metric("sockets{transport=\"kcp\"}") == 1.0).then_some(())
    });
    assert_eq!(server.metric("sockets{transport=\"webtransport\"}"), 0.0);
}

#[tokio::test]
async fn a_page_on_this_machine_is_told_the_port_since_a_development_server_may_be_between() {
    let site = Site::new();
    let server = site.serve_with_admin("");
    let netem = site.netem(&server, "");
    for server in [&server, &netem] {
        let port =
            async |origin| offer(server, &[("origin", origin)]).await.webtransport.unwrap().port;
        let own = server.address.rsplit_once(':').unwrap().1.parse().ok();
        assert_eq!(port("http://localhost:5173").await, own);
        assert_eq!(port("https://play.example.com").await, None);
    }
}

/// A QUIC client's settings that trust the server.
async fn quic_config(server: &Server) -> ClientConfig {
    let hash = Sha256Digest::new(offer(server, &[]).await.webtransport.unwrap().key);
    let config = ClientConfig::builder().with_bind_address(([127, 0, 0, 1], 0).into());
    config.with_server_certificate_hashes([hash]).build()
}

#[tokio::test]
async fn a_quic_connection_that_opens_no_session_is_closed() {
    let site = Site::new();
    let mut server = site.serve_with_admin("limits.handshake_s=2");
    let config = quic_config(&server).await.quic_config().clone();
    let client = quinn::Endpoint::client(([127, 0, 0, 1], 0).into()).unwrap();
    let connecting = client.connect_with(config, server.address.parse().unwrap(), "zonecast");
    let connection = within("the handshake", connecting.unwrap()).await.unwrap();
    let reason = within("the close", connection.closed()).await;
    assert!(matches!(reason, quinn::ConnectionError::ApplicationClosed(_)), "{reason}");
    assert_eq!(server.refusals("handshake"), 1.0);
}

#[tokio::test]
async fn only_pages_of_the_listed_origins_get_a_webtransport_session() {
    let site = Site::new();
    let mut server = site.serve_with_admin("http.origins=https://play.example.com");
    let client = Endpoint::client(quic_config(&server).await).unwrap();
    for (origin, is_listed) in [("https://play.example.com", true), ("https://example.org", false)]
    {
        let request = ConnectOptions::builder(format!("https://{}/", server.address));
        let session = client.connect(request.add_header("origin", origin));
        assert_eq!(within("an answer", session).await.is_ok(), is_listed, "{origin}");
    }
    assert_eq!(server.refusals("origin"), 1.0);
}
