//! `replay history`.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Write};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use zonecast_protocol::recorded::{EntitySnapshot, Fact, Header, Kind};
use zonecast_protocol::{EntityId, Tick};
use zonecast_text::name::fold;

use super::story::{in_words, name_of, portrait, printable, tell};
use super::stretch::{Faults, Playing, Stretch, timestamp};
use zonecast_process::Summary;

#[derive(Args)]
pub struct Options {
    /// Its id, or what its field `name` holds, in any message case
    entity: String,
    /// Also print each change of direction
    #[arg(long)]
    moves: bool,
    #[command(flatten)]
    stretch: Stretch,
}

impl Options {
    /// The entity's kind, if it is one that was asked for.
    fn matches<'a>(
        &self,
        header: &'a Header,
        id: EntityId,
        it: &EntitySnapshot,
    ) -> Option<&'a Kind> {
        let kind = header.kinds.get(usize::from(it.kind))?;
        let has_name = || name_of(kind, it).is_some_and(|name| fold(&name) == fold(&self.entity));
        (self.entity.parse() == Ok(id.0) || has_name()).then_some(kind)
    }
}

struct Printer<'a> {
    options: &'a Options,
    json: bool,
    lines: u64,
    /// The epoch and tick of the last frame read.
    reached: Option<(u64, Tick)>,
}

impl Printer<'_> {
    fn print(
        &mut self,
        (time_ms, epoch, tick): (u64, u64, Tick),
        who: Option<(EntityId, &Kind)>,
        told: (&str, Value),
    ) -> io::Result<()> {
        if !self.options.stretch.contains(time_ms) {
            return Ok(());
        }
        self.lines += 1;
        let (time, (id, kind)) = (timestamp(time_ms), who.map(|(id, it)| (id, &it.name)).unzip());
        let line = if self.json {
            let (what, details) = told;
            printable(&json!({
                "time": time, "epoch": epoch, "tick": tick, "id": id, "kind": kind,
                "what": what, "details": details,
            }))
        } else {
            let who = who.map_or("world".into(), |(id, kind)| format!("{} {id}", kind.name));
            format!("{time} {epoch}:{tick} {who} {}", in_words(&told))
        };
        writeln!(io::stdout(), "{line}")
    }

    fn read(
        &mut self,
        Playing { label, keyframe, frames, .. }: Playing,
        faults: &Faults,
    ) -> io::Result<()> {
        let (header, options, epoch) = (&label.header, self.options, label.header.epoch);
        let start = (label.time_ms, epoch, keyframe.tick);
        let goes_on = self.reached == Some((epoch, keyframe.tick));
        if let Some((before, reached)) = self.reached.filter(|_| !goes_on && self.lines > 0) {
            // Ticks that were not committed before a crash never happened.
            let told = match before == epoch {
                true => ("gap", json!({ "ticks": keyframe.tick.since(reached) })),
                false => ("restarted", json!({ "undoing_ticks_after": keyframe.tick })),
            };
            self.print(start, None, told)?;
        }
        let mut followed = HashMap::new();
        for (id, present) in &keyframe.entities {
            let Some(kind) = options.matches(header, *id, present) else { continue };
            followed.insert(*id, kind);
            if !goes_on {
                self.print(start, Some((*id, kind)), ("was", portrait(header, present)))?;
            }
        }
        for frame in frames.filter_map(|frame| frame.map_err(|error| faults.note(error)).ok()) {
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
                    self.print(when, Some((*id, kind)), tell(header, Some(kind), fact))?;
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn run(options: &Options, json: bool) -> Result<Summary> {
    let mut printer = Printer { options, json, lines: 0, reached: None };
    let faults = Faults::default();
    let read =
        options.stretch.play(&faults)?.try_for_each(|playing| printer.read(playing, &faults));
    // Whoever was reading, such as `head`, may have seen enough.
    read.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    ensure!(printer.lines > 0, "nothing was recorded of {:?} in that time", options.entity);
    Ok(Summary { text: String::new(), json: json!({ "lines": printer.lines }) })
}
