//! Tiled's JSON files, read into the nodes that the same file would give as XML.
//!
//! Values are parsed a level at a time, as slices of the file, which is how their lines are known.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use zonecast_text::Lines;

use super::json_index::BracketIndex;
use super::node::{FileLine, TmxNode};
use crate::limits::{MAX_DEPTH, MAX_ELEMENTS};

#[derive(Deserialize)]
struct Point {
    x: f64,
    y: f64,
}

/// `expected` is the tag for a file that does not state its type, as old ones do not.
pub(crate) fn parse(file: &Rc<str>, text: &str, expected: &str) -> Result<TmxNode> {
    let origin = |line| FileLine { file: file.clone(), line };
    let index = BracketIndex::of(text)
        .map_err(|(offset, cause)| origin(Lines::of(text.as_bytes()).at(offset)).error(cause))?;
    serde_json::from_str::<IgnoredAny>(text)
        .map_err(|error| origin(error.line()).error(cause(&error)))?;
    let breaks = text.match_indices('\n').map(|(offset, _)| offset as u32).collect();
    let (mut reader, whole) = (JsonReader { file, index, breaks, elements: 0 }, text.trim());
    if whole.starts_with('[') {
        let mut root = reader.node(expected, whole, 0)?;
        reader.add_elements(&mut root, expected, whole, 1)?;
        return Ok(root);
    }
    let mut root = reader.element(expected, whole, 0)?;
    if root.get("type").is_some() {
        root.tag = root.word("type");
    }
    Ok(root)
}

/// The message without its line, which for a slice would be wrong.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    format!("bad JSON: {}", message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
}

struct JsonReader<'a> {
    file: &'a Rc<str>,
    index: BracketIndex<'a>,
    /// Where each line ends. Members are read in the order of their names, which can jump about.
    breaks: Vec<u32>,
    elements: usize,
}

impl<'a> JsonReader<'a> {
    fn origin(&self, value: &str) -> FileLine {
        let offset = self.index.offset(value);
        let line = 1 + self.breaks.partition_point(|&end| (end as usize) < offset);
        FileLine { file: self.file.clone(), line }
    }

    fn read<T: Deserialize<'a>>(&self, value: &'a str) -> Result<T> {
        serde_json::from_str(value).map_err(|error| self.origin(value).error(cause(&error)))
    }

    fn split(&self, value: &str, bracket: char, what: &str) -> Result<Vec<&'a str>> {
        ensure!(
            value.starts_with(bracket),
            "{}: bad JSON: this has to be {what}",
            self.origin(value)
        );
        Ok(self.index.split(value))
    }

    fn items(&self, list: &str) -> Result<Vec<&'a str>> {
        self.split(list, '[', "a list, in [ ]")
    }

    fn members(&self, table: &str) -> Result<BTreeMap<String, &'a str>> {
        let parts = self.split(table, '{', "an object, in { }")?;
        parts.as_chunks().0.iter().map(|&[name, value]| Ok((self.read(name)?, value))).collect()
    }

    /// Adds the items of a list as children, whose tag is the singular of `plural`.
    fn add_elements(
        &mut self,
        node: &mut TmxNode,
        plural: &str,
        list: &str,
        depth: usize,
    ) -> Result<()> {
        for item in self.items(list)? {
            node.children.push(self.element(&plural[..plural.len() - 1], item, depth)?);
        }
        Ok(())
    }

    fn node(&mut self, tag: &str, value: &str, depth: usize) -> Result<TmxNode> {
        let origin = self.origin(value);
        self.elements += 1;
        ensure!(depth < MAX_DEPTH, "{origin}: it is nested over the limit of {MAX_DEPTH} deep");
        let has_room = self.elements <= MAX_ELEMENTS;
        ensure!(has_room, "{origin}: the file is over the limit of {MAX_ELEMENTS} elements");
        Ok(TmxNode::new(tag, origin))
    }

    /// A string's contents, or a number or a boolean as it is written.
    fn scalar(&self, value: &'a str) -> Result<String> {
        if value.starts_with('"') { self.read(value) } else { Ok(value.into()) }
    }

    fn element(&mut self, tag: &str, value: &'a str, depth: usize) -> Result<TmxNode> {
        let mut node = self.node(tag, value, depth)?;
        for (key, value) in self.members(value)? {
            // JavaScript writes NaN as null, which as a position must not be taken for 0.
            if value != "null" || matches!(&*key, "x" | "y") {
                self.member(&mut node, &key.to_ascii_lowercase(), value, depth + 1)?;
            }
        }
        if tag == "layer" {
            as_layer(&mut node)?;
        }
        Ok(node)
    }

    fn member(
        &mut self,
        node: &mut TmxNode,
        key: &str,
        value: &'a str,
        depth: usize,
    ) -> Result<()> {
        let is_object = value.starts_with('{');
        match key {
            // Before Tiled 1.2, tiles and their properties are two tables by id.
            "tiles" | "tileproperties" if is_object => {
                for (id, value) in self.members(value)? {
                    let mut tile = self.node("tile", value, depth)?;
                    match key {
                        "tiles" => tile = self.element("tile", value, depth)?,
                        _ => tile.children.push(self.properties(value, depth)?),
                    }
                    tile.set("id", id);
                    node.children.push(tile);
                }
            }
            "layers" | "tilesets" | "tiles" | "objects" | "chunks" => {
                self.add_elements(node, key, value, depth)?;
            }
            "propertytypes" if node.tag == "project" => {
                self.add_elements(node, key, value, depth)?
            }
            "useas" => node.set(key, self.read::<Vec<String>>(value)?.join(" ")),
            "members" if node.tag == "propertytype" => {
                node.children.push(self.properties(value, depth)?);
            }
            "animation" => {
                let mut animation = self.node(key, value, depth)?;
                self.add_elements(&mut animation, "frames", value, depth + 1)?;
                node.children.push(animation);
            }
            "tileset" | "object" | "objectgroup" | "tileoffset" | "grid" | "text" if is_object => {
                node.children.push(self.element(key, value, depth)?);
            }
            "properties" => node.children.push(self.properties(value, depth)?),
            "point" | "ellipse" | "capsule" => {
                if self.read(value)? {
                    node.children.push(self.node(key, value, depth)?);
                }
            }
            "polygon" | "polyline" => {
                let points = self.read::<Vec<Point>>(value)?;
                // Without its exponent, a number can take 300 digits.
                let points: String =
                    points.iter().map(|it| format!("{:e},{:e} ", it.x, it.y)).collect();
                let mut shape = self.node(key, value, depth)?;
                shape.set("points", points);
                node.children.push(shape);
            }
            "data" => {
                let mut data = self.node(key, value, depth)?;
                let list = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
                data.text = list.map_or_else(|| self.read(value), |list| Ok(list.into()))?;
                node.children.push(data);
            }
            _ if is_object || value.starts_with('[') => {}
            _ => node.set(key, self.scalar(value)?),
        }
        Ok(())
    }

    /// From a list of typed properties, or from a table of values, as classes and old files have.
    fn properties(&mut self, value: &'a str, depth: usize) -> Result<TmxNode> {
        let mut properties = self.node("properties", value, depth)?;
        if value.starts_with('{') {
            for (name, value) in self.members(value)? {
                let mut property = self.node("property", value, depth)?;
                property.set("name", name);
                properties.children.push(self.with_value(property, value, depth)?);
            }
        } else {
            for item in self.items(value)? {
                properties.children.push(self.typed("property", item, depth)?);
            }
        }
        Ok(properties)
    }

    fn typed(&mut self, tag: &str, item: &'a str, depth: usize) -> Result<TmxNode> {
        let mut property = self.node(tag, item, depth)?;
        let mut content = None;
        for (key, value) in self.members(item)? {
            match key.eq_ignore_ascii_case("value") {
                true => content = Some(value),
                false => property.set(&key, self.scalar(value)?),
            }
        }
        let content = content.ok_or_else(|| property.missing("value"))?;
        self.with_value(property, content, depth)
    }

    fn with_value(&mut self, mut node: TmxNode, value: &'a str, depth: usize) -> Result<TmxNode> {
        let implied = match value.as_bytes()[0] {
            b'{' => "class",
            b'[' => "list",
            b'"' => "string",
            b't' | b'f' => "bool",
            b'n' => return Err(node.missing("value")),
            _ => "float",
        };
        // A type that the file states comes earlier, and wins.
        node.set("type", implied);
        match implied {
            "class" => node.children.push(self.properties(value, depth + 1)?),
            "list" => {
                for item in self.items(value)? {
                    node.children.push(self.typed("item", item, depth + 1)?);
                }
            }
            _ => node.set("value", self.scalar(value)?),
        }
        Ok(node)
    }
}

/// Gives a layer the tag of its type, and a tile layer one `data` with its encoding and chunks.
fn as_layer(layer: &mut TmxNode) -> Result<()> {
    match &*layer.word("type") {
        "tilelayer" => {}
        tag @ ("objectgroup" | "imagelayer" | "group") => {
            layer.tag = tag.into();
            return Ok(());
        }
        other => return Err(layer.origin.error(format!("the layer type {other:?} is unknown"))),
    }
    let data = layer.children.extract_if(.., |child| child.tag == "data").last();
    let mut data = data.unwrap_or_else(|| TmxNode::new("data", layer.origin.clone()));
    for mut chunk in layer.children.extract_if(.., |child| child.tag == "chunk") {
        if let Some(cells) = chunk.children.pop() {
            (chunk.text, chunk.origin) = (cells.text, cells.origin);
        }
        data.children.push(chunk);
    }
    for name in ["encoding", "compression"] {
        data.set(name, layer.word(name));
    }
    layer.children.push(data);
    Ok(())
}
