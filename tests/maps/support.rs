//! Small maps written to a scratch folder, and ways to look at how they read.

use std::path::{Path, PathBuf};

use base64::Engine;
use tempfile::TempDir;
use zonecast::__private::layout_of;
use zonecast::IVec2;
use zonecast_maths::map::Layout;
use zonecast_maths::terrain::Terrain;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }
}

/// Tile 1 is plain, 2 collides, and 3 has a shape in its top left corner, 4 pixels by 2.
const TILESET: &str = concat!(
    r#"<tileset firstgid="1" name="set" tilewidth="10" tileheight="10"><tile id="1"><properties>"#,
    r#"<property name="Collides" type="bool" value="true"/></properties></tile><tile id="2">"#,
    r#"<objectgroup><object x="0" y="0" width="4" height="2"/></objectgroup></tile></tileset>"#,
);

/// A map in which a pixel is 100 mm. `body` starts on line 3.
pub fn tmx(width: usize, height: usize, body: &str) -> String {
    format!(
        "<map orientation=\"orthogonal\" width=\"{width}\" height=\"{height}\" tilewidth=\"10\" \
         tileheight=\"10\" infinite=\"0\">\n{TILESET}\n{body}\n</map>\n"
    )
}

pub fn layer(name: &str, width: usize, gids: &[u32]) -> String {
    let (height, gids) = (gids.len() / width, gids.iter().map(u32::to_string));
    let csv = gids.collect::<Vec<_>>().join(",");
    format!(
        r#"<layer name="{name}" width="{width}" height="{height}"><data encoding="csv">{csv}</data></layer>"#
    )
}

pub fn packed(compression: &str, bytes: &[u8]) -> String {
    use flate2::read::{GzEncoder, ZlibEncoder};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};
    use std::io::Read;

    let (mut out, level) = (Vec::new(), flate2::Compression::fast());
    match compression {
        "gzip" => _ = GzEncoder::new(bytes, level).read_to_end(&mut out).unwrap(),
        "zlib" => _ = ZlibEncoder::new(bytes, level).read_to_end(&mut out).unwrap(),
        "zstd" => out = compress_to_vec(bytes, CompressionLevel::Fastest),
        _ => out = bytes.into(),
    }
    base64::engine::general_purpose::STANDARD.encode(out)
}

pub fn read_with(map: impl AsRef<[u8]>, rule: Option<&str>) -> Result<Layout, String> {
    layout_of(&Folder::new().write("map.tmx", map), rule).map_err(|error| format!("{error:#}"))
}

pub fn read(map: impl AsRef<[u8]>) -> Layout {
    read_with(map, None).unwrap()
}

/// Each square metre, row by row: `#` if its centre is solid.
pub fn grid(layout: Layout) -> String {
    let (min, size) = (layout.min, (layout.max - layout.min) / 1000);
    let terrain = Terrain::new(layout);
    let cell =
        |x, y| if terrain.is_free(min + IVec2::new(x, y) * 1000 + 500, 50) { '.' } else { '#' };
    let rows = (0..size.y).map(|y| (0..size.x).map(|x| cell(x, y)).collect());
    rows.collect::<Vec<String>>().join(" ")
}

/// The left, top, right and bottom of each wall.
pub fn boxes(layout: &Layout) -> Vec<[i32; 4]> {
    let extent = |points: &[IVec2]| {
        let [min, max] =
            [IVec2::min, IVec2::max].map(|pick| points.iter().copied().reduce(pick).unwrap());
        [min.x, min.y, max.x, max.y]
    };
    layout.walls.iter().map(|wall| extent(&wall.points)).collect()
}
