//! Which tiles are solid, and the polygons that they become.

use zonecast::{IVec2, Random};
use zonecast_maths::terrain::{Terrain, encloses};

use crate::support::{boxes, grid, layer, read, read_with, tmx};

#[test]
fn a_rule_in_the_map_or_given_apart_overrides_the_default() {
    let layers = layer("Collision", 4, &[1, 0, 0, 0])
        + &layer("Ground", 4, &[0, 2, 1, 0])
        + &layer("Roof tops", 4, &[0, 0, 0, 2]);
    assert_eq!(grid(read(tmx(4, 1, &layers))), "##.#");
    for (rule, expected) in [
        ("none", "...."),
        ("layer:GROUND", ".##."),
        ("default, layer:g*d", "####"),
        ("property:collides", ".#.#"),
        ("property:collides=false", "...."),
        ("only:roof tops", "...#"),
        ("except:set#0", ".#.#"),
    ] {
        let own = |rule| {
            format!(r#"<properties><property name="walls" value="{rule}"/></properties>{layers}"#)
        };
        assert_eq!(grid(read(tmx(4, 1, &own(rule)))), expected, "{rule}");
        assert_eq!(
            grid(read_with(tmx(4, 1, &own("shapes")), Some(rule)).unwrap()),
            expected,
            "{rule}"
        );
    }
}

#[test]
fn merged_walls_cover_exactly_the_solid_tiles_with_one_polygon_for_each_mass() {
    const SIDE: usize = 20;
    for seed in 0..100 {
        let mut random = Random::new(&[seed]);
        let mut gids: Vec<_> =
            (0..SIDE * SIDE).map(|_| u32::from(random.range(0..=99) < seed as i32)).collect();
        let layout = read(tmx(SIDE, SIDE, &layer("collision", SIDE, &gids)));
        let rows =
            gids.chunks(SIDE).map(|row| row.iter().map(|&gid| ['.', '#'][gid as usize]).collect());
        assert_eq!(grid(layout.clone()), rows.collect::<Vec<String>>().join(" "), "seed {seed}");
        for (index, &gid) in gids.iter().enumerate() {
            let centre = IVec2::new((index % SIDE) as i32, (index / SIDE) as i32) * 1000 + 500;
            let over = layout.walls.iter().filter(|wall| encloses(&wall.points, centre));
            assert_eq!(over.count(), gid as usize, "seed {seed}");
        }

        let mut masses = 0;
        while let Some(first) = gids.iter().position(|&gid| gid == 1) {
            masses += 1;
            let mut open = vec![first];
            while let Some(at) = open.pop() {
                if gids.get_mut(at).is_some_and(|gid| std::mem::take(gid) == 1) {
                    open.extend([at + SIDE, at.wrapping_sub(SIDE)]);
                    open.extend(
                        [at + 1, at.wrapping_sub(1)]
                            .into_iter()
                            .filter(|it| it / SIDE == at / SIDE),
                    );
                }
            }
        }
        assert_eq!(layout.walls.len(), masses, "seed {seed}");
    }
}

#[test]
fn a_body_slides_along_the_outside_of_a_room_without_catching() {
    let room = [[0, 1, 1, 1], [0, 1, 0, 1], [0, 1, 0, 1], [0, 1, 1, 1], [0, 1, 1, 1]];
    let terrain = Terrain::new(read(tmx(5, 5, &layer("collision", 4, room.as_flattened()))));
    for (x, push) in [(600, 90), (4400, -90)] {
        let step = |at, _| terrain.slide(at, IVec2::new(push, 100), 400);
        assert_eq!((0..40).fold(IVec2::new(x, 400), step), IVec2::new(x, 4400));
    }
}

#[test]
fn shapes_that_continue_each_other_become_one_wall() {
    let (left, right) = (3, 0x8000_0003);
    let map = tmx(4, 1, &layer("Fence", 4, &[right, left, 0, left]));
    assert_eq!(boxes(&read(map)), [[600, 0, 1400, 200], [3000, 0, 3400, 200]]);
}

#[test]
fn a_wall_is_tagged_by_its_property_its_class_or_its_layer() {
    let tag = |tag| format!(r#"<properties><property name="tag" value="{tag}"/></properties>"#);
    let object = |class, inside: &str| {
        format!(r#"<object type="{class}" width="5" height="5">{inside}</object>"#)
    };
    let body = format!(
        r#"<objectgroup name="collision">{}{}{}{}</objectgroup>{}"#,
        tag("hedge"),
        object("House", &tag("inn")),
        object("House", ""),
        object("", ""),
        layer("collision", 1, &[1])
    );
    let tags: Vec<_> = read(tmx(1, 1, &body)).walls.into_iter().map(|wall| wall.tag).collect();
    assert_eq!(tags, ["inn", "house", "hedge", "wall"]);
}
