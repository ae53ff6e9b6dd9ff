//! Logins with a JWT that a team's own backend has signed.

mod jwks;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jsonwebtoken::get_current_timestamp;
use ring::hmac;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use zonecast::client::Close;

use crate::harness::{Player, Site, assert_refused};

const SECRET: &str = "only-the-backend-and-the-world-know";

/// Made without the library that checks it.
fn jwt(algorithm: &str, changes: Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    jwt_with(json!({ "alg": algorithm, "typ": "JWT" }), changes, sign)
}

fn jwt_with(header: Value, changes: Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let mut claims = json!({ "sub": "user-7", "aud": "meadow", "iss": "shop", "exp": get_current_timestamp() + 3_600 });
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    let parts = [header, claims];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(sign(signed.as_bytes())))
}

fn with(algorithm: hmac::Algorithm, secret: &str) -> impl Fn(&[u8]) -> Vec<u8> + use<> {
    let key = hmac::Key::new(algorithm, secret.as_bytes());
    move |text| hmac::sign(&key, text).as_ref().into()
}

#[tokio::test]
async fn only_a_jwt_that_is_signed_current_and_meant_for_this_game_is_taken() {
    let site = Site::new();
    let server = site.serve_with_admin(&format!(
        "jwt.algorithm=HS256 jwt.secret={SECRET} jwt.audience=meadow jwt.issuer=shop"
    ));
    let (good, now) =
        (|changes| jwt("HS256", changes, with(hmac::HMAC_SHA256, SECRET)), get_current_timestamp());
    for (bad, words) in [
        (good(json!({ "exp": now - 20 })), "has expired"),
        (good(json!({ "nbf": now + 3_000 })), "not valid yet"),
        (good(json!({ "aud": "another" })), "another audience"),
        (good(json!({ "iss": "another" })), "another issuer"),
        (good(json!({ "exp": null })), "no `exp`"),
        (good(json!({ "aud": null })), "no `aud`"),
        (good(json!({ "aud": null, "azp": "another" })), "no `aud`"),
        (good(json!({ "aud": "another", "azp": "meadow" })), "another audience"),
        (good(json!({ "iss": null })), "no `iss`"),
        (good(json!({ "sub": null })), "`sub`"),
        (good(json!({ "sub": 42 })), "`sub` that is text"),
        (good(json!({ "exp": now * 1_000 })), "in milliseconds"),
        (good(json!({ "sub": "" })), "`sub`"),
        (jwt("HS256", json!({}), with(hmac::HMAC_SHA256, "a guess")), "wrongly signed"),
        (jwt("HS256", json!({}), |_| Vec::new()), "wrongly signed"),
        (jwt("none", json!({}), |_| Vec::new()), "not signed with HS256"),
        (jwt("HS512", json!({}), with(hmac::HMAC_SHA512, SECRET)), "not signed with HS256"),
        ("nonsense".into(), "malformed"),
    ] {
        assert_refused(server.account(None).log_in_with_jwt(&bad).await, Close::CREDENTIALS, words);
    }

    let ada = Player::guest(&server, "Ada").await;
    for token in [ada.token(), None] {
        let mut account = server.account(token);
        let profile = account.log_in_with_jwt(&good(json!({}))).await.unwrap();
        assert_eq!(profile.name.as_deref(), Some("user-7"));
        assert_eq!(Player::of(&server, &account, "Ada").await.unwrap().id(), ada.id());
    }
    for claim in ["azp", "client_id"] {
        server
            .account(None)
            .log_in_with_jwt(&good(json!({ "aud": null, claim: "meadow" })))
            .await
            .unwrap();
    }
    let namesake = server.account(None).register("user-7", "correct horse").await.unwrap();
    assert!(namesake.characters.is_empty());
}

#[tokio::test]
async fn deleting_a_character_or_the_account_is_no_way_out_of_a_mute_or_a_ban() {
    let site = Site::new();
    let mut server = site
        .serve_with_admin(&format!("jwt.algorithm=HS256 jwt.secret={SECRET} jwt.audience=meadow"));
    let (signed, mut account) =
        (jwt("HS256", json!({}), with(hmac::HMAC_SHA256, SECRET)), server.account(None));
    account.log_in_with_jwt(&signed).await.unwrap();
    Player::of(&server, &account, "Troll ").await.unwrap();
    assert_eq!(server.get("/players?find=troll")["players"][0]["name"], "Troll");
    account.delete_character("Troll", None).await.unwrap();
    let id = server.get("/accounts?name=user-7")["accounts"][0]["id"].clone();
    assert!(server.process.log().contains(&format!("name=\"Troll\" account={id}")));

    server.post(&format!("/accounts/{id}/mute"), Value::Null);
    account.delete(None).await.unwrap();
    account.log_in_with_jwt(&signed).await.unwrap();
    assert!(server.get(&format!("/accounts/{id}"))["mute"].is_object());
    server.post(&format!("/accounts/{id}/ban"), Value::Null);
    server.post(&format!("/accounts/{id}/delete-account"), Value::Null);
    assert_refused(account.log_in_with_jwt(&signed).await, Close::BANNED, "banned");
}

#[tokio::test]
async fn each_public_key_in_a_file_checks_signatures_and_cannot_be_used_as_a_secret() {
    /// What comes before a P-256 point in a public key's DER.
    const PREFIX: &str = "3059301306072a8648ce3d020106082a8648ce3d030107034200";
    let (site, random, curve) =
        (Site::new(), SystemRandom::new(), &ECDSA_P256_SHA256_FIXED_SIGNING);
    let pairs = [(); 3].map(|()| {
        let private = EcdsaKeyPair::generate_pkcs8(curve, &random).unwrap();
        EcdsaKeyPair::from_pkcs8(curve, private.as_ref(), &random).unwrap()
    });
    let public = |pair: &EcdsaKeyPair| {
        let der =
            STANDARD.encode([&hex::decode(PREFIX).unwrap(), pair.public_key().as_ref()].concat());
        format!("-----BEGIN PUBLIC KEY-----\n{der}\n-----END PUBLIC KEY-----\n")
    };
    let pem = public(&pairs[0]) + &public(&pairs[1]);
    std::fs::write(site.path("backend.pem"), &pem).unwrap();
    let server =
        site.serve_with_admin("jwt.algorithm=ES256 jwt.public_key=backend.pem jwt.audience=meadow");

    let forged = jwt("HS256", json!({}), with(hmac::HMAC_SHA256, &pem));
    assert_refused(
        server.account(None).log_in_with_jwt(&forged).await,
        Close::CREDENTIALS,
        "ES256",
    );
    let [first, second, stranger] = pairs.map(|pair| {
        jwt("ES256", json!({}), |text| pair.sign(&random, text).unwrap().as_ref().into())
    });
    server.account(None).log_in_with_jwt(&first).await.unwrap();
    server.account(None).log_in_with_jwt(&second).await.unwrap();
    assert_refused(
        server.account(None).log_in_with_jwt(&stranger).await,
        Close::CREDENTIALS,
        "wrongly signed",
    );

    std::fs::write(site.path("backend.pem"), pem + "-----BEGIN PUBLIC KEY-----\n").unwrap();
    site.run(
        "serve --set jwt.algorithm=ES256 --set jwt.public_key=backend.pem --set jwt.audience=a",
    )
    .fails_naming(&["key 3 of backend.pem"]);
}

#[test]
fn settings_that_would_check_too_little_stop_the_start() {
    for (settings, words) in [
        (format!("jwt.secret={SECRET} --set jwt.audience=meadow"), "jwt.algorithm"),
        (format!("jwt.secret={SECRET} --set jwt.algorithm=HS256"), "jwt.audience"),
        ("jwt.jwks_url=http://127.0.0.1:1/keys".into(), "jwt.issuer"),
        ("jwt.jwks_url=http://id.invalid/keys".into(), "https://"),
        ("jwt.algorithm=none".into(), "HS256"),
        ("jwt.algorithm=RS256 --set jwt.audience=meadow".into(), "jwt.public_key"),
        (
            format!("jwt.algorithm=HS256 --set jwt.audience=a --set jwt.secret={}", &SECRET[..20]),
            "32 bytes",
        ),
    ] {
        Site::new().run(&format!("serve --set {settings}")).fails_naming(&[words]);
    }
}
