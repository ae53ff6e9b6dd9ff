//! An identity provider that publishes its keys, and rotates them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use zonecast::client::Close;

use super::jwt_with;
use crate::harness::{Site, assert_refused};

struct Key(&'static str, RsaKeyPair);

impl Key {
    fn new(id: &'static str) -> Key {
        let pem = Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output().unwrap();
        let der = PrivateKeyDer::from_pem_slice(&pem.stdout).unwrap();
        Key(id, RsaKeyPair::from_pkcs8(der.secret_der()).unwrap())
    }

    fn jwk(&self) -> Value {
        let RsaPublicKeyComponents::<Vec<u8>> { n, e } = self.1.public().into();
        let [n, e] = [n, e].map(|it| URL_SAFE_NO_PAD.encode(it));
        json!({ "kty": "RSA", "use": "sig", "alg": "RS256", "kid": self.0, "n": n, "e": e })
    }

    /// A JWT that names the key `id`.
    fn sign(&self, id: &str, audience: Option<&str>) -> String {
        jwt_with(json!({ "alg": "RS256", "kid": id }), json!({ "aud": audience }), |text| {
            let mut signature = vec![0; self.1.public().modulus_len()];
            self.1.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), text, &mut signature).unwrap();
            signature
        })
    }
}

#[derive(Default)]
struct Provider {
    /// `None` while it is down.
    keys: Option<Vec<Value>>,
    fetches: u64,
}

/// Returns the settings that name it.
fn serve(provider: Arc<Mutex<Provider>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings =
        format!("jwt.jwks_url=http://{}/keys jwt.issuer=shop", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let mut provider = provider.lock().unwrap();
            provider.fetches += 1;
            let status = if provider.keys.is_some() { 200 } else { 500 };
            _ = write!(stream, "HTTP/1.1 {status} -\r\n\r\n{}", json!({ "keys": provider.keys }));
        }
    });
    settings
}

#[tokio::test]
async fn a_provider_s_keys_are_chosen_by_id_and_followed_without_a_restart() {
    let ([a, b, c], site) = (["a", "b", "c"].map(Key::new), Site::new());
    let provider = Arc::<Mutex<Provider>>::default();
    let mut server = site.serve_with_admin(&serve(provider.clone()));
    let publish = |keys: &[Value]| provider.lock().unwrap().keys = Some(keys.into());

    // The world starts while its provider is down.
    server.process.wait_for("cannot fetch the keys");
    let shared = json!({ "kty": "oct", "kid": "shared", "k": "c2VjcmV0" });
    publish(&[shared, a.jwk(), json!({ "kty": "future" }), b.jwk()]);
    server.account(None).log_in_with_jwt(&a.sign("a", None)).await.unwrap();
    drop(server);

    let server = site.serve_with_admin(&serve(provider.clone()));
    let log_in = async |jwt: String| server.account(None).log_in_with_jwt(&jwt).await;
    log_in(a.sign("a", None)).await.unwrap();
    log_in(b.sign("b", None)).await.unwrap();
    assert_refused(log_in(b.sign("a", None)).await, Close::CREDENTIALS, "wrongly signed");
    assert_refused(log_in(a.sign("a", Some("another"))).await, Close::CREDENTIALS, "audience");

    publish(&[b.jwk(), c.jwk()]);
    let (since, before) = (Instant::now(), provider.lock().unwrap().fetches);
    log_in(c.sign("c", None)).await.unwrap();
    for id in ["a", "1", "2", "3", "4", "5", "6", "7", "8", "9"] {
        assert!(log_in(a.sign(id, None)).await.is_err(), "{id}");
    }
    log_in(b.sign("b", None)).await.unwrap();
    assert!(provider.lock().unwrap().fetches - before <= 1 + since.elapsed().as_secs() / 5);
}
