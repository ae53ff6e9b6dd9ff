//! The rooms that a script declares. Their rules run in the players' pages.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rmpv::Value;
use zonecast_protocol::diagnostics::panic_message;
use zonecast_rooms::{Played, RelayRoom, RoomKind};
use zonecast_scripting::Type;
use zonecast_scripting::declaration::Room;

pub(super) fn room_of(room: &Room, mail: &Type) -> Result<RoomKind> {
    let part = |name| mail.member(&room.result)?.member(name).cloned();
    let (entry, result) = part("entry")
        .zip(part("result"))
        .context("its `result` has to name mail that is a t.played")?;
    let is_seating =
        |name: &String| mail.member(name).and_then(|it| it.member("is_seated")).is_some();
    anyhow::ensure!(
        room.seating.iter().all(is_seating),
        "its `seating` has to name mail that is a t.seating"
    );

    let name = room.result.clone();
    let played = move |played: Played<Value, Value>| BTreeMap::from([(name.clone(), played)]);
    let made = RelayRoom::new(&room.name, played);
    let made =
        made.typed_by_script(move |it| entry.read(it.bytes()), move |it| result.read(it.bytes()));
    // The builder panics at a setting that is out of range.
    catch_unwind(AssertUnwindSafe(|| configure(made, room).into()))
        .map_err(|panic| anyhow!("{}", panic_message(&*panic)))
}

fn configure(mut made: RelayRoom, room: &Room) -> RelayRoom {
    type SetSpan = fn(RelayRoom, Duration) -> RelayRoom;
    let spans: [(_, SetSpan); 5] = [
        (room.gather, RelayRoom::gather),
        (room.patience, RelayRoom::patience),
        (room.longest, RelayRoom::longest),
        (room.countdown, RelayRoom::countdown),
        (room.check_every, RelayRoom::check_every),
    ];
    for (millis, set) in spans {
        made = millis.map(Duration::from_millis).into_iter().fold(made, set);
    }
    made =
        room.players.map(|(fewest, most)| fewest..=most).into_iter().fold(made, RelayRoom::players);
    made = room.frame_rate.into_iter().fold(made, RelayRoom::frame_rate);
    made = room.resyncs.into_iter().fold(made, RelayRoom::resyncs);
    made = room.away_input.iter().fold(made, RelayRoom::away_input);
    if let Some(name) = room.seating.clone() {
        made = made.seating(move |seating| BTreeMap::from([(name.clone(), seating)]));
    }
    if room.strict == Some(true) { made.strict() } else { made }
}
