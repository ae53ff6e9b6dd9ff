//! Runs a process under strace, and reads what it does to the files under one directory.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::harness::{Process, eventually};

/// A change made by any other call shows as a difference between the model and the real directory.
const TRACED: &str = "trace=?open,openat,fcntl,lseek,read,write,pwrite64,ftruncate,fsync,fdatasync,\
                      ?mkdir,mkdirat,?rmdir,?unlink,unlinkat,?rename,?renameat,renameat2";
/// Syncs take 4 ms more, or the next one would be over before a kill had landed.
const SLOW_SYNCS: &str = "inject=fsync,fdatasync:delay_enter=4000";

/// What was done to a path. Numbers called `fd` are file descriptors.
pub enum Call {
    Open {
        fd: u64,
        creates: bool,
        truncates: bool,
        appends: bool,
    },
    Duplicate {
        fd: u64,
        copy: u64,
    },
    Seek {
        fd: u64,
        to: usize,
    },
    Read {
        fd: u64,
        count: usize,
    },
    /// Of an interrupted write, any first part may have been made.
    Write {
        fd: u64,
        at: Option<usize>,
        bytes: Vec<u8>,
        is_interrupted: bool,
    },
    Resize {
        fd: u64,
        length: usize,
    },
    MakeDir,
    Remove,
    RenameFrom(PathBuf),
    SyncBegan {
        fd: u64,
        thread: u32,
    },
    SyncEnded {
        thread: u32,
    },
}

impl Call {
    pub fn is_change(&self) -> bool {
        use Call::{MakeDir, Remove, RenameFrom, Resize, Write};
        matches!(self, Write { .. } | Resize { .. } | MakeDir | Remove | RenameFrom(_))
    }
}

pub struct TracedProcess {
    pub process: Process,
    trace: BufReader<File>,
    line: String,
    parser: TraceParser,
    has_ended: bool,
    _file: NamedTempFile,
}

impl TracedProcess {
    pub fn spawn(command: &Command, root: &Path) -> TracedProcess {
        let (file, mut strace) = (NamedTempFile::new().unwrap(), Command::new("strace"));
        // With -D our child is the traced process itself.
        strace.args(["-D", "-f", "-y", "-xx", "--seccomp-bpf", "-s", "100000000"]);
        strace.args(["-e", TRACED, "-e", SLOW_SYNCS, "-o"]).arg(file.path());
        strace.arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => strace.env(name, value),
                None => strace.env_remove(name),
            };
        }
        TracedProcess {
            process: Process::spawn(strace.current_dir(command.get_current_dir().unwrap())),
            trace: BufReader::new(file.reopen().unwrap()),
            line: String::new(),
            parser: TraceParser { root: root.into(), ..TraceParser::default() },
            has_ended: false,
            _file: file,
        }
    }

    /// The calls that have been made since it was last asked.
    pub fn new_calls(&mut self) -> Vec<(PathBuf, Call)> {
        while self.trace.read_line(&mut self.line).unwrap() > 0 && self.line.ends_with('\n') {
            let line = std::mem::take(&mut self.line);
            let (thread, text) = line.split_once(' ').unwrap();
            let (thread, text) = (thread.parse().unwrap(), text.trim());
            if text.starts_with("+++") {
                self.has_ended |= thread == self.process.id();
            } else {
                self.parser.read_line(thread, text);
            }
        }
        std::mem::take(&mut self.parser.calls)
    }

    /// Kills it, and returns the rest of its calls.
    pub fn kill(&mut self) -> Vec<(PathBuf, Call)> {
        self.process.kill();
        let mut calls = Vec::new();
        eventually("the end of the trace", || {
            calls.extend(self.new_calls());
            self.has_ended.then_some(())
        });
        calls.extend(self.parser.finish());
        calls
    }
}

#[derive(Default)]
struct TraceParser {
    root: PathBuf,
    /// Each thread's last call, unless it is known to have succeeded. As a thread is killed, strace may give its
    /// call any result, so one has failed for certain only once the thread makes another.
    unfinished: BTreeMap<u32, String>,
    calls: Vec<(PathBuf, Call)>,
}

impl TraceParser {
    fn read_line(&mut self, thread: u32, text: &str) {
        let last = self.unfinished.remove(&thread).unwrap_or_default();
        if let Some((path, fd)) = text
            .strip_prefix("fsync(")
            .or(text.strip_prefix("fdatasync("))
            .and_then(|rest| descriptor(rest).filter(|it| it.0.starts_with(&self.root)))
        {
            self.calls.push((path, Call::SyncBegan { fd, thread }));
        }
        if let Some(start) = text.strip_suffix(" <unfinished ...>") {
            self.unfinished.insert(thread, start.into());
            return;
        }
        let whole = match text.strip_prefix("<... ").and_then(|it| it.split_once(" resumed>")) {
            Some((_, rest)) => last + rest,
            None => text.into(),
        };
        let Some((call, result)) = whole.rsplit_once(" = ") else { return };
        let call = call.trim_end().trim_end_matches(')').trim_end_matches(" <unfinished ...>");
        if result.starts_with(['?', '-']) {
            self.unfinished.insert(thread, call.into());
        } else {
            self.calls.extend(parse(thread, call, Some(result), &self.root));
        }
    }

    /// The calls that the process died in.
    fn finish(&self) -> impl Iterator<Item = (PathBuf, Call)> {
        self.unfinished.iter().filter_map(|(&thread, call)| parse(thread, call, None, &self.root))
    }
}

/// Bytes that are each written as `\xNN`. The plain loop is for builds without optimisation.
fn unescape(text: &str) -> Option<Vec<u8>> {
    let digit = |it: u8| if it > b'9' { it - b'a' + 10 } else { it - b'0' };
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len() / 4));
    while let [b'\\', b'x', high, low, more @ ..] = rest {
        bytes.push(digit(*high) << 4 | digit(*low));
        rest = more;
    }
    rest.is_empty().then_some(bytes)
}

fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

/// The path that stands between two marks.
fn path_between(text: &str, open: char, close: char) -> Option<PathBuf> {
    let escaped = text.split_once(open)?.1.split_once(close)?.0;
    Some(String::from_utf8(unescape(escaped)?).ok()?.into())
}

fn descriptor(text: &str) -> Option<(PathBuf, u64)> {
    Some((path_between(text, '<', '>')?, number(text)?))
}

/// A call that succeeded with `result`. With none it was interrupted, and the real files say whether it was made.
fn parse(thread: u32, call: &str, result: Option<&str>, root: &Path) -> Option<(PathBuf, Call)> {
    let (name, arguments) = call.split_once('(')?;
    let arguments: Vec<_> = arguments.split(',').map(str::trim_start).collect();
    let is_interrupted = result.is_none();
    let takes_names = name.ends_with("at") || name == "renameat2";
    if let Some((path, fd)) = descriptor(arguments[0]).filter(|_| !takes_names) {
        path.starts_with(root).then_some(())?;
        let call = match name {
            "fsync" | "fdatasync" => result.map(|_| Call::SyncEnded { thread })?,
            "fcntl" => Call::Duplicate { fd, copy: descriptor(result?)?.1 },
            "lseek" => Call::Seek { fd, to: number(result?)? },
            "read" => Call::Read { fd, count: number(result?)? },
            "ftruncate" => {
                let length = number(arguments.get(1)?)?;
                let is_made = !is_interrupted || fs::metadata(&path).ok()?.len() == length as u64;
                is_made.then_some(Call::Resize { fd, length })?
            }
            _ => {
                let bytes = unescape(arguments.get(1)?.trim_matches('"'))?;
                // The disk has room, so only a kill makes a write seem short.
                let is_interrupted = result.and_then(number) != Some(bytes.len());
                let at = arguments.get(3).and_then(|it| number(it));
                Call::Write { fd, at, bytes, is_interrupted }
            }
        };
        return Some((path, call));
    }

    // A name is relative to the directory before it, if there is one.
    let mut paths = (0..arguments.len()).filter_map(|index| {
        let dir = arguments[..index].last().and_then(|it| path_between(it, '<', '>'));
        Some(dir.unwrap_or_default().join(path_between(arguments[index], '"', '"')?))
    });
    let path = paths.next().filter(|it| it.starts_with(root))?;
    let (is_gone, is_there) = (!is_interrupted || !path.exists(), !is_interrupted || path.exists());
    match name {
        "open" | "openat" if is_there => {
            let is_empty = !is_interrupted || fs::metadata(&path).ok()?.len() == 0;
            let open = Call::Open {
                fd: result.and_then(number).unwrap_or(u64::MAX),
                creates: call.contains("O_CREAT"),
                truncates: call.contains("O_TRUNC") && is_empty,
                appends: call.contains("O_APPEND"),
            };
            Some((path, open))
        }
        "mkdir" | "mkdirat" if is_there => Some((path, Call::MakeDir)),
        "rmdir" | "unlink" | "unlinkat" if is_gone => Some((path, Call::Remove)),
        "rename" | "renameat" | "renameat2" if is_gone => {
            Some((paths.next()?, Call::RenameFrom(path)))
        }
        _ => None,
    }
}

#[test]
fn a_write_that_seems_to_fail_as_its_thread_is_killed_may_have_been_made() {
    let write = |result| format!(r#"write(3<\x2f\x61>, "\x01\x02", 2) = {result}"#);
    for result in ["?", "-1 (errno 18446744073709551615)", "1"] {
        let mut parser = TraceParser { root: "/".into(), ..TraceParser::default() };
        parser.read_line(7, &write("-1 EINTR"));
        parser.read_line(7, &write(result));
        let calls =
            Vec::from_iter(std::mem::take(&mut parser.calls).into_iter().chain(parser.finish()));
        let [(_, Call::Write { bytes, is_interrupted: true, .. })] = &calls[..] else {
            panic!("{result}")
        };
        assert_eq!(bytes, &[1, 2]);
    }
}
