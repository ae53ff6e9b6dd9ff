//! A mistake on the command line is named and harms nothing, and scripts can read every outcome.

use std::fs;

use crate::harness::{Player, Port, Process, Server, Signal, Site, assert_names};

#[tokio::test]
async fn a_taken_port_is_named_and_its_owner_plays_on() {
    let site = Site::new();
    let server = site.serve("--map blank:20");
    let (mut ada, bo) = tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    let taken = &server.address;
    for (command, flag) in [
        ("serve --data other", "--listen"),
        ("serve --data other", "--admin"),
        ("world --data other", "--listen"),
        (&format!("gateway --world {taken}"), "--listen"),
        (&format!("netem --to {taken}"), "--listen"),
    ] {
        site.run(&format!("{command} {flag} {taken}")).fails_naming(&[taken, flag, "in use"]);
    }
    assert!(!site.path("other").exists());
    assert_eq!(ada.give(bo.id(), 10).await, 90);
}

#[tokio::test]
async fn a_locked_data_directory_is_named_and_its_owner_plays_on() {
    let site = Site::new();
    let server = site.serve("--map blank:20 --data ours");
    let (mut ada, bo) = tokio::join!(Player::guest(&server, "Ada"), Player::guest(&server, "Bo"));
    for command in ["serve", "world"] {
        site.run(&format!("{command} --map blank:20 --data ours"))
            .fails_naming(&["ours", "locked"]);
    }
    assert_eq!(ada.give(bo.id(), 10).await, 90);
    // A live snapshot needs the owner's note in the directory to have survived.
    assert_eq!(site.saved_characters("ours", "world.snap")["Ada"]["state"]["gold"], 90);
}

#[test]
fn a_misspelt_setting_is_named_with_the_nearest_wherever_it_is_given() {
    let site = Site::new();
    site.run("serve --set view.raduis_m=30").fails_naming(&["view.raduis_m", "view.radius_m"]);

    fs::write(site.path("game.toml"), "[view]\nraduis_m = 30\n").unwrap();
    site.run("serve --config game.toml").fails_naming(&[
        "game.toml, line 2",
        "view.raduis_m",
        "view.radius_m",
    ]);

    Process::spawn(site.command("serve").env("ZONECAST_VIEW_RADUIS_M", "30"))
        .fails_naming(&["ZONECAST_VIEW_RADUIS_M", "ZONECAST_VIEW_RADIUS_M"]);

    site.run("serve --lisen 127.0.0.1:0").fails_naming(&["--lisen", "--listen"]);
    assert!(!site.path("data").exists());
}

#[tokio::test]
async fn a_flag_overrides_a_variable_which_overrides_the_file() {
    let site = Site::new();
    fs::write(site.path("game.toml"), "view.radius_m = 10").unwrap();
    for (variable, flag, radius) in [
        (None, "", 10_000),
        (Some("20"), "", 20_000),
        (Some("20"), "--set view.radius_m=30", 30_000),
    ] {
        let mut command = site.command(&format!("serve --map blank:20 --config game.toml {flag}"));
        command.envs(variable.map(|value| ("ZONECAST_VIEW_RADIUS_M", value)));
        let server = Server::for_players(Process::spawn(&mut command));
        assert_eq!(Player::guest(&server, &format!("Ada{radius}")).await.view_radius(), radius);
    }
}

#[test]
fn a_global_flag_may_stand_before_the_command() {
    let site = Site::new();
    for flags in ["--log-format json", "--log-format=text --json"] {
        site.run(&format!("{flags} schema game.d.ts")).succeeds();
        fs::remove_file(site.path("game.d.ts")).unwrap();
    }
}

#[test]
fn a_bad_map_is_named_and_makes_no_world() {
    let site = Site::new();
    for map in ["blank", "blank:wide", "blank:-5", "nowhere.tmx"] {
        site.run(&format!("serve --map {map}")).fails_naming(&["--map", map, "blank:SIDE"]);
    }
    for side in ["0", "65535"] {
        site.run(&format!("serve --map blank:{side}")).fails_naming(&["map", side, "a side is"]);
    }
    assert!(!site.path("data").exists());
}

#[test]
fn an_unknown_scenario_is_named_with_the_known_ones_before_any_bot_logs_in() {
    let site = Site::new();
    let server = site.serve("--map blank:20");
    site.run(&format!("bots --url {} --scenario dance", server.socket_url()))
        .fails_naming(&["dance", "duel", "walk"]);
    assert!(site.saved_characters("data", "world.snap").is_empty());
}

#[test]
fn json_ends_a_success_with_one_object() {
    let site = Site::new();
    let mut server = site.serve("--map blank:20 --json");
    let mut netem = site.netem(&server, "--json");
    let link = Port::reserve();
    let mut gateway = site.gateway(&link, "--json");
    gateway.process.stop(Signal::Terminate);
    assert_eq!(gateway.process.json()["stopped"], true);

    let bots = format!("bots --url http://{}/ --count 3 --seconds 1 --json", netem.address);
    let report = site.run(&bots).succeeds().json();
    assert!(report["bots"] == 3 && report["bytes_per_second"].is_number(), "{report}");

    let tuned = site.run("--json tune view.budget_bytes=4096").succeeds().json();
    assert_eq!(tuned["changed"][0], "view.budget_bytes=4096");
    for command in
        ["save all.snap", "verify all.snap", "export all.snap", "restore all.snap --data new"]
    {
        let summary = site.run(&format!("snapshot {command} --json")).succeeds().json();
        assert_eq!(summary["characters"], 3, "{command}");
    }

    netem.process.stop(Signal::Interrupt);
    assert_eq!(netem.process.json()["connections"], 3);
    server.process.stop(Signal::Interrupt);
    assert_eq!(server.process.json()["saved"], true);
}

#[test]
fn json_ends_a_failure_with_one_object_that_names_the_cause() {
    let site = Site::new();
    for (arguments, cause) in [
        ("serve --map nowhere", "nowhere"),
        ("snapshot verify missing.snap", "missing.snap"),
        ("snapshot verify", "FILE"),
        ("snapshot save world.snap --data", "--data"),
        ("serve --loudly", "--loudly"),
        ("dance", "dance"),
    ] {
        let run = site.run(&format!("{arguments} --json")).fails_naming(&[cause]);
        assert_names(run.json()["error"].as_str().unwrap(), &[cause]);
    }
}
