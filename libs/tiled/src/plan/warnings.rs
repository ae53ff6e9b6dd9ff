//! Warnings about objects that become nothing, or whose class seems misspelt: one for each class.

use zonecast_text::fold;

use crate::document::Object;

/// Past this many, warnings hide each other.
const MAX_LISTED: usize = 20;

struct ClassWarning {
    /// The folded class, and whether the objects are areas.
    key: (String, bool),
    /// The first such object.
    subject: String,
    others: usize,
    outcome: String,
}

#[derive(Default)]
pub(crate) struct ClassWarnings {
    listed: Vec<ClassWarning>,
    unlisted_objects: usize,
}

impl ClassWarnings {
    /// `likely` is the class that may have been meant.
    pub fn add(&mut self, object: &Object, is_area: bool, likely: Option<&str>) {
        let (Object { origin, id, name, .. }, class) = (object, object.class());
        let key = (fold(class), is_area);
        if let Some(known) = self.listed.iter_mut().find(|warning| warning.key == key) {
            known.others += 1;
        } else if self.listed.len() == MAX_LISTED {
            self.unlisted_objects += 1;
        } else {
            let outcome = match is_area {
                true => format!("only an area, since `{class}` is none of the game's kinds"),
                false => format!(
                    "left out, since `{class}` is none of the game's kinds, and a point or a line \
                     cannot be an area"
                ),
            };
            let hint = likely.map(|it| format!("; did you mean `{it}`?")).unwrap_or_default();
            let name = if name.is_empty() { String::new() } else { format!(" ({name:?})") };
            let subject = format!("{origin}: object {id}{name}");
            self.listed.push(ClassWarning { key, subject, others: 0, outcome: outcome + &hint });
        }
    }

    pub fn warnings(&self, file: &str) -> Vec<String> {
        let listed =
            self.listed.iter().map(|ClassWarning { subject, others, outcome, .. }| match others {
                0 => format!("{subject} is {outcome}"),
                _ => format!("{subject} and {others} more are {outcome}"),
            });
        let rest = Some(self.unlisted_objects).filter(|&count| count > 0).map(|count| {
            format!("{file}: {count} more objects have classes that are none of the game's kinds")
        });
        listed.chain(rest).collect()
    }
}
