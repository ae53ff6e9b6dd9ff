//! Who may play a character.

use zonecast::client::{Close, Options};

use crate::harness::{Player, Site, assert_names, within};

#[tokio::test]
async fn a_second_login_replaces_the_first_which_is_told_why() {
    let site = Site::new();
    let world = site.world("--map blank:20");
    let gateways = [(); 2].map(|()| site.gateway(&world.address, ""));
    let bo = Player::guest(&gateways[0], "Bo").await;
    let mut first = Player::guest(&gateways[0], "Ada").await;
    let id = first.id();

    // On the same gateway, and then on another.
    for (gateway, gold) in gateways.iter().zip([90, 80]) {
        let mut second = first.again(gateway).await;
        let error = within("the first login's end", first.until(|_| false)).await.unwrap_err();
        assert_eq!(error.code(), Some(Close::REPLACED));
        assert_names(error.reason().unwrap(), &["logged in"]);
        assert_eq!(second.id(), id);
        assert_eq!(second.give(bo.id(), 10).await, gold);
        first = second;
    }
    assert_eq!(site.saved_characters("data", "world.snap").len(), 2);
}

#[tokio::test]
async fn an_unknown_token_is_refused_and_makes_no_character() {
    let site = Site::new();
    let server = site.serve("--map blank:20");
    let login = Player::log_in(&server, Options::token("0".repeat(32))).await;
    let error = login.err().expect("it is refused");
    assert_eq!(error.code(), Some(Close::UNKNOWN_TOKEN));
    assert_names(error.reason().unwrap(), &["token"]);

    Player::guest(&server, "Ada").await;
    assert_eq!(Vec::from_iter(site.saved_characters("data", "world.snap").into_keys()), ["Ada"]);
}
