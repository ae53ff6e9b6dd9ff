//! Recordings, [wrapped](super::container) so that mutations reach their items. The engine's own state
//! in them is bytes to this reader.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use zonecast_persistence::recording::{
    self, RecordingError, RecordingFile, RecordingLabel, RecordingWriter,
};
use zonecast_protocol::recorded::{
    EntitySnapshot, FORMAT, Fact, HandlerCause, Header, Keyframe, RecordedFrame, RecordedKind,
    RecordedTick, Shape,
};
use zonecast_protocol::saved::{MailStage, Topic};
use zonecast_protocol::{Raw, Space, TickRate, pack};

use super::container::{self, DEFLATED, FILE, PLAIN};
use super::samples::{self, ADA, NOW, marked};
use super::snapshot::assert_shown_in_proportion;
use super::{Parser, mutate};

pub const PARSER: Parser = Parser { seeds, mutate: mutate::packed, check };

/// Values that are yet to be given their lengths, so that a mutation may change their size.
const ITEMS: u8 = u8::MAX;

const FIXTURE: &[u8] = include_bytes!(
    "../../../../tests/fixtures/saved-1-recorded-1/store/recordings/000001.recording"
);

/// As much as a file holds before it ends or is damaged.
#[derive(Debug, Default, PartialEq)]
struct Played {
    label: Option<RecordingLabel>,
    keyframe: Option<Keyframe>,
    frames: Vec<RecordedFrame>,
}

impl Played {
    fn read(&mut self, file: &[u8]) -> Result<(), RecordingError> {
        let input = Box::new(Cursor::new(file.to_vec()));
        let Some(file) = RecordingFile::read(Path::new("fuzz"), input)? else { return Ok(()) };
        self.label = Some(file.label.clone());
        let Some((keyframe, mut frames)) = file.play()? else { return Ok(()) };
        self.keyframe = Some(keyframe);
        let outcome = frames.try_for_each(|frame| frame.map(|frame| self.frames.push(frame)));
        assert!(frames.next().is_none(), "it goes on after its end");
        outcome
    }

    /// Of a file that is not damaged.
    fn of(file: &[u8]) -> Played {
        let mut played = Played::default();
        played.read(file).unwrap();
        played
    }

    fn items(&self) -> Vec<u8> {
        let label = self.label.iter().flat_map(pack::encode);
        let keyframe = self.keyframe.iter().flat_map(pack::encode_compact);
        label.chain(keyframe).chain(self.frames.iter().flat_map(pack::encode_compact)).collect()
    }
}

fn wrap(mark: u8, bytes: &[u8]) -> Vec<u8> {
    container::wrap(b"ZONEREEL", FORMAT, mark, bytes)
}

fn with_lengths(mut items: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    while !items.is_empty() {
        let length = pack::value_length(items).unwrap_or(items.len());
        out.extend((length as u32).to_be_bytes());
        out.extend(items.split_off(..length).unwrap());
    }
    out
}

fn check(input: &[u8]) -> bool {
    let file = match input.split_first() {
        Some((&ITEMS, items)) => wrap(PLAIN, &with_lengths(items)),
        Some((&mark, bytes)) => wrap(mark, bytes),
        None => return false,
    };
    let mut played = Played::default();
    let outcome = played.read(&file);
    assert!(!matches!(outcome, Err(RecordingError::Io(..))));
    let (Some(label), Some(keyframe)) = (&played.label, &played.keyframe) else { return false };
    assert_eq!(label.tick, keyframe.tick);
    let ticks = played.frames.iter().map(|frame| frame.tick.since(keyframe.tick));
    assert!(ticks.eq(1..=played.frames.len() as u64), "its ticks are not consecutive");
    for (_, fact) in played.frames.iter().flat_map(|frame| &frame.facts) {
        if let Fact::Field(_, value) | Fact::Sent(.., value) = fact {
            assert_shown_in_proportion(value);
        }
    }

    // However it is cut into blocks, it reads the same. Wherever a crash ends it, it just ends early.
    let again = wrap(100 + (input.len() % 100) as u8, &with_lengths(&played.items()));
    assert_eq!(Played::of(&again), played);
    for end in [input.len() % 13, input.len() % again.len()] {
        assert!(played.frames.starts_with(&Played::of(&again[..end]).frames));
    }
    outcome.is_ok()
}

fn seeds() -> Vec<Vec<u8>> {
    let file = recorded();
    let contents = container::contents(&file);
    let mut played = Played::of(FIXTURE);
    // The map and the engine's state would take most of the mutations.
    played.label.as_mut().unwrap().header.maps.clear();
    played.keyframe.as_mut().unwrap().state.clear();
    played.keyframe.as_mut().unwrap().entities.truncate(2);
    played.frames.truncate(3);
    played.frames.iter_mut().for_each(|frame| frame.facts.truncate(8));

    let mut deflater = flate2::read::DeflateEncoder::new(&contents[..], <_>::default());
    let mut deflated = vec![DEFLATED];
    std::io::copy(&mut deflater, &mut deflated).unwrap();
    vec![
        marked(ITEMS, &Played::of(&file).items()),
        marked(ITEMS, &played.items()),
        marked(PLAIN, &contents),
        marked(50, &contents),
        marked(FILE, &file),
        deflated,
    ]
}

/// A file from the real recorder, with every sort of fact.
fn recorded() -> Vec<u8> {
    let kind = RecordedKind { name: "player".into(), fields: vec!["bag".into()], public: 1 };
    let header = Header {
        game: "meadow".into(),
        engine: "0.1.0".into(),
        build: 1 << 60,
        epoch: 3,
        rate: TickRate::default(),
        kinds: vec![kind],
        maps: vec![samples::layout()],
    };
    let (shape, motion) = (Shape { radius: 400, hittable: true }, samples::motion());
    let (space, fields) = (Space::default(), [samples::state()].into());
    let portrait = EntitySnapshot { kind: 0, character: true, space, motion, shape, fields };
    let keyframe = Keyframe { tick: NOW, entities: vec![(ADA, portrait.clone())], state: vec![1] };
    let causes = [
        HandlerCause::Spawn,
        HandlerCause::Command { command: samples::named(), seen: NOW.into() },
        HandlerCause::Mail(ADA, Topic::Game, Raw::nil()),
        HandlerCause::Returned(ADA, Topic::Trade, Raw::nil()),
        HandlerCause::Timer(Topic::Spawn, Raw::nil()),
        HandlerCause::Hook("on_enter".into(), Raw::nil()),
    ];
    let handled = causes.map(|cause| Fact::Handled(cause.into(), Some("no".into())));
    let changes = vec![
        Fact::Entered(portrait.into()),
        Fact::Played(true),
        Fact::Moved(motion),
        Fact::Shaped(shape),
        Fact::Field(0, samples::state()),
        Fact::Sent(ADA, MailStage::Signal, Topic::Service, samples::state()),
        Fact::Emitted(samples::named()),
        Fact::Checksum(1 << 30),
        Fact::Gone,
    ];

    let dir = tempfile::tempdir().unwrap();
    let mut recorder = RecordingWriter::new(dir.path().into(), u64::MAX, header);
    let mut keyframe = Some(Box::new(|| keyframe) as _);
    for (facts, after) in [changes, handled.into(), Vec::new()].into_iter().zip(1..) {
        let facts = facts.into_iter().map(|fact| (ADA, fact)).collect();
        let frame =
            RecordedFrame { tick: NOW + after, time_ms: 50 * after, facts, inputs: vec![2, 3] };
        recorder.write(RecordedTick { keyframe: keyframe.take(), frame });
    }
    drop(recorder);
    fs::read(&recording::list(dir.path()).unwrap()[0]).unwrap()
}
