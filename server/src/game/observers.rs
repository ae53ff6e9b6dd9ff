//! Runs the observers that a game adds with `Game::observe`, each on its own thread. They are given a
//! change only once it is on disk.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use glam::IVec2;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;
use zonecast_protocol::EntityId;
use zonecast_protocol::changes::{Batch, Change, Feed, PublishedEvent};
use zonecast_protocol::pack::{self, Elements};
use zonecast_protocol::saved::Record;

/// The most batches that wait for an observer, and the most that wait for the disk.
const BACKLOG: usize = 32_768;

/// A game's own observer.
pub type GameObserver = Box<dyn FnMut(Observed<'_>) + Send>;

/// What an observer added with `Game::observe` is told. Each entity's
/// changes come in order. A crash can lose the last few, so take nothing here for the only copy.
///
/// ```
/// # use std::collections::BTreeMap;
/// # use zonecast::{EntityId, Observed};
/// fn rank(richest: &mut BTreeMap<EntityId, u32>, observed: Observed<'_>) {
///     match observed {
///         Observed::Saved(it) => richest.extend(it.get("gold").map(|gold| (it.id(), gold))),
///         Observed::Despawned(id) => _ = richest.remove(&id),
///         Observed::Missed => eprintln!("the leaderboard may be out of date"),
///         _ => {}
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Observed<'a> {
    /// An entity is new, has changed, or has gone offline.
    Saved(SavedEntity<'a>),
    /// Where an entity stands that has only moved, steered or set timers. It is told at least once
    /// a second while the entity moves.
    Moved(EntityId, IVec2),
    /// An entity was despawned.
    Despawned(EntityId),
    /// An entity emitted an event.
    Event(EmittedEvent<'a>),
    /// Some changes were left out: the observer or the disk fell too far behind, or the world has had
    /// to join its cluster again.
    Missed,
}

/// An entity as it was saved.
///
/// ```
/// # use zonecast::SavedEntity;
/// fn log(it: SavedEntity<'_>) {
///     println!("{} {} is at {} on {}", it.kind(), it.id(), it.position(), it.map());
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SavedEntity<'a>(&'a Record);

impl<'a> SavedEntity<'a> {
    /// Who it is.
    pub fn id(self) -> EntityId {
        self.0.id
    }

    /// The name of its kind.
    pub fn kind(self) -> &'a str {
        &self.0.kind
    }

    /// The name of its map.
    pub fn map(self) -> &'a str {
        &self.0.map
    }

    /// Where it stands.
    pub fn position(self) -> IVec2 {
        self.0.position.truncate()
    }

    /// A saved field, if it has one of this name and type.
    ///
    /// ```
    /// # fn observe(entity: zonecast::SavedEntity<'_>) {
    /// if let Some(gold @ 1_000_000..) = entity.get::<u32>("gold") {
    ///     println!("{} has a suspicious {gold} gold", entity.id());
    /// }
    /// # }
    /// ```
    pub fn get<T: DeserializeOwned>(self, field: &str) -> Option<T> {
        let mut pairs = Elements::of_map(self.0.state.bytes()).ok()?;
        while !pairs.is_empty() {
            let (name, value) = (pairs.take::<&str>("name").ok()?, pairs.raw().ok()?);
            if name == field {
                return pack::decode(value).ok();
            }
        }
        None
    }
}

/// An event, whoever it was for.
///
/// ```
/// # use zonecast::EmittedEvent;
/// fn log(event: EmittedEvent<'_>) {
///     println!("{} from {}", event.name(), event.from());
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct EmittedEvent<'a>(&'a PublishedEvent);

impl<'a> EmittedEvent<'a> {
    /// The entity that emitted it.
    pub fn from(self) -> EntityId {
        self.0.from
    }

    /// Its variant's name.
    pub fn name(self) -> &'a str {
        &self.0.event.name
    }

    /// The event, if it is a variant of the enum `E`.
    ///
    /// ```
    /// # #[zonecast::data] enum Event { BossDown { name: String } }
    /// # fn observe(event: zonecast::EmittedEvent<'_>) {
    /// if let Some(Event::BossDown { name }) = event.decode() {
    ///     println!("{name} has fallen");
    /// }
    /// # }
    /// ```
    pub fn decode<E: DeserializeOwned>(self) -> Option<E> {
        self.0.event.decode().ok()
    }
}

/// What an observer is told of one batch.
pub fn observed(batch: &Batch) -> impl Iterator<Item = Observed<'_>> {
    let events = batch.changes.iter().filter_map(|change| match change {
        Change::Event(event) => Some(Observed::Event(EmittedEvent(event))),
        _ => None,
    });
    let moves = batch.deltas.iter().map(|(id, it)| Observed::Moved(*id, it.position.truncate()));
    events.chain(moves).chain(batch.saves.iter().map(|(id, record)| match record {
        Some(record) => Observed::Saved(SavedEntity(record)),
        None => Observed::Despawned(*id),
    }))
}

/// Runs `observer` on a thread. Once what it returns is dropped and all is told, the receiver
/// resolves. With `is_rejoin`, the last commit of an earlier run of the world may have been missed.
pub(crate) fn start(
    observer: Arc<Mutex<GameObserver>>,
    is_rejoin: bool,
) -> (zonecast_world::actors::Observer, oneshot::Receiver<()>) {
    let ((sender, feed), (done, finished)) = (mpsc::sync_channel(BACKLOG), oneshot::channel());
    let has_missed = Arc::new(AtomicBool::new(is_rejoin));
    let misses = has_missed.clone();
    let mut notify = move |observed: Observed<'_>| {
        let mut observer = observer.lock().unwrap_or_else(PoisonError::into_inner);
        if catch_unwind(AssertUnwindSafe(|| observer(observed))).is_err() {
            tracing::error!("an observer panicked, and goes on with the next change");
        }
    };
    std::thread::spawn(move || {
        let mut unsaved = VecDeque::<Arc<Batch>>::new();
        for feed in feed {
            match feed {
                Feed::Zone(batch) if unsaved.len() < BACKLOG => unsaved.push_back(batch),
                Feed::Durable(tick) => {
                    while let Some(batch) = unsaved.pop_front_if(|batch| batch.tick <= tick) {
                        observed(&batch).for_each(&mut notify);
                    }
                    if has_missed.swap(false, Ordering::Relaxed) {
                        notify(Observed::Missed);
                    }
                }
                _ => has_missed.store(true, Ordering::Relaxed),
            }
        }
        _ = done.send(());
    });
    let enqueue = move |feed| match &feed {
        Feed::Zone(batch) if observed(batch).next().is_none() => {}
        Feed::End(_) => {}
        _ => _ = misses.fetch_or(sender.try_send(feed).is_err(), Ordering::Relaxed),
    };
    (Arc::new(enqueue), finished)
}
