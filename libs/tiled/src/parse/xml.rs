//! TMX, TSX and TX files, read into nodes.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use zonecast_text::Lines;

use super::node::{FileLine, TmxNode};
use crate::limits::{MAX_ATTRIBUTES, MAX_DEPTH, MAX_ELEMENTS};

pub(crate) fn parse(file: &Rc<str>, text: &str) -> Result<TmxNode> {
    let mut lines = Lines::of(text.as_bytes());
    let mut origin = |offset| FileLine { file: file.clone(), line: lines.at(offset as usize) };
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut tree = TreeBuilder::default();
    loop {
        let here = origin(reader.buffer_position());
        match reader.read_event() {
            Err(error) => return Err(origin(reader.error_position()).error(error)),
            Ok(Event::Eof) => {
                return match tree.open.pop() {
                    Some(node) => Err(here.error(format!("the file ends inside a {}", node.tag))),
                    None => tree.root.ok_or_else(|| here.error("the file has no elements")),
                };
            }
            Ok(event) => tree.take(event, &here).map_err(|error| here.error(error))?,
        }
    }
}

#[derive(Default)]
struct TreeBuilder {
    /// The elements that have begun and not ended, the outermost first.
    open: Vec<TmxNode>,
    root: Option<TmxNode>,
    elements: usize,
}

impl TreeBuilder {
    fn take(&mut self, event: Event<'_>, here: &FileLine) -> Result<()> {
        let text = match event {
            Event::Start(start) => return self.begin(&start, here),
            Event::End(_) => return self.end(),
            Event::Text(text) => text.xml10_content()?,
            Event::CData(text) => text.xml10_content()?,
            Event::GeneralRef(name) => {
                unescape(&format!("&{};", name.decode()?))?.into_owned().into()
            }
            _ => return Ok(()),
        };
        if let Some(node) = self.open.last_mut() {
            node.text.push_str(&text);
        }
        Ok(())
    }

    fn begin(&mut self, start: &BytesStart<'_>, here: &FileLine) -> Result<()> {
        ensure!(self.root.is_none(), "there is more after the end of the document");
        ensure!(self.open.len() < MAX_DEPTH, "it is nested over the limit of {MAX_DEPTH} deep");
        let mut node = TmxNode::new(str::from_utf8(start.local_name().as_ref())?, here.clone());
        for attribute in start.attributes() {
            let attribute = attribute?;
            let has_room = node.attributes.len() < MAX_ATTRIBUTES;
            ensure!(has_room, "this element is over the limit of {MAX_ATTRIBUTES} attributes");
            node.set(str::from_utf8(attribute.key.as_ref())?, attribute.unescape_value()?);
        }
        self.open.push(node);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let node = self.open.pop().context("this ends an element that has not begun")?;
        match self.open.last_mut() {
            // The oldest encoding has an element for each cell. As CSV they take no more memory.
            Some(cells) if node.tag == "tile" && matches!(&*cells.tag, "data" | "chunk") => {
                cells.text.extend([node.get("gid").unwrap_or("0"), ","]);
            }
            Some(_) if self.elements == MAX_ELEMENTS => {
                bail!("the file is over the limit of {MAX_ELEMENTS} elements")
            }
            Some(parent) => {
                self.elements += 1;
                parent.children.push(node);
            }
            None => self.root = Some(node),
        }
        Ok(())
    }
}
