//! `replay history`: prints everything that happened to one entity, a line for each fact.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Write};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use zonecast_process::CliOutput;
use zonecast_protocol::recorded::{EntitySnapshot, Fact, Header, RecordedKind};
use zonecast_protocol::{EntityId, Tick};
use zonecast_text::name::fold;

use crate::format::{describe_fact, name_of, printable, snapshot_json, to_line};
use crate::time_range::{OpenRecording, ReadErrors, TimeRange, timestamp};

#[derive(Args)]
pub struct HistoryOptions {
    /// Its id, or what its field `name` holds, in any letter case
    entity: String,
    /// Also print each change of direction
    #[arg(long)]
    moves: bool,
    #[command(flatten)]
    range: TimeRange,
}

impl HistoryOptions {
    /// The entity's kind, if it is one that was asked for.
    fn matches<'a>(
        &self,
        header: &'a Header,
        id: EntityId,
        it: &EntitySnapshot,
    ) -> Option<&'a RecordedKind> {
        let kind = header.kinds.get(usize::from(it.kind))?;
        let has_name = || name_of(kind, it).is_some_and(|name| fold(&name) == fold(&self.entity));
        (self.entity.parse() == Ok(id.0) || has_name()).then_some(kind)
    }
}

struct Printer<'a> {
    options: &'a HistoryOptions,
    json: bool,
    lines: u64,
    /// The epoch and tick of the last frame read.
    reached: Option<(u64, Tick)>,
}

impl Printer<'_> {
    fn print(
        &mut self,
        (time_ms, epoch, tick): (u64, u64, Tick),
        who: Option<(EntityId, &RecordedKind)>,
        description: (&str, Value),
    ) -> io::Result<()> {
        if !self.options.range.contains(time_ms) {
            return Ok(());
        }
        self.lines += 1;
        let (time, (id, kind)) = (timestamp(time_ms), who.map(|(id, it)| (id, &it.name)).unzip());
        let line = if self.json {
            let (what, details) = description;
            printable(&json!({
                "time": time, "epoch": epoch, "tick": tick, "id": id, "kind": kind,
                "what": what, "details": details,
            }))
        } else {
            let who = who.map_or("world".into(), |(id, kind)| format!("{} {id}", kind.name));
            format!("{time} {epoch}:{tick} {who} {}", to_line(&description))
        };
        writeln!(io::stdout(), "{line}")
    }

    fn read(
        &mut self,
        OpenRecording { label, keyframe, frames, .. }: OpenRecording,
        errors: &ReadErrors,
    ) -> io::Result<()> {
        let (header, options, epoch) = (&label.header, self.options, label.header.epoch);
        let start = (label.time_ms, epoch, keyframe.tick);
        let is_continuous = self.reached == Some((epoch, keyframe.tick));
        if let Some((before, reached)) = self.reached.filter(|_| !is_continuous && self.lines > 0) {
            // Ticks that were not committed before a crash never happened.
            let description = match before == epoch {
                true => ("gap", json!({ "ticks": keyframe.tick.since(reached) })),
                false => ("restarted", json!({ "undoing_ticks_after": keyframe.tick })),
            };
            self.print(start, None, description)?;
        }
        let mut followed = HashMap::new();
        for (id, present) in &keyframe.entities {
            let Some(kind) = options.matches(header, *id, present) else { continue };
            followed.insert(*id, kind);
            if !is_continuous {
                self.print(start, Some((*id, kind)), ("was", snapshot_json(header, present)))?;
            }
        }
        for frame in frames.filter_map(|frame| frame.map_err(|error| errors.note(error)).ok()) {
            self.reached = Some((epoch, frame.tick));
            for (id, fact) in &frame.facts {
                match fact {
                    Fact::Entered(it) => {
                        followed.extend(options.matches(header, *id, it).map(|kind| (*id, kind)))
                    }
                    Fact::Moved(motion) if !motion.snap && !options.moves => continue,
                    Fact::Checksum(_) => continue,
                    _ => {}
                }
                if let Some(&kind) = followed.get(id) {
                    let when = (frame.time_ms, epoch, frame.tick);
                    self.print(when, Some((*id, kind)), describe_fact(header, Some(kind), fact))?;
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn run(options: &HistoryOptions, json: bool) -> Result<CliOutput> {
    let mut printer = Printer { options, json, lines: 0, reached: None };
    let errors = ReadErrors::default();
    let read =
        options.range.play(&errors)?.try_for_each(|recording| printer.read(recording, &errors));
    // Whoever was reading, such as `head`, may have seen enough.
    read.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    ensure!(printer.lines > 0, "nothing was recorded of {:?} in that time", options.entity);
    Ok(CliOutput { text: String::new(), json: json!({ "lines": printer.lines }) })
}
