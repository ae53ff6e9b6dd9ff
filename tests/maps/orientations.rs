//! On isometric, staggered and hexagonal maps, everything is where Tiled draws it. Each test gives
//! the pixels of Tiled's picture, and finds them in the world through the projection, as a page does.

use glam::{DAffine2, DVec2};
use zonecast::{IVec2, Random};
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::encloses;
use zonecast_protocol::pack;

use crate::support::{boxes, layer, read, tmx};

const ISOMETRIC: &str = r#"orientation="isometric""#;

/// Its tiles are 64 by 32 pixels.
pub fn map(orientation: &str, side: usize, body: &str) -> String {
    tmx(side, side, body).replacen(r#"orientation="orthogonal""#, orientation, 1).replacen(
        r#"tilewidth="10" tileheight="10""#,
        r#"tilewidth="64" tileheight="32""#,
        1,
    )
}

pub fn staggered(side: Option<i32>, axis: &str, index: &str) -> String {
    let shape =
        side.map_or(r#""staggered""#.into(), |it| format!(r#""hexagonal" hexsidelength="{it}""#));
    format!(r#"orientation={shape} staggeraxis="{axis}" staggerindex="{index}""#)
}

fn to_pixels(layout: &Layout) -> DAffine2 {
    DAffine2::from_cols_array(&layout.projection.as_ref().unwrap().matrix)
}

/// The corners of each wall in whole pixels, sorted.
fn drawn(layout: &Layout) -> Vec<Vec<[i32; 2]>> {
    let pixel = |at: &IVec2| to_pixels(layout).transform_point2(at.as_dvec2()).round().as_ivec2();
    let sorted = |points: &[IVec2]| {
        let mut pixels: Vec<_> = points.iter().map(|at| pixel(at).to_array()).collect();
        pixels.sort();
        pixels
    };
    layout.walls.iter().map(|wall| sorted(&wall.points)).collect()
}

/// The centre of a cell, and its corners from there.
fn cell(stagger: Option<(i32, bool, bool)>, at: IVec2, rows: i32) -> (IVec2, [[i32; 2]; 6]) {
    let IVec2 { x, y } = at;
    let pointed =
        |s: i32| [[0, -16], [32, -s / 2], [32, s / 2], [0, 16], [-32, s / 2], [-32, -s / 2]];
    match stagger {
        None => (IVec2::new((x - y + rows) * 32, (x + y + 1) * 16), pointed(0)),
        Some((s, false, is_even)) => {
            let shift = if (y % 2 == 0) == is_even { 32 } else { 0 };
            (IVec2::new(x * 64 + shift + 32, y * (32 + s) / 2 + 16), pointed(s))
        }
        Some((s, true, is_even)) => {
            let shift = if (x % 2 == 0) == is_even { 16 } else { 0 };
            let flat = [[-32, 0], [-s / 2, -16], [s / 2, -16], [32, 0], [s / 2, 16], [-s / 2, 16]];
            (IVec2::new(x * (64 + s) / 2 + 32, y * 32 + shift + 16), flat)
        }
    }
}

#[test]
fn walls_cover_exactly_the_solid_cells_in_every_orientation() {
    const SIDE: i32 = 8;
    let mut grids = vec![(ISOMETRIC.to_owned(), None)];
    for side in [None, Some(12)] {
        for (axis, index) in [("x", "odd"), ("x", "even"), ("y", "odd"), ("y", "even")] {
            let stagger = (side.unwrap_or(0), axis == "x", index == "even");
            grids.push((staggered(side, axis, index), Some(stagger)));
        }
    }
    for ((orientation, stagger), seed) in
        grids.iter().flat_map(|it| (0..12).map(move |seed| (it, seed)))
    {
        let mut random = Random::new(&[seed]);
        // Tile 2 is solid, and tile 1 is not.
        let gids: Vec<_> =
            (0..SIDE * SIDE).map(|_| 1 + u32::from(random.range(0..=11) <= seed as i32)).collect();
        let first = if seed % 2 == 0 { IVec2::ZERO } else { IVec2::new(-3, -5) };
        let csv = gids.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let chunk = format!(
            r#"<layer><data encoding="csv"><chunk x="{}" y="{}" width="{SIDE}" height="{SIDE}">{csv}</chunk></data></layer>"#,
            first.x, first.y
        );
        let layout =
            read(map(orientation, 8, &chunk).replace(r#"infinite="0""#, r#"infinite="1""#));
        for (gid, at) in gids.iter().zip(0..) {
            let (centre, corners) = cell(*stagger, first + IVec2::new(at % SIDE, at / SIDE), SIDE);
            for corner in corners {
                let pixel = centre.as_dvec2() + IVec2::from(corner).as_dvec2() * 0.95;
                let point = to_pixels(&layout).inverse().transform_point2(pixel).as_ivec2();
                let over = layout.walls.iter().filter(|wall| encloses(&wall.points, point));
                assert_eq!(over.count() as u32, gid - 1, "{orientation}, seed {seed}, cell {at}");
                assert_eq!(point.clamp(layout.min, layout.max), point, "{orientation}");
            }
        }
    }
}

#[test]
fn neighbouring_cells_are_a_tile_apart_in_the_world() {
    for (orientation, stagger, neighbours) in [
        (ISOMETRIC.into(), None, [[1, 0], [0, 1]]),
        (staggered(None, "y", "odd"), Some((0, false, false)), [[0, 1], [-1, 1]]),
        (staggered(Some(12), "y", "odd"), Some((12, false, false)), [[1, 0], [0, 1]]),
        (staggered(Some(12), "x", "odd"), Some((12, true, false)), [[1, 0], [0, 1]]),
    ] {
        let to_world = to_pixels(&read(map(&orientation, 4, ""))).inverse();
        let centre = |at| to_world.transform_point2(cell(stagger, at, 4).0.as_dvec2());
        for other in neighbours {
            let distance = centre(IVec2::ZERO).distance(centre(other.into()));
            assert!((distance - 1000.0).abs() < 1.0, "{orientation}: {distance}");
        }
    }
}

#[test]
fn a_slanting_row_of_diamonds_has_straight_faces() {
    let row = layer("collision", 2, &[1, 0, 1, 0, 0, 1, 0, 1]);
    let layout = read(map(&staggered(None, "y", "odd"), 4, &row));
    assert_eq!(drawn(&layout), [[[0, 16], [32, 0], [128, 80], [160, 64]]]);
}

#[test]
fn on_an_isometric_map_shapes_lie_on_the_ground_and_pictures_stand_on_it() {
    let tree = r#"<tileset firstgid="9" tilewidth="64" tileheight="96"><tile id="1"><objectgroup>
        <object x="28" y="80" width="8" height="4"/></objectgroup></tile></tileset>"#;
    for (object, expected) in [
        // It is at the pixel (160, 48).
        (r#"width="32" height="64">"#, [[96, 80], [128, 96], [160, 48], [192, 64]]),
        (r#"width="32" height="64" rotation="90">"#, [[112, 16], [128, -16], [144, 80], [160, 48]]),
        (r#"gid="9">"#, [[128, 32], [160, 16], [160, 48], [192, 32]]),
        (r#"gid="10">"#, [[156, 32], [156, 36], [164, 32], [164, 36]]),
    ] {
        let body = format!(
            r#"{tree}<objectgroup name="collision" offsetx="7" offsety="3"><object x="64" y="32" {object}</object></objectgroup>"#
        );
        let expected = expected.map(|[x, y]| [x + 7, y + 3]);
        assert_eq!(drawn(&read(map(ISOMETRIC, 4, &body))), [expected], "{object}");
    }

    let landmark = |object| {
        let tag = r#"<properties><property name="tag" value="pond"/></properties>"#;
        let body = format!(
            r#"{tree}<objectgroup><object type="landmark" x="64" y="32" {object}>{tag}</object></objectgroup>"#
        );
        let landmark = read(map(ISOMETRIC, 4, &body)).landmarks.remove(0);
        (landmark.at, landmark.radius)
    };
    assert_eq!(landmark(r#"width="64" height="64""#), (IVec2::new(3000, 2000), 1000));
    assert_eq!(landmark(r#"gid="9""#), (IVec2::new(1500, 500), 500));
}

#[test]
fn objects_on_a_staggered_or_hexagonal_map_are_in_the_pictures_pixels() {
    let body = r#"<objectgroup name="collision"><object x="70" y="20" width="30" height="10"/></objectgroup>"#;
    for orientation in [staggered(None, "x", "even"), staggered(Some(12), "y", "odd")] {
        assert_eq!(
            drawn(&read(map(&orientation, 4, body))),
            [[[70, 20], [70, 30], [100, 20], [100, 30]]]
        );
    }
}

#[test]
fn an_isometric_tileset_gives_its_shapes_on_the_diamond() {
    let set = r#"<tileset firstgid="9" tilewidth="64" tileheight="96"><grid orientation="isometric" width="64" height="32"/>
        <tile id="0"><objectgroup><object x="16" y="0" width="16" height="8"/></objectgroup></tile></tileset>"#;
    let layout = read(map(ISOMETRIC, 4, &(set.to_owned() + &layer("Trees", 2, &[0, 9]))));
    assert_eq!(boxes(&layout), [[1500, 0, 2000, 250]]);
}

#[test]
fn a_hexagonal_tile_turns_in_sixths() {
    // A line from the centre of the picture, 10 pixels to the right.
    let set = r#"<tileset firstgid="9" tilewidth="64" tileheight="32"><tile id="0"><objectgroup>
        <object x="32" y="16"><polyline points="0,0 10,0"/></object></objectgroup></tile></tileset>"#;
    for (flags, degrees) in [(0b0000, 0), (0b0010, 60), (0b0001, 120), (0b1100, 180), (0b1010, 240)]
    {
        let body = set.to_owned() + &layer("Hands", 1, &[flags << 28 | 9]);
        let layout = read(map(&staggered(Some(12), "y", "odd"), 2, &body));
        let end = to_pixels(&layout).transform_point2(layout.walls[0].points[1].as_dvec2());
        let expected =
            DVec2::new(32.0, 16.0) + DVec2::from_angle(f64::from(degrees).to_radians()) * 10.0;
        assert!(end.distance(expected) < 0.1, "{flags:04b}: {end}");
    }
}

#[test]
fn only_a_map_that_is_not_orthogonal_tells_clients_of_a_projection() {
    let keys = |map| pack::decode::<serde_json::Value>(&pack::encode(&read(map))).unwrap();
    assert!(keys(tmx(2, 2, "")).get("projection").is_none());
    let matrix = [0.032, 0.016, -0.032, 0.016, 64.0, 0.0];
    assert_eq!(
        keys(map(ISOMETRIC, 2, ""))["projection"],
        serde_json::json!({ "orientation": "isometric", "matrix": matrix })
    );
}
