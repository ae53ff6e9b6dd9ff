//! The files that a game serves: its own page, and the SDK.

use std::collections::BTreeMap;
use std::path::Path;

/// A folder's files, as [`embed!`](crate::embed) gathers them: a game's page and whatever it loads,
/// of which `index.html` is served at `/`, or its [Tiled maps](crate::Game::tiled).
///
/// ```
/// # use zonecast::{Game, Page, embed};
/// let page: Page = embed!("examples/tutorial/page");
/// let maps: Page = embed!("examples/tutorial/maps");
/// let game = Game::new("tutorial").page(page).tiled(maps, "town.tmx");
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Page {
    /// The Cargo package that embedded it.
    pub(crate) package: &'static str,
    files: &'static [(&'static str, &'static [u8])],
}

/// What `embed!` expands to.
pub fn files(package: &'static str, files: &'static [(&'static str, &'static [u8])]) -> Page {
    Page { package, files }
}

impl Page {
    pub(crate) fn files(self) -> impl Iterator<Item = (&'static Path, &'static [u8])> {
        self.files.iter().map(|&(path, body)| (Path::new(path), body))
    }

    /// The files to serve, by path.
    pub(crate) fn served(self) -> BTreeMap<String, Vec<u8>> {
        // The Tiled project of a folder above is no part of this one.
        let own = self.files.iter().filter(|(path, _)| !path.starts_with("../"));
        own.map(|&(path, body)| (path.into(), body.into())).collect()
    }
}

/// The JavaScript SDK's files, by the paths at which they are served.
pub(crate) fn sdk() -> BTreeMap<String, Vec<u8>> {
    let modular = &include_bytes!("../clients/js/zonecast.js")[..];
    let bundled = &include_bytes!(concat!(env!("OUT_DIR"), "/sdk-bundle.js"))[..];
    let entry =
        ("zonecast.js".to_owned(), if bundled.is_empty() { modular } else { bundled }.into());
    let modules = crate::embed!("clients/js/zonecast").served().into_iter();
    modules.map(|(path, body)| (format!("zonecast/{path}"), body)).chain([entry]).collect()
}

/// The modules that rules in TypeScript import, by their paths in the npm package.
pub(crate) fn rules_library() -> BTreeMap<String, Vec<u8>> {
    let modules = crate::embed!("clients/js/rules").served().into_iter();
    modules.map(|(path, body)| (format!("rules/{path}"), body)).collect()
}
