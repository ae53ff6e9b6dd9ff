//! A gateway behind a proxy, and pages of other sites.

use crate::harness::{Site, Socket, http};

#[tokio::test]
async fn only_pages_of_the_listed_origins_may_connect() {
    let site = Site::new();
    let server = site.serve("--map blank:20 --set http.origins=https://play.example.com");
    for (origin, status) in [
        ("https://play.example.com", None),
        ("https://play.example.com.example.net", Some(403)),
        ("http://play.example.com", Some(403)),
        ("null", Some(403)),
    ] {
        assert_eq!(Socket::dial(&server, "/ws", &[("origin", origin)]).await.err(), status);
    }
    Socket::log_in(&server, None).await;
}

#[tokio::test]
async fn a_prefix_that_the_proxy_leaves_on_is_served_with_or_without_its_last_slash() {
    let site = Site::new();
    let mut server = site.serve("--map blank:20 --set http.prefix=/games/one/");
    server.address = server.address.strip_suffix("/games/one").unwrap().into();
    let statuses =
        ["/games/one/", "/games/one/zonecast.js", "/games/one?name=Ada", "/games/onex", "/healthz"]
            .map(|path| http::get(&server.address, path).status);
    assert_eq!(statuses, [200, 200, 308, 404, 200]);
    assert_eq!(http::get(&server.address, "/games/one?name=Ada").location, "/games/one/?name=Ada");

    let mut socket = Socket::dial(&server, "/games/one/ws", &[]).await.unwrap();
    socket.greet(None).await;
    assert_eq!(socket.verdict().await, Ok(()));
}
