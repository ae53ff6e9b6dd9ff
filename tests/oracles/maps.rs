//! Real Tiled maps read as `expected.json` says.

use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zonecast::__private::layout_of;
use zonecast::IVec2;
use zonecast_maths::terrain::Terrain;

use crate::{read, shared};

fn expected() -> serde_json::Map<String, Value> {
    let all: Value = serde_json::from_str(&read("maps/expected.json")).unwrap();
    all["maps"].as_object().unwrap().clone()
}

fn check(map: &str, rule: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_zonecast"));
    command.args(["map", "check", "--json", "--walls", rule]).arg(shared("maps").join(map));
    serde_json::from_slice(&command.output().unwrap().stdout).unwrap()
}

/// The rule of the game that a map is from, where the file alone does not tell.
fn own_rule(map: &str) -> &'static str {
    match map.split('/').next() {
        Some("themanaworld") => "except:collision#0",
        Some("pokemmo") => "only:World",
        _ => "default",
    }
}

#[test]
fn every_map_has_its_size_and_cells() {
    assert!(!expected().is_empty());
    for (map, expected) in expected() {
        let report = check(&map, "default");
        let sizes = ["orientation", "width", "height", "tile_width", "tile_height", "infinite"];
        for key in sizes.into_iter().chain(["used_tile_bounds", "tile_layers", "objects"]) {
            assert_eq!(report[key], expected[key], "{key} of {map}: {report}");
        }
        if expected["wall_conventions"] == json!([]) {
            assert!(report["walls"] == 0 && report["warnings"] != json!([]), "{map}: {report}");
        }
    }
}

#[test]
fn the_engine_blocks_exactly_the_cells_that_each_game_does() {
    let mut maps = expected();
    maps.retain(|_, expected| !expected["blocked_tiles"].is_null());
    assert!(!maps.is_empty());
    for (map, expected) in maps {
        assert_eq!(
            check(&map, own_rule(&map))["blocked_tiles"],
            expected["blocked_tiles"],
            "{map}"
        );
        let terrain =
            Terrain::new(layout_of(&shared("maps").join(&map), Some(own_rule(&map))).unwrap());
        let size = terrain.layout().max / 1000;
        let centres =
            (0..size.x * size.y).map(|at| IVec2::new(at % size.x, at / size.x) * 1000 + 500);
        let cells: String =
            centres.map(|at| if terrain.is_free(at, 400) { '0' } else { '1' }).collect();
        assert_eq!(hex::encode(Sha256::digest(cells)), expected["blocked_sha256"], "{map}");
    }
}

#[test]
fn other_rules_give_the_other_readings() {
    for (map, expected) in expected() {
        for (reading, count) in expected["other_readings"].as_object().unwrap() {
            let tile_layers = expected["tile_layers"].as_object().unwrap().keys();
            let only: String = tile_layers.map(|layer| format!(", only:{layer}")).collect();
            let figure =
                |rule: &str, key: &str| check(&map, &format!("{rule}{only}"))[key].as_u64();
            let found = match &**reading {
                "any_tile_in_layer" => figure("default", "blocked_tiles"),
                "property_on_any_layer" => {
                    figure("property:collides, property:collision", "blocked_tiles")
                }
                "cells_with_any_shape" => figure("shapes", "blocked_tiles"),
                "cells_with_a_whole_tile_box" => {
                    let [all, partly] = ["blocked_tiles", "partly_blocked_tiles"]
                        .map(|key| figure("shapes", key).unwrap());
                    Some(all - partly)
                }
                // A rule that names no layer is refused, and walls have no height.
                "exact_layer_name" | "property_on_topmost_tile_at_z0" => continue,
                _ => panic!("{map} has the unknown reading {reading}"),
            };
            assert_eq!(found, count.as_u64(), "{reading} of {map}");
        }
    }
}

#[test]
fn maps_with_negative_chunks_span_their_tiles() {
    let mut maps = expected();
    maps.retain(|_, expected| {
        expected["used_tile_bounds"][0].as_i64().is_some_and(|left| left < 0)
    });
    assert_eq!(maps.len(), 2);
    for (map, expected) in maps {
        let [left, top, right, bottom]: [i32; 4] =
            serde_json::from_value(expected["used_tile_bounds"].clone()).unwrap();
        let layout = layout_of(&shared("maps").join(&map), None).unwrap();
        assert_eq!(layout.min, IVec2::new(left, top) * 1000, "{map}");
        assert_eq!(layout.max, IVec2::new(right + 1, bottom + 1) * 1000, "{map}");
    }
}

#[test]
fn an_object_left_of_zero_keeps_its_place_over_the_tiles() {
    // The player's spawn, in pixels, with 128 to a tile. It hangs in the air over solid ground.
    let spawn = IVec2::new(-623, 428) * 1000 / 128;
    let map = shared("maps/bevy_ecs_tiled/assets/demo_platformer/demo.tmx");
    let terrain = Terrain::new(layout_of(&map, None).unwrap());
    assert!(terrain.is_free(spawn, 400));
    assert!(terrain.ray(spawn, spawn.with_y(terrain.layout().max.y)).is_some());
}
