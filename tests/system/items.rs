//! The demo's bag: its bound, and what can be done with what is in it.

use zonecast::TradeStep;
use zonecast::client::Session;

use crate::harness::{Command, Goods, Item, Player, Site};

fn bag(session: &Session) -> Vec<Item> {
    session.me().and_then(|me| me.get("bag")).unwrap_or_default()
}

async fn refusal(player: &mut Player, command: Command) -> String {
    player.reply_to(&command).await.unwrap_err().reason().unwrap().into()
}

async fn offer(from: &mut Player, to: &Player, items: Vec<Item>) {
    let step = TradeStep::Offer { to: to.id(), goods: Goods { gold: 0, items } };
    from.reply_to(&Command::Trade(step)).await.unwrap();
}

/// Waits for the other side's offer, and returns the command that confirms it.
async fn confirmation(player: &mut Player) -> Command {
    let theirs = |session: &Session| {
        session.me()?.get::<serde_json::Value>("trade")?["table"]["theirs"]["number"].as_u64()
    };
    player.wait_for("an offer", |session| theirs(session).is_some()).await;
    Command::Trade(TradeStep::Confirm { offer: theirs(player).unwrap() })
}

#[tokio::test]
async fn a_full_bag_takes_nothing_from_a_trade_or_from_the_ground() {
    let site = Site::new();
    let server = site.serve("--map blank:12");
    let mut ada = Player::guest(&server, "Ada").await;
    let mut bo = Player::guest(&server, "Bo").await;
    let mut cy = Player::guest(&server, "Cy").await;
    let all = bag(&bo);
    offer(&mut bo, &ada, all.clone()).await;
    offer(&mut ada, &bo, Vec::new()).await;
    for player in [&mut ada, &mut bo] {
        let confirm = confirmation(player).await;
        player.reply_to(&confirm).await.unwrap();
    }
    ada.wait_for("ten items", |session| bag(session).len() == 10).await;
    bo.wait_for("an empty bag", |session| bag(session).is_empty()).await;

    offer(&mut cy, &ada, all).await;
    offer(&mut ada, &cy, Vec::new()).await;
    let confirm = confirmation(&mut ada).await;
    assert_eq!(refusal(&mut ada, confirm).await, "Your bag holds only 12 items");

    // Those who have room stand well clear.
    tokio::join!(ada.walk_to([2_000, 2_000].into()), bo.walk_to([10_000, 10_000].into()));
    let place = cy.walk_to([10_000, 2_000].into()).await;
    for item in [Item::Potion, Item::Potion, Item::Apple] {
        cy.reply_to(&Command::Drop { item }).await.unwrap();
    }
    cy.walk_to([10_000, 8_000].into()).await;
    let lying = |session: &Session| session.entities().filter(|it| it.kind() == "loot").count();
    ada.wait_for("three items on the ground", |session| lying(session) == 3).await;
    ada.walk_to(place).await;
    ada.wait_for("one left lying", |session| bag(session).len() == 12 && lying(session) == 1).await;
}

#[tokio::test]
async fn a_potion_heals_and_is_kept_by_someone_who_is_not_hurt() {
    let site = Site::new();
    let server = site.serve("--map blank:12");
    let mut ada = Player::guest(&server, "Ada").await;
    let mut bo = Player::guest(&server, "Bo").await;
    assert_eq!(refusal(&mut ada, Command::Use { item: Item::Potion }).await, "You are not hurt");
    assert_eq!(
        refusal(&mut ada, Command::Drop { item: Item::Fang }).await,
        "That is not in your bag"
    );

    tokio::join!(ada.walk_to([5_000, 6_000].into()), bo.walk_to([7_000, 6_000].into()));
    let hp = |session: &Session| session.me().and_then(|me| me.get::<u16>("hp"));
    bo.reply_to(&Command::Nova).await.unwrap();
    ada.wait_for("a wound", |session| hp(session).is_some_and(|hp| hp < 100)).await;
    ada.reply_to(&Command::Use { item: Item::Potion }).await.unwrap();
    assert_eq!(hp(&ada), Some(100));
    assert_eq!(bag(&ada), [Item::Potion, Item::Apple, Item::Apple, Item::Crystal]);
}
