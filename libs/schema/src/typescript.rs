//! Writes shapes as TypeScript, the way the SDK decodes and encodes them.

use std::collections::BTreeSet;

use super::shape::{Definitions, TypeName, TypeShape};

/// Names that the file uses for something else.
const RESERVED: [&str; 3] = ["Game", "Map", "Uint8Array"];
const WIDTH: usize = 100;

/// Which way a value travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    ToClient,
    ToServer,
}

pub(crate) struct TypeWriter<'a> {
    definitions: &'a Definitions,
    /// The types mentioned so far, each with what it is called.
    names: Vec<((TypeName, Direction), String)>,
}

impl<'a> TypeWriter<'a> {
    pub fn new(definitions: &'a Definitions) -> TypeWriter<'a> {
        TypeWriter { definitions, names: Vec::new() }
    }

    pub fn write(&mut self, shape: &TypeShape, direction: Direction) -> String {
        self.alternatives(shape, direction).join(" | ")
    }

    fn alternatives(&mut self, shape: &TypeShape, direction: Direction) -> Vec<String> {
        vec![match shape {
            TypeShape::Unknown => "unknown".into(),
            TypeShape::Null => "null".into(),
            TypeShape::Boolean => "boolean".into(),
            TypeShape::Number => "number".into(),
            TypeShape::BigInteger => return vec!["number".into(), "bigint".into()],
            TypeShape::Text => "string".into(),
            TypeShape::Bytes => "Uint8Array".into(),
            TypeShape::Optional(inner) => {
                let mut alternatives = self.alternatives(inner, direction);
                alternatives.retain(|alternative| alternative != "null");
                return [alternatives, vec!["null".into()]].concat();
            }
            TypeShape::List(inner) => match &self.alternatives(inner, direction)[..] {
                [only] => format!("{only}[]"),
                several => format!("({})[]", several.join(" | ")),
            },
            TypeShape::Map(key, value) => self.map(key, value, direction),
            TypeShape::Tuple(elements) => {
                let elements: Vec<_> =
                    elements.iter().map(|it| self.write(it, direction)).collect();
                format!("[{}]", elements.join(", "))
            }
            TypeShape::Fields(fields) => object(&self.members(fields, direction), None),
            TypeShape::Variants(variants) if variants.is_empty() => "never".into(),
            TypeShape::Variants(variants) => {
                let variant = |(name, contents): &(&str, Option<TypeShape>)| match contents {
                    Some(shape) => object(&[member(name, &self.write(shape, direction))], None),
                    None => quoted(name),
                };
                return variants.iter().map(variant).collect();
            }
            TypeShape::Named(name) => self.name(*name, direction),
        }]
    }

    pub fn members(&mut self, fields: &[(&str, TypeShape)], direction: Direction) -> Vec<String> {
        fields.iter().map(|(name, shape)| member(name, &self.write(shape, direction))).collect()
    }

    /// The SDK decodes every map into an object. An object's keys are sent as text, so other keys have
    /// to be sent in a `Map`.
    fn map(&mut self, key: &TypeShape, value: &TypeShape, direction: Direction) -> String {
        let value = self.write(value, direction);
        match key.resolved(self.definitions) {
            _ if direction == Direction::ToServer && !self.is_text(key) => {
                format!("Map<{}, {value}>", self.write(key, direction))
            }
            TypeShape::Variants(_) if self.is_text(key) => {
                format!("{{ [key in {}]?: {value} }}", self.write(key, direction))
            }
            TypeShape::Number => format!("{{ [key: number]: {value} }}"),
            _ => format!("{{ [key: string]: {value} }}"),
        }
    }

    fn is_text(&self, shape: &TypeShape) -> bool {
        match shape.resolved(self.definitions) {
            TypeShape::Variants(variants) => {
                variants.iter().all(|(_, contents)| contents.is_none())
            }
            other => *other == TypeShape::Text,
        }
    }

    /// Whether it is written differently for each way.
    fn has_two_forms(&self, shape: &TypeShape, seen: &mut BTreeSet<TypeName>) -> bool {
        match shape {
            TypeShape::Named(name) if !seen.insert(*name) => false,
            TypeShape::Map(key, _) if !self.is_text(key) => true,
            _ => shape.parts(self.definitions).iter().any(|part| self.has_two_forms(part, seen)),
        }
    }

    fn name(&mut self, name: TypeName, direction: Direction) -> String {
        let has_two_forms = self.has_two_forms(&TypeShape::Named(name), &mut BTreeSet::new());
        let key = (name, if has_two_forms { direction } else { Direction::ToClient });
        if let Some((_, known)) = self.names.iter().find(|(known, _)| *known == key) {
            return known.clone();
        }
        // `#[serde(rename)]` allows any name, and a capital keeps it from being a keyword.
        let mut stem = name.short.replace(|letter| !is_word(letter), "_");
        if !stem.starts_with(char::is_uppercase) {
            stem.insert_str(0, "Type_");
        }
        if key.1 == Direction::ToServer {
            stem.push_str("Input");
        }
        let is_free = |name: &String| {
            !RESERVED.contains(&&**name) && self.names.iter().all(|(_, taken)| taken != name)
        };
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        let free = [stem.clone()].into_iter().chain(numbered).find(is_free);
        let free = free.expect("the numbers do not run out");
        self.names.push((key, free.clone()));
        free
    }

    /// Declares every type that has been mentioned, and those that they mention.
    pub fn declarations(mut self) -> Vec<String> {
        let mut declarations = Vec::new();
        while let Some(((name, direction), called)) = self.names.get(declarations.len()).cloned() {
            let (shape, start) = (&self.definitions[&name], format!("export type {called} ="));
            let line = format!("{start} {};", self.write(shape, direction));
            declarations.push(match shape {
                _ if line.len() <= WIDTH => line,
                TypeShape::Fields(fields) => {
                    format!("{start} {};", object(&self.members(fields, direction), Some(0)))
                }
                _ => {
                    format!("{start}\n  | {};", self.alternatives(shape, direction).join("\n  | "))
                }
            });
        }
        declarations
    }
}

/// An object type on one line, or with a line for each member if it is told how deep it stands.
pub(crate) fn object(members: &[String], depth: Option<usize>) -> String {
    match depth.map(|depth| "  ".repeat(depth)) {
        _ if members.is_empty() => "{ [key in never]: never }".into(),
        None => format!("{{ {} }}", members.join("; ")),
        Some(indent) => {
            format!("{{\n{indent}  {};\n{indent}}}", members.join(&format!(";\n{indent}  ")))
        }
    }
}

pub(crate) fn member(name: &str, shape: &str) -> String {
    let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(is_word);
    format!("{}: {shape}", if is_plain { name.into() } else { quoted(name) })
}

pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn is_word(letter: char) -> bool {
    letter.is_alphabetic() || letter.is_ascii_digit() || letter == '_'
}
