//! A real world with its disk, a service and an observer.

use std::path::Path;

use tempfile::TempDir;
use zonecast::{Body, Character, Context, Entity, Outcome, State};
use zonecast_persistence::snapshot;
use zonecast_protocol::saved::{Meta, SavedEntry};

use super::*;
use crate::game::observers::Observed;

#[derive(State, Default)]
struct Player {}

impl Entity for Player {
    type Mail = String;
}

impl Character for Player {
    type Command = ();

    fn new(_: &str) -> Player {
        Player {}
    }

    fn on_command(&mut self, (): (), _: &mut Context<String>) -> Outcome {
        Ok(())
    }
}

#[derive(State, Default)]
struct Asker {
    answers: Vec<String>,
    asked_at: u64,
}

impl Entity for Asker {
    type Mail = String;

    const BODY: Body = Body::NONE;

    fn on_spawn(&mut self, ctx: &mut Context<String>) -> Outcome {
        self.asked_at = ctx.unix_time();
        ctx.ask("oracle", "why");
        Ok(())
    }

    fn on_mail(&mut self, answer: String, _: &mut Context<String>) -> Outcome {
        self.answers.push(answer);
        Ok(())
    }
}

/// Runs the world in `data` until its service has been called and, if that `answers`, until its
/// observer has seen the answer. Returns the request's key.
fn run(data: &Path, answers: bool) -> String {
    let ((called, calls), (saved, saves)) = (mpsc::channel(), mpsc::channel());
    let service = move |question: String, key| {
        _ = called.send(key);
        async move { if answers { question + " not" } else { std::future::pending().await } }
    };
    let mut game = GameDefinition { name: "test".into(), ..GameDefinition::default() };
    game.kinds.add_character::<Player>();
    game.kinds.add_singleton::<Asker>();
    game.kinds.add_service("oracle");
    game.services.add("oracle", service);
    game.observers.push(Box::new(move |observed| {
        if let Observed::Saved(asker) = observed {
            _ = saved.send((
                asker.get::<Vec<String>>("answers").unwrap(),
                asker.get::<u64>("asked_at").unwrap(),
            ));
        }
    }));
    let server = Server::start(game, ServerOptions::new(data)).unwrap();
    let (key, (seen, asked_at)) = (calls.recv().unwrap(), saves.recv().unwrap());
    assert!(seen == ["why not"][..usize::from(answers)] && asked_at > 1_700_000_000, "{seen:?}");
    server.stop().unwrap();
    key
}

#[test]
fn a_request_that_was_cut_off_is_made_again_with_its_key_and_observers_see_the_answer() {
    let data = TempDir::new().unwrap();
    let key = run(data.path(), false);
    assert_eq!(run(data.path(), true), key);
}

#[test]
fn a_snapshot_that_is_restored_twice_gives_its_requests_other_keys() {
    let dir = TempDir::new().unwrap();
    let (file, world) =
        (dir.path().join("world.snapshot"), SavedEntry::Meta(Meta::new("test", 1, 0)));
    snapshot::write([Ok(world)].into_iter(), std::fs::File::create(&file).unwrap()).unwrap();
    let [first, second] = ["first", "second"].map(|name| {
        zonecast_persistence::SledStore::restore(&file, &dir.path().join(name), &|_, _, _| {})
            .unwrap();
        run(&dir.path().join(name), false)
    });
    assert_ne!(first, second);
}
