//! Where each of a JSON file's lists and tables ends. With that, one can be split into its values
//! without reading what is inside them, so a file takes the same time however deeply it is nested.

use crate::limits::{MAX_DEPTH, MAX_ELEMENTS};

/// An element is a table in a list, and a few more levels hold what the innermost has.
const MAX_BRACKET_DEPTH: usize = 2 * MAX_DEPTH + 8;
/// Each corner of a polygon is a table too.
const MAX_BRACKETS: usize = 8 * MAX_ELEMENTS;

pub(crate) struct BracketIndex<'a> {
    text: &'a str,
    /// The offset of each opening bracket, in order, and that after its closing one.
    spans: Vec<(u32, u32)>,
}

impl<'a> BracketIndex<'a> {
    /// `text` need not be valid JSON yet. An error is an offset, and the limit that is passed there.
    pub fn of(text: &'a str) -> Result<BracketIndex<'a>, (usize, String)> {
        let (bytes, mut at) = (text.as_bytes(), 0);
        let (mut spans, mut open) = (Vec::new(), Vec::new());
        while at < bytes.len() {
            match bytes[at] {
                b'"' => at = string_end(bytes, at) - 1,
                b'{' | b'[' if open.len() == MAX_BRACKET_DEPTH => {
                    return Err((at, format!("it is nested over the limit of {MAX_DEPTH} deep")));
                }
                b'{' | b'[' if spans.len() == MAX_BRACKETS => {
                    let cause = format!("the file is over the limit of {MAX_ELEMENTS} elements");
                    return Err((at, cause));
                }
                b'{' | b'[' => {
                    open.push(spans.len());
                    spans.push((at as u32, 0));
                }
                b'}' | b']' => open.pop().into_iter().for_each(|it| spans[it].1 = at as u32 + 1),
                _ => {}
            }
            at += 1;
        }
        Ok(BracketIndex { text, spans })
    }

    /// Where a slice of the text starts.
    pub fn offset(&self, value: &str) -> usize {
        value.as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// The items of a list, or the names and values of a table by turns. It has to be valid JSON.
    pub fn split(&self, value: &str) -> Vec<&'a str> {
        let (bytes, start) = (self.text.as_bytes(), self.offset(value));
        let is_gap = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b',' | b':');
        let (mut parts, mut at, last) = (Vec::new(), start + 1, start + value.len() - 1);
        while at < last {
            let end = match bytes[at] {
                byte if is_gap(byte) => {
                    at += 1;
                    continue;
                }
                b'"' => string_end(bytes, at),
                b'{' | b'[' => {
                    self.spans[self.spans.partition_point(|it| (it.0 as usize) < at)].1 as usize
                }
                _ => (at..last).find(|&end| is_gap(bytes[end])).unwrap_or(last),
            };
            parts.push(&self.text[at..end]);
            at = end;
        }
        parts
    }
}

/// The offset after the closing quote of the string that opens at `start`.
fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < bytes.len() && bytes[at] != b'"' {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}
