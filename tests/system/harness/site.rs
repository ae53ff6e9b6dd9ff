//! A temporary working directory, and the commands that an operator would run in it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use zonecast::client::Account;

use super::{Process, http};

pub const ADMIN_TOKEN: &str = "what-only-operators-know";

/// Commands run here, so the world is in `data` unless they say otherwise.
pub struct Site(TempDir);

/// A process, once it has said where it listens.
pub struct Server {
    pub process: Process,
    pub address: String,
}

impl Site {
    pub fn new() -> Site {
        Site(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The binary with these space-separated arguments, and none of the caller's own settings.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_zonecast"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"ZONECAST_") {
                command.env_remove(name);
            }
        }
        // The default port may belong to a developer's own server.
        command.env("ZONECAST_LISTEN", "127.0.0.1:0");
        command
    }

    pub fn run(&self, arguments: &str) -> Process {
        Process::spawn(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn serve(&self, flags: &str) -> Server {
        Server::for_players(self.run(&format!("serve {flags}")))
    }

    /// A small world whose admin token is [`ADMIN_TOKEN`], with these space-separated settings.
    #[track_caller]
    pub fn serve_with_admin(&self, settings: &str) -> Server {
        let settings: String =
            settings.split_whitespace().map(|it| format!(" --set {it}")).collect();
        self.serve(&format!("--map blank:20 --set admin.token={ADMIN_TOKEN}{settings}"))
    }

    #[track_caller]
    pub fn world(&self, flags: &str) -> Server {
        Server::once_listening(self.run(&format!("world {flags}")), "Gateways connect to ")
    }

    #[track_caller]
    pub fn gateway(&self, world: impl Display, flags: &str) -> Server {
        Server::for_players(self.run(&format!("gateway --world {world} {flags}")))
    }

    #[track_caller]
    pub fn netem(&self, to: &Server, flags: &str) -> Server {
        let to = &to.address;
        let process = self.run(&format!("netem --listen 127.0.0.1:0 --to {to} {flags}"));
        Server::once_listening(process, &format!("Relaying to {to} from "))
    }

    /// Saves the world in `data` to `file`, and returns its exported entities.
    #[track_caller]
    pub fn export(&self, data: &str, file: &str) -> Vec<Value> {
        self.run(&format!("snapshot save {file} --data {data}")).succeeds();
        self.exported(file)
    }

    #[track_caller]
    pub fn exported(&self, file: &str) -> Vec<Value> {
        let export = self.run(&format!("snapshot export {file}")).succeeds().stdout();
        export.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Saves the world in `data` to `file`, and returns its exported characters by name.
    #[track_caller]
    pub fn saved_characters(&self, data: &str, file: &str) -> BTreeMap<String, Value> {
        let mut characters = BTreeMap::new();
        for entity in self.export(data, file) {
            if entity["character"] == true {
                let name = entity["state"]["name"].as_str().unwrap().to_owned();
                assert_eq!(characters.insert(name, entity), None, "a character is there twice");
            }
        }
        characters
    }
}

impl Server {
    #[track_caller]
    fn once_listening(mut process: Process, words: &str) -> Server {
        let address = process.wait_for(words).trim_end_matches('/').to_owned();
        Server { process, address }
    }

    #[track_caller]
    pub fn for_players(process: Process) -> Server {
        Server::once_listening(process, "Play at http://")
    }

    /// Where its admin listener is.
    pub fn admin(&mut self) -> String {
        self.process.wait_for("dmin listener on ")
    }

    /// The value of one series, if it was started with [`ADMIN_TOKEN`].
    pub fn metric(&mut self, series: &str) -> f64 {
        let page = http::request(&self.admin(), "GET /metrics", Some(ADMIN_TOKEN), "").body;
        let line = page.lines().find_map(|it| it.strip_prefix(&format!("zonecast_{series} ")));
        line.unwrap_or_else(|| panic!("no {series} in:\n{page}")).parse().unwrap()
    }

    /// Calls an admin route, if it was started with [`ADMIN_TOKEN`]. The error is the status and the text.
    pub fn try_route(&mut self, route: &str, body: Value) -> Result<Value, (u16, String)> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        match http::request(&self.admin(), route, Some(ADMIN_TOKEN), &body) {
            http::Response { status: 200, body, .. } => Ok(serde_json::from_str(&body).unwrap()),
            http::Response { status, body, .. } => Err((status, body)),
        }
    }

    #[track_caller]
    pub fn get(&mut self, path: &str) -> Value {
        self.try_route(&format!("GET {path}"), Value::Null).unwrap()
    }

    #[track_caller]
    pub fn post(&mut self, path: &str, body: Value) -> Value {
        self.try_route(&format!("POST {path}"), body).unwrap()
    }

    /// A way to an account, with a guest's token or another.
    pub fn account(&self, token: Option<&str>) -> Account {
        Account::new(&self.socket_url(), token).unwrap()
    }

    pub fn refusals(&mut self, reason: &str) -> f64 {
        self.metric(&format!("refusals_total{{reason=\"{reason}\"}}"))
    }

    pub fn socket_url(&self) -> String {
        format!("ws://{}/ws", self.address)
    }
}
