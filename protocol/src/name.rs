//! Comparing the names of characters and accounts.
//!
//! Two names are the same if they [`fold`] to the same text, which is how a name is looked up. They look
//! alike if they share one of their [`skeletons`], which is how a new name is found to be taken.

use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_security::skeleton;
use xxhash_rust::xxh3::xxh3_64;

/// Drawn as nothing, though Unicode counts them neither as spaces nor as ignorable: the blank Braille pattern,
/// the annotation and object markers, two blank hieroglyphs, a filler, and the null notehead.
fn is_blank(c: char) -> bool {
    c.is_whitespace()
        || matches!(
            c,
            '\u{2800}' | '\u{fff9}'
                ..='\u{fffc}' | '\u{13441}' | '\u{13442}' | '\u{16fe4}' | '\u{1d159}'
        )
}

/// Whether it is default-ignorable, which is all that a skeleton leaves out.
fn is_ignorable(c: char) -> bool {
    !c.is_ascii() && skeleton(c.encode_utf8(&mut [0; 4])).next().is_none()
}

/// Whether a name shows anything to read.
pub fn is_visible(name: &str) -> bool {
    name.chars().any(|c| !is_blank(c) && !is_ignorable(c) && !is_combining_mark(c))
}

/// A name without its letter case, its Unicode form, its invisible characters and its extra spaces.
pub fn fold(name: &str) -> String {
    let lower = if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        let shown = name.chars().filter(|&c| !is_ignorable(c)).nfkd();
        // By way of upper case, so that ß is ss and a final sigma is like any other.
        let upper = shown.flat_map(char::to_lowercase).flat_map(char::to_uppercase);
        // The Turkish İ leaves a second dot on its i.
        String::from_iter(upper.flat_map(char::to_lowercase).nfd()).replace("i\u{307}", "i")
    };
    match lower.contains(is_blank) {
        true => Vec::from_iter(lower.split(is_blank).filter(|word| !word.is_empty())).join(" "),
        false => lower,
    }
}

/// Hashes of the name's UTS 39 skeletons, without case or spaces. There are two if its case changes what it
/// looks like: "Ian" is "ian" in another case, and looks like "lan", though those two differ.
pub fn skeletons(name: &str) -> impl Iterator<Item = u64> + use<> {
    let [written, folded] = [name, &fold(name)].map(|it| xxh3_64(caseless_skeleton(it).as_bytes()));
    [folded].into_iter().chain((written != folded).then_some(written))
}

fn caseless_skeleton(name: &str) -> String {
    fn compute(name: &str) -> String {
        let lower = String::from_iter(skeleton(name).flat_map(char::to_lowercase));
        skeleton(&lower).flat_map(char::to_lowercase).filter(|&c| !is_blank(c)).collect()
    }
    // A start works out every saved name, and Unicode's tables are slow to search.
    static ASCII: LazyLock<Vec<String>> =
        LazyLock::new(|| ('\0'..='\x7f').map(|c| compute(&c.to_string())).collect());
    match name.is_ascii() {
        true => name.bytes().map(|byte| &*ASCII[usize::from(byte)]).collect(),
        false => compute(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look_alike(a: &str, b: &str) -> bool {
        skeletons(a).any(|hash| skeletons(b).any(|other| other == hash))
    }

    #[test]
    fn a_name_is_the_same_in_any_case_form_and_spacing() {
        for (a, b) in [
            ("Zoé", "ZOÉ"),
            ("Zoé", " Zoe\u{301}\u{a0}"),
            ("Ada Lovelace", "ada \u{2003}lovelace"),
            ("Ada", "A\u{200b}d\u{ad}a\u{3164}"),
            ("Ada", "Ａｄａ"),
            ("Ada", "𝐀𝐝𝐚"),
            ("Straße", "STRASSE"),
            ("Οδυσσεύς", "ΟΔΥΣΣΕΎΣ"),
            ("İrem", "irem"),
            ("Вера", "вера"),
            ("Bill", "BILL"),
        ] {
            assert!(fold(a) == fold(b) && look_alike(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn look_alikes_are_other_names_with_the_same_skeleton() {
        for (a, b) in [
            ("Ada", "\u{410}da"),
            ("Bob", "\u{412}ob"),
            ("Bob", "B0B"),
            ("Bill", "BiII"),
            ("BILL", "B1LL"),
            ("Tom", "TOrn"),
            ("Ada", "A\u{200a}da"),
            ("Zoé", "Z\u{43e}é"),
        ] {
            assert!(fold(a) != fold(b) && look_alike(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn names_that_people_tell_apart_are_free() {
        for (a, b) in
            [("Zoé", "Zoe"), ("Kai", "Kal"), ("Nan", "Van"), ("bot10", "bot01"), ("李明", "李朋")]
        {
            assert!(!look_alike(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn only_a_name_with_nothing_to_read_is_invisible() {
        for name in
            ["\u{200b}", "\u{3164}", "\u{ffa0} \u{2800}", "\u{301}", "\u{e0041}", "\u{fffc}"]
        {
            assert!(!is_visible(name), "{name:?}");
        }
        for name in ["علی\u{200c}رضا", "👩\u{200d}🚀", "❤\u{fe0f}", "_", "한"] {
            assert!(is_visible(name), "{name:?}");
        }
    }
}
