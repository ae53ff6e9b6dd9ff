//! However Tiled saves a map, it reads the same.

use serde_json::json;
use zonecast::__private::layout_of;
use zonecast::IVec2;

use crate::support::{Folder, boxes, grid, layer, packed, read, tmx};

const GIDS: [u32; 6] = [2, 0, 1, 1, 0x8000_0002, 0x1000_0002];
const GRID: &str = "#.. .##";

fn json_map(layer: serde_json::Value) -> String {
    let tiles = json!([{ "id": 1, "properties": [{ "name": "collision", "type": "bool", "value": true }] }]);
    let set = json!({ "firstgid": 1, "tilewidth": 10, "tileheight": 10, "tiles": tiles });
    let map = json!({
        "orientation": "orthogonal", "width": 3, "height": 2, "tilewidth": 10, "tileheight": 10,
        "tilesets": [set], "layers": [layer],
    });
    format!("{map:#}")
}

#[test]
fn every_encoding_and_compression_gives_the_same_walls() {
    let with_data =
        |data: &str| tmx(3, 2, &format!(r#"<layer width="3" height="2">{data}</layer>"#));
    let elements =
        GIDS.map(|gid| if gid == 0 { "<tile/>".into() } else { format!(r#"<tile gid="{gid}"/>"#) });
    let mut maps = vec![
        tmx(3, 2, &layer("Ground", 3, &GIDS)),
        with_data(&format!("<data>\n{}\n</data>", elements.join("\n"))),
        json_map(json!({ "type": "tilelayer", "width": 3, "height": 2, "data": GIDS })),
    ];
    for compression in ["", "gzip", "zlib", "zstd"] {
        let data = packed(compression, GIDS.map(u32::to_le_bytes).as_flattened());
        maps.push(with_data(&format!(
            "<data encoding=\"base64\" compression=\"{compression}\">\n  {data}\n</data>"
        )));
        maps.push(json_map(json!({
            "type": "tilelayer", "width": 3, "height": 2,
            "encoding": "base64", "compression": compression, "data": data,
        })));
    }
    for map in maps {
        assert_eq!(grid(read(&map)), GRID, "{map}");
    }
}

#[test]
fn json_from_before_tiled_1_2_keeps_its_tile_properties() {
    let map = r#"{ "orientation": "orthogonal", "width": 2, "height": 1, "tilewidth": 8, "tileheight": 8,
        "tilesets": [{ "firstgid": 1, "tilewidth": 8, "tileheight": 8,
            "tileproperties": { "1": { "collides": true } }, "tiles": { "1": { "type": "Rock" } } }],
        "layers": [{ "type": "tilelayer", "width": 2, "height": 1, "data": [1, 2] }] }"#;
    let layout = read(map);
    assert_eq!(layout.walls[0].tag, "rock");
    assert_eq!(grid(layout), ".#");
}

#[test]
fn chunks_at_negative_coordinates_keep_their_place_among_objects() {
    let body = r#"<layer><data encoding="csv">
        <chunk x="-4" y="-2" width="4" height="2">0,2,1,1,0,1,1,1</chunk>
        <chunk x="0" y="0" width="4" height="2">2,0,0,0,0,0,0,0</chunk></data></layer>
        <objectgroup name="collision"><object x="-10" y="-10" width="10" height="10"/></objectgroup>"#;
    let xml = read(tmx(30, 20, body).replace(r#"infinite="0""#, r#"infinite="1""#));
    assert_eq!((xml.min, xml.max), (IVec2::new(-3000, -2000), IVec2::new(1000, 1000)));
    assert_eq!(grid(xml.clone()), "#... ..#. ...#");

    let chunk =
        |x, y, data: [u32; 8]| json!({ "x": x, "y": y, "width": 4, "height": 2, "data": data });
    let chunks = [chunk(-4, -2, [0, 2, 1, 1, 0, 1, 1, 1]), chunk(0, 0, [2, 0, 0, 0, 0, 0, 0, 0])];
    let objects = json!([{ "x": -10, "y": -10, "width": 10, "height": 10 }]);
    let layers = json!([
        { "type": "tilelayer", "chunks": chunks },
        { "type": "objectgroup", "name": "collision", "objects": objects },
    ]);
    let map = json_map(json!({ "type": "group", "layers": layers }));
    assert_eq!(read(map.replacen('{', r#"{ "infinite": true,"#, 1)), xml);
}

#[test]
fn offsets_of_groups_and_layers_add_up_and_hidden_layers_count() {
    let tiles = layer("Inner", 1, &[1]).replace("<layer", r#"<layer offsetx="1.5" visible="0""#);
    let body = format!(
        r#"<group name="My COLLISIONS" offsetx="10" offsety="20"><group offsety="-3">{tiles}
        <objectgroup offsetx="20"><object x="1" y="2" width="3" height="4"/></objectgroup>
        </group></group>"#
    );
    assert_eq!(
        boxes(&read(tmx(5, 5, &body))),
        [[3100, 1900, 3400, 2300], [1150, 1700, 2150, 2700]]
    );
}

#[test]
fn a_flipped_tile_takes_its_shape_with_it() {
    for (flags, expected) in [
        (0b000, [0, 0, 400, 200]),
        (0b100, [600, 0, 1000, 200]),
        (0b010, [0, 800, 400, 1000]),
        (0b001, [0, 0, 200, 400]),
        // A quarter turn clockwise, and one the other way.
        (0b101, [800, 0, 1000, 400]),
        (0b011, [0, 600, 200, 1000]),
    ] {
        let map = tmx(1, 1, &layer("Ground", 1, &[flags << 29 | 3]));
        assert_eq!(boxes(&read(map)), [expected], "{flags:03b}");
    }
}

#[test]
fn a_tall_tile_stands_on_its_cell() {
    let trees = r#"<tileset firstgid="9" tilewidth="10" tileheight="30"><tileoffset x="1" y="2"/>
        <tile id="0"><objectgroup><object x="0" y="5" width="4" height="4"/></objectgroup></tile></tileset>"#;
    let map = tmx(1, 3, &(trees.to_owned() + &layer("Trees", 1, &[0, 0, 9])));
    assert_eq!(boxes(&read(map)), [[100, 700, 500, 1100]]);
}

#[test]
fn objects_of_every_shape_are_placed_as_tiled_draws_them() {
    for (object, expected) in [
        (r#"width="20" height="10" rotation="90">"#, [2000, 3000, 3000, 5000]),
        (r#"width="20" height="10"><ellipse/>"#, [3000, 3000, 5000, 4000]),
        (r#"width="20" height="10"><capsule/>"#, [3000, 3000, 5000, 4000]),
        (r#"><polygon points="0,0 -10,5 5,5"/>"#, [2000, 3000, 3500, 3500]),
        (r#"><polyline points="0,0 10,0 10,10"/>"#, [3000, 3000, 4000, 4000]),
        (r#"gid="1">"#, [3000, 2000, 4000, 3000]),
        (r#"gid="2147483651" width="20" height="20">"#, [4200, 1000, 5000, 1400]),
    ] {
        let body = format!(
            r#"<objectgroup name="collision"><object x="30" y="30" {object}</object></objectgroup>"#
        );
        assert_eq!(boxes(&read(tmx(9, 9, &body))), [expected], "{object}");
    }
}

#[test]
fn a_map_from_windows_or_macos_reads_like_a_clean_one() {
    let folder = Folder::new();
    let set = r#"{ "type": "tileset", "tilewidth": 10, "tileheight": 10, "objectalignment": "center",
        "tiles": [{ "id": 0, "properties": [{ "name": "collides", "value": "True" }] }] }"#;
    folder.write("Jeux de tuiles/fore\u{302}t.TSJ", format!("\u{feff}{set}"));
    let template = r#"<template><tileset firstgid="7" source="FORÊT.tsj"/>
        <object type="Stump" gid="7" width="20" height="10"/></template>"#;
    folder.write("Jeux de tuiles/stump.tx", template);
    let body = format!(
        r#"<tileset firstgid="9" source="..\jeux de tuiles\Forêt.tsj"/>{}
        <objectgroup><object template="../Jeux de tuiles/Stump.tx" x="30" y="30" height="20"/></objectgroup>"#,
        layer("Sol", 1, &[9])
    );
    let map = format!("\u{feff}{}", tmx(5, 5, &body).replace('\n', "\r\n"));
    let layout = layout_of(&folder.write("mes cartes/Clairière.TMX", map), None).unwrap();
    assert_eq!((&*layout.name, &*layout.walls[0].tag), ("Clairière", "stump"));
    assert_eq!(boxes(&layout), [[2000, 2000, 4000, 4000], [0, 0, 1000, 1000]]);
}

#[test]
fn a_map_sets_the_size_of_its_tiles() {
    let scale =
        r#"<properties><property name="metres_per_tile" type="float" value="0.5"/></properties>"#;
    let layout = read(tmx(4, 2, &(scale.to_owned() + &layer("Ground", 2, &[0, 2]))));
    assert_eq!((layout.max, boxes(&layout)), (IVec2::new(2000, 1000), vec![[500, 0, 1000, 500]]));
}
