//! The file of a match, given its body, and the messages that the client protocol has for rooms.

use serde_bytes::Bytes;
use xxhash_rust::xxh32::xxh32;
use zonecast_protocol::room::recording::{Desync, Flag, MAX_FRAMES, Recording, Resolved};
use zonecast_protocol::room::{
    FrameEvent, FrameRun, FromRoom, Invitation, MAX_ENTRY_BYTES, MAX_INPUT_BYTES, MAX_STATE_BYTES,
    MatchEnding, MatchOffer, MatchPlayer, MatchStart, Pace, Reason, ToRoom, TurnPrompt,
    differences,
};
use zonecast_protocol::{Raw, checksum, pack};

use super::samples::{self, ADA};
use super::{Parser, mutate};

pub const PARSER: Parser = Parser { seeds, mutate: mutate::packed, check };

fn check(body: &[u8]) -> bool {
    assert!(Recording::decode(body).is_err() || body.starts_with(b"\x94\xaezonecast-match"));
    let file = pack::encode(&("zonecast-match", 1, xxh32(body, 0), Bytes::new(body)));
    let Ok(recording) = Recording::decode(&file) else { return false };
    assert_eq!(Recording::decode(&recording.encode()).as_ref(), Ok(&recording));
    assert!(recording.frames.frames <= MAX_FRAMES);
    assert!(recording.frames.events.is_sorted_by_key(|(frame, _)| *frame));
    for Desync { agreed, theirs, .. } in &recording.desyncs {
        let Some((agreed, theirs)) = agreed.as_ref().zip(theirs.as_ref()) else { continue };
        if let Ok(lines) = differences(agreed.bytes(), theirs.bytes()) {
            assert!(lines.len() <= 21 && !lines.concat().contains(char::is_control));
        }
        if let Ok(canonical) = pack::canonical(theirs.bytes()) {
            assert_eq!(checksum::of_packed(&canonical), checksum::of_packed(theirs.bytes()));
        }
    }
    true
}

pub(super) fn check_limits(message: &ToRoom) {
    match message {
        ToRoom::Inputs { through, inputs, .. } => {
            assert!(
                inputs
                    .iter()
                    .all(|(frame, it)| frame <= through && it.bytes().len() <= MAX_INPUT_BYTES)
            );
        }
        ToRoom::Choose(_, choice) => assert!(choice.bytes().len() <= MAX_INPUT_BYTES),
        ToRoom::Claim { result, .. } => assert!(result.bytes().len() <= MAX_ENTRY_BYTES),
        ToRoom::State { total, .. } => assert!(*total as usize <= MAX_STATE_BYTES),
        _ => {}
    }
}

fn run() -> FrameRun {
    let events = [
        (1, FrameEvent::Input(0, Raw::of(&3))),
        (1, FrameEvent::Left(1)),
        (200, FrameEvent::Planted(samples::state())),
    ];
    FrameRun { frames: 300, events: events.into() }
}

fn players() -> Vec<MatchPlayer> {
    vec![MatchPlayer { id: ADA, entry: samples::state() }]
}

fn seeds() -> Vec<Vec<u8>> {
    let (agreed, theirs) = (Some(samples::state()), Some(Raw::of(&[(1.5, "two")])));
    let turn = Resolved {
        left: vec![1],
        choices: vec![None, agreed.clone()],
        events: Raw::of(&[1]),
        view: Raw::nil(),
    };
    let recording = Recording {
        game: "meadow".into(),
        build: "7".into(),
        room: "arena".into(),
        id: "1-2".into(),
        pace: Pace::Clocked,
        frame_rate: 15,
        seed: Some([1, 2, 3, 4]),
        players: players(),
        frames: run(),
        sums: vec![(15, 77)],
        turns: vec![turn],
        reason: Reason::Finished,
        result: Some(Raw::of(&1)),
        desyncs: vec![Desync { frame: 15, seat: 1, tied_with: Some(0), agreed, theirs }],
        flags: vec![Flag { frame: 9, seat: 0, reason: "bait".into() }],
    };
    vec![pack::encode(&recording)]
}

pub(super) fn requests() -> Vec<ToRoom> {
    vec![
        ToRoom::Join { id: "1-2".into(), have: Some(7), predicts: true },
        ToRoom::Inputs { through: 9, seq: 0, inputs: Vec::new() },
        ToRoom::Inputs {
            through: 9,
            seq: 4,
            inputs: vec![(8, Raw::of(&1)), (9, samples::state())],
        },
        ToRoom::Sums { life: 1, first: 15, sums: vec![u32::MAX, 0] },
        ToRoom::Claim { life: 1, frame: 300, result: samples::state() },
        ToRoom::State { frame: 15, total: 9, offset: 4, piece: vec![1, 2].into() },
        ToRoom::Ping(3),
        ToRoom::Choose(2, samples::state()),
        ToRoom::Played(2),
        ToRoom::Leave,
        ToRoom::Decline(ADA),
        ToRoom::Seen,
        ToRoom::Recording("1-2".into()),
    ]
}

pub(super) fn answers() -> Vec<FromRoom> {
    let (id, room, state) = (String::from("1-2"), String::from("arena"), samples::state());
    let (pace, seat, seed) = (Pace::Strict, Some(0), [1, 2, 3, 4]);
    let offer = MatchOffer {
        id: id.clone(),
        room: room.clone(),
        pace,
        frame_rate: 15,
        check_every: 15,
        players: players(),
        seat,
    };
    vec![
        FromRoom::Idle,
        FromRoom::Waiting(room.clone()),
        FromRoom::Invited(Invitation::new(room.clone(), ADA, 30_000)),
        FromRoom::Uninvited(ADA),
        FromRoom::Rejected(zonecast_protocol::room::Cause::Busy),
        FromRoom::Presence(1, zonecast_protocol::room::Presence::Away { ms: 900 }),
        FromRoom::Offer(offer.into()),
        FromRoom::Start(MatchStart {
            life: 1,
            seed,
            frame: 15,
            state: Some(state.clone()),
            newest: 20,
            applied: 2,
            in_ms: 0,
        }),
        FromRoom::Frames(run()),
        FromRoom::Pong(3),
        FromRoom::Show(15),
        FromRoom::Desync(15, 1),
        FromRoom::Turn(TurnPrompt {
            number: 1,
            view: state.clone(),
            choosing: vec![0, 1],
            ms: 900,
        }),
        FromRoom::Chosen(1),
        FromRoom::Refused("too much".into()),
        FromRoom::Log { turn: 1, events: Raw::of(&[1]), view: state.clone() },
        FromRoom::End(MatchEnding {
            result: Some(state),
            seat,
            players: players(),
            ..MatchEnding::new(Some(id.clone()), room, Reason::Finished)
        }),
        FromRoom::Recording(id, Some(vec![1].into())),
    ]
}
