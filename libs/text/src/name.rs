//! Comparing the names of characters and accounts.
//!
//! Two names are the same if they [`fold`] to the same text, which is how a name is looked up. They look
//! alike if they share one of their [`skeletons`], which is how a new name is found to be taken.

use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{canonical_combining_class, is_combining_mark};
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
    let folded = form(name, |forms| &forms.folded);
    match folded.contains(is_blank) {
        true => Vec::from_iter(folded.split(is_blank).filter(|word| !word.is_empty())).join(" "),
        false => folded,
    }
}

/// Hashes of the name's UTS 39 skeletons, without case or spaces. There are two if its case changes what it
/// looks like: "Ian" is "ian" in another case, and looks like "lan", though those two differ.
pub fn skeletons(name: &str) -> impl Iterator<Item = u64> + use<> {
    let both = [form(name, |it| &it.skeleton), form(name, |it| &it.folded_skeleton)];
    let [written, folded] = both.map(|skeleton| xxh3_64(skeleton.as_bytes()));
    [folded].into_iter().chain((written != folded).then_some(written))
}

#[derive(Debug, PartialEq)]
struct Forms {
    folded: String,
    skeleton: String,
    folded_skeleton: String,
}

impl Forms {
    fn of(text: &str) -> Forms {
        let shown = text.chars().filter(|&c| !is_ignorable(c)).nfkd();
        // By way of upper case, so that ß is ss and a final sigma is like any other.
        let upper = shown.flat_map(char::to_lowercase).flat_map(char::to_uppercase);
        // The Turkish İ leaves a second dot on its i.
        let folded =
            String::from_iter(upper.flat_map(char::to_lowercase).nfd()).replace("i\u{307}", "i");
        let [skeleton, folded_skeleton] = [text, &folded].map(|text| {
            let lower = String::from_iter(skeleton(text).flat_map(char::to_lowercase));
            skeleton(&lower).flat_map(char::to_lowercase).filter(|&c| !is_blank(c)).collect()
        });
        Forms { folded, skeleton, folded_skeleton }
    }
}

/// One character's forms, and whether any begins or ends with a mark that normalisation could move.
struct CharForms {
    forms: Forms,
    begins_with_mark: bool,
    ends_with_mark: bool,
}

impl CharForms {
    /// `None` for a rare character, and for the dot that [`Forms::of`] drops after an i.
    fn remembered(c: char) -> Option<&'static CharForms> {
        static PAGES: [OnceLock<Vec<Option<CharForms>>>; 512] = [const { OnceLock::new() }; 512];
        let first = u32::from(c) & !0xff;
        let page = PAGES.get(c as usize >> 8)?.get_or_init(|| {
            let letters = (first..first + 256).map(char::from_u32);
            letters.map(|c| c.filter(|&c| c != '\u{307}').map(CharForms::new)).collect()
        });
        page[c as usize & 0xff].as_ref()
    }

    fn new(c: char) -> CharForms {
        let (canonical, compatible) = (String::from_iter(c.nfd()), String::from_iter(c.nfkd()));
        let forms = Forms::of(&canonical);
        let all = [&canonical, &compatible, &forms.folded, &forms.skeleton, &forms.folded_skeleton];
        let is_mark = |c: char| canonical_combining_class(c) != 0;
        let begins_with_mark = all.iter().any(|it| it.starts_with(is_mark));
        // What leaves nothing lets the marks on its two sides meet.
        let ends_with_mark = all.iter().any(|it| it.is_empty() || it.ends_with(is_mark));
        CharForms { forms, begins_with_mark, ends_with_mark }
    }
}

/// A start works out every saved name, and Unicode's tables are slow to search. So unless two marks meet, this
/// joins the remembered forms of the name's characters.
fn form(name: &str, pick: impl Fn(&Forms) -> &str) -> String {
    let (mut joined, mut is_after_mark) = (String::with_capacity(2 * name.len()), false);
    for c in name.chars() {
        let letter = CharForms::remembered(c).filter(|it| !(is_after_mark && it.begins_with_mark));
        let Some(letter) = letter else { return pick(&Forms::of(name)).into() };
        joined += pick(&letter.forms);
        is_after_mark = letter.ends_with_mark;
    }
    joined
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
    fn the_forms_of_a_names_characters_join_to_those_of_the_name() {
        for seed in 0..2_000 {
            let mut random = zonecast_maths::Random::new(&[seed]);
            let letters = (0..4).filter_map(|_| {
                let page = [0, 1, 2, 3, 4, 6, 9, 0xe, 0x11, 0x1f, 0x20, 0x30, 0xac, 0xff];
                let page = page[random.range(0..=13) as usize];
                char::from_u32(page << 8 | random.range(0..=255) as u32)
            });
            let name = String::from_iter(letters);
            let joined = Forms {
                folded: form(&name, |it| &it.folded),
                skeleton: form(&name, |it| &it.skeleton),
                folded_skeleton: form(&name, |it| &it.folded_skeleton),
            };
            assert_eq!(joined, Forms::of(&name), "seed {seed}");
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
