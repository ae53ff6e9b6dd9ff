//! `map check` and `--map`, on the demo's program.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::orientations::{map, staggered};
use crate::support::{Folder, layer, tmx};

/// The report, and standard error.
pub fn run(folder: &Path, arguments: &str) -> (Value, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_zonecast"));
    let output =
        command.current_dir(folder).args(arguments.split(' ')).arg("--json").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.success(), report["error"].is_null(), "{report}");
    (report, String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_check_reports_the_size_the_rule_and_the_blocked_tiles() {
    let folder = Folder::new();
    let pillar = r#"<objectgroup name="collision"><object x="9" y="9" width="20" height="9"/></objectgroup>"#;
    folder.write("yard.tmx", tmx(3, 2, &(layer("Ground", 3, &[2, 3, 1, 1, 2, 1]) + pillar)));
    let (report, log) = run(folder.path(), "map check yard.tmx");
    let figures =
        ["width", "height", "blocked_tiles", "partly_blocked_tiles"].map(|key| &report[key]);
    assert_eq!(figures, [3, 2, 4, 1]);
    assert!(report["wall_rule"].as_str().unwrap().contains("layer:*collision*"));
    assert_eq!(log, "");

    let (report, log) = run(folder.path(), "map check yard.tmx --walls none");
    assert_eq!((&report["wall_rule"], &report["blocked_tiles"]), (&json!("none"), &json!(0)));
    assert!(
        report["warnings"][0].as_str().unwrap().contains("no walls") && log.contains("no walls")
    );
}

#[test]
fn the_picture_shows_walls_and_the_borders_of_zones() {
    let folder = Folder::new();
    folder.write("yard.tmx", tmx(40, 20, &layer("collision", 1, &[1])));
    let (report, _) =
        run(folder.path(), "map check yard.tmx --picture yard.png --set world.zone_size_m=20");
    assert_eq!(report["zones"], json!([2, 1]));
    let file = std::io::Cursor::new(std::fs::read(folder.path().join("yard.png")).unwrap());
    let mut pixels = vec![0; 1200 * 600 * 3];
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
    let [wall, ground, border, beyond] =
        [15, 300, 600, 900].map(|x| pixels.as_chunks::<3>().0[15 * 1200 + x]);
    assert!(ground == beyond && wall != ground && border != ground && border != wall);
}

#[test]
fn a_property_that_fits_no_field_stops_a_check_and_a_start_alike() {
    let folder = Folder::new();
    for (name, value, cause) in
        [("specie", "wolf", "no field `specie`"), ("species", "yeti", "yeti")]
    {
        let properties =
            format!(r#"<properties><property name="{name}" value="{value}"/></properties>"#);
        let body =
            format!("<objectgroup>\n<object type=\"Monster\">{properties}</object></objectgroup>");
        folder.write("den.tmx", tmx(9, 9, &body));
        for command in
            ["map check den.tmx", "serve --map den.tmx --walls shapes --listen 127.0.0.1:0"]
        {
            let error = run(folder.path(), command).0["error"].to_string();
            assert!(error.contains("den.tmx, line 4") && error.contains(cause), "{error}");
        }
    }
}

/// What a server logs until it is ready for players.
fn start_up_log(folder: &Path, map: &str) -> String {
    let mut server = Command::new(env!("CARGO_BIN_EXE_zonecast"))
        .current_dir(folder)
        .args(["serve", "--map", map, "--listen", "127.0.0.1:0"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let is_ready = lines.any(|line| line.unwrap().starts_with("Play at"));
    server.kill().unwrap();
    let log = String::from_utf8(server.wait_with_output().unwrap().stderr).unwrap();
    assert!(is_ready, "{log}");
    log
}

#[test]
fn a_misspelt_class_is_named_with_the_nearest_by_a_check_and_a_start_alike() {
    let (shape, point) = (r#"width="20" height="20">"#, "><point/>");
    let misspelt = [
        ("protal", shape, "only an area", "portal"),
        ("Spwan", shape, "only an area", "spawn"),
        ("enterence", shape, "only an area", "entrance"),
        ("Monsters", shape, "only an area", "monster"),
        ("cion", point, "left out", "coin"),
    ];
    let meant = ["stair", "town", "port", "healing", ""].map(|class| (class, shape));
    let objects = misspelt.iter().map(|it| (it.0, it.1)).chain(meant).zip(1..).map(|(it, id)| {
        format!("\n<object id=\"{id}\" name=\"Door\" type=\"{}\" {}</object>", it.0, it.1)
    });
    let objects = format!("<objectgroup>{}</objectgroup>", objects.collect::<String>());
    let folder = Folder::new();
    folder.write("den.tmx", tmx(9, 9, &(objects + &layer("collision", 1, &[1]))));

    let (report, checked) = run(folder.path(), "map check den.tmx");
    let started = start_up_log(folder.path(), "den.tmx");
    let warnings = report["warnings"].as_array().unwrap();
    assert_eq!((warnings.len(), &report["areas"]), (misspelt.len(), &json!(9)), "{report}");
    for ((warning, (class, _, fate, likely)), id) in warnings.iter().zip(misspelt).zip(1..) {
        let warning = warning.as_str().unwrap();
        let place = format!("den.tmx, line {}: object {id} (\"Door\")", id + 3);
        assert!(warning.starts_with(&format!("{place} is {fate}, since `{class}`")), "{warning}");
        assert!(warning.ends_with(&format!("did you mean `{likely}`?")), "{warning}");
        assert!(checked.contains(warning) && started.contains(warning), "{checked}\n{started}");
    }
}

#[test]
fn the_demo_has_a_private_crypt_with_a_way_in_and_out() {
    for (map, is_private) in [("meadow", false), ("crypt", true)] {
        let (report, log) = run(Path::new("demo/maps"), &format!("map check {map}.tmx"));
        assert_eq!(
            (&report["private"], &report["portals"], &*log),
            (&json!(is_private), &json!(1), "")
        );
        assert!(["monster", "coin"].iter().all(|kind| report["entities"][kind].as_u64() > Some(3)));
    }
}

#[test]
fn blocked_tiles_are_counted_in_every_orientation() {
    // The object is over the centre of the cell in column 1 and row 1, and of no other.
    let folder = Folder::new();
    for (orientation, [x, y]) in [
        (r#"orientation="isometric""#.into(), [48, 48]),
        (staggered(None, "y", "odd"), [128, 32]),
        (staggered(Some(12), "y", "even"), [96, 38]),
        (staggered(Some(12), "x", "odd"), [70, 64]),
    ] {
        let object = format!(r#"<object x="{}" y="{}" width="4" height="4"/>"#, x - 2, y - 2);
        let object = format!(r#"<objectgroup name="collision">{object}</objectgroup>"#);
        for (tiles, expected) in [([0, 0, 0, 2], 1), ([0, 2, 2, 0], 3)] {
            folder.write("a.tmx", map(&orientation, 3, &(layer("Ground", 2, &tiles) + &object)));
            let (report, _) = run(folder.path(), "map check a.tmx");
            assert_eq!(report["blocked_tiles"], expected, "{orientation}");
            assert!(orientation.contains(report["orientation"].as_str().unwrap()));
        }
    }
}

#[test]
fn the_engines_program_does_not_judge_the_kinds_of_another_game() {
    let folder = Folder::new();
    run(folder.path(), "new shire");
    let path = folder.path().join("shire/maps/town.tmx");
    let more = r#"<object type="Dragon"><point/></object></objectgroup></map>"#;
    let town = std::fs::read_to_string(&path).unwrap().replace("</objectgroup>\n</map>", more);
    std::fs::write(&path, &town).unwrap();
    let (report, log) = run(folder.path(), "map check shire/maps/town.tmx");
    assert_eq!((&report["warnings"], &*log), (&json!([]), ""), "{report}");
    assert_eq!(report["entities"], json!({ "coin": 3, "dragon": 1 }));
    assert_eq!(report["kinds_checked"], false);

    std::fs::write(&path, town.replace("Dragon", "strat")).unwrap();
    assert!(run(folder.path(), "map check shire/maps/town.tmx").1.contains("did you mean `start`"));
    assert_eq!(run(Path::new("demo/maps"), "map check crypt.tmx").0["kinds_checked"], true);
}

#[test]
fn objects_of_an_unknown_class_get_one_warning_with_a_count() {
    let folder = Folder::new();
    let point = |class: String| format!(r#"<object id="7" type="{class}"><point/></object>"#);
    let classes = (0..1000).map(|_| "yeti".into()).chain((0..50).map(|at| format!("yeti {at}")));
    let objects = format!("<objectgroup>{}</objectgroup>", classes.map(point).collect::<String>());
    folder.write("den.tmx", tmx(9, 9, &(objects + &layer("collision", 1, &[1]))));
    let (report, log) = run(folder.path(), "map check den.tmx");
    let warnings: Vec<String> = serde_json::from_value(report["warnings"].clone()).unwrap();
    assert_eq!((warnings.len(), log.lines().count()), (21, 21));
    assert!(warnings[0].contains("object 7 and 999 more are left out, since `yeti`"), "{log}");
    assert!(warnings[20].contains("31 more objects"), "{log}");
}

#[test]
fn a_misspelt_map_property_is_named() {
    let folder = Folder::new();
    let properties = r#"<properties><property name="privat" value="true"/><property name="music" value="rain"/></properties>"#;
    folder.write("den.tmx", tmx(9, 9, &(layer("collision", 1, &[1]) + properties)));
    assert_eq!(
        run(folder.path(), "map check den.tmx").0["warnings"],
        json!(["den.tmx, line 3: the property `privat` does nothing; did you mean `private`?"])
    );
}
