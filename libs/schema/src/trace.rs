//! Works out a type's shape by probing every path into it.

use super::probe::{Parts, Probe, ProbeStep};
use super::shape::{Definitions, TypeShape};
use super::stop::{ProbeNode, Stop};
use zonecast_maths::Random;

/// How many draws of samples a probe gets before its part of the type counts as unknown.
const ATTEMPTS: usize = 200;
/// A `#[serde(transparent)]` type can hold itself without ever giving a name to stop at.
const MAX_UNNAMED_DEPTH: usize = 12;

/// Reads one element of the type to trace.
pub(crate) type Read<'a> = &'a dyn Fn(Parts<'_>) -> Result<(), Stop>;

/// The shape of what `read` reads. The structs and enums in it are added to `definitions`.
pub(crate) fn trace(read: Read<'_>, definitions: &mut Definitions) -> TypeShape {
    let mut tracer = Tracer { read, definitions, path: Vec::new(), random: Random::new(&[]) };
    tracer.shape(0).unwrap_or(TypeShape::Null)
}

struct Tracer<'a> {
    read: Read<'a>,
    definitions: &'a mut Definitions,
    path: Vec<ProbeStep>,
    random: Random,
}

impl Tracer<'_> {
    fn probe(&mut self) -> Option<Stop> {
        let attempt = |_| (self.read)(Probe::start(&self.path, &mut self.random)).err();
        (0..ATTEMPTS).filter_map(attempt).find(|stop| !matches!(stop, Stop::Rejected))
    }

    fn after<T>(&mut self, step: ProbeStep, look: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step);
        let found = look(self);
        self.path.pop();
        found
    }

    /// What is at the end of the path; `None` for a variant without contents.
    fn shape(&mut self, depth: usize) -> Option<TypeShape> {
        match self.probe() {
            Some(Stop::Found(node, Some(name))) => {
                if !self.definitions.contains_key(&name) {
                    // Entered first, so that a type that holds itself finds it.
                    self.definitions.insert(name, TypeShape::Unknown);
                    let shape = self.expand(node, 0)?;
                    self.definitions.insert(name, shape);
                }
                Some(TypeShape::Named(name))
            }
            Some(Stop::Found(node, None)) if depth < MAX_UNNAMED_DEPTH => self.expand(node, depth),
            _ => Some(TypeShape::Unknown),
        }
    }

    fn expand(&mut self, node: ProbeNode, depth: usize) -> Option<TypeShape> {
        let contents = |this: &mut Self, index| {
            this.after(ProbeStep::Into(index), |this| this.shape(depth + 1))
        };
        let part = |this: &mut Self, index| contents(this, index).unwrap_or(TypeShape::Null);
        Some(match node {
            ProbeNode::UnitVariant => return None,
            ProbeNode::Leaf(shape) => shape,
            ProbeNode::Newtype => part(self, 0),
            ProbeNode::Optional => TypeShape::Optional(part(self, 0).into()),
            ProbeNode::List => TypeShape::List(part(self, 0).into()),
            ProbeNode::Map => TypeShape::Map(part(self, 0).into(), part(self, 1).into()),
            ProbeNode::Tuple(len) => {
                TypeShape::Tuple((0..len).map(|index| part(self, index)).collect())
            }
            ProbeNode::Fields(names) => {
                let field = |(index, &name)| {
                    (!self.is_alias(index, name)).then(|| (name, part(self, index)))
                };
                TypeShape::Fields(names.iter().enumerate().filter_map(field).collect())
            }
            ProbeNode::Variants(names) => {
                let variant = |(index, &name)| (name, contents(self, index));
                TypeShape::Variants(names.iter().enumerate().map(variant).collect())
            }
        })
    }

    /// Serde lists a `#[serde(alias)]` as one more field, but never writes it.
    fn is_alias(&mut self, index: usize, name: &str) -> bool {
        let error = self.after(ProbeStep::Repeat(index), Self::probe);
        matches!(error, Some(Stop::Repeated(real)) if real != name)
    }
}
