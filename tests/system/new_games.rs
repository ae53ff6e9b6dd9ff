//! `new` writes a game that depends on the right engine, and never harms what is there. That the game
//! builds and plays is checked by `scripts/check-package`.

use std::fs;

use crate::harness::Site;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

fn manifest(site: &Site, game: &str) -> toml::Table {
    fs::read_to_string(site.path(game).join("Cargo.toml")).unwrap().parse().unwrap()
}

#[test]
fn a_game_is_named_after_its_directory_and_depends_on_this_checkout() {
    let site = Site::new();
    site.run("new games/my-game").succeeds();
    let manifest = manifest(&site, "games/my-game");
    assert_eq!(manifest["package"]["name"].as_str(), Some("my-game"));
    let path = manifest["dependencies"]["zonecast"]["path"].as_str().unwrap();
    assert_eq!(fs::canonicalize(CHECKOUT).unwrap().to_str(), Some(path));
    let rules = fs::read_to_string(site.path("games/my-game/src/main.rs")).unwrap();
    assert!(rules.contains(r#"Game::new("my-game")"#));
}

#[test]
fn a_game_checks_its_sums_in_release_and_keeps_its_world_out_of_git_and_images() {
    let site = Site::new();
    site.run("new game").succeeds();
    let release = &manifest(&site, "game")["profile"]["release"];
    assert_eq!(release["overflow-checks"].as_bool(), Some(true));
    for file in ["game/.gitignore", "game/.dockerignore"] {
        let ignored = fs::read_to_string(site.path(file)).unwrap();
        assert!(ignored.lines().any(|line| line == "/data"), "{file}");
    }
}

#[test]
fn the_engine_can_be_a_relative_path_or_a_git_url() {
    let site = Site::new();
    std::os::unix::fs::symlink(CHECKOUT, site.path("engine")).unwrap();
    let path = format!("path = {:?}", fs::canonicalize(CHECKOUT).unwrap());
    for (game, engine, expected) in [
        ("a", "engine", &*path),
        ("b", "https://example.org/z.git", "git = 'https://example.org/z.git'"),
        ("c", "file:///srv/z#v1", "git = 'file:///srv/z'\nrev = 'v1'"),
        ("d", "git@example.org:us/z", "git = 'ssh://git@example.org/us/z'"),
    ] {
        site.run(&format!("new {game} --engine {engine}")).succeeds();
        for (section, features) in [("dependencies", "[]"), ("dev-dependencies", "['testing']")] {
            let expected = format!("{expected}\ndefault-features = false\nfeatures = {features}");
            let expected = expected.parse::<toml::Table>().unwrap().into();
            assert_eq!(manifest(&site, game)[section]["zonecast"], expected);
        }
    }
}

#[test]
fn nothing_is_overwritten() {
    let site = Site::new();
    fs::create_dir_all(site.path("mine/.git")).unwrap();
    fs::write(site.path("mine/README.md"), "mine").unwrap();
    site.run("new mine").fails_naming(&["mine", "not empty", "README.md"]);
    site.run("new mine/README.md").fails_naming(&["mine/README.md"]);
    assert_eq!(fs::read_to_string(site.path("mine/README.md")).unwrap(), "mine");
    assert!(!site.path("mine/Cargo.toml").exists());

    fs::remove_file(site.path("mine/README.md")).unwrap();
    site.run("new mine").succeeds();
}

#[test]
fn a_bad_name_or_engine_is_explained_and_leaves_nothing_behind() {
    let site = Site::new();
    for (arguments, words) in [
        ("2048", ["2048", "start with"]),
        ("café", ["café", "only ASCII"]),
        ("zonecast", ["zonecast", "engine's packages"]),
        ("build", ["build", "Cargo's folders"]),
        ("fine --engine nowhere", ["--engine", "nowhere/Cargo.toml"]),
    ] {
        site.run(&format!("new {arguments}")).fails_naming(&words);
    }
    assert_eq!(fs::read_dir(site.path("")).unwrap().count(), 0);
}
