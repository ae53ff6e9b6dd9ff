//! `serve`, as a newcomer meets it.

use std::collections::BTreeSet;

use zonecast::IVec3;

use crate::harness::{Player, Server, Site, http};

/// The relative addresses that a page or a module loads. Those in comments are only types.
fn references(source: &str) -> Vec<&str> {
    let is_code = |line: &&str| !line.trim_start().starts_with(['*', '/']);
    let mut found = Vec::new();
    for line in source.lines().filter(is_code) {
        for opening in [" from \".", "import \".", "import(\".", " src=\"", " href=\""] {
            let Some(at) = line.find(opening) else { continue };
            found.extend(line[at..].split('"').nth(1).filter(|to| !to.contains([':', '#'])));
        }
    }
    found
}

fn resolve(from: &str, reference: &str) -> String {
    let mut parts: Vec<_> = from.split('/').collect();
    parts.pop();
    for part in reference.split('/') {
        match part {
            "." => {}
            ".." => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// Fetches `first` and all that it leads to, and returns their paths.
fn load(server: &Server, first: &str) -> BTreeSet<String> {
    let (mut loaded, mut wanted) = (BTreeSet::new(), vec![first.to_owned()]);
    while let Some(path) = wanted.pop() {
        if loaded.insert(path.clone()) {
            let response = http::get(&server.address, &path);
            if response.status == 307 {
                wanted.push(resolve(&path, &response.location));
                continue;
            }
            assert_eq!(response.status, 200, "{path}");
            // A browser refuses a module or a style sheet of the wrong type.
            let media_type = match path.rsplit_once('.') {
                Some((_, "js")) => "text/javascript",
                Some((_, "css")) => "text/css",
                _ => "text/html",
            };
            assert!(response.content_type.starts_with(media_type), "{path}");
            wanted.extend(references(&response.body).iter().map(|to| resolve(&path, to)));
        }
    }
    loaded
}

#[test]
fn the_printed_url_serves_the_page_and_the_whole_sdk_from_any_directory() {
    let site = Site::new();
    let server = site.serve("");

    let (page, sdk) = (load(&server, "/"), load(&server, "/zonecast.js"));
    assert!(sdk.contains("/zonecast/protocol/msgpack.js"), "the SDK loads only {sdk:?}");
    let latest = "/@latest/zonecast.js";
    let cached = load(&server, &resolve(latest, &http::get(&server.address, latest).location));
    assert_eq!(cached.len(), sdk.len());
    assert!(page.is_superset(&cached), "the page loads only {page:?}");
    assert_eq!(http::get(&server.address, "/healthz").status, 200);
    assert_eq!(http::get(&server.address, "/missing.js").status, 404);
}

#[tokio::test]
async fn a_new_player_has_living_monsters_in_view() {
    let site = Site::new();
    let server = site.serve("");
    let mut ada = Player::guest(&server, "Ada").await;
    ada.wait_for("a monster on the move", |session| {
        session.entities().any(|other| other.kind() == "monster" && other.velocity() != IVec3::ZERO)
    })
    .await;
}

#[tokio::test]
async fn no_command_means_serve() {
    for arguments in ["", "--map blank:20"] {
        let site = Site::new();
        let server = Server::for_players(site.run(arguments));
        assert_eq!(Player::guest(&server, "Ada").await.gold(), 100);
        assert!(site.path("data").is_dir());
    }
}
