//! A private PostgreSQL server, which ends when it is dropped, or with this process.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub struct Database {
    pub url: String,
    supervisor: Child,
    dir: TempDir,
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn script(verb: &str) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres"));
    command.arg(verb);
    command
}

impl Database {
    pub fn start() -> Database {
        let dir = TempDir::new().unwrap();
        Database::supervise(output(script("start").arg(dir.path())), dir)
    }

    fn supervise(url: String, dir: TempDir) -> Database {
        let mut run = script("run");
        let mut supervisor =
            run.arg(dir.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // Or it could start a server that the test has already stopped.
        BufReader::new(supervisor.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        Database { url, supervisor, dir }
    }

    /// A synchronous one.
    pub fn standby(&self) -> Database {
        let dir = TempDir::new().unwrap();
        Database::supervise(output(script("standby").args([self.dir.path(), dir.path()])), dir)
    }

    /// One of the commands of `scripts/postgres`.
    pub fn run_script(&self, verb: &str) {
        output(script(verb).arg(self.dir.path()));
    }

    /// As `HOST:PORT`.
    pub fn address(&self) -> &str {
        self.url.split_once('@').unwrap().1.split_once('/').unwrap().0
    }

    pub fn sql(&self, statements: &str) -> String {
        let psql = PathBuf::from(output(&mut script("bin"))).join("psql");
        output(Command::new(psql).args([
            "-XAtq",
            "-v",
            "ON_ERROR_STOP=1",
            "-d",
            &self.url,
            "-c",
            statements,
        ]))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // This closes its input first.
        _ = self.supervisor.wait();
    }
}
