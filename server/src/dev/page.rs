//! Serves the game's page with a script added, which shows mistakes and reloads the page when it changes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::json;
use zonecast_gateway::net::{FromWorld, GatewayHandle};
use zonecast_process::logging::escape;
use zonecast_protocol::link::{Files, WorldInfo};
use zonecast_protocol::pack;

const SCRIPT: &str = "zonecast-dev.js";
const STATUS: &str = "zonecast-dev.json";
const EMPTY_PAGE: &str = r#"<!doctype html><link rel="icon" href="data:,">"#;
const SHOWN_PROBLEMS: usize = 3;

#[derive(Default)]
struct State {
    files: Files,
    /// Since the last edit.
    problems: Vec<String>,
}

#[derive(Clone)]
pub(super) struct DevPage {
    gateway: GatewayHandle,
    state: Rc<RefCell<State>>,
}

impl DevPage {
    pub fn new(gateway: GatewayHandle) -> DevPage {
        DevPage { gateway, state: Rc::default() }
    }

    pub fn set_files(&self, files: Files) {
        self.state.borrow_mut().files = files;
        self.gateway.set_files(&self.served());
    }

    pub fn clear_problems(&self) {
        self.state.borrow_mut().problems.clear();
        self.gateway.set_files(&self.served());
    }

    /// Shows a mistake in the terminal and on the page.
    pub fn report(&self, problem: String) {
        _ = writeln!(std::io::stderr(), "error: {}", escape(&problem));
        let mut state = self.state.borrow_mut();
        let outdated = state.problems.len().saturating_sub(SHOWN_PROBLEMS - 1);
        state.problems.drain(..outdated);
        state.problems.push(problem);
        drop(state);
        self.gateway.set_files(&self.served());
    }

    /// Passes on what the world says to the gateway.
    pub fn pass_on(&self, message: FromWorld) {
        self.gateway.send(match message {
            FromWorld::Attached(info, to_world) => {
                self.state.borrow_mut().files = info.files.clone();
                FromWorld::Attached(
                    WorldInfo { files: self.served(), ..(*info).clone() }.into(),
                    to_world,
                )
            }
            other => other,
        });
    }

    fn served(&self) -> Files {
        let State { files, problems } = &*self.state.borrow();
        let version = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&pack::encode(files)));
        let mut served = BTreeMap::clone(files);
        // Until the game has started once, this is all that can show why it has not.
        served.entry("index.html".into()).or_insert_with(|| Vec::from(EMPTY_PAGE).into());
        for (path, body) in served.iter_mut().filter(|(path, _)| path.ends_with(".html")) {
            let top = "../".repeat(path.matches('/').count());
            body.extend(
                format!("\n<script type=\"module\" src=\"./{top}{SCRIPT}?{version}\"></script>\n")
                    .bytes(),
            );
        }
        served.insert(SCRIPT.into(), Vec::from(include_str!("page.js")).into());
        served.insert(
            STATUS.into(),
            Vec::from(json!({ "version": version, "problem": problems.join("\n\n") }).to_string())
                .into(),
        );
        Arc::new(served)
    }
}
