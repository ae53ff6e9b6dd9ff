//! A world goes on under an edited map or a new build, and keeps what its players have.

use std::sync::Arc;

use zonecast::{Body, Entity, EntityId, IVec2, Map, Migration, State};
use zonecast_protocol::saved::{EntityMeta, SavedEntry};
use zonecast_world::{Kinds, Upgrade, Upgraded};

use crate::game::{Act, Dummy, Player, kinds};
use crate::harness::{Setup, Sim, Who, at, distance, open, seconds};

fn field() -> Map {
    let mut map = Map::new("field", at(256, 256));
    map.start(at(10, 10));
    map
}

/// Walls around a square of 10 m.
fn ring(map: &mut Map, centre: IVec2) {
    for (from, to) in
        [((-6, -6), (6, -5)), ((-6, 5), (6, 6)), ((-6, -6), (-5, 6)), ((5, -6), (6, 6))]
    {
        map.block("wall", centre + at(from.0, from.1), centre + at(to.0, to.1));
    }
}

/// Takes the disk to what the setup now asks for.
pub fn upgrade(sim: &mut Sim) {
    try_upgrade(sim).unwrap();
}

pub fn try_upgrade(sim: &mut Sim) -> Result<(), String> {
    let rules = open(&sim.setup, &Default::default()).unwrap().0;
    let upgrade = Upgrade::needed(&rules, sim.disk.meta.as_ref().unwrap()).unwrap().unwrap();
    for entry in sim.disk.entries().collect::<Vec<SavedEntry>>() {
        match upgrade.entry(entry).map_err(|it| it.to_string())? {
            Upgraded::Meta(meta, _) => sim.disk.meta = Some(meta),
            Upgraded::Entity(id, Some(record)) => _ = sim.disk.entities.insert(id, record),
            Upgraded::Entity(id, None) => _ = sim.disk.entities.remove(&id),
            _ => {}
        }
    }
    Ok(())
}

fn restart(sim: &mut Sim, who: Who) {
    sim.run(seconds(2));
    sim.restart_world();
    sim.until_back(who);
    sim.run(seconds(1));
}

#[test]
fn new_walls_shut_nobody_in_and_let_nobody_out_of_the_games_own_jail() {
    let (jail, yard, far) = (at(200, 200), at(100, 30), at(30, 100));
    let mut map = field();
    ring(&mut map, jail);
    let mut sim = Sim::new(Setup { map, ..Setup::default() });
    let [prisoner, ada, bo] = [jail, yard, far].map(|place| sim.join(place));
    ring(&mut sim.setup.map, yard);
    for _ in 0..2 {
        restart(&mut sim, ada);
        assert_eq!([prisoner, ada, bo].map(|who| sim.position(who)), [jail, at(10, 10), far]);
        sim.setup.map.block("rock", at(240, 10), at(241, 11));
    }
}

#[test]
fn a_click_on_a_rock_or_into_a_closed_room_leads_to_the_nearest_point_on_this_side() {
    let mut map = field();
    map.block("rock", at(28, 28), at(32, 32));
    ring(&mut map, at(60, 30));
    ring(&mut map, at(71, 30));
    ring(&mut map, at(150, 150));
    let mut sim = Sim::new(Setup { map, ..Setup::default() });
    let ada = sim.join(at(20, 30));
    for (from, click, nearest) in [
        (at(20, 30), at(30, 30), IVec2::new(27_600, 30_000)),
        (at(40, 30), at(30, 30), IVec2::new(32_400, 30_000)),
        (at(45, 30), at(58, 30), IVec2::new(53_600, 30_000)),
        (at(64, 40), at(64, 31), IVec2::new(64_000, 36_400)),
        (at(150, 150), at(170, 150), IVec2::new(154_600, 150_000)),
    ] {
        sim.order(ada, Act::Teleport(from));
        sim.order(ada, Act::WalkTo(click));
        sim.run(seconds(4));
        assert!(distance(sim.position(ada), nearest) < 400, "{click} led to {}", sim.position(ada));
    }
}

fn refilling() -> Kinds {
    let mut kinds = kinds();
    kinds.add_migration(1, Migration::new().refill_map("field"));
    kinds
}

/// Where the entities are that are no characters.
fn things(sim: &Sim) -> Vec<IVec2> {
    let things = sim.disk.entities.values().filter(|it| it.character.is_none());
    things.map(|it| it.position.truncate()).collect()
}

#[test]
fn refilling_a_map_replaces_only_what_the_map_placed() {
    // A store may not say what was placed.
    for is_noted in [true, false] {
        let mut map = field();
        map.place(Dummy::default(), at(20, 20)).place(Dummy::doing(Act::Respawn), at(25, 20));
        let mut sim = Sim::new(Setup { map, ..Setup::default() });
        let ada = sim.join(at(30, 30));
        sim.spawn(ada, at(31, 31), Act::nothing());
        if !is_noted {
            for record in sim.disk.entities.values_mut() {
                let EntityMeta { home, .. } = *record.entity_meta;
                record.entity_meta = Arc::new(EntityMeta { home, ..EntityMeta::default() });
            }
            sim.restart_world();
        }
        sim.run(seconds(2));
        sim.crash_world();

        sim.setup.map = field();
        sim.setup.map.place(Dummy::default(), at(50, 50));
        sim.setup.kinds = refilling;
        upgrade(&mut sim);
        sim.start_world().unwrap();
        sim.run(seconds(2));
        assert_eq!(things(&sim), [at(31, 31), at(50, 50)]);
    }
}

mod later {
    use super::*;

    /// The kind of that name, in a build that has made it larger and a ghost.
    #[derive(State, Default)]
    pub struct Dummy {
        note: String,
        spawn_hooks: u32,
        first_act: Option<Act>,
        items: Vec<u64>,
    }

    impl Entity for Dummy {
        type Mail = Act;
        const BODY: Body = Body::new().radius(900).hittable(false);
    }

    pub fn kinds() -> Kinds {
        let mut kinds = Kinds::default();
        kinds.add_character::<Player>();
        kinds.add::<Dummy>();
        kinds
    }
}

#[test]
fn saved_bodies_follow_their_kind_in_all_that_the_game_has_not_changed() {
    let mut sim = Sim::new(Setup::default());
    let ada = sim.join(at(30, 30));
    let shape = |speed, radius| Act::Shape { speed, radius, hittable: true };
    let acts = [Act::nothing(), shape(0, 400), shape(5_000, 600)];
    let ids = acts.map(|act| sim.spawn(ada, at(35, 30), act));
    sim.setup.kinds = later::kinds;
    restart(&mut sim, ada);
    assert_eq!(ids.map(|id| sim[ada].entity(id).unwrap().radius()), [900, 900, 600]);
    assert_eq!(sim.ask::<Option<EntityId>>(ada, Act::Ray(at(35, 30))), None);
}

#[test]
fn others_are_shown_a_changed_radius_whenever_they_come_to_see_it() {
    for worlds in [0, 2] {
        let mut sim = Sim::new(Setup { worlds, ..Setup::default() });
        let (ada, bo) = (sim.join(at(126, 126)), sim.join(at(120, 126)));
        let (id, shape) =
            (sim.id(ada), |radius| Act::Shape { speed: 5_000, radius, hittable: true });
        let sees = |sim: &mut Sim, who: Who, radius| {
            sim.until(|sim| sim[who].entity(id).is_some_and(|it| it.radius() == radius));
        };
        sim.order(ada, shape(2_000));
        sees(&mut sim, bo, 2_000);
        sim.order(ada, Act::Teleport(at(130, 130)));
        let cy = sim.join(at(120, 120));
        [bo, cy].into_iter().for_each(|who| sees(&mut sim, who, 2_000));

        sim.order(bo, Act::Teleport(at(10, 10)));
        sim.run(seconds(1));
        sim.order(ada, shape(400));
        sim.order(bo, Act::Teleport(at(120, 126)));
        [bo, cy].into_iter().for_each(|who| sees(&mut sim, who, 400));
    }
}

#[test]
fn a_private_map_waits_for_a_player_whose_connection_is_lost_but_not_for_ever() {
    let mut crypt = Map::new("crypt", at(40, 40));
    crypt.private().start(at(5, 5));
    let mut setup = Setup { map: field(), other_maps: vec![crypt], ..Setup::default() };
    (setup.tuning.instance_linger, setup.tuning.instance_outage) = (seconds(2), seconds(30));
    let mut sim = Sim::new(setup);
    let mut ada = sim.join(at(30, 30));
    sim.order(ada, Act::Travel("crypt".into()));
    sim.run(seconds(1));
    sim.order(ada, Act::All(vec![Act::Get(7), Act::Drop(7)]));

    for (away, restarts, map, loot) in
        [(20, false, "crypt", 1), (20, true, "crypt", 1), (40, false, "field", 0)]
    {
        sim.log_out(ada);
        sim.run(seconds(10));
        restarts.then(|| sim.restart_world());
        sim.run(seconds(away - 10));
        ada = sim.twin(ada);
        sim.until_playing(ada);
        assert_eq!((&*sim[ada].terrain().unwrap().layout().name, things(&sim).len()), (map, loot));
    }
}

#[test]
fn a_large_world_of_an_earlier_release_is_rewritten_over_several_commits() {
    let mut map = field();
    for n in 0..2_400 {
        map.place(Dummy::default(), at(5 + n % 50 * 5, 5 + n / 50 * 5));
    }
    let mut sim = Sim::new(Setup { map, ..Setup::default() });
    sim.until(|sim| sim.disk.entities.len() >= 2_400);
    sim.crash_world();
    for record in sim.disk.entities.values_mut() {
        Arc::make_mut(&mut record.entity_meta).is_placed = None;
    }
    sim.start_world().unwrap();

    let rewritten = |sim: &Sim| {
        sim.disk.entities.values().filter(|it| it.entity_meta.is_placed.is_some()).count()
    };
    sim.until(|sim| rewritten(sim) > 0);
    assert!(rewritten(&sim) <= 1_000);
    sim.until(|sim| rewritten(sim) == sim.disk.entities.len());
}
