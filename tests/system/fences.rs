//! The demo's fences.

use std::collections::BTreeSet;

use zonecast::{EntityId, IVec2, metres};

use crate::harness::{Command, Player, Port, Signal, Site};

async fn refusal(player: &mut Player, at: IVec2) -> String {
    player.reply_to(&Command::Build { at }).await.unwrap_err().reason().unwrap().into()
}

#[tokio::test]
async fn every_acknowledged_fence_stands_after_a_kill_and_was_paid_for_once() {
    let (site, port) = (Site::new(), Port::reserve());
    let serve =
        || site.serve(&format!("--listen {port} --map blank:32 --set world.zone_size_m=16"));
    let mut server = serve();
    let mut ada = Player::guest(&server, "Ada").await;
    let centre = ada.walk_to(IVec2::splat(metres(16))).await;

    let mut acknowledged = BTreeSet::new();
    for row in [-3, -1, 1, 3] {
        let [first, second] =
            [-2, 2].map(|column| Command::Build { at: centre + IVec2::new(column, row) * 1_000 });
        acknowledged.insert(ada.reply_to(&first).await.unwrap().decode::<EntityId>().unwrap());
        // The second is on its way or being saved, and its client sends it again.
        let ticket = ada.call(&second);
        ada.pump(std::time::Duration::from_millis(15 * (row + 3) as u64)).await.unwrap();
        server.process.stop(Signal::Kill);
        server = serve();
        acknowledged.insert(ada.reply(ticket).await.unwrap().decode().unwrap());
    }
    server.process.stop(Signal::Kill);

    let saved = site.export("data", "world.snap");
    let of_kind = |kind: &'static str| saved.iter().filter(move |it| it["kind"] == kind);
    let fences =
        BTreeSet::from_iter(of_kind("fence").map(|it| EntityId(it["id"].as_u64().unwrap())));
    assert_eq!((fences.len(), &fences), (8, &acknowledged));
    assert_eq!(of_kind("player").next().unwrap()["state"]["gold"], 20);
}

#[tokio::test]
async fn a_fence_costs_nothing_where_it_cannot_stand_and_stays_until_it_is_shot_down() {
    let site = Site::new();
    let server = site.serve("--map blank:16");
    let mut ada = Player::guest(&server, "Ada").await;
    let here = ada.walk_to(IVec2::splat(metres(3))).await;
    let at = here + IVec2::X * metres(3);
    let fence = ada.reply_to(&Command::Build { at }).await.unwrap().decode().unwrap();
    assert_eq!(refusal(&mut ada, at).await, "something is already there");
    assert_eq!(refusal(&mut ada, here - IVec2::X * metres(4)).await, "that is off the map");
    assert_eq!(
        refusal(&mut ada, here + IVec2::Y * metres(6)).await,
        "Build within 5 m of yourself"
    );
    assert_eq!(refusal(&mut ada, IVec2::MIN).await, "Build within 5 m of yourself");
    assert_eq!(ada.gold(), 90);

    ada.wait_to_see(fence, |_| true).await;
    let mut hits = 0;
    while hits < 10 {
        let hit = ada.reply_to(&Command::Fire { at }).await.map(|it| it.decode().unwrap());
        hits += u32::from(hit == Ok(Some(fence)));
    }
    ada.wait_for("the fence to fall", |session| session.entity(fence).is_none()).await;
}
