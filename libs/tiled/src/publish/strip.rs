//! Strips a map or a tileset down to what drawing its tiles needs, and writes it out again. What is kept is
//! listed, so anything that a later Tiled adds is left out.

use quick_xml::escape::escape;
use serde_json::{Map, Value, json};
use zonecast_text::fold;

use crate::geometry::SCALE;
use crate::parse::{TmxNode, parse_bool, parse_finite};

#[rustfmt::skip]
const ELEMENTS: [&str; 12] = [
    "tileset", "tileoffset", "grid", "image", "tile", "animation", "frame",
    "group", "imagelayer", "layer", "data", "chunk",
];
#[rustfmt::skip]
const NUMBERS: [&str; 26] = [
    "id", "x", "y", "width", "height", "tilewidth", "tileheight", "hexsidelength", "startx", "starty",
    "offsetx", "offsety", "opacity", "parallaxx", "parallaxy", "parallaxoriginx", "parallaxoriginy",
    "firstgid", "margin", "spacing", "tilecount", "columns", "imagewidth", "imageheight",
    "tileid", "duration",
];
#[rustfmt::skip]
const TEXTS: [&str; 20] = [
    "version", "tiledversion", "name", "orientation", "renderorder", "staggeraxis", "staggerindex",
    "backgroundcolor", "tintcolor", "transparentcolor", "trans", "mode", "source", "image", "format",
    "tilerendersize", "fillmode", "objectalignment", "encoding", "compression",
];
const FLAGS: [&str; 3] = ["infinite", "repeatx", "repeaty"];

/// Of all properties, only the map's scale stays.
pub(crate) fn strip(node: &mut TmxNode) {
    let kept = [&NUMBERS[..], &TEXTS, &FLAGS];
    node.attributes.retain(|(name, _)| kept.iter().any(|names| names.contains(&&**name)));
    if !matches!(&*node.tag, "data" | "chunk") {
        node.text.clear();
    }
    let is_map = node.tag == "map";
    node.children.retain_mut(|child| {
        if is_map && child.tag == "properties" {
            let is_scale = |name: &str| SCALE.contains(&&*fold(name));
            child.children.retain(|it| it.get("name").is_some_and(is_scale));
            return !child.children.is_empty();
        }
        let is_visible = child.get("visible").is_none_or(|it| parse_bool(it) == Some(true));
        strip(child);
        // That a tile is listed at all tells that it is special.
        let is_bare =
            child.tag == "tile" && child.children.is_empty() && child.get("image").is_none();
        ELEMENTS.contains(&&*child.tag) && is_visible && !is_bare
    });
}

pub(crate) fn to_xml(root: &TmxNode) -> String {
    fn write(node: &TmxNode, out: &mut String) {
        out.extend(["<", &node.tag]);
        for (name, value) in &node.attributes {
            out.extend([" ", name, "=\"", &escape(value), "\""]);
        }
        // An element for each cell has been read as CSV.
        if node.tag == "data" && node.get("encoding").is_none() {
            out.push_str(" encoding=\"csv\"");
        }
        out.extend([">", &escape(node.text.trim().trim_end_matches(','))]);
        node.children.iter().for_each(|child| write(child, out));
        out.extend(["</", &node.tag, ">\n"]);
    }
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    write(root, &mut out);
    out
}

/// In Tiled's JSON format, with what that always states and XML may leave out.
pub(crate) fn to_json(node: &TmxNode) -> Value {
    let layer =
        |kind| json!({ "type": kind, "name": "", "x": 0, "y": 0, "opacity": 1, "visible": true });
    let mut out = match &*node.tag {
        "map" => json!({ "type": "map", "infinite": false, "tilesets": [], "layers": [] }),
        "tileset" if node.get("source").is_none() => {
            json!({ "type": "tileset", "margin": 0, "spacing": 0 })
        }
        "layer" => layer("tilelayer"),
        tag @ ("imagelayer" | "group") => layer(tag),
        _ => Value::Object(Map::new()),
    };
    if node.tag == "group" {
        out["layers"] = json!([]);
    }
    for (name, text) in &node.attributes {
        out[name] = match &**name {
            name if NUMBERS.contains(&name) => number(text),
            name if FLAGS.contains(&name) => json!(parse_bool(text)),
            _ => json!(text),
        };
    }
    for child in &node.children {
        match &*child.tag {
            "tileset" => push(&mut out["tilesets"], to_json(child)),
            "tile" => push(&mut out["tiles"], to_json(child)),
            "layer" | "imagelayer" | "group" => push(&mut out["layers"], to_json(child)),
            "animation" => out["animation"] = child.children.iter().map(to_json).collect(),
            "data" => add_cells(&mut out, child),
            "image" => add_image(&mut out, child),
            "properties" => {
                let value = number(child.children[0].get("value").unwrap_or_default());
                out["properties"] = json!([{ "name": SCALE[0], "type": "float", "value": value }]);
            }
            tag => out[tag] = to_json(child),
        }
    }
    out
}

fn number(text: &str) -> Value {
    match parse_finite(text) {
        Some(number) if number as i64 as f64 == number => json!(number as i64),
        number => json!(number),
    }
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}

fn add_image(owner: &mut Value, image: &TmxNode) {
    owner["image"] = json!(image.get("source"));
    for (from, to) in [("width", "imagewidth"), ("height", "imageheight")] {
        image.get(from).into_iter().for_each(|size| owner[to] = number(size));
    }
    if let Some(colour) = image.get("trans") {
        owner["transparentcolor"] = json!(format!("#{}", colour.trim_start_matches('#')));
    }
}

fn add_cells(layer: &mut Value, data: &TmxNode) {
    let is_packed = data.word("encoding") == "base64";
    if is_packed {
        layer["encoding"] = json!("base64");
        layer["compression"] = json!(data.word("compression"));
    }
    let cells = |text: &str| match is_packed {
        true => json!(text.split_ascii_whitespace().collect::<String>()),
        false => text.split([',', '\n']).filter(|it| !it.trim().is_empty()).map(number).collect(),
    };
    if data.children.is_empty() && !data.text.trim().is_empty() {
        layer["data"] = cells(&data.text);
        return;
    }
    let chunks = data.children.iter().map(|chunk| {
        let mut out = to_json(chunk);
        out["data"] = cells(&chunk.text);
        out
    });
    let chunks: Vec<_> = chunks.collect();
    // A layer of an infinite map states the box around its chunks.
    for (start, at, size) in [("startx", "x", "width"), ("starty", "y", "height")] {
        let read = |chunk: &Value, name| chunk[name].as_i64().unwrap_or_default();
        let least = chunks.iter().map(|it| read(it, at)).min().unwrap_or_default();
        let most = chunks.iter().map(|it| read(it, at).saturating_add(read(it, size))).max();
        layer[start] = json!(least);
        layer[size] = json!(most.unwrap_or_default().saturating_sub(least));
    }
    layer["chunks"] = chunks.into();
}
