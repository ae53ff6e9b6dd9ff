//! Tiled maps, from their files to the engine's rules. The files are in memory, so no path in an input
//! reaches the disk.
//!
//! An input is a map, and then the name and the contents of each file beside it, with a NUL before
//! each. Those that start with [`CELLS`] or [`PACKED`] are put into a map, to get past its base64.

use std::io::Read;
use std::path::Path;

use base64::Engine;
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;
use zonecast_maths::Random;
use zonecast_maths::geometry::length;
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::encloses;
use zonecast_protocol::pack;
use zonecast_world::{Kinds, Rules, Tuning};

use super::{Parser, mutate};
use zonecast::{Character, Context, Entity, IVec2, Map, Outcome, State, data, metres};
use zonecast_tiled::{Loader, MapFiles, MapPlan};

pub const PARSER: Parser = Parser { seeds, mutate, check };

/// Then a byte for the encoding, one for the width, and one for each cell.
const CELLS: u8 = 1;
/// Then a byte for the compression, and what 8 by 8 cells are compressed to.
const PACKED: u8 = 2;

const COMPRESSIONS: [&str; 4] = ["", "gzip", "zlib", "zstd"];
const MAP: &str = "town.tmx";

#[derive(State, Default)]
struct Player {
    gold: u32,
}

impl Entity for Player {
    type Mail = ();
}

impl Character for Player {
    type Command = ();

    fn new(_: &str) -> Player {
        Player::default()
    }

    fn on_command(&mut self, (): (), _: &mut Context<()>) -> Outcome {
        Ok(())
    }
}

#[data]
#[derive(Default)]
struct Hoard {
    gold: u32,
}

#[derive(State, Default)]
struct GiantRat {
    max_hp: u16,
    motto: String,
    nest: IVec2,
    hoard: Hoard,
    lucky: Vec<u8>,
}

impl Entity for GiantRat {
    type Mail = ();
}

fn mutate(input: &mut Vec<u8>, random: &mut Random) {
    match input.first() {
        Some(&(CELLS | PACKED)) => mutate::bytes(input, random),
        _ => mutate::text(input, random),
    }
}

fn check(input: &[u8]) -> bool {
    match *input {
        [CELLS, encoding, width, ref cells @ ..] => walls_are_the_cells(encoding, width, cells),
        [PACKED, compression, ref data @ ..] => {
            read(packed_map(IVec2::splat(8), compression, data).as_bytes()).is_some()
        }
        _ => read(input).is_some(),
    }
}

/// Does what start-up does, and returns the first map.
fn read(input: &[u8]) -> Option<Layout> {
    let mut parts = input.split(|&byte| byte == 0);
    let mut files = vec![(Path::new(MAP), parts.next()?)];
    while let Some((name, contents)) = parts.next().zip(parts.next()) {
        files.push((Path::new(str::from_utf8(name).ok()?), contents));
    }
    let mut kinds = Kinds::default();
    kinds.add_character::<Player>();
    kinds.add::<GiantRat>();

    let mut loader = Loader::new(Some(&kinds), vec!["lobby".into()]);
    let maps: Vec<_> = match loader.load(MapFiles::Embedded(files), Path::new(MAP), None) {
        Ok(plans) => plans.iter().map(MapPlan::to_map).collect(),
        Err(error) => {
            let error = error.to_string();
            assert!(error.contains(", line ") || error.starts_with("cannot read"), "{error}");
            return None;
        }
    };
    maps.iter().for_each(|map| assert_within_limits(map.layout()));
    let first = maps[0].layout().clone();
    let lobby = Map::new("lobby", IVec2::splat(metres(1)));
    // Only an entity's fields, a name, or a map that is built in code is left for the engine to refuse.
    let Err(error) = Rules::new("fuzz", kinds, [vec![lobby], maps].concat(), Tuning::default())
    else {
        return Some(first);
    };
    let error = error.to_string();
    assert!([", line ", "is taken", "has a portal"].iter().any(|it| error.contains(it)), "{error}");
    None
}

/// The limits are those of `docs/guide/maps.md`.
fn assert_within_limits(layout: &Layout) {
    let (size, reach) = (layout.max - layout.min, metres(8_000));
    assert!(size.min_element() >= metres(1) && size.max_element() <= reach);
    let is_near = |point: IVec2| point.clamp(layout.min - reach, layout.max + reach) == point;
    let (mut corners, mut millimetres) = (0, 0);
    for wall in &layout.walls {
        assert!(wall.tag.len() <= 256 && wall.points.len() >= 2, "{wall:?}");
        assert!(wall.points.iter().copied().all(is_near), "{wall:?}");
        let sides = wall.points.iter().zip(wall.points.iter().cycle().skip(1));
        millimetres += sides.map(|(from, to)| length((to - from).as_i64vec2())).sum::<i64>();
        corners += wall.points.len();
    }
    assert!(corners <= 250_000 && millimetres <= 40_000_000_000);
    for landmark in &layout.landmarks {
        assert!(is_near(landmark.at) && (0..=3 * reach).contains(&landmark.radius), "{landmark:?}");
    }
    assert_eq!(pack::decode(&pack::encode(layout)).as_ref(), Ok(layout));
}

/// XML and JSON give the same walls in every encoding, and each solid cell is in exactly one.
fn walls_are_the_cells(encoding: u8, width: u8, cells: &[u8]) -> bool {
    let width = usize::from(width % 16) + 1;
    let height = (cells.len() / width).min(16);
    let size = IVec2::new(width as i32, height as i32);
    let gids =
        cells[..width * height].iter().map(|&it| u32::from(it % 3) | u32::from(it >> 5) << 29);
    let gids: Vec<_> = gids.collect();
    let rock = json!({ "id": 1, "type": "rock" });
    let map = json!({
        "orientation": "orthogonal", "width": width, "height": height, "tilewidth": 8, "tileheight": 8,
        "tilesets": [{ "firstgid": 1, "tilewidth": 8, "tileheight": 8, "tiles": [rock] }],
        "layers": [{ "type": "tilelayer", "name": "collision", "width": width, "height": height, "data": gids }],
    });
    let layout = read(map.to_string().as_bytes());
    assert_eq!(read(packed_map(size, encoding, &compress(encoding, &gids)).as_bytes()), layout);
    assert_eq!(layout.is_some(), height > 0);
    let Some(Layout { walls, .. }) = layout else { return false };
    for (gid, at) in gids.iter().zip(0..) {
        let centre = IVec2::new(at % size.x, at / size.x) * metres(1) + 500;
        let around = walls.iter().filter(|wall| encloses(&wall.points, centre));
        let expected = [None, Some("wall"), Some("rock")][(gid & 3) as usize];
        assert!(around.map(|wall| &*wall.tag).eq(expected), "cell {at}");
    }
    true
}

fn compress(compression: u8, gids: &[u32]) -> Vec<u8> {
    let bytes: Vec<_> = gids.iter().flat_map(|gid| gid.to_le_bytes()).collect();
    let (mut out, level) = (Vec::new(), Compression::fast());
    match COMPRESSIONS[usize::from(compression % 4)] {
        "gzip" => _ = GzEncoder::new(&bytes[..], level).read_to_end(&mut out).unwrap(),
        "zlib" => _ = ZlibEncoder::new(&bytes[..], level).read_to_end(&mut out).unwrap(),
        "zstd" => out = compress_to_vec(&bytes[..], CompressionLevel::Fastest),
        _ => out = bytes,
    }
    out
}

fn packed_map(IVec2 { x, y }: IVec2, compression: u8, data: &[u8]) -> String {
    let compression = COMPRESSIONS[usize::from(compression % 4)];
    let data = base64::engine::general_purpose::STANDARD.encode(data);
    format!(
        r#"<map orientation="orthogonal" width="{x}" height="{y}" tilewidth="8" tileheight="8">
        <tileset firstgid="1" tilewidth="8" tileheight="8"><tile id="1" type="rock"/></tileset>
        <layer name="collision" width="{x}" height="{y}">
        <data encoding="base64" compression="{compression}">{data}</data></layer></map>"#
    )
}

fn seeds() -> Vec<Vec<u8>> {
    let (set, stump) = (include_str!("../../maps/set.tsx"), include_str!("../../maps/stump.tx"));
    let project = include_str!("../../maps/game.tiled-project");
    let with_library =
        |map| vec![map, "set.tsx", set, "stump.tx", stump, ".tiled-project", project];
    let everything = include_str!("../../maps/everything.tmx");
    let [isometric, staggered, hexagonal] = [
        "isometric",
        r#"staggered" staggeraxis="x" staggerindex="even"#,
        r#"hexagonal" hexsidelength="4" staggeraxis="y" staggerindex="odd"#,
    ]
    .map(|orientation| everything.replace("orthogonal", orientation));
    let folders = [
        with_library(everything),
        with_library(&isometric),
        with_library(&staggered),
        with_library(&hexagonal),
        with_library(include_str!("../../maps/endless.tmj")),
        vec![include_str!("../../../../server/template/maps/town.tmx")],
        vec![
            include_str!("../../../../examples/tutorial/maps/town.tmx"),
            "cave.tmx",
            include_str!("../../../../examples/tutorial/maps/cave.tmx"),
        ],
        vec![
            include_str!("../../../../tests/maps/fixtures/town.tmx"),
            "cave.tmj",
            include_str!("../../../../tests/maps/fixtures/cave.tmj"),
            "Tiles and things/rat.tx",
            include_str!("../../../../tests/maps/fixtures/Tiles and things/rat.tx"),
        ],
    ];
    let mut seeds: Vec<_> = folders.iter().map(|files| files.join("\0").into_bytes()).collect();
    let mut random = Random::new(&[0]);
    let cells = [(); 64].map(|()| random.range(0..=255) as u8);
    let gids = cells.map(|cell| u32::from(cell % 3));
    seeds.push([&[CELLS, 2, 7], &cells[..]].concat());
    seeds.extend((1..4).map(|way| [vec![PACKED, way], compress(way, &gids)].concat()));
    seeds
}
