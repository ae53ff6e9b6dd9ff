//! A game on embedded maps.

use zonecast::{
    Area, Character, Context, Entity, Game, IVec2, Outcome, State, TestWorld, embed, metres,
};

#[derive(State, Default)]
pub struct Player {
    pub visits: Vec<String>,
}

impl Entity for Player {
    type Mail = ();
}

impl Character for Player {
    type Command = ();

    fn new(_: &str) -> Player {
        Player::default()
    }

    fn on_command(&mut self, (): (), _: &mut Context<()>) -> Outcome {
        Ok(())
    }

    fn on_enter(&mut self, area: &Area, _: &mut Context<()>) -> Outcome {
        self.visits.push(format!("{} {}", area.tag, area.name));
        Ok(())
    }
}

#[zonecast::data]
#[derive(Default)]
struct Hoard {
    gold: u32,
}

#[derive(State, Default)]
struct GiantRat {
    max_hp: u16,
    motto: String,
    nest: IVec2,
    hoard: Hoard,
    lucky: Vec<u8>,
}

impl Entity for GiantRat {
    type Mail = ();
}

fn world() -> TestWorld {
    let game = Game::new("rats").tiled(embed!("tests/maps/fixtures"), "town.tmx");
    TestWorld::new(game.player::<Player>().kind::<GiantRat>())
}

fn at(x: i32, y: i32) -> IVec2 {
    IVec2::new(metres(x), metres(y))
}

#[test]
fn objects_become_starts_entities_areas_and_landmarks() {
    let mut world = world();
    let ada = world.join("Ada");
    assert_eq!((world.map(ada), world.position(ada)), ("town", at(2, 2)));
    let plaza = world.client(ada).terrain().unwrap().layout().landmarks[0].clone();
    assert_eq!(
        (&*plaza.tag, &*plaza.name, plaza.at, plaza.radius),
        ("plaza", "Square", at(2, 2), 2000)
    );

    let [id] = world.all::<GiantRat>()[..] else { panic!("the town has one rat") };
    let rat = world.state::<GiantRat>(id);
    assert_eq!((world.position(id), rat.max_hp, rat.nest), (at(18, 2), 12, at(11, 6)));
    assert_eq!(rat.motto, "Cheese &\nmore cheese");

    world.teleport(ada, at(11, 6));
    world.until(|world| world.state::<Player>(ada).visits == ["healing Well"]);
}

#[test]
fn a_portal_leads_to_a_private_map_in_another_file_and_back() {
    let mut world = world();
    let ada = world.join("Ada");
    world.teleport(ada, at(6, 2));
    world.until(|world| world.map(ada) == "cave");
    assert_eq!(world.position(ada), at(1, 2));
    world.until(|world| world.client(ada).terrain().is_some_and(|it| it.layout().walls.len() == 1));

    let id = world.all::<GiantRat>().into_iter().find(|&id| world.map(id) == "cave").unwrap();
    let rat = world.state::<GiantRat>(id);
    assert_eq!((rat.max_hp, rat.hoard.gold, rat.lucky), (7, 5, vec![3]));

    world.teleport(ada, at(3, 3));
    world.until(|world| world.map(ada) == "town");
    assert_eq!(world.position(ada), at(15, 8));
}
