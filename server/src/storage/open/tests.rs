//! A game changes, and opens what its first version saved in a real store.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI32, Ordering};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tempfile::TempDir;
use zonecast::{Character, Context, Entity, IVec2, Map, Migration, Outcome, State, Trade, refuse};
use zonecast_persistence::snapshot::{self, SnapshotDir};
use zonecast_persistence::{Cut, json::unpack};
use zonecast_protocol::account::TokenHash;
use zonecast_protocol::saved::{self, Envelope, EnvelopeId, MailStage, Record, Timer, Topic};
use zonecast_protocol::{EntityId, Raw, Tick};
use zonecast_world::{Kinds, Tuning};

use super::*;
use crate::settings::Settings;

const WOLVES: u64 = 2 * MIGRATE_AT_ONCE as u64;

#[zonecast::data]
enum Mail {
    Gold(u64),
}

#[zonecast::data]
struct Item {
    name: String,
}

#[derive(State, Default)]
struct Player {
    gold: u64,
    bag: Vec<Item>,
    /// The first version did not have this.
    title: String,
}

#[derive(State, Default)]
struct Beast {
    hp: u16,
}

impl Entity for Player {
    type Mail = Mail;
}

impl Entity for Beast {
    type Mail = Mail;
}

impl Character for Player {
    type Command = ();

    fn new(_: &str) -> Player {
        Player::default()
    }

    fn on_command(&mut self, (): (), _: &mut Context<Mail>) -> Outcome {
        Ok(())
    }
}

fn record(id: u64, kind: &str, state: Value) -> Record {
    let login = saved::SavedCharacter::new(TokenHash([1; 32]), "Ada");
    Record {
        id: EntityId(id),
        kind: kind.into(),
        version: 0,
        map: "field".into(),
        instance: 0,
        position: IVec2::splat(5_000).extend(0),
        facing: 0,
        direction: IVec2::ZERO,
        movement: None,
        hittable: true,
        entity_meta: Default::default(),
        state: Raw::of(&state),
        timers: Vec::new(),
        character: (kind == "player").then_some(login),
    }
}

struct World {
    dir: TempDir,
    store: SledStore,
    /// How many more commits succeed.
    commits_left: AtomicI32,
}

impl Store for World {
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>> {
        match self.commits_left.fetch_sub(1, Ordering::Relaxed) {
            0 => Box::pin(async {
                Err(StoreError::io(self.dir.path(), std::io::Error::other("killed")))
            }),
            _ => self.store.commit(commit),
        }
    }

    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>> {
        self.store.load(id)
    }

    fn cut(&self) -> Cut {
        self.store.cut()
    }
}

impl World {
    /// A player with a timer and a message, a ghost, and some wolves.
    async fn first_version(wolves: u64) -> World {
        let dir = TempDir::new().unwrap();
        let store = SledStore::open(dir.path()).unwrap();
        let (topic, coins) = (Topic::Game, |count: u32| Raw::of(&json!({ "coins": count })));
        let bag = json!([{ "name": "axe", "rust": 3 }]);
        let mut player = record(1, "player", json!({ "coins": 7, "mana": 5, "bag": bag }));
        player.timers.push(Timer::new(Tick(99), topic, coins(1)));
        let wolves = (3..3 + wolves).map(|id| record(id, "wolf", json!({ "hp": 4 })));
        let records = [player, record(2, "ghost", json!({}))].into_iter().chain(wolves);
        let envelope = Envelope::new(EntityId(3), EntityId(1), MailStage::Outward, topic, coins(2));
        let populated = [("field".into(), 0)].into();
        let commit = Commit {
            deltas: Default::default(),
            accounts: Default::default(),
            transfers: Default::default(),
            meta: Meta {
                epoch: 1,
                tick: Tick(5),
                id_limit: 9_999,
                populated,
                ..Meta::new("test", 0, 0)
            },
            entities: records.map(|record| (record.id, Some(record))).collect(),
            envelopes: [(EnvelopeId(0), Some(envelope))].into(),
        };
        store.commit(commit).await.unwrap();
        World { dir, store, commits_left: AtomicI32::new(i32::MAX) }
    }

    async fn start(
        &self,
        migrations: impl IntoIterator<Item = (u32, Migration)>,
    ) -> Result<(), String> {
        let mut kinds = Kinds::default();
        kinds.add_character::<Player>();
        kinds.add::<Beast>();
        migrations.into_iter().for_each(|(number, it)| kinds.add_migration(number, it));
        let map = Map::new("field", IVec2::splat(10_000));
        let rules =
            Rules::new("test", kinds, vec![map], Tuning::default()).map_err(|it| it.to_string())?;
        let backups = Backups::new(self.dir.path(), &Settings::default());
        load_world(Arc::new(rules), self, &backups)
            .await
            .map(drop)
            .map_err(|error| format!("{error:#}"))
    }

    fn entries(&self) -> Vec<SavedEntry> {
        self.cut().map(Result::unwrap).collect()
    }

    /// How many there are of each distinct thing.
    fn contents(&self) -> BTreeMap<String, u64> {
        let mut contents = BTreeMap::new();
        for entry in self.entries() {
            let described = match entry {
                SavedEntry::Meta(meta) => format!("version {}", meta.version),
                SavedEntry::Account(id, _) => format!("{id:?}"),
                SavedEntry::Envelope(_, envelope) => {
                    format!("mail {}", unpack(&envelope.mail).unwrap())
                }
                SavedEntry::Entity(Record { kind, state, timers, .. }) => {
                    let timers: Value = timers.iter().map(|it| unpack(&it.mail).unwrap()).collect();
                    format!("{kind} {} {timers}", unpack(&state).unwrap())
                }
            };
            *contents.entry(described).or_default() += 1;
        }
        contents
    }

    fn snapshots(&self) -> Vec<std::path::PathBuf> {
        SnapshotDir(self.dir.path().join("snapshots")).list().unwrap()
    }
}

#[zonecast::data]
enum OldMail {
    Coins(u64),
}

#[zonecast::data]
struct OldItem {
    name: String,
    rust: u8,
}

type Step = fn(Migration) -> Migration;

/// All that the first migration needs, each with what start-up names when it is missing.
const STEPS: [(Step, &str); 6] = [
    (|it| it.mail(|OldMail::Coins(coins)| Some(Mail::Gold(coins))), "unknown variant `coins`"),
    (|it| it.rename_field("player", "coins", "gold"), "field `coins`"),
    (|it| it.drop_field("player", "mana"), "field `mana`"),
    (
        |it| {
            it.convert("player", "bag", |bag: Vec<OldItem>| -> Vec<_> {
                let rusty = |old: OldItem| Item { name: format!("{} -{}", old.name, old.rust) };
                bag.into_iter().map(rusty).collect()
            })
        },
        "field `bag` does not fit its type: its part `0.rust` would be lost",
    ),
    (|it| it.drop_kind("ghost"), "kind `ghost`"),
    (|it| it.rename_kind("wolf", "beast"), "kind `wolf`"),
];

fn first() -> (u32, Migration) {
    (1, STEPS.iter().fold(Migration::new(), |migration, (step, _)| step(migration)))
}

/// Running this twice would show.
fn second() -> (u32, Migration) {
    let migration = Migration::new()
        .convert("player", "gold", |gold: u64| gold * 100)
        .convert("beast", "hp", |hp: u16| hp * 10)
        .mail(|Mail::Gold(gold)| Some(Mail::Gold(gold * 100)));
    (2, migration)
}

fn migrated(wolves: u64) -> BTreeMap<String, u64> {
    let player = r#"player {"bag":[{"name":"axe -3"}],"gold":700} [{"gold":100}]"#;
    let all = [
        ("version 2", 1),
        (r#"mail {"gold":200}"#, 1),
        (player, 1),
        (r#"beast {"hp":40} []"#, wolves),
    ];
    all.map(|(what, count)| (what.into(), count)).into()
}

#[tokio::test]
async fn each_migration_runs_once_after_a_snapshot_and_can_then_be_forgotten() {
    let world = World::first_version(3).await;
    let before = world.entries();
    for migrations in [vec![first(), second()], vec![first(), second()], vec![second()]] {
        world.start(migrations).await.unwrap();
        assert_eq!(world.contents(), migrated(3));
    }
    let [snapshot] = &world.snapshots()[..] else { panic!("{:?}", world.snapshots()) };
    let kept = snapshot::read(std::fs::File::open(snapshot).unwrap()).map(Result::unwrap);
    assert_eq!(kept.collect::<Vec<_>>(), before);
}

#[tokio::test]
async fn whatever_a_migration_leaves_out_is_named_and_nothing_changes() {
    let world = World::first_version(3).await;
    let before = world.entries();
    for (missing, (_, named)) in STEPS.iter().enumerate() {
        let others = STEPS.iter().enumerate().filter(|(index, _)| *index != missing);
        let migration = others.fold(Migration::new(), |migration, (_, (step, _))| step(migration));
        let refusal = world.start([(1, migration)]).await.unwrap_err();
        assert!(refusal.contains(named), "{refusal}");
    }
    let broken: [(Step, &str); 6] = [
        (|it| it.convert("Player", "gold", |gold: u64| gold), "changes the kind `Player`"),
        (|it| it.edit("beast", |_| refuse("not today")), "migration 2 failed: not today"),
        (|it| it.edit("beast", |_| panic!("as the test asked")), "migration 2 failed: it panicked"),
        (|it| it.drop_kind("player"), "cannot be deleted"),
        (|it| it.rename_kind("player", "beast"), "the players' kind"),
        (|it| it.rename_field("player", "bag", "gold"), "would replace `gold`"),
    ];
    for (step, named) in broken {
        let refusal = world.start([first(), (2, step(Migration::new()))]).await.unwrap_err();
        assert!(refusal.contains(named), "{refusal}");
    }
    assert!(world.entries() == before && world.snapshots().is_empty());
}

#[tokio::test]
async fn a_timer_that_the_game_can_no_longer_read_is_named() {
    let world = World::first_version(0).await;
    let only_the_envelope =
        |OldMail::Coins(coins)| Some(json!({ if coins == 2 { "gold" } else { "lead" }: 1 }));
    let migration =
        STEPS[1..].iter().fold(Migration::new(), |migration, (step, _)| step(migration));
    let refusal = world.start([(1, migration.mail(only_the_envelope))]).await.unwrap_err();
    assert!(refusal.contains("timer") && refusal.contains("`lead`"), "{refusal}");
}

#[tokio::test]
async fn a_migration_that_is_cut_short_is_finished_by_the_next_start() {
    for commits in 1..=2 {
        let world = World::first_version(WOLVES).await;
        world.commits_left.store(commits, Ordering::Relaxed);
        assert!(world.start([first(), second()]).await.unwrap_err().contains("killed"));
        let refusal = world.start([first()]).await.unwrap_err();
        assert!(refusal.contains("has been through migration 2"), "{refusal}");

        world.start([first(), second()]).await.unwrap();
        assert_eq!((world.contents(), world.snapshots().len()), (migrated(WOLVES), 1));
    }
}

#[tokio::test]
async fn migrations_that_do_not_lead_from_the_world_to_the_game_are_refused() {
    let world = World::first_version(1).await;
    assert!(world.start([second()]).await.unwrap_err().contains("needs migration 1"));
    assert!(world.start([second(), first()]).await.unwrap_err().contains("where 3 should be"));
    world.start([first(), second()]).await.unwrap();
    assert!(world.start([first()]).await.unwrap_err().contains("goes only to 1"));
}

#[tokio::test]
async fn a_renamed_map_keeps_its_entities_and_a_paid_trade_keeps_its_worth() {
    let world = World::first_version(1).await;
    let offer = |goods| json!({ "number": 1, "goods": goods });
    let trade = move |mine, theirs| {
        let table = json!({
            "with": 3, "mine": offer(mine), "theirs": offer(theirs),
            "confirmed": true, "they_confirmed": true, "paid": true,
        });
        json!({ "table": table, "ended": null, "owed": { "goods": mine, "bought": [3, theirs] }, "offers": 1 })
    };
    let migration = Migration::new()
        .rename_map("field", "pasture")
        .edit("player", move |saved| {
            saved.set("trade", trade(1, 2));
            Ok(())
        })
        .convert("player", "trade", |trade: Trade<u32>| trade.map_goods(|gold| gold * 100))
        .edit("player", move |saved| {
            assert_eq!(saved.take("trade")?, Some(trade(100, 200)));
            Ok(())
        });
    world.start([first(), (2, migration)]).await.unwrap();
    for entry in world.entries() {
        match entry {
            SavedEntry::Entity(record) => assert_eq!(&*record.map, "pasture"),
            SavedEntry::Meta(meta) => assert_eq!(*meta.populated, [("pasture".into(), 0)]),
            SavedEntry::Envelope(..) | SavedEntry::Account(..) => {}
        }
    }
}

#[tokio::test]
async fn one_start_names_everything_that_does_not_fit_with_its_fix() {
    let world = World::first_version(3).await;
    let nameless = Migration::new().edit("player", |player| {
        player.set("bag", [json!({})]);
        Ok(())
    });
    for (migrations, bag) in [
        (vec![], r#"would be lost. Use `convert("player", "bag", ..)`"#),
        (vec![(1, nameless)], "missing field `name`. Mark the new field `#[serde(default)]`"),
    ] {
        let refusal = world.start(migrations).await.unwrap_err();
        for fix in [
            bag,
            r#"`rename_field("player", "coins", ..)`"#,
            r#"`drop_field("player", "mana")`"#,
            r#"`drop_kind("ghost")`"#,
            r#"`drop_kind("wolf")` (2 more like it)"#,
            "a timer's mail does not fit",
            "mail from 3 to 1",
        ] {
            assert!(refusal.contains(fix), "{fix} is not in: {refusal}");
        }
    }
}
