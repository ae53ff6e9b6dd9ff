//! Who may see an entity.

use zonecast::{EntityId, TestWorld};

use crate::game::{Act, HookEvent, Wolf, at, field, game, notes, seconds};

fn sees(world: &mut TestWorld, viewer: EntityId, id: EntityId) -> bool {
    world.run(seconds(1));
    world.client(viewer).entity(id).is_some()
}

fn hit(world: &mut TestWorld, shooter: EntityId, target: EntityId) -> Option<EntityId> {
    world.call(shooter, Act::Shoot(world.position(target))).unwrap().decode().unwrap()
}

#[test]
fn a_hidden_player_is_seen_and_hit_only_by_its_groups_across_borders_and_restarts() {
    let mut world = TestWorld::new(game(field()));
    let [rogue, master, stranger] = ["Rogue", "Master", "Stranger"].map(|name| world.join(name));
    for (id, place) in [(rogue, at(62, 10)), (master, at(62, 15)), (stranger, at(62, 5))] {
        world.teleport(id, place);
    }
    world.call(master, Act::Join("GM".into())).unwrap();
    assert_eq!(hit(&mut world, stranger, rogue), Some(rogue));
    world.call(rogue, Act::Hide(Some(vec!["gm".into()]))).unwrap();

    let changes: [fn(&mut TestWorld, EntityId); 3] =
        [|_, _| {}, |world, rogue| world.teleport(rogue, at(66, 10)), |world, _| world.crash()];
    for change in changes {
        change(&mut world, rogue);
        assert!(sees(&mut world, master, rogue) && !sees(&mut world, stranger, rogue));
        assert_eq!(hit(&mut world, master, rogue), Some(rogue));
        assert_eq!(hit(&mut world, stranger, rogue).filter(|&hit| hit == rogue), None);
    }
    world.call(master, Act::Leave("gm".into())).unwrap();
    assert!(!sees(&mut world, master, rogue) && sees(&mut world, rogue, master));
    world.call(rogue, Act::Hide(None)).unwrap();
    assert!(sees(&mut world, stranger, rogue));
    world.assert_deterministic();
}

#[test]
fn an_npc_loses_a_player_who_hides() {
    let mut map = field();
    map.place(Wolf::default(), at(15, 10));
    let mut world = TestWorld::new(game(map));
    let (ada, wolf) = (world.join("Ada"), world.all::<Wolf>()[0]);
    world.send(wolf, Act::Follow(ada));
    world.run(seconds(1));
    world.call(ada, Act::Hide(Some(Vec::new()))).unwrap();
    world.run(seconds(1));
    let mut noted = notes(&mut world, wolf);
    noted.sort();
    assert_eq!(noted, ["Lost", "far", "near"]);
    world.assert_deterministic();
}

#[test]
fn what_a_player_does_as_it_hides_is_not_shown() {
    let mut world = TestWorld::new(game(field()));
    let (rogue, stranger) = (world.join("Rogue"), world.join("Stranger"));
    assert!(sees(&mut world, stranger, rogue));
    world.call(rogue, Act::Vanish).unwrap();
    assert!(!sees(&mut world, stranger, rogue));
    let sneaking = HookEvent::Hook("sneaking".into());
    assert!(world.events(rogue).contains(&sneaking) && !world.events(stranger).contains(&sneaking));
}
