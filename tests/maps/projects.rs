//! The defaults of a Tiled project's classes apply as they do in Tiled.

use serde_json::{Value, json};
use zonecast::__private::layout_of;
use zonecast::{Entity, Game, IVec2, State, TestWorld, embed};
use zonecast_maths::map::Layout;

use crate::playing::Player;
use crate::support::{Folder, grid, layer, tmx};

fn class(name: &str, uses: &[&str], members: Value) -> Value {
    json!({ "type": "class", "name": name, "useAs": uses, "members": members })
}

fn rock(uses: &[&str]) -> Value {
    class("Rock", uses, json!([{ "name": "collides", "type": "bool", "value": true }]))
}

fn project(classes: &[Value]) -> String {
    format!("{:#}", json!({ "folders": ["."], "propertyTypes": classes }))
}

fn read(files: &[(&str, &str)], map: &str) -> Result<Layout, String> {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| _ = folder.write(name, text));
    layout_of(&folder.write("game/maps/map.tmx", map), None).map_err(|error| error.to_string())
}

/// A tile, an object, a tile object and a layer of the class, and two that say that they are not solid.
fn rocks() -> String {
    let not = r#"<properties><property name="collides" type="bool" value="false"/></properties>"#;
    let body = format!(
        r#"<tileset firstgid="9" tilewidth="10" tileheight="10"><tile id="0" type="Rock"/>
        <tile id="1" type="Rock">{not}</tile></tileset>{}<objectgroup>
        <object type="rock" x="10" width="10" height="10"/><object gid="9" x="20" y="10"/>
        <object type="Rock" x="50" width="10" height="10">{not}</object></objectgroup>{}"#,
        layer("Ground", 6, &[9, 0, 0, 0, 10, 0]),
        layer("Cliffs", 6, &[0, 0, 0, 1, 0, 0]).replace("<layer", r#"<layer class="Rock""#),
    );
    tmx(6, 1, &body)
}

#[test]
fn a_class_gives_its_defaults_to_what_it_is_used_as() {
    for (uses, expected) in [
        (&["tile", "object", "layer"][..], "####.."),
        (&["tile"], "#....."),
        (&["object"], ".##..."),
        (&["layer"], "...#.."),
        (&["property", "map"], "......"),
    ] {
        let files = [("game/maps/a.tiled-project", &*project(&[rock(uses)]))];
        assert_eq!(grid(read(&files, &rocks()).unwrap()), expected, "{uses:?}");
    }
}

#[test]
fn the_nearest_project_counts_up_to_the_games_own_folder() {
    let (solid, empty) = (project(&[rock(&["tile"])]), project(&[]));
    let walls = |files: &[(&str, &str)]| read(files, &rocks()).map(|layout| layout.walls.len());
    assert_eq!(walls(&[("game/maps/.tiled-project", &solid)]), Ok(1));
    assert_eq!(walls(&[("game/a.tiled-project", &solid), ("game/Cargo.toml", "")]), Ok(1));
    assert_eq!(walls(&[("a.tiled-project", &solid), ("game/Cargo.toml", "")]), Ok(0));
    assert_eq!(
        walls(&[("game/a.tiled-project", &solid), ("game/maps/b.tiled-project", &empty)]),
        Ok(0)
    );

    let error = walls(&[("game/a.tiled-project", &solid), ("game/b.tiled-project", &empty)]);
    assert!(
        error.is_err_and(|it| it.contains("a.tiled-project or") && it.contains("b.tiled-project"))
    );
    let error = walls(&[("game/a.tiled-project", "{\n[")]).unwrap_err();
    assert!(error.contains("a.tiled-project, line 2: bad JSON"), "{error}");
}

#[test]
fn a_class_is_not_passed_over_for_a_word_that_is_unknown() {
    for (word, wrong) in [("class", "class."), ("tile", "tiles")] {
        let project = project(&[rock(&["tile"])]).replace(word, wrong);
        let error = read(&[("game/a.tiled-project", &project)], &rocks()).unwrap_err();
        assert!(error.contains("a.tiled-project, line ") && error.contains(wrong), "{error}");
    }
}

#[test]
fn the_object_types_of_an_old_project_apply_too() {
    let xml = r#"<objecttypes><objecttype name="Rock"><property name="mass" type="int"/>
        <property name="collides" type="bool" default="true"/></objecttype></objecttypes>"#;
    let json = r#"[{ "name": "Rock", "properties": [{ "name": "collides", "type": "bool", "value": true }] }]"#;
    let old = ("game/a.tiled-project", r#"{ "objectTypesFile": "types" }"#);
    for types in [xml, json] {
        assert_eq!(grid(read(&[old, ("game/types", types)], &rocks()).unwrap()), "###...");
    }
    assert!(read(&[old], &rocks()).unwrap_err().contains("cannot find `objectTypesFile`"));
}

#[test]
fn a_class_that_holds_itself_or_doubles_at_each_level_is_refused() {
    let member = |name, class: usize| json!({ "name": name, "type": "class", "propertyType": class.to_string(), "value": {} });
    let text = json!({ "name": "text", "type": "string", "value": "x".repeat(10_000) });
    let doubling = (0..40).map(|at| {
        let members = json!([member("a", at + 1), member("b", at + 1), text]);
        class(&at.to_string(), &["map", "property"], members)
    });
    let endless = vec![class("0", &["map", "property"], json!([member("a", 0)]))];
    let map = tmx(1, 1, "").replace("<map", r#"<map class="0""#);
    for (classes, cause) in [(endless, "`0` holds itself"), (doubling.collect(), "256 MB")] {
        let error = read(&[("game/a.tiled-project", &project(&classes))], &map).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[zonecast::data]
#[derive(Default)]
struct Lock {
    pins: u8,
    key: Option<IVec2>,
}

#[zonecast::data]
#[derive(Default)]
struct Purse {
    size: u8,
    lock: Lock,
}

#[derive(State, Default)]
struct Coin {
    amount: u32,
    purse: Purse,
    home: IVec2,
}

impl Entity for Coin {
    type Mail = ();
}

#[test]
fn an_embedded_map_has_the_defaults_of_the_project_above_its_folder() {
    let game = Game::new("coins").tiled(embed!("tests/maps/project/maps"), "vault.tmj");
    let mut world = TestWorld::new(game.player::<Player>().kind::<Coin>());
    let ada = world.join("Ada");
    // The map's class makes a tile 2 m wide.
    assert_eq!(world.position(ada), IVec2::splat(2000));
    let mut coins = world.all::<Coin>();
    coins.sort_by_key(|&id| world.position(id).x);
    let fields = |id| {
        let Coin { amount, purse: Purse { size, lock }, .. } = world.state::<Coin>(id);
        (amount, size, lock.pins, lock.key)
    };
    let expected = [(25, 4, 3, None), (7, 4, 3, None), (25, 1, 3, Some(IVec2::splat(2000)))];
    assert_eq!(coins.into_iter().map(fields).collect::<Vec<_>>(), expected);
}
