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
pub struct Page(&'static [(&'static str, &'static [u8])]);

/// What `embed!` expands to.
pub fn files(files: &'static [(&'static str, &'static [u8])]) -> Page {
    Page(files)
}

impl Page {
    pub(crate) fn files(self) -> impl Iterator<Item = (&'static Path, &'static [u8])> {
        self.0.iter().map(|&(path, body)| (Path::new(path), body))
    }

    /// Every file to serve, by path, with the SDK beside the game's own.
    pub(crate) fn with_sdk<B: From<Vec<u8>>>(self) -> BTreeMap<String, B> {
        let entry = ("zonecast.js".to_owned(), &include_bytes!("../clients/js/zonecast.js")[..]);
        let modules = crate::embed!("clients/js/zonecast").0.iter();
        let modules = modules.map(|&(path, body)| (format!("zonecast/{path}"), body));
        let own = self.0.iter().map(|&(path, body)| (path.to_owned(), body));
        own.chain(modules).chain([entry]).map(|(path, body)| (path, body.to_vec().into())).collect()
    }
}
