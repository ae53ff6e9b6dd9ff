//! Which tiles and objects change how it is to walk, and the surfaces that they become.

use serde_json::json;
use zonecast::__private::layout_of;
use zonecast::{Entity, Game, IVec2, Random, State, Surface, TestWorld, embed};
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::encloses;

use crate::map_check::run;
use crate::orientations::{map, staggered};
use crate::playing::Player;
use crate::support::{Folder, layer, read, read_with, tmx};

/// From `name=value` pairs between spaces.
fn properties(pairs: &str) -> String {
    let pairs = pairs.split(' ').filter_map(|pair| pair.split_once('='));
    let all = pairs.map(|(name, value)| format!(r#"<property name="{name}" value="{value}"/>"#));
    format!("<properties>{}</properties>", all.collect::<String>())
}

/// Object 7, which covers the first square metre.
fn square(class: &str, pairs: &str) -> String {
    let object = format!(r#"<object id="7" type="{class}" width="10" height="10">"#);
    format!("<objectgroup>{object}{}</object></objectgroup>", properties(pairs))
}

/// Tiles 9 and 10 are water, and 11 has no class.
fn tileset(water: &str, other: &str) -> String {
    let (water, other) = (properties(water), properties(other));
    format!(
        r#"<tileset firstgid="9" name="ground" tilewidth="10" tileheight="10"><tile id="0" type="Water">{water}</tile><tile id="1" type="Water">{water}</tile><tile id="2">{other}</tile></tileset>"#
    )
}

fn with_properties(layer: String, pairs: &str) -> String {
    layer.replace("<data", &format!("{}<data", properties(pairs)))
}

fn listed(layout: &Layout) -> Vec<(&str, Surface)> {
    layout.surfaces.iter().map(|area| (&*area.tag, area.surface)).collect()
}

fn speed(percent: i32) -> Surface {
    Surface::new().speed(percent)
}

#[test]
fn a_shape_with_surface_properties_is_a_surface() {
    let river = square("River", "Speed=0.5 friction=4 current_x=1.5 current_y=-2");
    let layout = read(tmx(2, 2, &(river + &square("", "speed=2") + &square("Town", "size=3"))));
    let river = speed(50).friction(4000).current(IVec2::new(1500, -2000));
    assert_eq!(listed(&layout), [("river", river), ("surface", speed(200))]);
    let corners = [(0, 0), (1000, 0), (1000, 1000), (0, 1000)].map(IVec2::from);
    assert_eq!(layout.surfaces[0].points, corners);
}

#[test]
fn tiles_merge_and_later_layers_come_last() {
    let body = tileset("speed=0.5", "speed=1")
        + &layer("Lake", 3, &[9, 10, 1, 10, 9, 1])
        + &square("Mud", "speed=0.25")
        + &layer("Bridge", 3, &[0, 11, 0, 0, 11, 0]).replace("<layer", r#"<layer offsetx="5""#);
    let layout = read(tmx(3, 2, &body));
    assert_eq!(
        listed(&layout),
        [("water", speed(50)), ("mud", speed(25)), ("surface", speed(100))]
    );
    let extent = |at: usize| [0, 2].map(|corner| layout.surfaces[at].points[corner].to_array());
    assert_eq!([extent(0), extent(2)], [[[0, 0], [2000, 2000]], [[1500, 0], [2500, 2000]]]);
}

#[test]
fn a_tile_overrides_its_layer() {
    let ice = layer("Lake", 2, &[1, 9]).replace("<layer", r#"<layer class="Ice""#);
    let body = tileset("speed=0.5", "") + &with_properties(ice, "speed=2 friction=3");
    assert_eq!(
        listed(&read(tmx(2, 1, &body))),
        [("ice", speed(200).friction(3000)), ("water", speed(50).friction(3000))]
    );
}

#[test]
fn surfaces_cover_once_what_the_same_tiles_would_as_walls_in_every_orientation() {
    let orientations = [
        r#"orientation="orthogonal""#.into(),
        r#"orientation="isometric""#.into(),
        staggered(None, "y", "odd"),
        staggered(Some(12), "x", "even"),
    ];
    for (seed, orientation) in (0..40).zip(orientations.iter().cycle()) {
        let mut random = Random::new(&[seed]);
        let gids: Vec<_> = (0..64).map(|_| u32::from(random.range(0..=2) > 0)).collect();
        let tiles = with_properties(layer("collision", 8, &gids), "speed=0.5");
        let Layout { walls, surfaces, max, .. } = read(map(orientation, 8, &tiles));
        for _ in 0..500 {
            let at = IVec2::new(random.range(0..=max.x), random.range(0..=max.y));
            let agree_at = |at: IVec2| {
                let in_walls = walls.iter().filter(|it| encloses(&it.points, at)).count();
                in_walls == surfaces.iter().filter(|it| encloses(&it.points, at)).count()
            };
            // A point that is exactly on a slanting side may be in neither of its polygons.
            assert!(agree_at(at) || agree_at(at + IVec2::X), "seed {seed}, at {at}");
        }
    }
}

#[test]
fn a_class_gives_its_surface_to_tiles_and_objects() {
    let members = json!([{ "name": "speed", "type": "float", "value": 0.4 }]);
    let class = json!({ "type": "class", "name": "Water", "useAs": ["tile", "object"], "members": members });
    let folder = Folder::new();
    folder.write("game.tiled-project", json!({ "propertyTypes": [class] }).to_string());
    let body = tileset("", "") + &layer("Lake", 1, &[9]) + &square("Water", "");
    let layout = layout_of(&folder.write("map.tmx", tmx(1, 1, &body)), None).unwrap();
    assert_eq!(listed(&layout), [("water", speed(40)); 2]);
}

#[test]
fn a_bad_value_is_refused_with_its_owner_and_its_range() {
    for (pair, range) in [
        ("speed=slow", "0.01 to 10"),
        ("speed=0", "0.01 to 10"),
        ("speed=50", "0.01 to 10"),
        ("friction=-1", "0 to 1000"),
        ("current_x=51", "-50 to 50"),
        ("current_y=NaN", "-50 to 50"),
    ] {
        for (body, owner) in [
            (square("Water", pair), "object 7"),
            (tileset("", pair) + &layer("Lake", 1, &[11]), "tile 2 of `ground`"),
            (with_properties(layer("Lake", 1, &[1]), pair), "the layer `Lake`"),
        ] {
            let error = read_with(tmx(1, 1, &body), None).unwrap_err();
            let parts = ["map.tmx, line 3", owner, range];
            assert!(parts.iter().all(|part| error.contains(part)), "{error}");
        }
    }
}

#[test]
fn too_many_surfaces_are_refused() {
    let chequers: Vec<_> = (0..361 * 361).map(|at| at % 2).collect();
    let body = with_properties(layer("Bog", 361, &chequers), "speed=0.5");
    let error = read_with(tmx(361, 361, &body), None).unwrap_err();
    assert!(error.contains("limit of 250000 corners"), "{error}");

    let everywhere = square("", "speed=0.5").replace(r#""10""#, r#""40000""#);
    let error = read_with(tmx(4096, 4096, &everywhere.repeat(300)), None).unwrap_err();
    assert!(error.contains("limit of 256 MB"), "{error}");
}

#[derive(State, Default)]
struct Hare {
    speed: u32,
}

impl Entity for Hare {
    type Mail = ();
}

#[test]
fn a_surface_is_still_an_area_and_an_entity_keeps_its_speed() {
    let game = Game::new("ford").tiled(embed!("tests/maps/fixtures"), "ford.tmx");
    let mut world = TestWorld::new(game.player::<Player>().kind::<Hare>());
    let ada = world.join("Ada");
    assert_eq!(listed(world.client(ada).terrain().unwrap().layout()), [("water", speed(50))]);
    assert_eq!(world.state::<Hare>(world.all::<Hare>()[0]).speed, 7000);

    world.teleport(ada, IVec2::splat(6000));
    world.until(|world| world.state::<Player>(ada).visits == ["water Ford"]);
}

#[test]
fn a_check_counts_surfaces_and_only_warns_of_what_may_be_another_games_entity() {
    let folder = Folder::new();
    run(folder.path(), "new shire");
    let body = layer("collision", 1, &[1]) + &square("", "speed=2") + &square("Hare", "speed=70");
    folder.write("shire/maps/ford.tmx", tmx(9, 9, &body));
    let (report, log) = run(folder.path(), "map check shire/maps/ford.tmx");
    assert_eq!(report["surfaces"], 1, "{report}");
    assert!(log.contains("unless `Hare` is a kind of entity"), "{log}");
}
