//! Public keys, out of a PEM file or a JSON Web Key Set (RFC 7517).

use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, DecodingKey, Header};
use serde_json::Value;
use zonecast_protocol::close::Close;

/// The PEM of a 2,048-bit RSA key has at least this much base64.
const MIN_RSA_CHARS: usize = 360;
const MIN_RSA_BYTES: usize = 2_048 / 8;

pub(super) struct JwtKey {
    /// Its `kid`.
    pub id: Option<String>,
    pub algorithm: Algorithm,
    pub key: DecodingKey,
}

impl JwtKey {
    pub fn may_have_signed(&self, header: &Header) -> bool {
        let ids = self.id.as_ref().zip(header.kid.as_ref());
        self.algorithm == header.alg && ids.is_none_or(|(ours, theirs)| ours == theirs)
    }
}

/// Why a login with a JWT is refused.
pub(super) fn refuse(why: &str) -> Close {
    Close::new(Close::CREDENTIALS, format!("the JWT {why}"))
}

/// Every key in a file, each of which has to be for `algorithm`.
pub(super) fn from_pem(path: &Path, algorithm: Algorithm) -> Result<Vec<JwtKey>> {
    const BEGIN: &str = "-----BEGIN";
    let name = path.display();
    let text = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read `jwt.public_key`, {name}"))?;
    ensure!(
        !text.contains("PRIVATE KEY"),
        "{name} is a private key, and `jwt.public_key` takes the public one"
    );
    ensure!(text.contains(BEGIN), "{name} is not a public key for {algorithm:?}, in PEM");
    let read = |(rest, number): (&str, usize)| {
        let pem = format!("{BEGIN}{rest}");
        let key = match algorithm {
            Algorithm::RS256 => DecodingKey::from_rsa_pem(pem.as_bytes()),
            Algorithm::ES256 => DecodingKey::from_ec_pem(pem.as_bytes()),
            _ => DecodingKey::from_ed_pem(pem.as_bytes()),
        };
        let key = key.with_context(|| {
            format!("key {number} of {name} is not a public key for {algorithm:?}, in PEM")
        })?;
        let size: usize =
            rest.lines().skip(1).take_while(|it| !it.starts_with('-')).map(str::len).sum();
        ensure!(
            algorithm != Algorithm::RS256 || size >= MIN_RSA_CHARS,
            "key {number} of {name} has under 2,048 bits"
        );
        Ok(JwtKey { id: None, algorithm, key })
    };
    text.split(BEGIN).skip(1).zip(1..).map(read).collect()
}

/// The keys of a set that sign with one of `algorithms`. A set may hold others, such as for encryption.
pub(super) fn from_jwks(json: &[u8], algorithms: &[Algorithm]) -> Result<Vec<JwtKey>> {
    let set: Value = serde_json::from_slice(json).context("it is not JSON")?;
    let listed =
        set["keys"].as_array().context("it is not a JSON Web Key Set: it has no `keys`")?;
    Ok(listed.iter().filter_map(from_jwk).filter(|it| algorithms.contains(&it.algorithm)).collect())
}

fn from_jwk(jwk: &Value) -> Option<JwtKey> {
    let field = |name: &str| jwk[name].as_str();
    // Some providers pad their base64, though the standard says not to.
    let number = |name| field(name).map(|it| it.trim_end_matches('='));
    let (algorithm, key) = match (field("kty")?, field("crv")) {
        ("RSA", _) if URL_SAFE_NO_PAD.decode(number("n")?).ok()?.len() >= MIN_RSA_BYTES => {
            (Algorithm::RS256, DecodingKey::from_rsa_components(number("n")?, number("e")?))
        }
        ("EC", Some("P-256")) => {
            (Algorithm::ES256, DecodingKey::from_ec_components(number("x")?, number("y")?))
        }
        ("OKP", Some("Ed25519")) => {
            (Algorithm::EdDSA, DecodingKey::from_ed_components(number("x")?))
        }
        _ => return None,
    };
    let is_for_this = field("use").is_none_or(|it| it == "sig")
        && field("alg").is_none_or(|it| it == format!("{algorithm:?}"));
    is_for_this.then_some(JwtKey { id: field("kid").map(String::from), algorithm, key: key.ok()? })
}
