//! One run of the binary. It is killed when dropped, and a failing test shows what it printed.

use std::fs;
use std::process::{Child, Command, ExitStatus, Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{assert_names, eventually};

#[derive(Clone, Copy, Debug)]
pub enum Signal {
    Interrupt,
    Terminate,
    Kill,
}

pub struct Process {
    child: Child,
    arguments: String,
    // Files rather than pipes, so that a process never waits for the test to read.
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

impl Process {
    pub fn spawn(command: &mut Command) -> Process {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::null());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let arguments = format!("{:?}", command.get_args().collect::<Vec<_>>());
        Process { child: command.spawn().unwrap(), arguments, stdout, stderr }
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn log(&self) -> String {
        read(&self.stderr)
    }

    /// The last line of its log.
    #[cfg(target_os = "linux")]
    pub fn last_line(&self) -> String {
        self.log().lines().last().unwrap_or_default().into()
    }

    #[cfg(target_os = "linux")]
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Kills it sooner than [`Process::stop`] would.
    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    /// The last line of standard output, which must be one JSON object.
    #[track_caller]
    pub fn json(&self) -> Value {
        let stdout = self.stdout();
        let value = serde_json::from_str(stdout.lines().last().unwrap_or_default());
        value.ok().filter(Value::is_object).expect("the last line is a JSON object")
    }

    /// Its resident memory, on Linux.
    pub fn memory_kib(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
    }

    /// The processor time that it has used, in hundredths of a second, on Linux.
    pub fn cpu_time(&self) -> Option<u64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id())).ok()?;
        let user_and_system = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
        user_and_system.map(|it| it.parse::<u64>().ok()).sum()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for `words` on either stream, and returns the rest of their line.
    #[track_caller]
    pub fn wait_for(&mut self, words: &str) -> String {
        eventually(&format!("{words:?}"), || {
            let was_running = self.is_running();
            let found = [self.stdout(), self.log()]
                .iter()
                .find_map(|text| Some(text.split_once(words)?.1.split_once('\n')?.0.to_owned()));
            assert!(found.is_some() || was_running, "it ended without printing {words:?}");
            found
        })
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("a process to end", || self.child.try_wait().unwrap())
    }

    #[track_caller]
    pub fn succeeds(mut self) -> Process {
        assert_eq!(self.wait().code(), Some(0));
        self
    }

    /// Waits for it to fail with a message that holds each of `words`.
    #[track_caller]
    pub fn fails_naming(mut self, words: &[&str]) -> Process {
        // 1 is a refusal and 2 is bad usage. A panic or a signal would be something else.
        let status = self.wait();
        assert!(matches!(status.code(), Some(1 | 2)), "it ended with {status}");
        assert_names(self.log().split_once("error: ").expect("it printed an error").1, words);
        self
    }

    /// Sends the signal of this name, such as `STOP`.
    #[track_caller]
    pub fn signal(&mut self, name: &str) {
        // Once a process has been waited for, its id may be another's.
        assert!(self.is_running(), "it had already ended");
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sends a signal and waits for the end, which must be clean if the signal can be caught.
    #[track_caller]
    pub fn stop(&mut self, signal: Signal) {
        let (name, code) = match signal {
            Signal::Interrupt => ("INT", Some(0)),
            Signal::Terminate => ("TERM", Some(0)),
            Signal::Kill => ("KILL", None),
        };
        self.signal(name);
        assert_eq!(self.wait().code(), code, "after {signal:?}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- zonecast {}\n{}{}", self.arguments, self.stdout(), self.log());
        }
    }
}
