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

    pub(crate) fn with_sdk<B: From<Vec<u8>>>(self) -> BTreeMap<String, B> {
        Site::from(self).with_sdk()
    }
}

/// The files to serve, by path.
#[derive(Default)]
pub(crate) struct Site(pub BTreeMap<String, Vec<u8>>);

impl From<Page> for Site {
    fn from(page: Page) -> Site {
        // The Tiled project of a folder above is no part of this one.
        let own = page.files.iter().filter(|(path, _)| !path.starts_with("../"));
        Site(own.map(|&(path, body)| (path.into(), body.into())).collect())
    }
}

impl Site {
    /// Every file to serve, with the SDK beside the game's own.
    pub fn with_sdk<B: From<Vec<u8>>>(self) -> BTreeMap<String, B> {
        let entry = ("zonecast.js".to_owned(), include_bytes!("../clients/js/zonecast.js").into());
        let modules = Site::from(crate::embed!("clients/js/zonecast")).0.into_iter();
        let modules = modules.map(|(path, body)| (format!("zonecast/{path}"), body));
        self.0
            .into_iter()
            .chain(modules)
            .chain([entry])
            .map(|(path, body)| (path, body.into()))
            .collect()
    }
}
