//! Players can download a map's tiles, and nothing else of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use zonecast::__private::{files, page_of};
use zonecast::{Game, embed};

use crate::playing::Player;
use crate::support::{Folder, grid, read_with};

const MAP: &str = r#"<map orientation="orthogonal" width="2" height="1" tilewidth="10" tileheight="10" class="secret">
<properties><property name="code" value="secret"/><property name="metres_per_tile" value="2"/></properties>
<tileset firstgid="1" source="../Sets/set.tsx"/><!-- secret -->
<group name="A &amp; B" offsetx="0.5"><layer name="Ground" class="secret" width="2" height="1">
<properties><property name="trap" value="secret"/></properties><data><tile/><tile gid="2147483650"/></data></layer>
<layer name="secret" visible="0" width="2" height="1"><data encoding="csv">1,1</data></layer></group>
<objectgroup name="secret"><object name="secret" x="5" y="5"/></objectgroup></map>"#;
const SET: &str = r#"<tileset name="set" tilewidth="10" tileheight="10" tilecount="2" columns="2">
<image source="art/set.png" width="20" height="10"/><tile id="0" type="secret"/>
<tile id="1"><properties><property name="loot" value="secret"/></properties>
<objectgroup><object name="secret" width="4" height="4"/></objectgroup>
<animation><frame tileid="0" duration="90"/></animation></tile></tileset>"#;

fn game() -> Game {
    Game::new("tiles").player::<Player>()
}

fn served(game: Game, set: &str) -> Result<BTreeMap<String, Vec<u8>>, String> {
    let folder = Folder::new();
    folder.write("sets/set.tsx", set);
    folder.write("sets/art/set.png", "pixels");
    let map = folder.write("maps/town.tmx", MAP);
    page_of(game, map.to_str()).map_err(|error| format!("{error:#}"))
}

#[test]
fn a_served_map_has_its_visible_tiles_and_pictures_and_nothing_else() {
    assert_eq!(served(game(), SET), Ok(BTreeMap::new()));
    let page = served(game().serve_tiles(), SET).unwrap();
    let map: Value = serde_json::from_slice(&page["maps/town.json"]).unwrap();
    let picture = map["tilesets"][0]["image"].as_str().unwrap();
    assert_eq!((page.len(), &page[&format!("maps/{picture}")][..]), (2, &b"pixels"[..]));
    let expected = json!({
        "type": "map", "orientation": "orthogonal", "infinite": false,
        "width": 2, "height": 1, "tilewidth": 10, "tileheight": 10,
        "projection": { "orientation": "orthogonal", "matrix": [0.005, 0.0, 0.0, 0.005, 0.0, 0.0] },
        "properties": [{ "name": "metres_per_tile", "type": "float", "value": 2 }],
        "tilesets": [{
            "type": "tileset", "firstgid": 1, "name": "set", "tilewidth": 10, "tileheight": 10,
            "tilecount": 2, "columns": 2, "margin": 0, "spacing": 0,
            "image": picture, "imagewidth": 20, "imageheight": 10,
            "tiles": [{ "id": 1, "animation": [{ "tileid": 0, "duration": 90 }] }],
        }],
        "layers": [{
            "type": "group", "name": "A & B", "offsetx": 0.5, "x": 0, "y": 0, "opacity": 1, "visible": true,
            "layers": [{
                "type": "tilelayer", "name": "Ground", "x": 0, "y": 0, "opacity": 1, "visible": true,
                "width": 2, "height": 1, "data": [0, 2147483650_u32],
            }],
        }],
    });
    assert_eq!(map, expected);
}

#[test]
fn a_picture_that_is_missing_or_is_no_picture_stops_the_start() {
    for (source, cause) in [("gone.png", "there is no"), ("../maps/town.tmx", "none of png")] {
        let error = served(game().serve_tiles(), &SET.replace("art/set.png", source)).unwrap_err();
        assert!(
            error.contains("set.tsx, line 2: cannot serve") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn tiled_files_in_the_pages_own_folder_keep_their_tiles_and_lose_their_secrets() {
    const EXPORTED: &str = r#"{ "orientation": "orthogonal", "width": 2, "height": 1, "tilewidth": 10,
        "tileheight": 10, "infinite": true, "class": "secret", "properties": { "code": "secret" },
        "tilesets": [{ "firstgid": 1, "tilewidth": 10, "tileheight": 10, "tileproperties": { "0": { "a": "secret" } } }],
        "layers": [{ "type": "objectgroup", "objects": [{ "name": "secret" }] },
            { "type": "tilelayer", "name": "secret", "visible": false, "chunks": [] },
            { "type": "tilelayer", "name": "Ground", "encoding": "base64",
              "chunks": [{ "x": -1, "y": 0, "width": 3, "height": 1, "data": "AQAAAAAAAAABAAAA" }] }] }"#;
    const OWN: [(&str, &[u8]); 10] = [
        ("maps/town.tmx", MAP.as_bytes()),
        ("Sets/set.tsx", SET.as_bytes()),
        ("town.json", EXPORTED.as_bytes()),
        ("chest.tx", b"secret"),
        (".tiled-project", b"secret"),
        ("chest.tx~", b"secret"),
        (
            "types.xml",
            br##"<objecttypes><objecttype name="secret" color="#a0a0a4"/></objecttypes>"##,
        ),
        ("objecttypes.json", br##"[{ "name": "secret", "color": "#a0a0a4", "properties": [] }]"##),
        ("app.tsx", b"export default <map/>;"),
        ("look.json", br#"{ "tileWidth": 10, "layers": 3 }"#),
    ];
    let page = page_of(game().page(files("", &OWN)), None).unwrap();
    let text = |path: &str| str::from_utf8(&page[path]).unwrap();
    assert!(page.len() == 5 && page.keys().all(|path| !text(path).contains("secret")));
    assert!(OWN[8..].iter().all(|(path, body)| page[*path] == *body));

    let ground = Some("layer:Ground");
    assert_eq!(grid(read_with(text("town.json"), ground).unwrap()), "#.#");
    let folder = Folder::new();
    folder.write("Sets/set.tsx", text("Sets/set.tsx"));
    let map = folder.write("maps/town.tmx", text("maps/town.tmx"));
    assert_eq!(grid(zonecast::__private::layout_of(&map, ground).unwrap()), "..## ..##");
    assert!(text("Sets/set.tsx").contains(r#"source="art/set.png""#));
}

#[test]
fn the_project_above_a_pages_folder_is_not_served() {
    let page = page_of(game().page(embed!("tests/maps/project/maps")), None).unwrap();
    assert_eq!(Vec::from_iter(page.keys()), ["vault.tmj"]);
}
