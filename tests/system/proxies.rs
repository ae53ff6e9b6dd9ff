//! A gateway behind a proxy, and pages of other sites.

use zonecast::client::Close;
use zonecast_protocol::VERSION;
use zonecast_protocol::account::{AccountAction, AccountRequest};
use zonecast_protocol::upstream::Upstream;

use crate::harness::{Player, Site, Socket, assert_names, http};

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
        assert_eq!(Socket::open_at(&server, "/ws", &[("origin", origin)]).await.err(), status);
    }
    Socket::log_in(&server, None).await;
    assert_eq!(server.process.log().matches("`http.origins`").count(), 1);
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

    let mut socket = Socket::open_at(&server, "/games/one/ws", &[]).await.unwrap();
    socket.send_hello(None).await;
    assert_eq!(socket.login_result().await, Ok(()));
}

#[tokio::test]
async fn a_password_or_a_jwt_that_has_crossed_the_internet_in_the_clear_is_refused() {
    let site = Site::new();
    let server = site.serve_with_admin("");
    let login =
        AccountRequest { version: VERSION, action: AccountAction::LogIn, ..Default::default() };
    let (name, password) = (Some("ada".into()), Some("correct horse".into()));
    let register =
        AccountRequest { action: AccountAction::Register, name, password, ..login.clone() };
    let ask = async |request: &AccountRequest, headers: &[(&'static str, &str)]| {
        let mut socket = Socket::open_at(&server, "/ws", headers).await.unwrap();
        socket.send(Upstream::Account(Box::new(request.clone())).encode()).await;
        socket.wait_for_close().await
    };
    let public = ("x-forwarded-for", "192.0.2.1");
    for request in [&register, &AccountRequest { jwt: Some("a.b.c".into()), ..login }] {
        for headers in [&[public][..], &[public, ("x-forwarded-proto", "http")]] {
            let close = ask(request, headers).await;
            assert_eq!(close.code, Close::NOT_ALLOWED);
            assert_names(&close.reason, &["https", "`tls.certificate`", "`http.proxies`"]);
        }
    }
    assert_eq!(ask(&register, &[public, ("x-forwarded-proto", "https")]).await.code, Close::DONE);
    assert_names(&server.process.log(), &["`tls.certificate`"]);
}

#[test]
fn a_world_keeps_its_id_and_hands_back_only_a_cookie_that_lists_tokens() {
    let site = Site::new();
    let id_of = |data: &str| {
        let server = site.serve(&format!("--map blank:20 --data {data}"));
        let id = http::get(&server.address, "/ws/guests/").location;
        let route = format!("GET /ws/guests/{id}");
        for (cookie, guests) in [("5f0c.99ab", "5f0c.99ab"), (r#"5f","x":"y"#, "")] {
            let header = format!("Cookie: other=1; zonecast-guests={cookie}\r\n");
            let body = http::request_with(&server.address, &route, &header, "").body;
            let expected = serde_json::json!({"world": id.trim_end_matches('/'), "guests": guests});
            assert_eq!(body.parse::<serde_json::Value>().unwrap(), expected);
        }
        let (route, header) = (format!("PUT /ws/guests/{id}"), "zonecast-guests: 5f; Path=/\r\n");
        assert_eq!(http::request_with(&server.address, &route, header, "").status, 400);
        id
    };
    let [first, other, again] = ["one", "two", "one"].map(id_of);
    assert!(first == again && first != other, "{first} {other} {again}");
}

#[tokio::test]
async fn a_guest_is_back_after_a_login_and_a_logout_and_by_its_recovery_code() {
    let site = Site::new();
    let server = site.serve_with_admin("");
    server.account(None).register("bo", "correct horse").await.unwrap();
    let ada = Player::guest(&server, "Ada").await;
    let mut account = server.account(ada.token());
    let code = account.recovery_code().unwrap().to_uppercase();
    for _ in 0..2 {
        account.log_in("bo", "correct horse").await.unwrap();
        assert_eq!(account.guest_token(), ada.token());
    }
    account.log_out().await.unwrap();
    assert_eq!(account.token(), ada.token());

    let mut elsewhere = server.account(None);
    assert!(elsewhere.log_in_with_code("0000-0000").await.is_err());
    assert_eq!(elsewhere.log_in_with_code(&code).await.unwrap().characters[0].name, "Ada");
    assert_eq!(elsewhere.token(), ada.token());
}
