//! A map that is edited after its world has been played in.

use std::path::Path;

use zonecast::client::{Client, Options};
use zonecast::{
    Body, Character, Context, Entity, EntityId, Game, IVec2, Outcome, ServerOptions, State, Tile,
    metres,
};

use crate::support::{Folder, layer, tmx};

#[derive(State, Default)]
struct Player {}

#[zonecast::data]
enum Command {
    Plant(IVec2),
    /// Sends this to what stands at a point.
    Tell(IVec2, Mail),
    Dig(IVec2),
    /// Replies with each tree's place in metres, its fruit and its sign, and the first row of tiles.
    Look,
}

#[zonecast::data]
enum Mail {
    Pick,
    Fell,
}

impl Entity for Player {
    type Mail = Mail;
}

impl Character for Player {
    type Command = Command;

    fn new(_: &str) -> Player {
        Player {}
    }

    fn on_command(&mut self, command: Command, ctx: &mut Context<Mail>) -> Outcome {
        let all = ctx.nearby(metres(30));
        match command {
            Command::Plant(at) => _ = ctx.build(Tree { fruit: 0, sign: "mine".into() }, at)?,
            Command::Tell(at, mail) => {
                ctx.send(all.iter().find(|it| it.position == at).ok_or("nothing")?.id, mail)
            }
            Command::Dig(at) => ctx.set_tile(at, "")?,
            Command::Look => {
                let tree = |id: EntityId, at: IVec2| {
                    ctx.read::<Tree>(id).map(|it| (at.x / 1000, it.fruit, it.sign))
                };
                let mut trees =
                    Vec::from_iter(all.iter().filter_map(|it| tree(it.id, it.position)));
                trees.sort();
                let rocks = Vec::from_iter(
                    (0..20).filter(|&x| ctx.tile_at(IVec2::X * metres(x)) == "rock"),
                );
                ctx.reply((trees, rocks));
            }
        }
        Ok(())
    }
}

#[derive(State, Default)]
struct Tree {
    #[state(public)]
    fruit: u32,
    #[state(public)]
    sign: String,
}

impl Entity for Tree {
    type Mail = Mail;
    const BODY: Body = Body::new().solid(true);

    fn on_spawn(&mut self, _: &mut Context<Mail>) -> Outcome {
        self.fruit += 3;
        Ok(())
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context<Mail>) -> Outcome {
        match mail {
            Mail::Pick => self.fruit -= 1,
            Mail::Fell => ctx.despawn(),
        }
        Ok(())
    }
}

type Seen = (Vec<(i32, u32, String)>, Vec<i32>);

/// Each tree is its object's id, its x in metres and its sign. The first `rocks` tiles are rock.
fn orchard(trees: &[(u32, i32, &str)], rocks: usize) -> String {
    let objects = String::from_iter(trees.iter().map(|(id, x, sign)| {
        let properties =
            format!(r#"<properties><property name="sign" value="{sign}"/></properties>"#);
        format!(r#"<object id="{id}" type="Tree" x="{x}0" y="50">{properties}<point/></object>"#)
    }));
    let tileset = r#"<tileset firstgid="9" name="ground" tilewidth="10" tileheight="10"><tile id="0" type="Rock"/></tileset>"#;
    let tiles = Vec::from_iter((0..200).map(|index| if index < rocks { 9 } else { 0 }));
    tmx(
        20,
        10,
        &format!("{tileset}{}<objectgroup>{objects}</objectgroup>", layer("Ground", 20, &tiles)),
    )
}

/// Starts the world on a map, gives some commands, and looks.
async fn play(folder: &Folder, map: &str, commands: Vec<Command>) -> Seen {
    let game = Game::new("orchard").player::<Player>().kind::<Tree>().tile("rock", Tile::WALL);
    let options = ServerOptions::new(folder.path().join("data"))
        .map(folder.write("orchard.tmx", map).display());
    let server = game.start(options).unwrap();
    let name = format!("guest{}", server.address().port());
    let mut client = Client::connect(server.socket_url(), Options::guest(name)).await.unwrap();
    // Each look takes a tick, in which what came before takes effect.
    for command in commands.into_iter().chain([Command::Look]) {
        client.request(&command).await.unwrap();
    }
    client.request(&Command::Look).await.unwrap().decode().unwrap()
}

fn snapshots(data: &Path) -> usize {
    let names =
        data.join("snapshots").read_dir().into_iter().flatten().map(|it| it.unwrap().file_name());
    names.filter(|it| it.to_string_lossy().contains("before-map-edit")).count()
}

#[tokio::test]
async fn objects_follow_their_edits_and_what_players_did_stays() {
    let (folder, at) = (Folder::new(), |x| IVec2::new(metres(x), metres(5)));
    let seen = |trees: &[(i32, u32, &str)], rocks: &[i32]| -> Seen {
        (trees.iter().map(|&(x, fruit, sign)| (x, fruit, sign.into())).collect(), rocks.into())
    };
    let before = orchard(
        &[(1, 2, "kept"), (2, 4, "moved"), (3, 6, "old"), (4, 8, "cut"), (5, 10, "felled")],
        2,
    );
    let picks = [2, 4, 6].map(|x| Command::Tell(at(x), Mail::Pick));
    let others =
        [Command::Tell(at(10), Mail::Fell), Command::Plant(at(12)), Command::Dig(IVec2::ZERO)];
    assert_eq!(
        play(&folder, &before, picks.into_iter().chain(others).collect()).await,
        seen(
            &[(2, 2, "kept"), (4, 2, "moved"), (6, 2, "old"), (8, 3, "cut"), (12, 3, "mine")],
            &[1]
        )
    );

    let after = orchard(
        &[(1, 2, "kept"), (2, 14, "moved"), (3, 6, "new"), (5, 10, "felled"), (9, 16, "added")],
        3,
    );
    let edited = seen(
        &[(2, 2, "kept"), (6, 2, "new"), (12, 3, "mine"), (14, 2, "moved"), (16, 3, "added")],
        &[1, 2],
    );
    for _ in 0..2 {
        assert_eq!(play(&folder, &after, Vec::new()).await, edited);
        assert_eq!(snapshots(&folder.path().join("data")), 1);
    }
}
