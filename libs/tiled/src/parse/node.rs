//! The tree that both of Tiled's formats are read into. It has the shape of TMX, and each node
//! knows its file and line.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::rc::Rc;

use anyhow::{Error, Result, anyhow};
use glam::DVec2;

/// Where something is written.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileLine {
    pub file: Rc<str>,
    pub line: usize,
}

impl FileLine {
    pub fn error(&self, cause: impl Display) -> Error {
        anyhow!("{self}: {cause}")
    }
}

impl Display for FileLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.file, self.line)
    }
}

/// An element. Its tag and the names of its attributes are in lower case.
#[derive(Clone, Debug, Default)]
pub(crate) struct TmxNode {
    pub tag: String,
    pub origin: FileLine,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<TmxNode>,
    pub text: String,
}

impl TmxNode {
    pub fn new(tag: &str, origin: FileLine) -> TmxNode {
        TmxNode { tag: tag.to_ascii_lowercase(), origin, ..TmxNode::default() }
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.attributes.push((name.to_ascii_lowercase(), value.into()));
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// An attribute that is one of Tiled's own words, or else `""`.
    pub fn word(&self, name: &str) -> String {
        self.get(name).unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// Tiled 1.9 calls this `class`, and the versions before and after it `type`.
    pub fn class(&self) -> Option<&str> {
        let written = ["class", "type"].into_iter().filter_map(|name| self.get(name));
        written.map(str::trim).find(|class| !class.is_empty())
    }

    pub fn all<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = &'a TmxNode> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    pub fn child(&self, tag: &str) -> Option<&TmxNode> {
        self.children.iter().find(|child| child.tag == tag)
    }

    pub fn missing(&self, name: &str) -> Error {
        self.origin.error(format!("this {} has no `{name}`", self.tag))
    }

    pub fn number(&self, name: &str) -> Result<Option<f64>> {
        let read = |text| {
            let wrong = || self.origin.error(format!("`{name}` must be a number, not {text:?}"));
            parse_finite(text).ok_or_else(wrong)
        };
        self.get(name).map(read).transpose()
    }

    /// Two numbers, each of which has a default.
    pub fn pair(&self, [x, y]: [&str; 2], or: DVec2) -> Result<DVec2> {
        Ok(DVec2::new(self.number(x)?.unwrap_or(or.x), self.number(y)?.unwrap_or(or.y)))
    }

    /// A whole number that has to be there.
    pub fn whole<T>(&self, name: &str, range: RangeInclusive<T>) -> Result<T>
    where
        T: TryFrom<i64> + PartialOrd + Display,
    {
        let number = self.number(name)?.ok_or_else(|| self.missing(name))?;
        let whole = T::try_from(number as i64).ok().filter(|_| number.fract() == 0.0);
        whole.filter(|whole| range.contains(whole)).ok_or_else(|| {
            let (tag, least, most) = (&self.tag, range.start(), range.end());
            self.origin.error(format!(
                "this {tag}'s `{name}` is {number}, but the limit is a whole number from {least} to {most}"
            ))
        })
    }
}

pub(crate) fn parse_finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" | "" => Some(false),
        _ => None,
    }
}
