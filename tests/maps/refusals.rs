//! What cannot be read is refused with its file, its line and the cause.

use zonecast::__private::layout_of;

use crate::support::{Folder, layer, packed, read_with, tmx};

#[track_caller]
pub fn assert_refused(map: impl AsRef<[u8]>, line: usize, cause: &str) {
    let message = read_with(map, None).unwrap_err();
    let place = format!("map.tmx, line {line}: ");
    assert!(message.contains(&place) && message.contains(cause), "{cause}: {message}");
}

fn data(attributes: &str, text: &str) -> String {
    tmx(2, 2, &format!(r#"<layer width="2" height="2"><data {attributes}>{text}</data></layer>"#))
}

fn object(rest: &str) -> String {
    tmx(2, 2, &format!("<objectgroup>\n<object {rest}</object></objectgroup>"))
}

#[test]
fn what_is_not_supported_is_named() {
    for (orientation, cause) in [
        ("oblique", "`oblique`"),
        ("hexagonal", "no `hexsidelength`"),
        (r#"hexagonal" hexsidelength="11"#, "from 0 to 10"),
        (r#"staggered" staggeraxis="z"#, "not `z`"),
    ] {
        assert_refused(tmx(2, 2, "").replace("orthogonal", orientation), 1, cause);
    }
    assert_refused(data(r#"encoding="base32""#, "AAAA"), 3, "`base32`");
    assert_refused(data(r#"encoding="base64" compression="lzma""#, "AAAA"), 3, "`lzma`");
    assert_refused(object("><star/>"), 4, "`star`");
    assert_refused("<tileset/>", 1, "not a Tiled map");
    assert_refused("", 1, "it is empty");
    assert_refused("// ours\n{}", 1, "starts with '/'");
}

#[test]
fn damage_is_found_where_it_is() {
    assert_refused(data(r#"encoding="csv""#, "\n1,1,\n1,x\n"), 5, "`x`");
    assert_refused(data(r#"encoding="csv""#, "1,1,1"), 3, "are 4, but there are 3");
    assert_refused(data(r#"encoding="base64" compression="zlib""#, "AAAA"), 3, "cannot unpack");
    assert_refused(object(r#"x="1,5">"#), 4, r#"`x` must be a number, not "1,5""#);
    assert_refused(object(r#"x="NaN">"#), 4, "`x` must be a number");
    assert_refused(object(r#"x="1e300" width="9" height="9">"#), 4, "off the map");
    assert_refused(object(r#"template="gone.tx">"#), 4, "gone.tx");
    assert_refused(tmx(2, 2, "<group>\n</layer>"), 4, "</group>");
    assert_refused(tmx(2, 2, "").replace("</map>\n", ""), 4, "ends inside a map");
    assert_refused(b"<map>\n<layer name=\"For\xeat\"/></map>", 2, "UTF-8");
    assert_refused("{\n\"width\": 2,\n}", 3, "bad JSON");
    assert_refused("{\n\"layers\": [\n{ \"type\": \"voxels\" }] }", 3, "voxels");
    let lost = r#"{ "orientation": "orthogonal", "width": 1, "height": 1, "tilewidth": 1, "tileheight": 1,
        "layers": [{ "type": "objectgroup", "objects": [{ "x": null, "y": 0 }] }] }"#;
    assert_refused(lost, 2, r#"`x` must be a number, not "null""#);
}

#[test]
fn a_mistake_in_an_object_or_a_rule_is_explained() {
    let portal = |name, value| {
        let property = format!(r#"<property name="{name}" value="{value}"/>"#);
        object(&format!(
            r#"type="portal" width="5" height="5"><properties>{property}</properties>"#
        ))
    };
    assert_refused(portal("map", "cave"), 4, "no cave.tmx");
    assert_refused(portal("entrance", "gate"), 4, "no entrance `gate`");
    assert_refused(portal("to", "cave"), 4, "needs the property `map`");
    assert_refused(object(r#"type="portal"><point/>"#), 4, "not a point");
    assert_refused(object(r#"type="entrance"><point/>"#), 4, "needs a name");
    assert_refused(object(r#"type="start" x="-5"><point/>"#), 4, "off the map");
    for (name, value, cause) in [
        ("walls", "layer:Tres", "none of the layers: Trees"),
        ("walls", "Trees", "layer:NAME"),
        ("walls", "except:sets#1", "none of the tilesets: set"),
        ("private", "maybe", "true or false"),
        ("metres_per_tile", "0", "from 0.01"),
    ] {
        let property =
            format!(r#"<properties><property name="{name}" value="{value}"/></properties>"#);
        assert_refused(tmx(1, 1, &(property + &layer("Trees", 1, &[1]))), 3, cause);
    }
}

#[test]
fn a_map_past_a_limit_is_refused_before_it_is_unpacked() {
    assert_refused(tmx(100_000, 100_000, ""), 1, "4096");
    // Unpacking any of these would fail in another way.
    let huge = r#"<layer width="4096" height="4096"><data encoding="base64">?</data></layer>"#;
    assert_refused(tmx(4096, 4096, &huge.repeat(3)), 3, "40000000 cells");
    assert_refused(tmx(2, 2, &"<group>".repeat(100_000)), 3, "64 deep");
    let (open, close) = (r#"{"type":"group","layers":["#.repeat(1000), "]}".repeat(1000));
    assert_refused(format!(r#"{{"layers":[{open}{close}]}}"#), 1, "64 deep");

    // It is refused at the bracket, before the rest is found not to be JSON.
    assert_refused(format!("{{\n\"layers\":[{open}\n?"), 2, "64 deep");

    let chunk = |x| format!(r#"<chunk x="{x}" y="0" width="1" height="1">1</chunk>"#);
    let apart = data(r#"encoding="csv""#, &(chunk(-400_000) + &chunk(400_000)));
    assert_refused(apart.replace(r#"infinite="0""#, r#"infinite="1""#), 1, "800001 by 1 tiles");

    let chequers: Vec<_> = (0..401 * 401).map(|at| at % 2).collect();
    assert_refused(tmx(401, 401, &layer("collision", 401, &chequers)), 1, "250000 corners");

    let folder = Folder::new();
    let path = folder.write("map.tmx", "");
    std::fs::File::create(&path).unwrap().set_len(65_000_000).unwrap();
    assert!(layout_of(&path, None).unwrap_err().to_string().contains("64 MB"));
}

#[test]
fn data_that_unpacks_to_more_than_its_layer_is_not_unpacked_to_the_end() {
    for compression in ["gzip", "zlib", "zstd"] {
        let bomb = packed(compression, &vec![0; 1 << 20]);
        // Reading on to the end would find that it is cut short.
        let cut = &bomb[..(bomb.len() - 12) / 4 * 4];
        let attributes = format!(r#"encoding="base64" compression="{compression}""#);
        assert_refused(data(&attributes, cut), 3, "there are more");
    }
}
