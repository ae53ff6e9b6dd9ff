//! Copies of private maps and entities without a body are spread over all worlds, and move with their shards.

use std::collections::BTreeSet;
use std::time::Duration;

use zonecast::client::Options;
use zonecast::{Body, Context, Entity, EntityId, Map, Outcome, State};
use zonecast_protocol::Raw;

use zonecast_world::{Kinds, MailInput, Tuning, WorldInput, ZoneInput};

use crate::game::{Act, Dummy, kinds};
use crate::harness::{Setup, Sim, Who, at, ms, seconds};

#[zonecast::data]
enum GuildMail {
    Found(u32),
    Pay(u32),
    /// Notes the gold of all these.
    Audit(Vec<EntityId>),
}

#[derive(State, Default)]
struct Guild {
    #[state(public)]
    gold: u32,
    #[state(public)]
    audited: u32,
}

impl Entity for Guild {
    type Mail = GuildMail;
    const BODY: Body = Body::EVERYWHERE;

    fn on_mail(&mut self, mail: GuildMail, ctx: &mut Context<GuildMail>) -> Outcome {
        match mail {
            GuildMail::Found(count) => {
                (0..count).for_each(|_| _ = ctx.spawn(Guild::default(), at(0, 0)))
            }
            GuildMail::Pay(gold) => self.gold += gold,
            GuildMail::Audit(ids) => {
                self.audited =
                    ids.into_iter().filter_map(|id| ctx.read::<Guild>(id)).map(|it| it.gold).sum()
            }
        }
        Ok(())
    }
}

fn kinds_with_guilds() -> Kinds {
    let mut kinds = kinds();
    kinds.add::<Guild>();
    kinds
}

fn with_a_crypt(setup: Setup) -> Sim {
    let mut crypt = Map::new("crypt", at(40, 40));
    crypt.private().start(at(5, 5)).place(Dummy::default(), at(9, 9));
    Sim::new(Setup { other_maps: vec![crypt], ..setup })
}

/// The most of `ids` that one world runs, over the mean. Each has to be in exactly one.
fn spread_of(sim: &Sim, ids: &[EntityId]) -> f64 {
    let hosts = Vec::from_iter(ids.iter().flat_map(|&id| sim.hosts_of(id)));
    assert_eq!(hosts.len(), ids.len());
    let most = hosts.iter().map(|host| hosts.iter().filter(|it| *it == host).count()).max();
    (most.unwrap() * sim.cluster_state().worlds().count()) as f64 / ids.len() as f64
}

fn map_of(sim: &Sim, who: Who) -> &str {
    &sim[who].terrain().unwrap().layout().name
}

fn saved_copies(sim: &Sim) -> usize {
    sim.disk.meta.as_ref().unwrap().instances.len()
}

/// A drain, a death, a start of both again, and the death of all.
const UPSETS: [fn(&mut Sim); 4] = [
    |sim| sim.machine(1).is_draining = true,
    |sim| sim.machine(0).kill(),
    |sim| sim.start_world().unwrap(),
    |sim| sim.restart_world(),
];

#[test]
fn guilds_are_spread_and_every_world_and_player_has_their_fields_through_drains_and_deaths() {
    let setup = Setup { worlds: 4, gateways: 2, keyframe_ticks: Some(60), ..Setup::default() };
    let mut sim = Sim::new(Setup { kinds: kinds_with_guilds, ..setup });
    let players = [sim.join(at(30, 30)), sim.join(at(200, 200))];
    let send = |sim: &mut Sim, to: &[EntityId], mail: GuildMail| {
        let input = |&id| WorldInput::Mail(MailInput::Send(id, Raw::of(&mail)));
        sim.inputs().extend(to.iter().map(input));
        sim.run(ms(500));
    };
    let guilds = |sim: &Sim| Vec::from_iter(sim[players[0]].shared().map(|it| it.id()));
    let fields = [Raw::of(&0), Raw::of(&0)].into();
    sim.inputs().push(WorldInput::Zone(ZoneInput::Spawn(
        "guild".into(),
        fields,
        "field".into(),
        at(0, 0),
    )));
    sim.until(|sim| guilds(sim).len() == 1);
    let first = guilds(&sim);
    send(&mut sim, &first, GuildMail::Found(79));
    sim.until(|sim| guilds(sim).len() == 80);
    let ids = guilds(&sim);

    for (upset, paid) in UPSETS.into_iter().zip(1..) {
        send(&mut sim, &ids, GuildMail::Pay(1));
        println!("the world with the most guilds has {:.2} times the mean", spread_of(&sim, &ids));
        assert!(spread_of(&sim, &ids) <= 1.5);
        upset(&mut sim);
        // A drain takes no guild off a screen.
        sim.watch(seconds(4), |sim| assert!(paid > 1 || guilds(sim).len() == 80));
        sim.settle();
        send(&mut sim, &ids, GuildMail::Audit(ids.clone()));
        sim.until(|sim| {
            let is_current = |it: &&zonecast::client::Entity| {
                (it.get("gold"), it.get("audited")) == (Some(paid), Some(80 * paid))
            };
            players.iter().all(|&who| sim[who].shared().filter(is_current).count() == 80)
        });
    }
    assert_eq!(sim.disk.envelopes.len(), 0);
    sim.verify_recordings().unwrap();
}

#[test]
fn private_maps_are_spread_and_keep_their_loot_through_drains_and_deaths() {
    let mut sim = with_a_crypt(Setup {
        worlds: 4,
        gateways: 2,
        keyframe_ticks: Some(100),
        ..Setup::default()
    });
    let players = Vec::from_iter((0..60).map(|n| sim.log_in(Options::guest(format!("guest{n}")))));
    players.iter().for_each(|&who| _ = sim[who].call(&Act::Travel("crypt".into())));
    sim.until(|sim| {
        players.iter().all(|&who| map_of(sim, who) == "crypt" && sim.shown(who).len() == 1)
    });
    players.iter().zip(0..).for_each(|(&who, item)| {
        _ = sim[who].call(&Act::All(vec![Act::Get(item), Act::Drop(item)]))
    });
    sim.until(|sim| players.iter().all(|&who| sim.shown(who).len() == 2));
    sim.run(seconds(2));
    let contents =
        |sim: &Sim| Vec::from_iter(players.iter().map(|&who| BTreeSet::from_iter(sim.shown(who))));
    let (before, ids) = (contents(&sim), Vec::from_iter(players.iter().map(|&who| sim.id(who))));
    for upset in UPSETS {
        println!("the world with the most copies has {:.2} times the mean", spread_of(&sim, &ids));
        assert!(spread_of(&sim, &ids) <= 1.5);
        upset(&mut sim);
        sim.settle();
        sim.until(|sim| {
            contents(sim) == before && ids.iter().all(|&id| sim.hosts_of(id).len() == 1)
        });
        assert_eq!((saved_copies(&sim), sim.disk.entities.len()), (60, 180));
        let mut with_bodies = 0;
        for run in sim.cluster().machines.iter_mut().flat_map(|it| &mut it.run) {
            let world = run.inline.world.world_mut();
            // The limit on copies goes by this list.
            assert_eq!(world.meta().instances.len(), 60);
            with_bodies += world.spaces().keys().filter(|it| it.instance != 0).count();
        }
        assert_eq!(with_bodies, 60, "a world keeps nothing of the copies that it has given away");
    }
    for (shown, item) in before.iter().zip(0..) {
        assert!(matches!(sim.disk.owners_of(item)[..], [owner] if shown.contains(&owner)));
    }
    sim.verify_recordings().unwrap();
}

#[test]
fn a_copy_is_kept_for_an_offline_player_wherever_its_shard_goes_and_no_longer() {
    let tuning =
        Tuning { instance_linger: seconds(2), instance_outage: seconds(40), ..Tuning::default() };
    let mut sim =
        with_a_crypt(Setup { worlds: 3, tuning, keyframe_ticks: Some(100), ..Setup::default() });
    let [early, late, leaver] = [(); 3].map(|()| sim.join(at(30, 30)));
    for who in [early, late, leaver] {
        sim.order(who, Act::Travel("crypt".into()));
    }
    sim.run(seconds(1));
    let (npc, id) = (sim.shown(early), sim.id(early));
    [early, late].into_iter().for_each(|who| sim.log_out(who));
    sim.order(leaver, Act::Travel("field".into()));
    sim.until(|sim| sim.hosts_of(id).is_empty());
    let offline_at = sim.now;
    sim.run(seconds(2));
    sim.restart_world();
    sim.settle();
    sim.until(|sim| saved_copies(sim) == 2);

    // No world hears of another's copies.
    (0..3).for_each(|it| sim.machine(it).cut_from_peers_until = Duration::MAX);
    let early = sim.twin(early);
    sim.until_playing(early);
    sim.run(seconds(1));
    assert_eq!((map_of(&sim, early), sim.shown(early)), ("crypt", npc));
    sim.until(|sim| saved_copies(sim) == 1);
    let kept_for = sim.now - offline_at;
    assert!((seconds(39)..seconds(43)).contains(&kept_for), "{kept_for:?}");
    let late = sim.twin(late);
    sim.until_playing(late);
    assert_eq!((map_of(&sim, late), saved_copies(&sim)), ("field", 1));
    sim.verify_recordings().unwrap();
}

#[test]
fn a_cluster_takes_over_the_copies_of_a_world_that_ran_alone() {
    let mut alone = with_a_crypt(Setup::default());
    let players = [(); 6].map(|()| alone.join(at(30, 30)));
    players.into_iter().for_each(|who| alone.order(who, Act::Travel("crypt".into())));
    alone.run(seconds(2));
    let mut sim = with_a_crypt(Setup { worlds: 3, disk: alone.disk.clone(), ..Setup::default() });
    for who in players {
        let again = sim.log_in(Options::token(alone[who].token().unwrap()));
        sim.run(seconds(1));
        assert_eq!((map_of(&sim, again), sim.shown(again)), ("crypt", alone.shown(who)));
    }
    assert_eq!((saved_copies(&sim), sim.disk.entities.len()), (6, 12));
}
