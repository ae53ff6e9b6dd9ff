//! Patches: how one list or map became another, for any MessagePack value. A patch is a list of edits
//! that apply in order, so patches can be joined end to end. `docs/internals/protocol.md` describes the edits.
//!
//! Applying one gives the new value exactly, except for the order of a map's keys.

use std::borrow::Cow;
use std::ops::Range;

use rmp::Marker;
use rustc_hash::FxHashMap;

use crate::Raw;
use crate::pack::{self, Elements, MAX_DEPTH, PackError};

const SET: u8 = 0;
const REMOVE: u8 = 1;
const SPLICE: u8 = 2;
const DESCEND: u8 = 3;

/// Two lists are lined up if that takes no more insertions and removals than this, which bounds the
/// work. Past it, their elements are compared by position.
const MAX_DISTANCE: usize = 128;

/// The patch from `old` to `new`, if there is one that is shorter than `new`.
pub fn diff(old: &Raw, new: &Raw) -> Option<Raw> {
    diff_values(old.bytes(), new.bytes(), MAX_DEPTH).map(|patch| Raw::new(&patch))
}

/// One patch that does what these do in turn.
///
/// # Panics
/// If one of them is not a patch.
pub fn join<'a>(patches: impl Iterator<Item = &'a Raw>) -> Raw {
    let mut all = Edits::default();
    for patch in patches {
        let mut edits = patch.bytes();
        all.count += rmp::decode::read_array_len(&mut edits).expect("a patch is a list") as usize;
        all.bytes.extend_from_slice(edits);
    }
    Raw::new(&all.finish())
}

/// What `patch` makes of `old`.
pub fn apply(old: &Raw, patch: &Raw) -> Result<Raw, PackError> {
    apply_to(old.bytes(), patch.bytes(), MAX_DEPTH).map(|value| Raw::new(&value))
}

#[derive(Default)]
struct Edits {
    count: usize,
    bytes: Vec<u8>,
}

impl Edits {
    fn push(&mut self, verb: u8, parts: &[&[u8]]) {
        self.count += 1;
        pack::put_array(&mut self.bytes, 1 + parts.len());
        pack::put(&mut self.bytes, &verb);
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
    }

    fn splice(&mut self, index: usize, removed: usize, values: &[&[u8]]) {
        if removed > 0 || !values.is_empty() {
            let (index, removed) = (pack::encode(&index), pack::encode(&removed));
            self.push(SPLICE, &[&[&index[..], &removed[..]], values].concat());
        }
    }

    fn finish(self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.bytes.len() + 3);
        pack::put_array(&mut out, self.count);
        out.extend(self.bytes);
        out
    }
}

/// A value's direct contents, still encoded. Those of a map are its keys and values in turn.
enum Container<'a> {
    List(Vec<&'a [u8]>),
    Map(Vec<&'a [u8]>),
}

impl<'a> Container<'a> {
    fn of(value: &'a [u8]) -> Option<Container<'a>> {
        match Marker::from_u8(*value.first()?) {
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                Elements::of_array(value).ok()?.rest(Elements::raw).ok().map(Container::List)
            }
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                Elements::of_map(value).ok()?.rest(Elements::raw).ok().map(Container::Map)
            }
            _ => None,
        }
    }
}

fn diff_values(old: &[u8], new: &[u8], depth_left: usize) -> Option<Vec<u8>> {
    let depth_left = depth_left.checked_sub(1)?;
    let edits = match (Container::of(old)?, Container::of(new)?) {
        (Container::List(old), Container::List(new)) => diff_lists(&old, &new, depth_left),
        (Container::Map(old), Container::Map(new)) => diff_maps(&old, &new, depth_left)?,
        _ => return None,
    };
    Some(edits.finish()).filter(|patch| patch.len() < new.len())
}

fn diff_maps(old: &[&[u8]], new: &[&[u8]], depth_left: usize) -> Option<Edits> {
    fn by_key<'a>(map: &[&'a [u8]]) -> Option<FxHashMap<&'a [u8], &'a [u8]>> {
        let values: FxHashMap<_, _> = map.chunks(2).map(|pair| (pair[0], pair[1])).collect();
        (2 * values.len() == map.len()).then_some(values)
    }
    // JavaScript turns every key into text, and any other mix could then name one entry twice.
    let mut keys = old.iter().chain(new).step_by(2);
    let is_text = |key: &&[u8]| matches!(key[0], 0xa0..=0xbf | 0xd9..=0xdb);
    let is_integer = |key: &&[u8]| matches!(key[0], 0x00..=0x7f | 0xcc..=0xd3 | 0xe0..=0xff);
    if !keys.clone().all(is_text) && !keys.all(is_integer) {
        return None;
    }
    let (before, after, mut edits) = (by_key(old)?, by_key(new)?, Edits::default());
    for key in old.iter().step_by(2).filter(|key| !after.contains_key(*key)) {
        edits.push(REMOVE, &[key]);
    }
    for &[key, value] in new.as_chunks().0 {
        let was = before.get(key).copied();
        if was != Some(value) {
            match was.and_then(|was| diff_values(was, value, depth_left)) {
                Some(patch) => edits.push(DESCEND, &[key, &patch]),
                None => edits.push(SET, &[key, value]),
            }
        }
    }
    Some(edits)
}

/// Edits go from first to last, so each index is one of the new list.
fn diff_lists(old: &[&[u8]], new: &[&[u8]], depth_left: usize) -> Edits {
    let mut edits = Edits::default();
    for (was, is) in differences(old, new) {
        // Elements from here on are waiting to be replaced by one splice.
        let mut start = is.start;
        for (before, index) in old[was.clone()].iter().zip(is.clone()) {
            let is_same = *before == new[index];
            let patch = (!is_same).then(|| diff_values(before, new[index], depth_left)).flatten();
            if is_same || patch.is_some() {
                edits.splice(start, index - start, &new[start..index]);
                start = index + 1;
            }
            if let Some(patch) = patch {
                edits.push(DESCEND, &[&pack::encode(&index), &patch]);
            }
        }
        edits.splice(start, was.len() - (start - is.start), &new[start..is.end]);
    }
    edits
}

/// A stretch of an old list, and the stretch of the new one that takes its place.
type Replacement = (Range<usize>, Range<usize>);

fn differences(old: &[&[u8]], new: &[&[u8]]) -> Vec<Replacement> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = ends.take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
    line_up(old, new, head).unwrap_or_else(|| vec![(head..old.len(), head..new.len())])
}

/// Myers's search for the fewest insertions and removals between lists that agree before `head`.
fn line_up(old: &[&[u8]], new: &[&[u8]], head: usize) -> Option<Vec<Replacement>> {
    // `rows[distance][removals]` is how far into `old` that many edits can get.
    let mut rows: Vec<Vec<usize>> = Vec::new();
    let in_new = |x: usize, distance: usize, removals: usize| x + distance - 2 * removals;
    let removes = |row: &[usize], removals: usize| {
        removals == row.len() || (removals > 0 && row[removals - 1] >= row[removals])
    };
    let mut removals = loop {
        let distance = rows.len();
        if distance > MAX_DISTANCE {
            return None;
        }
        let reach = |removals: usize| {
            let x = match rows.last() {
                None => head,
                Some(row) if removes(row, removals) => row[removals - 1] + 1,
                Some(row) => row[removals],
            };
            let pairs = old.iter().skip(x).zip(new.iter().skip(in_new(x, distance, removals)));
            x + pairs.take_while(|(a, b)| a == b).count()
        };
        let row: Vec<_> = (0..=distance).map(reach).collect();
        let is_end =
            |&at: &usize| row[at] == old.len() && in_new(row[at], distance, at) == new.len();
        match (0..=distance).find(is_end) {
            Some(removals) => break removals,
            None => rows.push(row),
        }
    };
    let mut found: Vec<Replacement> = Vec::new();
    for (distance, row) in rows.iter().enumerate().rev() {
        let removed = usize::from(removes(row, removals));
        removals -= removed;
        let (x, y) = (row[removals], in_new(row[removals], distance, removals));
        let (was, is) = (x..x + removed, y..y + 1 - removed);
        match found.last_mut() {
            Some(next) if next.0.start == was.end => (next.0.start, next.1.start) = (x, y),
            _ => found.push((was, is)),
        }
    }
    found.reverse();
    Some(found)
}

fn mismatch() -> PackError {
    PackError::Shape("a patch does not fit the value that it is for".into())
}

fn apply_to(old: &[u8], patch: &[u8], depth_left: usize) -> Result<Vec<u8>, PackError> {
    let depth_left = depth_left.checked_sub(1).ok_or(PackError::TooDeep)?;
    let (is_map, parts) = match Container::of(old).ok_or_else(mismatch)? {
        Container::List(parts) => (false, parts),
        Container::Map(parts) => (true, parts),
    };
    let mut parts: Vec<Cow<'_, [u8]>> = parts.into_iter().map(Cow::from).collect();
    for edit in Elements::of_array(patch)?.rest(Elements::raw)? {
        let mut edit = Elements::of_array(edit)?;
        let (verb, key) = (edit.take::<u8>("edit")?, edit.raw()?);
        // Where the value that the key or index names is in `parts`.
        let place = match is_map {
            true => parts.iter().step_by(2).position(|it| **it == *key).map(|pair| 2 * pair + 1),
            false => Some(pack::decode::<usize>(key)?),
        };
        match (verb, is_map, place) {
            (SET, true, Some(at)) => parts[at] = edit.raw()?.into(),
            (SET, true, None) => parts.extend([key.into(), edit.raw()?.into()]),
            (REMOVE, true, Some(at)) => _ = parts.drain(at - 1..=at),
            (SPLICE, false, Some(at)) => {
                let end = at.checked_add(edit.take("count")?).filter(|&end| end <= parts.len());
                let removed = at..end.ok_or_else(mismatch)?;
                parts.splice(removed, edit.rest(Elements::raw)?.into_iter().map(Cow::from));
            }
            (DESCEND, _, Some(at)) if at < parts.len() => {
                parts[at] = apply_to(&parts[at], edit.raw()?, depth_left)?.into();
            }
            _ => return Err(mismatch()),
        }
    }
    let mut out = Vec::with_capacity(old.len() + patch.len());
    match is_map {
        true => pack::put_map(&mut out, parts.len() / 2),
        false => pack::put_array(&mut out, parts.len()),
    }
    parts.iter().for_each(|part| out.extend_from_slice(part));
    Ok(out)
}
