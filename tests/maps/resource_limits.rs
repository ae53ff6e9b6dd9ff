//! A small file cannot ask for much memory or time, nor overflow a sum.

use crate::refusals::assert_refused;
use crate::support::{Folder, layer, packed, read, tmx};

const EXPANDED: &str = "limit of 256 MB once";

fn property(name: &str, value: &str) -> String {
    format!(r#"<properties><property name="{name}" value="{value}"/></properties>"#)
}

fn objects(layer: &str, objects: &str) -> String {
    format!(r#"<objectgroup name="{layer}">{objects}</objectgroup>"#)
}

fn zigzag(corners: usize, to: &str) -> String {
    format!(r#"<object><polygon points="{}"/></object>"#, format!("0,0 {to} ").repeat(corners / 2))
}

#[test]
fn what_is_written_once_is_not_repeated_without_end() {
    let long = property("lore", &"x".repeat(1_000_000));
    assert_refused(
        tmx(2, 2, &format!("<group>{long}{}</group>", "<group/>".repeat(300))),
        3,
        EXPANDED,
    );

    let set = format!(
        r#"<tileset firstgid="9" tilewidth="1" tileheight="1"><tile id="0">{long}</tile></tileset>"#
    );
    let uses = [objects("", &r#"<object gid="9"/>"#.repeat(300)), layer("", 1, &[9]).repeat(300)];
    for uses in uses {
        assert_refused(tmx(2, 2, &format!("{set}{uses}")), 3, EXPANDED);
    }

    let folder = Folder::new();
    folder.write("a.tx", format!("<template><object>{long}</object></template>"));
    let map = tmx(2, 2, &objects("", &r#"<object template="a.tx"/>"#.repeat(300)));
    let error = zonecast::__private::layout_of(&folder.write("map.tmx", map), None).unwrap_err();
    assert!(error.to_string().contains(EXPANDED), "{error}");

    let wall = format!(r#"<object type="{}" width="5" height="5"/>"#, "x".repeat(257));
    assert_refused(tmx(2, 2, &objects("collision", &wall)), 3, "limit of 256 bytes");
    assert_refused(tmx(2, 2, &property("walls", &"none,".repeat(820))), 3, "limit of 4096 bytes");
    let attributes: String = (0..257).map(|number| format!(r#" a{number}="""#)).collect();
    assert_refused(tmx(2, 2, &format!("<group{attributes}/>")), 3, "limit of 256 attributes");
}

#[test]
fn shapes_that_cover_a_map_many_times_over_are_refused() {
    let large = |layer, shapes: String| tmx(4096, 4096, &objects(layer, &shapes));
    assert_refused(large("collision", zigzag(2_000, "9,40000")), 3, EXPANDED);
    assert_refused(large("collision", zigzag(4_000, "110000,9")), 1, "limit of 40000 km");
    let area = r#"<object width="40000" height="40000"/>"#;
    assert_refused(large("areas", area.repeat(4_000)), 3, EXPANDED);
}

#[test]
fn numbers_that_would_overflow_are_off_the_map() {
    for (x, gid) in [(500_000, 2), (-500_000, 3), (100, 2)] {
        let chunk = format!(r#"<chunk x="{x}" y="0" width="1" height="1">{gid}</chunk>"#);
        let far = format!(r#"<layer><data encoding="csv">{chunk}</data></layer>"#);
        assert_refused(tmx(2, 2, &(property("metres_per_tile", "100") + &far)), 3, "off the map");
    }
    let start = objects("", r#"<object type="start" x="9" y="9"/>"#);
    let nowhere = format!(
        r#"<group x="1e308" y="1e308"><group x="-1e308" y="-1e308">{start}</group></group>"#
    );
    assert_refused(tmx(2, 2, &nowhere), 3, "off the map");

    let landmark = |place: &str| {
        let tag = property("tag", "pond");
        tmx(2, 2, &objects("", &format!(r#"<object type="landmark" {place}>{tag}</object>"#)))
    };
    assert_refused(landmark(r#"x="-1e9" width="2e9""#), 3, "off the map");
    assert_eq!(read(landmark(r#"width="-4" height="-8""#)).landmarks[0].radius, 400);
}

#[test]
fn one_zstd_block_is_not_unpacked_past_the_most_that_a_block_holds() {
    // Eight plain bytes, and then a last block of 100 matches that take 2 bytes and give 128 KiB each.
    let start = b"\x28\xb5\x2f\xfd\x00\x58\x40\0\0abcdefgh\x7d\x06\0\x00\x64\x54\x00\x00\x34";
    let data = packed("", &[&start[..], &[0xff; 200], &[1]].concat());
    let data = format!(r#"<data encoding="base64" compression="zstd">{data}</data>"#);
    let map = tmx(2, 2, &format!(r#"<layer width="2" height="2">{data}</layer>"#));
    assert_refused(map, 3, "cannot unpack");
}

#[test]
fn thousands_of_portals_find_their_entrances_and_a_lost_one_lists_only_some() {
    let portal = |to: &str| {
        format!(
            r#"<object type="portal" width="5" height="5">{}</object>"#,
            property("entrance", to)
        )
    };
    let pair =
        |at| format!(r#"<object type="entrance" name="E{at}"/>{}"#, portal(&format!("e{at}")));
    let pairs: String = (0..2_000).map(pair).collect();
    assert_refused(tmx(2, 2, &objects("", &(pairs + &portal("lost")))), 3, "E19 and 1980 more");
}
