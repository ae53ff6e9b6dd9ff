//! The admin listener, and `tune`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use zonecast_protocol::downstream::Downstream;

use crate::harness::{Server, Site, Socket, assert_names, http};

async fn frame_ticks(server: &Server) -> u64 {
    Socket::log_in(server, None).await.1.frame_ticks
}

#[tokio::test]
async fn the_admin_listener_answers_only_to_its_token() {
    let site = Site::new();
    let mut server = site.serve("--map blank:20 --set view.frames_per_second=20");
    let admin = server.process.wait_for("admin listener on ");
    let change = "view.frames_per_second=4";

    for token in [None, Some(""), Some("0123456789abcdef0123456789abcdef")] {
        for (route, body) in [("GET /snapshot", ""), ("POST /settings", change)] {
            let response = http::request(&admin, route, token, body);
            assert_eq!(response.status, 401, "{route} with {token:?}");
            assert_names(&response.body, &["token", "admin.json"]);
        }
    }
    assert_eq!(frame_ticks(&server).await, 1);
    assert_eq!(http::get(&server.address, "/snapshot").status, 404);

    let note = site.path("data/admin.json");
    assert_eq!(fs::metadata(&note).unwrap().permissions().mode() & 0o077, 0, "others can read it");
    let note: Value = serde_json::from_slice(&fs::read(note).unwrap()).unwrap();
    let response = http::request(&admin, "GET /snapshot", note["token"].as_str(), "");
    assert!(response.status == 200 && response.body.starts_with("ZONESNAP"));
}

#[tokio::test]
async fn tune_changes_the_pace_of_a_connected_client() {
    for is_split in [false, true] {
        let site = Site::new();
        let flags = "--map blank:20 --set view.frames_per_second=20";
        let world = if is_split { site.world(flags) } else { site.serve(flags) };
        let gateway = is_split.then(|| site.gateway(&world.address, ""));
        let server = gateway.as_ref().unwrap_or(&world);
        let (mut socket, welcome) = Socket::log_in(server, None).await;
        assert_eq!(welcome.frame_ticks, 1);

        site.run("tune view.frames_per_second=5").succeeds();
        let pace = socket.wait_for("a new pace", |message| match message {
            Downstream::Pace(ticks, _) => Some(ticks),
            _ => None,
        });
        assert_eq!(pace.await, 4);
        assert_eq!(frame_ticks(server).await, 4);
    }
}

#[tokio::test]
async fn tune_refuses_a_setting_that_is_not_live_and_applies_none_of_the_rest() {
    let site = Site::new();
    let server = site.serve("--map blank:20 --set view.frames_per_second=20");
    site.run("tune view.frames_per_second=5 view.radius_m=10")
        .fails_naming(&["view.radius_m", "while the world runs"]);
    let (_, welcome) = Socket::log_in(&server, None).await;
    assert_eq!((welcome.frame_ticks, welcome.view_radius), (1, 50_000));
}

#[test]
fn tune_says_so_when_no_world_is_running() {
    Site::new().run("tune view.frames_per_second=5").fails_naming(&["no world", "data"]);
}
